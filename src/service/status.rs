//! What the service's threads tell each other, and the world, outside the flow of data.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::history::History;
use super::metrics::Metrics;
use super::verifier::Landmarks;
use crate::kafka::Front;
use crate::record::Record;
use crate::roster::Backlog;

/// How long a thread sleeps between two looks at the status.
pub const NAP: Duration = Duration::from_millis(10);
/// How long Kafka is waited for once the service is stopping.
const PARTING: Duration = Duration::from_secs(5);
/// Output that takes longer than this is stuck.
const STUCK: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Status {
    pub metrics: Metrics,
    pub history: Mutex<History>,
    pub published: watch::Sender<Vec<Record>>,
    pub landmarks: Mutex<Landmarks>,
    progress: Mutex<Progress>,
    stopping_since: OnceLock<Instant>,
}

#[derive(Clone, Default)]
pub struct Progress {
    /// How far the input topics went when last asked.
    pub ends: Front,
    /// How far the engine has got.
    pub applied: Front,
    /// Why they could not be asked, if so.
    pub trouble: Option<String>,
    /// Why reading is paused, if it is.
    pub hindrance: Option<String>,
    /// Whether the input has been read to its end once.
    pub has_caught_up: bool,
    /// How far the predictions go, if this replica writes them.
    pub led: Option<Front>,
    /// How far the replica that does has said that they go.
    pub announced: Front,
    /// Whether the predictions topic had any at the start.
    pub has_predictions: bool,
    pub has_published_all: bool,
    /// Whether it has lost its place in the group, or a shard that it should hold.
    pub is_adrift: bool,
    /// Whether it has taken up its shards, and a cycle has been published since.
    pub is_live: bool,
    pub publishing_since: Option<Instant>,
    pub rejects_read: u64,
    pub rejects_delivered: u64,
    /// Slices of refreshed lists that Kafka has yet to take.
    pub unsent_slices: usize,
    pub backlog: Backlog,
}

impl Status {
    pub fn progress(&self) -> Progress {
        self.progress.lock().clone()
    }

    pub fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut self.progress.lock());
    }

    /// Why the service is not ready, if it is not.
    pub fn unready(&self) -> Option<String> {
        match self.progress() {
            _ if self.is_stopping() => Some("stopping".into()),
            Progress { trouble: Some(cause), .. } | Progress { hindrance: Some(cause), .. } => {
                Some(cause)
            }
            progress if progress.output_is_stuck() => Some("Kafka is not taking the output".into()),
            Progress { has_caught_up: false, .. } => Some("catching up".into()),
            Progress { is_live: false, .. } | Progress { is_adrift: true, .. } => {
                Some("joining the group".into())
            }
            _ => None,
        }
    }

    /// Waits for so long, and tells whether the service goes on.
    pub fn rest(&self, length: Duration) -> bool {
        let start = Instant::now();
        while !self.is_stopping() && start.elapsed() < length {
            std::thread::sleep(NAP);
        }
        !self.is_stopping()
    }

    pub fn stop(&self) {
        self.stopping_since.get_or_init(Instant::now);
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping_since.get().is_some()
    }

    /// Whether it has been stopping for too long to wait for Kafka any more.
    pub fn has_waited_enough(&self) -> bool {
        self.stopping_since.get().is_some_and(|since| since.elapsed() >= PARTING)
    }

    /// Whether it is stopping, and has nothing left to write.
    pub fn is_done(&self) -> bool {
        self.has_waited_enough() || self.is_stopping() && self.progress.lock().has_published_all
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
    pub fn output_is_stuck(&self) -> bool {
        self.publishing_since.is_some_and(|since| since.elapsed() >= STUCK)
    }

    pub fn lag(&self) -> i64 {
        self.lags().map(|(.., lag)| lag).sum()
    }

    /// How many messages of each partition are still to be applied.
    pub fn lags(&self) -> impl Iterator<Item = (&str, i32, i64)> {
        self.ends.0.iter().flat_map(|(topic, ends)| {
            let applied = self.applied.of(topic);
            ends.iter().map(move |(at, end)| (&**topic, at, 0.max(end - applied.of(at))))
        })
    }
}
