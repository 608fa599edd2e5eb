//! The first signal cancels the tasks and lets the clean-up run. The second cancels that too.

use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::{poll_fn, select_all};
use nix::sys::signal::{SigHandler, Signal};
use tokio::signal::unix::{SignalKind, signal};

use super::Run;
use crate::error::{Context, Result};
use crate::event::Kind;

/// Wrappers such as `timeout` deliver one signal twice: to the child, and to its process group.
const ECHO: Duration = Duration::from_secs(1);

const STOPPING: [Signal; 2] = [Signal::SIGINT, Signal::SIGTERM];

/// A shell starts a job in the background with SIGINT ignored. One that came before `listen` would
/// be lost, and the run would go on.
pub fn stop_ignoring() {
    for stopping in STOPPING {
        // SAFETY: the default action runs no code of ours.
        unsafe { nix::sys::signal::signal(stopping, SigHandler::SigDfl) }.ok();
    }
}

pub fn listen(run: &Run) -> Result<()> {
    let _entered = run.runtime.enter();
    let mut streams = Vec::new();
    for stopping in STOPPING {
        let mut signal = signal(SignalKind::from_raw(stopping as i32)).context("cannot handle signals")?;
        streams.push(poll_fn(move |context| signal.poll_recv(context)).map(move |()| stopping as u8));
    }
    let (events, stop, abort) = (run.events.clone(), run.stop.clone(), run.abort.clone());
    run.runtime.spawn(async move {
        let mut signals = select_all(streams);
        let Some(signal) = signals.next().await else { return };
        stop.cancel();
        let first = Instant::now();
        events.emit(Kind::Interrupted { signal });
        while signals.next().await.is_some() && first.elapsed() < ECHO {}
        abort.cancel();
        events.warn("interrupted again: the clean-up is abandoned");
    });
    Ok(())
}
