//! From the logs of the listeners and clients to a state for each port of each ordered pair.

use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;

use serde::Serialize;

use super::list::Ports;
use crate::base::text;

pub const LIBVIRT_TLS_PORT: u16 = 16514;

/// All that was read of one node.
pub struct Host {
    pub name: String,
    pub address: Ipv4Addr,
    /// The ports that its listener could not bind, and why.
    pub unbound: BTreeMap<u16, String>,
    /// Whether its client reached a port of another node.
    pub reached: HashMap<(Ipv4Addr, u16), bool>,
    /// Who held a port when the migration port reservation started.
    pub holders: BTreeMap<u16, String>,
    pub runs_libvirt: bool,
}

#[derive(Serialize)]
pub struct Pair {
    pub from: String,
    pub to: String,
    pub open: usize,
    pub total: usize,
    pub closed: Vec<u16>,
    pub bind_failed: Vec<u16>,
    pub no_result: Vec<u16>,
    pub line: String,
}

#[derive(Serialize)]
pub struct Report {
    pub ok: bool,
    pub pairs: Vec<Pair>,
    pub notes: Vec<String>,
}

pub fn unbound(listener_log: &str) -> BTreeMap<u16, String> {
    by_port(listener_log, "bind-failed ", " ")
}

pub fn holders(reservation_log: &str) -> BTreeMap<u16, String> {
    by_port(reservation_log, "in use: port ", " by ")
}

pub fn reached(client_log: &str) -> HashMap<(Ipv4Addr, u16), bool> {
    let result = |line: &str| {
        let mut words = line.strip_suffix('\n')?.split(' ');
        let state = words.next().filter(|state| matches!(*state, "open" | "closed"))?;
        Some(((words.next()?.parse().ok()?, words.next()?.parse().ok()?), state == "open"))
    };
    // A line that was cut off could name another port.
    client_log.split_inclusive('\n').filter_map(result).collect()
}

fn by_port(log: &str, before: &str, between: &str) -> BTreeMap<u16, String> {
    let entry = |line: &str| {
        let (port, rest) = line.strip_prefix(before)?.split_once(between)?;
        Some((port.parse().ok()?, rest.into()))
    };
    log.lines().filter_map(entry).collect()
}

impl Host {
    pub fn new(name: &str, address: Ipv4Addr) -> Self {
        let (unbound, reached, holders) = Default::default();
        Self { name: name.into(), address, unbound, reached, holders, runs_libvirt: false }
    }

    /// On a deployed lab the port's rightful owner answers in the listener's place.
    fn is_served(&self, port: u16) -> bool {
        self.runs_libvirt && port == LIBVIRT_TLS_PORT
    }

    fn note(&self, port: u16, reason: &str) -> String {
        let advice = match self.holders.get(&port) {
            Some(holder) => {
                format!("the migration port reservation saw it held by {holder}; restart that to free it")
            }
            None => "if a process holds it, restart that to free it".into(),
        };
        format!(
            "port {port} on {} was not tested, as the listener could not bind it ({reason}): {advice}",
            self.name
        )
    }
}

impl Pair {
    fn judge(from: &Host, to: &Host, ports: &Ports) -> Self {
        let (mut closed, mut bind_failed, mut no_result) = (Vec::new(), Vec::new(), Vec::new());
        for &port in &ports.0 {
            match from.reached.get(&(to.address, port)) {
                _ if to.unbound.contains_key(&port) && !to.is_served(port) => bind_failed.push(port),
                Some(true) => {}
                Some(false) => closed.push(port),
                None => no_result.push(port),
            }
        }
        let total = ports.0.len();
        let open = total - closed.len() - bind_failed.len() - no_result.len();
        let mut line =
            format!("{} ({}) -> {} ({}): {open}/{total} open", from.name, from.address, to.name, to.address);
        for (state, ports) in
            [("closed", &closed), ("listener bind failed", &bind_failed), ("no result", &no_result)]
        {
            if !ports.is_empty() {
                line += &format!(", {state}:");
                line.extend(ports.iter().map(|port| format!(" {port}")));
            }
        }
        Self {
            from: from.name.clone(),
            to: to.name.clone(),
            open,
            total,
            closed,
            bind_failed,
            no_result,
            line,
        }
    }

    pub fn is_open(&self) -> bool {
        self.open == self.total
    }
}

impl Report {
    pub fn judge(hosts: &[Host], ports: &Ports) -> Self {
        let (mut pairs, mut notes) = (Vec::new(), Vec::new());
        for host in hosts {
            let others = hosts.iter().filter(|other| other.name != host.name);
            pairs.extend(others.map(|other| Pair::judge(host, other, ports)));
            let untested = host.unbound.iter().filter(|(port, _)| !host.is_served(**port));
            notes.extend(untested.map(|(port, reason)| host.note(*port, reason)));
        }
        Self { ok: pairs.iter().all(Pair::is_open), pairs, notes }
    }

    pub fn render(&self) -> String {
        let pairs = text::count(self.pairs.len(), "ordered node pair");
        let summary = match self.pairs.iter().filter(|pair| !pair.is_open()).count() {
            0 => format!("OK: every port is open for all {pairs}"),
            failed => format!("FAIL: not every port is open for {failed} of {pairs}"),
        };
        let lines = self.pairs.iter().map(|pair| pair.line.clone());
        let notes = self.notes.iter().map(|note| format!("NOTE: {note}"));
        lines.chain(notes).chain([summary]).collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn hosts(client_of_a: &str, listener_of_b: &str) -> [Host; 2] {
        let (a, b) = (Host::new("a", [10, 0, 0, 1].into()), Host::new("b", [10, 0, 0, 2].into()));
        [Host { reached: reached(client_of_a), ..a }, Host { unbound: unbound(listener_of_b), ..b }]
    }

    #[test]
    fn each_port_has_one_of_four_states() {
        let client = "open 10.0.0.2 1\nclosed 10.0.0.2 2 refused\nclosed 10.0.0.2 3 refused\nopen 10.0.0.9 4\nopen 10.0.0.2 5";
        let mut hosts = hosts(client, "bind-failed 3 in use\nlistening\n");
        hosts[1].holders = holders("reserved: 1-5 (before: none)\nin use: port 3 by calico-node (pid 7)\n");
        let report = Report::judge(&hosts, &Ports::parse("1-5").unwrap());
        assert_eq!(
            report.pairs[0].line,
            "a (10.0.0.1) -> b (10.0.0.2): 1/5 open, closed: 2, listener bind failed: 3, no result: 4 5"
        );
        assert_eq!(report.pairs[1].no_result.len(), 5);
        assert!(!report.ok && report.notes[0].contains("held by calico-node (pid 7)"));
    }

    #[test]
    fn only_libvirt_may_answer_in_the_listeners_place() {
        let client = "open 10.0.0.2 16514\nopen 10.0.0.2 49152\n";
        let mut hosts = hosts(client, "bind-failed 16514 in use\nbind-failed 49152 in use\n");
        let ports = Ports::parse("16514 49152").unwrap();
        assert_eq!(Report::judge(&hosts, &ports).pairs[0].bind_failed, [16514, 49152]);
        hosts[1].runs_libvirt = true;
        let report = Report::judge(&hosts, &ports);
        assert_eq!((report.pairs[0].open, report.notes.len()), (1, 1));
        hosts[0].reached = reached("closed 10.0.0.2 16514 no answer\n");
        assert_eq!(Report::judge(&hosts, &ports).pairs[0].closed, [16514]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_log_panics_and_none_opens_a_port_that_it_does_not_name(
            log in "((open|closed|bind-failed|in use: port|\\PC{0,4})( 10\\.0\\.0\\.2)? [0-9]{1,2}( by)?( \\PC{0,6})?\n?){0,8}"
        ) {
            let mut hosts = hosts(&log, &log);
            hosts[1].holders = holders(&log);
            let report = Report::judge(&hosts, &Ports::parse("1-9").unwrap());
            prop_assert!(report.pairs[0].open <= log.matches("open 10.0.0.2 ").count());
            prop_assert!(report.render().contains("FAIL:"));
        }
    }
}
