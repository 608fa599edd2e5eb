//! The one error type. It is a failure, whose blame decides the verdict, or a stop.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Who is at fault for a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// The lab failed a wait or a check.
    Lab,
    /// Bad input, a refusal, or labrig could not do its own work.
    Harness,
    /// A mistake in the script. Trying again does not help, and it says nothing about the lab.
    Script,
    /// Nothing can be said about the lab.
    Inconclusive,
}

/// Why work ended early though nothing failed in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// A signal, or a failure elsewhere in the run, stopped the work.
    Cancelled,
    /// The task does not apply to this lab.
    Skipped,
    /// A plan cannot tell what happens next, because that depends on a step it did not take.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Failure(Blame),
    Stop(Stop),
}

impl From<Blame> for Exit {
    fn from(blame: Blame) -> Self {
        Self::Failure(blame)
    }
}

impl From<Stop> for Exit {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

/// The first line of the message stands alone; further lines explain it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub exit: Exit,
    pub message: String,
    /// The script lines that led here, ready to print. Empty where no line is at fault.
    pub trace: Option<String>,
}

impl Error {
    pub fn lab(message: impl Display) -> Self {
        Self::new(Blame::Lab, message)
    }

    pub fn harness(message: impl Display) -> Self {
        Self::new(Blame::Harness, message)
    }

    pub fn script(message: impl Display) -> Self {
        Self::new(Blame::Script, message)
    }

    pub fn inconclusive(message: impl Display) -> Self {
        Self::new(Blame::Inconclusive, message)
    }

    pub fn cancelled() -> Self {
        Self::new(Stop::Cancelled, "cancelled")
    }

    pub fn new(exit: impl Into<Exit>, message: impl Display) -> Self {
        Self { exit: exit.into(), message: message.to_string(), trace: None }
    }

    pub fn is(&self, exit: impl Into<Exit>) -> bool {
        self.exit == exit.into()
    }

    pub fn is_failure(&self) -> bool {
        matches!(self.exit, Exit::Failure(_))
    }

    /// Of two ways in which the same work ended: the first, unless that is a stop and the later one a failure.
    pub fn or_worse(self, later: Self) -> Self {
        if later.is_failure() && !self.is_failure() { later } else { self }
    }

    /// Gives a failure another blame. A stop stays a stop.
    pub fn blamed_on(self, blame: Blame) -> Self {
        if self.is_failure() { Self { exit: blame.into(), ..self } } else { self }
    }

    /// One error that shows each of these, if there are any.
    pub fn all(errors: impl IntoIterator<Item = Self>) -> Result<()> {
        let mut distinct = Vec::new();
        for error in errors {
            if !distinct.contains(&error) {
                distinct.push(error);
            }
        }
        match distinct.as_slice() {
            [] => Ok(()),
            [only] => Err(only.clone()),
            all => {
                Err(Self::harness(all.iter().map(Self::to_string).collect::<Vec<_>>().join("\n\nerror: ")))
            }
        }
    }

    /// Puts what was being done, or to what, in front of the message.
    pub fn within(self, context: impl Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.trace.iter().filter(|trace| !trace.is_empty()).try_for_each(|trace| write!(f, "\n{trace}"))
    }
}

/// Turns a foreign error into a harness error that says what was being done.
pub trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|error| Error::harness(with_sources(&error)).within(doing))
    }
}

/// An error and its sources on one line, without the parts that repeat.
pub fn with_sources(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for source in std::iter::successors(error.source(), |source| source.source()) {
        let cause = source.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// Returns a harness error with a formatted message.
macro_rules! bail {
    ($($format:tt)*) => {
        return Err($crate::base::error::Error::harness(format!($($format)*)).into())
    };
}
pub(crate) use bail;
