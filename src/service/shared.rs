//! What the replica's thread writes, and HTTP reads.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use super::history::History;
use super::metrics::Metrics;
use crate::engine::{Engine, Settings};
use crate::record::Record;
use crate::replica::Status;

pub struct Shared {
    pub engine: Arc<RwLock<Engine>>,
    pub settings: Settings,
    pub metrics: Metrics,
    pub history: Mutex<History>,
    pub published: watch::Sender<Arc<Vec<Record>>>,
    status: Mutex<Arc<Status>>,
}

impl Shared {
    pub fn new(engine: Engine) -> Shared {
        let (metrics, history, published, status) = Default::default();
        let settings = engine.settings().clone();
        Shared { engine: Arc::new(engine.into()), settings, metrics, history, published, status }
    }

    /// As of the replica's last step.
    pub fn status(&self) -> Arc<Status> {
        Arc::clone(&self.status.lock())
    }

    pub fn set_status(&self, status: Status) {
        *self.status.lock() = Arc::new(status);
    }
}
