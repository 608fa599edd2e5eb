//! Runs the tests. Rust's own harness cannot report a test as ignored once it has started.

use std::cell::RefCell;
use std::process::ExitCode;
use std::time::Instant;

use libtest_mimic::{Arguments, Completion, Trial};

use crate::support::machine::{GRANTED, light_share};

/// Enough for all that wait for the machine. How many run is up to [`crate::support::machine`].
const THREADS: usize = 128;

pub struct Case {
    pub path: &'static str,
    pub body: fn(),
}

inventory::collect!(Case);

/// `#[apply(case!)]` takes the place of `#[test]`.
macro_rules! case {
    ($(#[$attribute:meta])* fn $name:ident() $body:block) => {
        $(#[$attribute])*
        fn $name() $body

        ::inventory::submit! {
            crate::harness::Case { path: concat!(module_path!(), "::", stringify!($name)), body: $name }
        }
    };
}

/// For a test that only `just test-full` runs.
macro_rules! full_case {
    ($(#[$attribute:meta])* fn $name:ident() $body:block) => {
        case! {
            $(#[$attribute])*
            fn $name() {
                if !crate::support::is_full() {
                    return crate::harness::ignore("only in `just test-full`".into());
                }
                $body
            }
        }
    };
}

thread_local! {
    static LEFT_OUT: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// The running test has left something out, so unless it fails it counts as ignored.
pub fn ignore(reason: String) {
    LEFT_OUT.set(Some(reason));
}

/// Takes any number of filters. `LABRIG_TEST_TIMES` names a file that gets each test's seconds.
pub fn run() -> ExitCode {
    let (mut flags, mut filters) = (Vec::<String>::new(), Vec::new());
    for word in std::env::args() {
        let valued = ["--skip", "--test-threads", "--format", "--color"];
        let is_flag =
            word.starts_with('-') || flags.last().is_none_or(|last| valued.contains(&last.as_str()));
        if is_flag { flags.push(word) } else { filters.push(word) }
    }
    let mut arguments = Arguments::from_iter(flags);
    arguments.test_threads.get_or_insert(THREADS);
    let mut cases: Vec<_> =
        inventory::iter::<Case>().map(|case| (&case.path["it::".len()..], case.body)).collect();
    let is_named =
        |name: &str, filter: &String| if arguments.exact { name == filter } else { name.contains(filter) };
    cases.retain(|(name, _)| filters.is_empty() || filters.iter().any(|filter| is_named(name, filter)));
    cases.sort_by_key(|(name, _)| *name);
    let trial = |(name, body): (&'static str, fn())| {
        Trial::ignorable_test(name, move || {
            let _share = light_share();
            LEFT_OUT.take();
            body();
            note_time(name, GRANTED.get());
            Ok(LEFT_OUT.take().map_or(Completion::Completed, Completion::ignored_with))
        })
    };
    libtest_mimic::run(&arguments, cases.into_iter().map(trial).collect()).exit_code()
}

fn note_time(name: &str, began: Instant) {
    if let Some(path) = std::env::var_os("LABRIG_TEST_TIMES") {
        let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
        std::io::Write::write_all(&mut file, format!("{} {name}\n", began.elapsed().as_secs()).as_bytes())
            .unwrap();
    }
}
