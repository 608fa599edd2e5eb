//! Holds back one request, which then reaches the server even if its sender has gone.

use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::sync::{Condvar, Mutex};

use regex::Regex;

use crate::support::proxy::Exchange;

#[derive(Default)]
enum State {
    #[default]
    Idle,
    Laid(Regex),
    Holding,
    Released,
}

#[derive(Default)]
pub struct Ambush {
    state: Mutex<State>,
    released: Condvar,
}

impl Ambush {
    /// For the next request whose first line matches.
    pub fn lay(&self, request: Option<Regex>) {
        *self.state.lock().unwrap() = request.map_or(State::Idle, State::Laid);
    }

    /// Whether it has a request that the server has not answered yet.
    pub fn has_caught(&self) -> bool {
        matches!(*self.state.lock().unwrap(), State::Holding | State::Released)
    }

    pub fn release(&self) {
        let mut state = self.state.lock().unwrap();
        *state =
            if matches!(*state, State::Holding | State::Released) { State::Released } else { State::Idle };
        self.released.notify_all();
    }

    /// Gives back each request but the one that it waits for.
    pub fn catch(&self, mut exchange: Exchange, upstream: SocketAddr) -> Option<Exchange> {
        let mut state = self.state.lock().unwrap();
        if !matches!(&*state, State::Laid(request) if request.is_match(exchange.line())) {
            return Some(exchange);
        }
        let (head, body) = (exchange.head.clone(), exchange.body());
        *state = State::Holding;
        drop(self.released.wait_while(state, |state| matches!(state, State::Holding)).unwrap());

        let mut server = TcpStream::connect(upstream).unwrap();
        write!(server, "{}\r\nConnection: close\r\n\r\n{body}", head.trim_end()).unwrap();
        server.peek(&mut [0]).ok();
        self.lay(None);
        std::io::copy(&mut server, exchange.client.get_mut()).ok();
        None
    }
}
