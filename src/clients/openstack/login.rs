//! The request for a token, as keystoneauth makes it of a cloud's options. The `openstack` crate's own
//! knows neither a domain's id nor any scope but a project.

use serde_json::{Value, json};

use super::clouds::Options;
use crate::base::error::{Error, Result, bail};

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Password,
    Token,
    ApplicationCredential,
}

struct Login<'a>(&'a Options);

pub fn require_supported(options: &Options) -> Result<()> {
    Login(options).method().map(drop)
}

/// Keystone's version 3, whether or not `auth_url` names it.
pub fn identity_root(auth_url: &str) -> Result<String> {
    if auth_url.ends_with("/v2.0") {
        bail!("auth_url names version 2.0 of the identity API, which is not supported");
    }
    Ok(format!("{}/v3", auth_url.trim_end_matches("/v3")))
}

pub fn body(options: &Options) -> Result<Value> {
    let login = Login(options);
    let method = login.method()?;
    let (name, proof) = match method {
        Method::Password => {
            let mut user = login.user()?;
            user["password"] = login.required("password")?.into();
            ("password", json!({"user": user}))
        }
        Method::Token => ("token", json!({"id": login.token().ok_or_else(|| lacking("token"))?})),
        Method::ApplicationCredential => ("application_credential", login.application_credential()?),
    };
    let mut auth = json!({"identity": {"methods": [name], name: proof}});
    // An application credential has its project, and Keystone refuses a scope beside it.
    if method != Method::ApplicationCredential
        && let Some(scope) = login.scope()?
    {
        auth["scope"] = scope;
    }
    Ok(json!({"auth": auth}))
}

impl Login<'_> {
    fn auth_type(&self) -> Option<String> {
        self.0.get("auth_type").or(self.0.get("auth_plugin"))
    }

    fn method(&self) -> Result<Method> {
        let has = |name| self.0.get(name).is_some();
        Ok(match self.auth_type().as_deref() {
            None if !has("password") && has("application_credential_secret") => Method::ApplicationCredential,
            None if !has("password") && self.token().is_some() => Method::Token,
            None | Some("password" | "v3password") => Method::Password,
            Some("token" | "v3token") => Method::Token,
            Some("v3applicationcredential") => Method::ApplicationCredential,
            Some(other) => {
                bail!(
                    "the auth_type {other} is not supported: use password, token or v3applicationcredential"
                )
            }
        })
    }

    fn required(&self, name: &str) -> Result<String> {
        self.0.of_auth(name).ok_or_else(|| lacking(name))
    }

    fn token(&self) -> Option<String> {
        self.0.get("token").or(self.0.get("auth_token"))
    }

    fn application_credential(&self) -> Result<Value> {
        let secret = self.required("application_credential_secret")?;
        match (self.0.of_auth("application_credential_id"), self.0.of_auth("application_credential_name")) {
            (Some(id), _) => Ok(json!({"id": id, "secret": secret})),
            (None, Some(name)) => Ok(json!({"name": name, "user": self.user()?, "secret": secret})),
            (None, None) => Err(lacking("application_credential_id")),
        }
    }

    fn user(&self) -> Result<Value> {
        match (self.0.of_auth("user_id"), self.0.of_auth("username").or(self.0.of_auth("user_name"))) {
            (Some(id), _) => Ok(json!({"id": id})),
            (None, Some(name)) => Ok(json!({"name": name, "domain": self.domain_or_default("user")})),
            (None, None) => Err(lacking("username")),
        }
    }

    fn project(&self) -> Option<Value> {
        reference(|by| self.0.get(&format!("project_{by}")).or(self.0.get(&format!("tenant_{by}"))))
    }

    /// The domain of the `user` or the `project`. Any id beats any name, even a default one.
    fn domain(&self, of: &str) -> Option<Value> {
        let takes_defaults = !self.auth_type().is_some_and(|name| name.starts_with("v3"));
        reference(|by| {
            let of_both = self.project().and(self.0.get(&format!("domain_{by}")));
            let default = self.0.of_auth(&format!("default_domain_{by}")).filter(|_| takes_defaults);
            self.0.get(&format!("{of}_domain_{by}")).or(of_both).or(default)
        })
    }

    /// Keystone refuses a name without a domain. `default_domain` is the `openstack` command's way to give one.
    fn domain_or_default(&self, of: &str) -> Value {
        let default = self.0.get("default_domain").map(|id| json!({"id": id}));
        self.domain(of).or(default).or_else(|| self.domain("user")).unwrap_or(json!({"name": "Default"}))
    }

    fn scope(&self) -> Result<Option<Value>> {
        let place = match self.project() {
            Some(mut project) => {
                if project.get("name").is_some() {
                    project["domain"] = self.domain_or_default("project");
                }
                Some(json!({"project": project}))
            }
            None => {
                reference(|by| self.0.get(&format!("domain_{by}"))).map(|domain| json!({"domain": domain}))
            }
        };
        let trust = self.0.of_auth("trust_id").map(|id| json!({"OS-TRUST:trust": {"id": id}}));
        let system = match self.0.of_auth("system_scope").as_deref() {
            None => None,
            Some("all") => Some(json!({"system": {"all": true}})),
            Some(other) => bail!("system_scope is {other}, and can only be all"),
        };
        let mut scopes = [place, trust, system].into_iter().flatten();
        match (scopes.next(), scopes.next()) {
            (scope, None) => Ok(scope),
            _ => bail!(
                "the OpenStack credentials have more than one of a project, a domain, trust_id and system_scope"
            ),
        }
    }
}

/// By `id` if `option` gives one, else by `name`.
fn reference(option: impl Fn(&str) -> Option<String>) -> Option<Value> {
    ["id", "name"].into_iter().find_map(|by| Some(json!({by: option(by)?})))
}

fn lacking(name: &str) -> Error {
    Error::harness(format!("the OpenStack credentials lack {name}"))
}
