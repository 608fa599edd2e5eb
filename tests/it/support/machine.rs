//! Which tests run at once. Most of a test is waiting, so a test has a thread of its own, and here it waits for room.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Instant;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Load {
    Light,
    Heavy,
    Quiet,
}

struct Claim {
    thread: ThreadId,
    load: Load,
    is_granted: bool,
}

/// In the order in which they were made.
static CLAIMS: Mutex<Vec<Claim>> = Mutex::new(Vec::new());
static CHANGED: Condvar = Condvar::new();

thread_local! {
    /// When this thread's test last got its turn.
    pub static GRANTED: Cell<Instant> = Cell::new(Instant::now());
}

/// A test's share of the machine, until this is dropped.
pub struct Share {
    thread: ThreadId,
    before: Option<Load>,
}

/// Every test begins as a light one.
pub fn light_share() -> Share {
    claim(Load::Light)
}

/// Held by a heavy test, which may run beside another.
pub fn shared_machine() -> Share {
    claim(Load::Heavy)
}

/// Held by a test that judges what a guest sees within a second. It keeps the heavy tests off the machine.
pub fn quiet_machine() -> Share {
    claim(Load::Quiet)
}

fn claims() -> MutexGuard<'static, Vec<Claim>> {
    CLAIMS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn claim(load: Load) -> Share {
    let (thread, mut claims) = (thread::current().id(), claims());
    let before = claims.iter().find(|claim| claim.thread == thread).map(|claim| claim.load);
    if before < Some(load) {
        claims.retain(|claim| claim.thread != thread);
        claims.push(Claim { thread, load, is_granted: false });
        grant(&mut claims);
        let waits = |claims: &mut Vec<Claim>| claims.iter().any(|it| it.thread == thread && !it.is_granted);
        drop(CHANGED.wait_while(claims, waits));
        GRANTED.set(Instant::now());
    }
    Share { thread, before }
}

/// Beside one quiet test or two heavy ones runs one light test. With none of those, three do.
fn grant(claims: &mut [Claim]) {
    for index in 0..claims.len() {
        let claimed = |load| claims.iter().filter(|claim| claim.load == load).count();
        let running = |load| claims.iter().filter(|claim| claim.is_granted && claim.load == load).count();
        let (light, heavy, quiet) = (running(Load::Light), running(Load::Heavy), running(Load::Quiet));
        claims[index].is_granted |= match claims[index].load {
            Load::Light => light < if claims.iter().all(|claim| claim.load == Load::Light) { 3 } else { 1 },
            // One does not begin alone while a quiet test could use the time.
            Load::Heavy => quiet == 0 && heavy < 2 && (claimed(Load::Heavy) > 1 || claimed(Load::Quiet) == 0),
            Load::Quiet => quiet + heavy == 0,
        };
    }
    CHANGED.notify_all();
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut claims = claims();
        let own = claims.iter().position(|claim| claim.thread == self.thread);
        match (own, self.before) {
            (Some(own), Some(before)) if before < claims[own].load => claims[own].load = before,
            (Some(own), None) => _ = claims.remove(own),
            _ => {}
        }
        grant(&mut claims);
    }
}
