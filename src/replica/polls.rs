//! Polls the topics' ends, and works out from them how current the graph is.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::protocol::{Effect, Ends, Fault, PollError};
use crate::event::Frontier;

const INTERVAL: Duration = Duration::from_millis(500);
/// After so long without a new message, the log says so.
const QUIET: Duration = Duration::from_secs(10);
/// A topic that is unknown for so long has been deleted.
const GONE: Duration = Duration::from_secs(30);
/// Past so many unapplied polls, every second one is dropped, which can only overstate the age.
const MOST_UNAPPLIED: usize = 1024;

#[derive(Default)]
pub struct Polls {
    /// When the last poll began. Whatever was sent before then is within its ends.
    began: Option<Instant>,
    is_in_flight: bool,
    /// When the last one began that succeeded.
    pub answered: Option<Instant>,
    /// None before the first reply.
    pub stable: Option<Arc<Frontier>>,
    pub high: Frontier,
    /// Polls whose high watermarks have not all been applied, the oldest first.
    unapplied: VecDeque<(Instant, Frontier)>,
    pub current_as_of: Option<Instant>,
    /// Why the last poll failed, if it did.
    pub error: Option<String>,
    missing_since: Option<Instant>,
    /// When the input last grew, unless the log has since said that it is quiet.
    active_at: Option<Instant>,
}

impl Polls {
    /// Tells whether it began a poll.
    pub fn tick(&mut self, now: Instant, out: &mut Vec<Effect>) -> bool {
        let is_due = !self.is_in_flight && self.began.is_none_or(|last| now >= last + INTERVAL);
        if is_due {
            (self.began, self.is_in_flight) = (Some(now), true);
            out.push(Effect::Poll);
        }
        is_due
    }

    pub fn succeeded(&mut self, now: Instant, Ends { stable, high, .. }: Ends, applied: &Frontier) {
        let topic = high.topics();
        if self.error.take().is_some() {
            tracing::info!(topic, "the topic can be read again");
        }
        if !applied.reach(&stable) || self.stable.is_some() && high != self.high {
            self.active_at = Some(now);
        } else if self.stable.is_none() || self.active_at.take_if(|at| now >= *at + QUIET).is_some()
        {
            tracing::info!(topic, "no new data: the topic is read to its end; waiting for events");
        }
        if self.unapplied.len() == MOST_UNAPPLIED {
            self.unapplied = self.unapplied.drain(..).step_by(2).collect();
        }
        self.unapplied.extend(self.began.map(|began| (began, high.clone())));
        (self.stable, self.high, self.answered) = (Some(stable.into()), high, self.began);
        (self.is_in_flight, self.missing_since) = (false, None);
    }

    pub fn failed(&mut self, now: Instant, error: PollError) -> Result<(), Fault> {
        if self.error.is_none() {
            tracing::warn!("{}; still trying", error.cause);
        }
        (self.is_in_flight, self.error) = (false, Some(error.cause));
        self.missing_since.take_if(|_| error.missing_topic.is_none());
        let is_gone = |_: &String| now >= *self.missing_since.get_or_insert(now) + GONE;
        error.missing_topic.filter(is_gone).map_or(Ok(()), |topic| Err(Fault::MissingTopic(topic)))
    }

    /// Moves `current_as_of` to the newest poll that `applied` reaches, and tells whether there is one.
    pub fn advance(&mut self, applied: &Frontier) -> bool {
        let before = self.current_as_of;
        while let Some((began, _)) = self.unapplied.pop_front_if(|poll| applied.reach(&poll.1)) {
            self.current_as_of = Some(began);
        }
        self.current_as_of != before
    }

    /// Whether `applied` is all that could be read at the last poll.
    pub fn is_at_end(&self, applied: &Frontier) -> bool {
        self.stable.as_ref().is_some_and(|stable| applied.reach(stable))
    }
}
