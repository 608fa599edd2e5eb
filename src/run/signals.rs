//! The first signal cancels the tasks and lets the clean-up run. The second cancels that too.
//! Either way the process ends, whatever is stuck in it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::stream::{poll_fn, select_all};
use futures::{Stream, StreamExt};
use nix::sys::signal::{SigHandler, Signal};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

use super::{Run, STACK_BYTES};
use crate::base::error::{Context, Result};
use crate::event::Kind;

/// Wrappers such as `timeout` deliver one signal twice: to the child, and to its process group.
const ECHO: Duration = Duration::from_secs(1);
/// For the tasks to stop. One may be stuck in a call that nothing cancels, such as the read of a pipe.
const STOP_LIMIT: Duration = Duration::from_secs(30);
/// For the reports and the last lines.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// A shell starts a job in the background with SIGINT ignored. One that came before `listen` would
/// be lost, and the run would go on.
pub fn stop_ignoring() {
    for stopping in [Signal::SIGINT, Signal::SIGTERM] {
        // SAFETY: the default action runs no code of ours.
        unsafe { nix::sys::signal::signal(stopping, SigHandler::SigDfl) }.ok();
    }
}

pub fn listen(run: &Arc<Run>) -> Result<()> {
    let _entered = run.runtime.enter();
    let handle = |kind: Signal| signal(SignalKind::from_raw(kind as i32)).context("cannot handle signals");
    // With a handler, a write past the limit on a file's size fails as on a full disk.
    drop(handle(Signal::SIGXFSZ)?);
    let mut streams = Vec::new();
    for stopping in [Signal::SIGINT, Signal::SIGTERM].into_iter().chain(hang_up()) {
        let mut signal = handle(stopping)?;
        streams.push(poll_fn(move |context| signal.poll_recv(context)).map(move |()| stopping));
    }
    run.runtime.spawn(obey(run.clone(), select_all(streams)));
    Ok(())
}

/// `None` under `nohup`.
fn hang_up() -> Option<Signal> {
    // SAFETY: ignoring runs no code of ours. The old action can be read only by replacing it.
    let before = unsafe { nix::sys::signal::signal(Signal::SIGHUP, SigHandler::SigIgn) };
    (!matches!(before, Ok(SigHandler::SigIgn))).then_some(Signal::SIGHUP)
}

async fn obey(run: Arc<Run>, mut signals: impl Stream<Item = Signal> + Unpin) {
    let Some(signal) = signals.next().await else { return };
    let first = Instant::now();
    run.stop.cancel();
    if !run.finished.is_cancelled() {
        run.events.emit(Kind::Interrupted { signal: signal as u8 });
    }
    let again = async {
        // A terminal that goes away may say so more than once, and nobody is left to want the clean-up abandoned.
        while signals.next().await.is_some_and(|next| next == Signal::SIGHUP || first.elapsed() < ECHO) {}
        run.abort.cancel();
        run.events.warn("interrupted again: the clean-up is abandoned");
    };
    let finished = async {
        if timeout(STOP_LIMIT, run.tasks_ended.cancelled()).await.is_err() {
            clean_up_without_tasks(run.clone()).await;
        }
        run.finished.cancelled().await;
    };
    tokio::select! { () = again => {}, () = finished => {} }
    drop(run.uninterruptible.write().await);
    sleep(LAST_WORDS).await;
    let _nothing_vital_runs = run.uninterruptible.write().await;
    std::process::exit(128 + signal as i32);
}

async fn clean_up_without_tasks(run: Arc<Run>) {
    drop(run.uninterruptible.write().await);
    run.events.warn("a task does not stop, so the clean-up begins without it");
    let clean_up = move || {
        run.clean_up();
        run.finished.cancel();
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(clean_up).ok();
}
