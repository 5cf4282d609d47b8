//! What a replica says of itself. Probes, queries and metrics all follow from this one value.
//!
//! Answers depend on the time of asking, so they stay true while the replica is busy or stuck.

use std::time::{Duration, Instant};

use super::protocol::Shard;
use crate::event::Frontier;
use crate::view::Backlog;

/// Output that takes longer than this is stuck.
pub const STUCK: Duration = Duration::from_secs(10);
/// The input's ends say nothing of its lag once they are so old.
const ENDS_EXPIRE: Duration = Duration::from_secs(3);

/// A replica goes through these in order, and may stop in any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// It loads a checkpoint or a bootstrap, and has nothing to save.
    #[default]
    Starting,
    /// It reads a backlog. Its graph is old, so it publishes and serves nothing.
    CatchingUp,
    /// It claims the shards that the group assigns to it.
    Joining,
    /// It has published those once.
    Live,
    /// It has lost its place in the group. It is live again once it has published its new shards.
    Rejoining,
    /// It publishes a last cycle, and saves a last checkpoint.
    Stopping { since: Instant, was_live: bool },
}

impl Phase {
    /// Whether it has records to serve.
    pub fn has_been_live(self) -> bool {
        matches!(self, Phase::Live | Phase::Rejoining | Phase::Stopping { was_live: true, .. })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Status {
    pub phase: Phase,
    /// Why it cannot read, or cannot write the shards that it should.
    pub obstacle: Option<String>,
    /// When the newest poll began whose offsets are all applied.
    pub current_as_of: Option<Instant>,
    pub max_lag: Option<Duration>,
    /// When the oldest write began that Kafka has not yet taken.
    pub writing_since: Option<Instant>,
    /// The input's high watermarks when they were last polled.
    pub ends: Frontier,
    /// When the last poll that was answered began.
    pub polled_at: Option<Instant>,
    pub applied: Frontier,
    pub events: u64,
    pub held: Vec<Shard>,
    pub backlog: Backlog,
    /// Whether any list is still to be refreshed, if only by the sweep.
    pub has_stale_lists: bool,
    /// Whether a restart would find a checkpoint.
    pub has_checkpoint: bool,
    /// Whether it serves top lists that it has ranked. Queries do not wait for that.
    pub has_top_lists: bool,
}

impl Status {
    /// Everything that was sent to the input longer ago than this has been applied.
    pub fn age(&self, now: Instant) -> Option<Duration> {
        self.current_as_of.map(|poll| now.saturating_duration_since(poll))
    }

    /// How many offsets are still to be applied. None unless the broker has answered lately.
    pub fn lag(&self, now: Instant) -> Option<i64> {
        let is_known = self.polled_at.is_some_and(|poll| now < poll + ENDS_EXPIRE);
        is_known.then(|| self.ends.lags(&self.applied).map(|(.., lag)| lag).sum())
    }

    /// Why users must not be shown, if so: the graph may not yet know of a block or an erasure.
    pub fn why_stale(&self, now: Instant) -> Option<String> {
        match (self.age(now), self.max_lag) {
            _ if !self.phase.has_been_live() => Some("catching up".into()),
            (None, Some(_)) => Some("waiting for an open transaction in the input".into()),
            (Some(age), Some(most)) if age > most => {
                Some(format!("{:.0} seconds behind the input", age.as_secs_f64()))
            }
            _ => None,
        }
    }

    /// Why it is not ready, if it is not.
    pub fn why_unready(&self, now: Instant) -> Option<String> {
        match (self.phase, &self.obstacle) {
            (Phase::Stopping { .. }, _) => Some("stopping".into()),
            (_, Some(obstacle)) => Some(obstacle.clone()),
            _ if self.writing_since.is_some_and(|since| now >= since + STUCK) => {
                Some("Kafka is not taking the output".into())
            }
            (Phase::Joining | Phase::Rejoining, _) => Some("joining the group".into()),
            _ => self.why_stale(now).or((!self.has_top_lists).then(|| "ranking".into())),
        }
    }
}
