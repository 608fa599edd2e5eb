//! A stand-in for the parts of OpenStack that the sandbox does not run. Its Keystone takes any password.

use std::net::SocketAddr;

use serde_json::{Value, json};

use super::proxy;

/// `answer` gets a request such as `GET /v3/volumes` with its body, and returns `None` for a 404.
/// Cinder's `overLimit` comes with its 413.
pub fn serve(answer: impl Fn(&str, Value) -> Option<Value> + Send + Sync + 'static) -> SocketAddr {
    proxy::serve(move |mut exchange| {
        let base = format!("http://{}", exchange.client.get_ref().local_addr().unwrap());
        let body = serde_json::from_str(&exchange.body()).unwrap_or_default();
        let request = exchange.line().split(['?', ' ']).take(2).collect::<Vec<_>>().join(" ");
        let service = |name, path| json!({"type": name, "endpoints": [{"interface": "public", "region": "r", "url": format!("{base}{path}")}]});
        let version = |id, path| json!({"version": {"id": id, "status": "CURRENT", "links": [{"rel": "self", "href": format!("{base}{path}")}]}});
        let answer = match request.trim_end_matches('/') {
            "POST /identity/v3/auth/tokens" => {
                let catalog = [service("volumev3", "/v3"), service("compute", "/v2.1")];
                Some(json!({"token": {"expires_at": "2999-01-01T00:00:00Z", "catalog": catalog}}))
            }
            "GET /v3" => Some(version("v3.0", "/v3")),
            "GET /v2.1" => Some(version("v2.1", "/v2.1")),
            other => answer(other, body),
        };
        let code = answer.as_ref().map_or(404, |body| if body["overLimit"].is_null() { 200 } else { 413 });
        exchange.reply_with(code, "X-Subject-Token: a-token\r\n", &answer.unwrap_or_default().to_string());
    })
}
