//! Local HTTP servers, and a proxy that plays the faults of an API server in front of a real one.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use super::{Running, Workspace};

/// One request. Its body, if any, is still to be read from `client`.
pub struct Exchange {
    pub head: String,
    pub client: BufReader<TcpStream>,
}

/// Calls `handle` on a thread of its own for each connection.
pub fn serve(handle: impl Fn(Exchange) + Send + Sync + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, handle) = (listener.local_addr().unwrap(), Arc::new(handle));
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let handle = handle.clone();
            std::thread::spawn(move || {
                let (mut client, mut head) = (BufReader::new(client), String::new());
                while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).is_ok_and(|read| read > 0) {}
                handle(Exchange { head, client });
            });
        }
    });
    address
}

impl Exchange {
    /// Such as `GET /api?watch=true HTTP/1.1`.
    pub fn line(&self) -> &str {
        self.head.lines().next().unwrap_or_default()
    }

    /// Reads what is left of the body.
    pub fn body(&mut self) -> String {
        let length = self
            .head
            .lines()
            .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        self.head = self.line().into();
        std::io::read_to_string((&mut self.client).take(length.unwrap_or(0))).unwrap_or_default()
    }

    pub fn reply(self, code: u16, body: &str) {
        self.reply_with(code, "", body);
    }

    /// Each of `headers` ends in CRLF.
    pub fn reply_with(mut self, code: u16, headers: &str, body: &str) {
        self.body();
        let head =
            format!("HTTP/1.1 {code} -\r\n{headers}Content-Type: application/json\r\nConnection: close");
        write!(self.client.get_mut(), "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).ok();
    }

    /// Passes the request on, and no more than `limit` bytes of the answer back.
    pub fn forward(mut self, upstream: SocketAddr, limit: u64) {
        let (mut server, mut back) =
            (TcpStream::connect(upstream).unwrap(), self.client.get_ref().try_clone().unwrap());
        // One request a connection, so that each passes the handler.
        let close = if self.head.to_lowercase().contains("upgrade:") { "" } else { "Connection: close\r\n" };
        write!(server, "{}\r\n{close}\r\n", self.head.trim_end()).unwrap();
        let mut answer = server.try_clone().unwrap().take(limit);
        std::thread::spawn(move || {
            std::io::copy(&mut self.client, &mut server).map(|_| server.shutdown(Shutdown::Both))
        });
        std::io::copy(&mut answer, &mut back).ok();
        back.shutdown(Shutdown::Both).ok();
    }
}

/// A workspace that reaches `direct`'s cluster through `handle`, which also gets the real server's address.
pub fn through(
    direct: &Workspace,
    handle: impl Fn(Exchange, SocketAddr) + Send + Sync + 'static,
) -> (Workspace, Running) {
    let plain = Running::start(direct.kubectl("proxy --port 0 --reject-paths ^$"));
    let announced = plain.until("127.0.0.1:").so_far(None).stdout;
    let upstream = announced.rsplit(' ').next().unwrap().parse().unwrap();
    let address = serve(move |exchange| handle(exchange, upstream));
    let namespace =
        super::command::succeed(direct.kubectl("config view --minify --output jsonpath={..namespace}"));
    let kubeconfig = serde_json::json!({
        "current-context": "proxied",
        "contexts": [{"name": "proxied", "context": {"cluster": "proxy", "namespace": namespace}}],
        "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{address}")}}],
    });
    let proxied = Workspace::new();
    std::fs::write(&proxied.kubeconfig, kubeconfig.to_string()).unwrap();
    (proxied, plain)
}
