//! One deadline for all requests of an operation, however deep they are made.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::api_error::ApiError;
use crate::event::lock;

/// Past the deadline, a request is dropped once nothing has answered for this long. It is more than
/// the 10 s that a webhook has by default, so that the server can say which one hangs.
const SILENCE: Duration = Duration::from_secs(15);

tokio::task_local! {
    static CURRENT: Option<Deadline>;
}

/// When retries end. Work that the server keeps answering is not cut short by it.
#[derive(Clone)]
pub struct Deadline {
    patience: Duration,
    state: Arc<Mutex<State>>,
}

struct State {
    end: Instant,
    last_answer: Instant,
    spent_on: Option<ApiError>,
}

impl Deadline {
    pub fn after(patience: Duration) -> Self {
        let now = Instant::now();
        let state = State { end: now + patience, last_answer: now, spent_on: None };
        Self { patience, state: Arc::new(Mutex::new(state)) }
    }

    /// Each request of `work` that has no patience of its own is retried until this deadline.
    pub async fn cover<T>(&self, work: impl Future<Output = T>) -> T {
        CURRENT.scope(Some(self.clone()), work).await
    }

    /// For a wait within the operation that has a timeout of its own. Its time does not count.
    pub async fn set_aside<T>(&self, work: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let outcome = CURRENT.scope(None, work).await;
        self.extend(started.elapsed());
        outcome
    }

    /// Never to more than the whole patience from now.
    pub fn extend(&self, by: Duration) {
        let mut state = lock(&self.state);
        state.end = (state.end + by).min(Instant::now() + self.patience);
    }

    pub fn is_over(&self) -> bool {
        Instant::now() >= self.end()
    }

    pub(in crate::cluster) fn current() -> Option<Self> {
        CURRENT.try_with(Clone::clone).ok().flatten()
    }

    pub(in crate::cluster) fn end(&self) -> Instant {
        lock(&self.state).end
    }

    pub(in crate::cluster) fn note_answer(&self) {
        lock(&self.state).last_answer = Instant::now();
    }

    /// From now on no request is sent, or each would add its own silence.
    pub(in crate::cluster) fn spend_on(&self, error: &ApiError) {
        lock(&self.state).spent_on.get_or_insert_with(|| error.clone());
    }

    pub(in crate::cluster) fn refusal(&self) -> Option<ApiError> {
        lock(&self.state).spent_on.as_ref().map(ApiError::of_an_earlier_request)
    }

    /// Returns when a request that is sent now has waited long enough.
    pub(in crate::cluster) async fn silence(&self) {
        let sent = Instant::now();
        let limit = || {
            let state = lock(&self.state);
            state.end.max(state.last_answer.max(sent) + SILENCE)
        };
        while Instant::now() < limit() {
            sleep_until(limit()).await;
        }
    }
}
