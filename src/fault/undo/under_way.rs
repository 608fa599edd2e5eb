//! Writes that no precondition can stop. They are seen to their end, and each undo waits for that.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;

use crate::base::error::{Context, Result};

#[derive(Clone, Default)]
pub struct UnderWay(Arc<RwLock<()>>);

impl UnderWay {
    /// `write` goes on if the caller is cancelled. Its token tells it so.
    pub async fn finish<T: Send + 'static>(
        &self,
        write: impl AsyncFnOnce(CancellationToken) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (held, abandoned) = (self.0.clone().read_owned().await, CancellationToken::new());
        let (_unless_dropped, runtime) = (abandoned.clone().drop_guard(), Handle::current());
        // On a thread, because the cluster's futures are not `Send`.
        let writing = tokio::task::spawn_blocking(move || {
            let _held = held;
            runtime.block_on(write(abandoned))
        });
        writing.await.context("a write")?
    }

    pub async fn await_end(&self) {
        drop(self.0.write().await);
    }
}
