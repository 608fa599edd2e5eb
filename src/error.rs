//! The one error type. Its class decides the verdict and the exit code.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Who is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The lab failed a wait or a check.
    Lab,
    /// Bad input, a script error, or labrig could not do its own work.
    Harness,
    /// Nothing can be said about the lab.
    Inconclusive,
    /// A signal, or a failure elsewhere in the run, stopped the work.
    Cancelled,
    /// The task does not apply to this lab.
    Skipped,
    /// A plan cannot tell what happens next, because that depends on a step it did not take.
    Unknown,
}

/// The first line of the message stands alone; further lines explain it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub class: Class,
    pub message: String,
    /// The script lines that led here, ready to print.
    pub trace: Option<String>,
}

impl Error {
    pub fn lab(message: impl Display) -> Self {
        Self::new(Class::Lab, message)
    }

    pub fn harness(message: impl Display) -> Self {
        Self::new(Class::Harness, message)
    }

    pub fn inconclusive(message: impl Display) -> Self {
        Self::new(Class::Inconclusive, message)
    }

    pub fn cancelled() -> Self {
        Self::new(Class::Cancelled, "cancelled")
    }

    pub fn new(class: Class, message: impl Display) -> Self {
        Self { class, message: message.to_string(), trace: None }
    }

    /// Puts what was being done, or to what, in front of the message.
    pub fn within(self, context: impl Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.trace.iter().try_for_each(|trace| write!(f, "\n{trace}"))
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
        return Err($crate::error::Error::harness(format!($($format)*)).into())
    };
}
pub(crate) use bail;
