//! What the service's threads tell each other, and the world, outside the flow of data.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::sync::watch;

use super::metrics::Metrics;
use crate::kafka::Offsets;
use crate::record::Record;

#[derive(Default)]
pub struct Status {
    pub metrics: Metrics,
    pub published: watch::Sender<Vec<Record>>,
    progress: Mutex<Progress>,
    is_stopping: AtomicBool,
}

#[derive(Clone, Default)]
pub struct Progress {
    /// How far the edge topic went when last asked.
    pub ends: Offsets,
    /// How far the engine has got.
    pub applied: Offsets,
    /// Why the edge topic could not be asked, if so.
    pub trouble: Option<String>,
    /// Whether a cycle from after catching up has been published.
    pub is_live: bool,
}

impl Status {
    pub fn progress(&self) -> Progress {
        self.progress.lock().unwrap().clone()
    }

    pub fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut self.progress.lock().unwrap());
    }

    /// Why the service is not ready, if it is not.
    pub fn unready(&self) -> Option<String> {
        match self.progress() {
            _ if self.is_stopping() => Some("stopping".into()),
            Progress { trouble: Some(trouble), .. } => Some(trouble),
            Progress { is_live: false, .. } => Some("catching up".into()),
            _ => None,
        }
    }

    pub fn stop(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }

    /// Stops the service when the holder ends, however it ends.
    pub fn stop_on_drop(&self) -> impl Drop {
        struct Guard<'a>(&'a Status);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                self.0.stop();
            }
        }
        Guard(self)
    }
}

impl Progress {
    /// How many messages of each partition are still to be applied.
    pub fn lags(&self) -> impl Iterator<Item = (i32, i64)> {
        self.ends
            .iter()
            .map(|(partition, end)| (partition, 0.max(end - self.applied.of(partition))))
    }
}
