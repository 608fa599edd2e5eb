//! The one thread that writes to stdout and stderr, so that a reader who takes nothing holds up no task and no clean-up.

use std::io::Write;
use std::sync::mpsc::{self, Sender};
use std::sync::{Condvar, LazyLock, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use console::Term;
use indicatif::{MultiProgress, ProgressDrawTarget, TermLike};

use crate::event::lock;

const MOST_QUEUED: usize = 100_000;
/// With the queue full, a reader who takes nothing for this long is no longer waited for.
const PATIENCE: Duration = Duration::from_secs(5);

type Job = Box<dyn FnOnce() + Send>;

struct Backlog {
    queued: usize,
    is_stalled: bool,
    left_out: usize,
}

static THREAD: OnceLock<Sender<Job>> = OnceLock::new();
static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { queued: 0, is_stalled: false, left_out: 0 });
static PROGRESS: Condvar = Condvar::new();

/// The live lines, on a terminal.
pub static LIVE: LazyLock<Option<MultiProgress>> = LazyLock::new(|| {
    let target = ProgressDrawTarget::term_like_with_hz(Box::new(MayClose(Term::buffered_stderr())), 20);
    (!ProgressDrawTarget::stderr().is_hidden()).then(|| MultiProgress::with_draw_target(target))
});

/// Has `job` run in its turn, unless the reader has stalled with the queue full.
pub fn post(job: impl FnOnce() + Send + 'static) {
    let is_worth_waiting = |backlog: &mut Backlog| backlog.queued >= MOST_QUEUED && !backlog.is_stalled;
    let waited = PROGRESS.wait_timeout_while(lock(&BACKLOG), PATIENCE, is_worth_waiting);
    let mut backlog = waited.unwrap_or_else(PoisonError::into_inner).0;
    backlog.is_stalled = backlog.queued >= MOST_QUEUED;
    if backlog.is_stalled {
        backlog.left_out += 1;
    } else {
        drop(backlog);
        enqueue(job);
    }
}

/// Has `job` run in its turn, however long the queue is.
pub fn enqueue(job: impl FnOnce() + Send + 'static) {
    lock(&BACKLOG).queued += 1;
    THREAD.get_or_init(start).send(Box::new(job)).expect("the thread never ends");
}

/// Runs `job` after all that was posted, and waits for it.
pub fn run<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> T {
    // The sandbox's commands must stay on one thread.
    if THREAD.get().is_none() {
        return job();
    }
    let (sender, result) = mpsc::channel();
    enqueue(move || drop(sender.send(above_live_lines(job))));
    result.recv().expect("writing does not panic")
}

/// How many of the posted jobs were never run.
pub fn left_out() -> usize {
    lock(&BACKLOG).left_out
}

/// For a job that writes.
pub fn above_live_lines<T>(write: impl FnOnce() -> T) -> T {
    match &*LIVE {
        Some(live) => live.suspend(write),
        None => write(),
    }
}

/// For a job. A closed pipe is no reason to stop in the middle of a deploy, so an error is dropped.
pub fn progress(line: &str) {
    above_live_lines(|| writeln!(std::io::stderr(), "{line}")).ok();
}

fn start() -> Sender<Job> {
    let (sender, jobs) = mpsc::channel::<Job>();
    std::thread::spawn(move || {
        for job in jobs {
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(job)).ok();
            lock(&BACKLOG).queued -= 1;
            PROGRESS.notify_all();
        }
    });
    sender
}

/// A terminal that reports no error. indicatif panics on one, and would abort the clean-up of a run whose window was closed.
#[derive(Debug)]
struct MayClose(Term);

macro_rules! never_failing {
    ($($method:ident($($argument:ident: $type:ty)?)),*) => {$(
        fn $method(&self, $($argument: $type)?) -> std::io::Result<()> {
            self.0.$method($($argument)?).or(Ok(()))
        }
    )*};
}

impl TermLike for MayClose {
    fn width(&self) -> u16 {
        self.0.size().1
    }

    fn height(&self) -> u16 {
        self.0.size().0
    }

    never_failing!(move_cursor_up(n: usize), move_cursor_down(n: usize));
    never_failing!(move_cursor_left(n: usize), move_cursor_right(n: usize));
    never_failing!(write_line(line: &str), write_str(text: &str), clear_line(), flush());
}
