//! Polling for things that send no event: locks, other processes, servers that are starting.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use crate::base::error::{Context, Error, Result, bail};
use crate::target::sandbox::Progress;

const INTERVAL: Duration = Duration::from_millis(50);
/// Long enough for whoever holds the lock to build an image over a slow link.
const LOCK_TIMEOUT: Duration = Duration::from_secs(3600);

/// For a server or a node to start, and for an image to load.
pub fn step_timeout() -> Result<Duration> {
    const VARIABLE: &str = "LABRIG_SANDBOX_TIMEOUT";
    let Some(text) = std::env::var_os(VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(Duration::from_secs(120));
    };
    match humantime::parse_duration(&text.to_string_lossy()) {
        Ok(timeout) if (1..=86_400).contains(&timeout.as_secs()) => Ok(timeout),
        _ => bail!("{VARIABLE} is {text:?}, not a duration from 1s to 24h, such as 10m"),
    }
}

pub fn until(what: &str, timeout: Duration, is_done: impl FnMut() -> Result<bool>) -> Result<()> {
    if !within(timeout, is_done)? {
        bail!("waited {} for {what}", humantime::format_duration(timeout));
    }
    Ok(())
}

/// Returns whether it was done in time.
pub fn within(timeout: Duration, mut is_done: impl FnMut() -> Result<bool>) -> Result<bool> {
    let deadline = Instant::now() + timeout;
    while !is_done()? {
        if Instant::now() > deadline {
            return Ok(false);
        }
        std::thread::sleep(INTERVAL);
    }
    Ok(true)
}

pub fn check_cancelled(progress: &dyn Progress) -> Result<()> {
    if progress.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
}

/// Locks the file until it is closed. `holder_is` says what the wait is for, as in "building X".
pub fn lock(file: &File, holder_is: &str, progress: &dyn Progress) -> Result<()> {
    let holder = format!("another labrig that is {holder_is}");
    let mut announced = false;
    until(&holder, LOCK_TIMEOUT, || match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::Error(error)) => Err(error).context("taking a lock"),
        Err(TryLockError::WouldBlock) => {
            if !std::mem::replace(&mut announced, true) {
                progress.step(&format!("waiting for {holder}"));
            }
            check_cancelled(progress).map(|()| false)
        }
    })
}

/// For work that nobody watches or cancels.
pub struct Unattended;

impl Progress for Unattended {
    fn step(&self, _: &str) {}

    fn is_cancelled(&self) -> bool {
        false
    }
}
