//! Times in which the API server does not answer, or refuses credentials that it took before.
//! Any run reads its credentials anew. A patient one also waits a gap out, and records it.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::api_error::{ApiError, ApiResult};
use super::request::Request;
use crate::cluster::Cluster;
use crate::event::{Events, Kind, lock};

/// The longest gap that a patient run waits out.
pub const LONGEST: Duration = Duration::from_secs(600);
/// For how long any other run tries new credentials.
const RENEWAL_GRACE: Duration = Duration::from_secs(5);
const RENEWAL_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Gaps(Mutex<State>);

#[derive(Default)]
struct State {
    /// Where a patient run records its gaps.
    events: Option<Events>,
    was_accepted: bool,
    open: Option<(Instant, String)>,
    renewed: Option<Instant>,
}

impl Cluster {
    /// From now on, for every handle.
    pub fn be_patient(&self) {
        lock(&self.shared.gaps.0).events = Some(self.events.clone());
    }

    pub fn is_patient(&self) -> bool {
        lock(&self.shared.gaps.0).events.is_some()
    }

    /// Comes before what cannot be tried twice, such as an exec.
    pub(in crate::cluster) async fn outwait_gap(&self) -> ApiResult<()> {
        if self.is_patient() {
            self.send(&Request::get("/version".into()).behind_the_fence()).await?;
        }
        Ok(())
    }

    /// Takes note of how a request ended. A refusal that may pass becomes "no answer", which is tried again.
    pub(in crate::cluster) async fn note_answer<T>(&self, answer: ApiResult<T>) -> ApiResult<T> {
        let Err(error) = answer else {
            self.close_gap();
            return answer;
        };
        let (may_pass, renews) = {
            let mut state = lock(&self.shared.gaps.0);
            // A server that has just started does not know its roles yet.
            let is_waking = error.code == 403 && state.open.is_some() && state.events.is_some();
            if !(state.was_accepted && (matches!(error.code, 0 | 401) || is_waking)) {
                return Err(error);
            }
            let grace = if state.events.is_some() { LONGEST } else { RENEWAL_GRACE };
            if let (None, Some(events)) = (&state.open, &state.events) {
                events.warn(format!("waiting for the API server: {}", error.message));
            }
            let (since, _) = *state.open.get_or_insert_with(|| (Instant::now(), error.message.clone()));
            let renews = error.code == 401 && state.renewed.is_none_or(|when| when.elapsed() > RENEWAL_PAUSE);
            state.renewed = if renews { Some(Instant::now()) } else { state.renewed };
            (since.elapsed() < grace, renews)
        };
        // A kubeconfig that is being rewritten may be unreadable for a moment.
        if renews && let Ok(client) = self.endpoint().client_with_current_credentials().await {
            *lock(&self.shared.client) = client;
        }
        Err(if may_pass && error.code != 0 {
            ApiError { code: 0, was_turned_away: true, ..error }
        } else {
            error
        })
    }

    fn close_gap(&self) {
        let mut state = lock(&self.shared.gaps.0);
        state.was_accepted = true;
        if let Some(((since, what), events)) = state.open.take().zip(state.events.clone()) {
            drop(state);
            let since_ms = events.elapsed_ms().saturating_sub(since.elapsed().as_millis() as u64);
            events.emit(Kind::Gap { what, since_ms });
        }
    }
}
