//! What the replica's thread and HTTP tell each other.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::history::History;
use super::metrics::Metrics;
use crate::engine::{Engine, ReadView, Settings};
use crate::record::Record;
use crate::replica::Status;

pub struct Shared {
    pub settings: Settings,
    pub metrics: Metrics,
    pub history: Mutex<History>,
    pub published: watch::Sender<Arc<Vec<Record>>>,
    /// What queries have taken since the replica was last told.
    pub query_time: Mutex<Duration>,
    /// These locks are held only to copy a pointer.
    status: Mutex<Arc<Status>>,
    read_view: Mutex<Arc<ReadView>>,
}

impl Shared {
    pub fn new(engine: &Engine) -> Shared {
        let (metrics, history, published, query_time, status) = Default::default();
        let (settings, read_view) =
            (engine.settings().clone(), Arc::new(engine.read_view()).into());
        Shared { settings, metrics, history, published, query_time, status, read_view }
    }

    /// As of the replica's last step.
    pub fn status(&self) -> Arc<Status> {
        Arc::clone(&self.status.lock())
    }

    pub fn read_view(&self) -> Arc<ReadView> {
        Arc::clone(&self.read_view.lock())
    }

    pub fn set_read_view(&self, read_view: Arc<ReadView>) {
        // Freeing the old one takes a while, so it happens after the lock is released.
        let _old = std::mem::replace(&mut *self.read_view.lock(), read_view);
    }

    pub fn set_status(&self, status: Status) {
        *self.status.lock() = Arc::new(status);
    }
}
