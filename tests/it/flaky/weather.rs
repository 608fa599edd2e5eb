//! What the proxy does to each request.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::proxy::{self, Exchange};
use crate::support::{Running, Workspace};

/// More would let a request's patience run out by bad luck.
const MOST_IN_A_ROW: u32 = 3;
const EXPIRED: &str =
    "{\"type\":\"ERROR\",\"object\":{\"kind\":\"Status\",\"code\":410,\"message\":\"too old\"}}\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Trouble {
    Drop,
    Delay,
    Status(u16),
    Expire,
    LoseReply,
    Cut,
}

struct State {
    random: ChaCha8Rng,
    in_a_row: HashMap<String, u32>,
    counts: BTreeMap<Trouble, usize>,
    /// Those under way.
    writes: usize,
}

pub struct Weather {
    /// Its kubeconfig leads through the proxy.
    pub proxied: Workspace,
    state: Arc<Mutex<State>>,
    _upstream: Running,
}

impl Weather {
    pub fn over(direct: &Workspace) -> Self {
        Self::behind(direct, |exchange, _| Some(exchange))
    }

    /// `first` sees each request, and gives back those that it leaves to the weather.
    pub fn behind(
        direct: &Workspace,
        first: impl Fn(Exchange, SocketAddr) -> Option<Exchange> + Send + Sync + 'static,
    ) -> Self {
        let (in_a_row, counts) = Default::default();
        let state =
            Arc::new(Mutex::new(State { random: ChaCha8Rng::seed_from_u64(0), in_a_row, counts, writes: 0 }));
        let shared = state.clone();
        let (proxied, _upstream) = proxy::through(direct, move |exchange, upstream| {
            if exchange.head.is_empty() {
                return;
            }
            let writes = usize::from(!exchange.line().starts_with("GET"));
            shared.lock().unwrap().writes += writes;
            if let Some(exchange) = first(exchange, upstream) {
                let drawn = shared.lock().unwrap().draw(&exchange);
                inflict(drawn, exchange, upstream);
            }
            shared.lock().unwrap().writes -= writes;
        });
        Self { proxied, state, _upstream }
    }

    /// The seed gives the sequence of troubles. Which request meets which depends on their order of arrival.
    pub fn reseed(&self, seed: u64) {
        self.state.lock().unwrap().random = ChaCha8Rng::seed_from_u64(seed);
    }

    pub fn is_writing(&self) -> bool {
        self.state.lock().unwrap().writes > 0
    }

    pub fn troubles(&self) -> usize {
        self.state.lock().unwrap().counts.values().sum()
    }
}

impl Drop for Weather {
    fn drop(&mut self) {
        eprintln!("the proxy's troubles: {:?}", self.state.lock().unwrap().counts);
    }
}

impl State {
    /// With a number from 1 to 999, for a delay or a length.
    fn draw(&mut self, exchange: &Exchange) -> Option<(Trouble, u64)> {
        let (line, is_upgrade) = (exchange.line(), exchange.head.to_lowercase().contains("upgrade:"));
        let (roll, amount) = (self.random.random_range(0..100), self.random.random_range(1..1000));
        let trouble = match roll {
            0..3 => Some(Trouble::Drop),
            3..6 => Some(Trouble::Delay),
            6..15 => Some(Trouble::Status([429, 500, 503][roll % 3])),
            15..35 if line.contains("watch=true") => Some(Trouble::Expire),
            15..25 if !line.starts_with("GET") || is_upgrade => Some(Trouble::LoseReply),
            // Nothing survives the loss of OpenBao's one reply to init, so an open tunnel is left alone.
            35..38 if !is_upgrade => Some(Trouble::Cut),
            38..55 if line.contains("watch=true") || line.contains("follow=true") => Some(Trouble::Cut),
            _ => None,
        };
        let in_a_row = self.in_a_row.entry(line.into()).or_default();
        let trouble = trouble.filter(|_| *in_a_row < MOST_IN_A_ROW);
        *in_a_row = trouble.map_or(0, |_| *in_a_row + 1);
        *self.counts.entry(trouble?).or_default() += 1;
        Some((trouble?, amount))
    }
}

fn inflict(drawn: Option<(Trouble, u64)>, exchange: Exchange, upstream: SocketAddr) {
    match drawn {
        None => exchange.forward(upstream, u64::MAX),
        Some((Trouble::Drop, _)) => drop(exchange),
        Some((Trouble::Delay, millis)) => {
            std::thread::sleep(Duration::from_millis(millis / 2));
            exchange.forward(upstream, u64::MAX);
        }
        Some((Trouble::Status(code), _)) => exchange.reply(code, "{}"),
        Some((Trouble::Expire, _)) => exchange.reply(200, EXPIRED),
        // The answer's first byte shows that the server has done the work.
        Some((Trouble::LoseReply, _)) => exchange.forward(upstream, 1),
        Some((Trouble::Cut, bytes)) => exchange.forward(upstream, bytes),
    }
}
