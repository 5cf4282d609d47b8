//! Keeps checking that the input topics are the ones that have been read.
//!
//! Older brokers give a topic no id. So a message that has been read, the *fingerprint*, is fetched
//! again. If it is still the same, whatever was read before this check was of the same topic, and
//! the newest of that becomes the next fingerprint. Checkpoints hold only such verified fingerprints.

use std::time::{Duration, Instant};

use super::protocol::Effect;
use crate::checkpoint::TopicState;

const INTERVAL: Duration = Duration::from_secs(2);
/// The topics' settings are read in one check of so many.
const CHECKS_PER_SETTINGS: u64 = 10;

pub struct Fingerprints {
    /// A partition that has no verified one yet has the first that was read.
    verified: Vec<TopicState>,
    /// The newest when the check began that is under way.
    in_flight: Option<Vec<TopicState>>,
    due: Instant,
    checks: u64,
}

impl Fingerprints {
    pub fn new(start: Vec<TopicState>, now: Instant) -> Fingerprints {
        Fingerprints { verified: start, in_flight: None, due: now + INTERVAL, checks: 0 }
    }

    /// The offsets of `newest`, with the verified fingerprints.
    pub fn verified(&mut self, newest: &[TopicState]) -> Vec<TopicState> {
        let mut inputs = newest.to_vec();
        for (input, verified) in inputs.iter_mut().zip(&self.verified) {
            for (partition, verified) in input.partitions.iter_mut().zip(&verified.partitions) {
                partition.fingerprint = verified.fingerprint.or(partition.fingerprint);
            }
        }
        self.verified.clone_from(&inputs);
        inputs
    }

    pub fn tick(&mut self, now: Instant, newest: &[TopicState], out: &mut Vec<Effect>) {
        if self.in_flight.is_none() && now >= self.due {
            (self.in_flight, self.checks) = (Some(newest.to_vec()), self.checks + 1);
            let also_settings = self.checks.is_multiple_of(CHECKS_PER_SETTINGS);
            out.push(Effect::Verify { inputs: self.verified(newest), also_settings });
        }
    }

    pub fn checked(&mut self, now: Instant, is_verified: bool) {
        if let Some(newest) = self.in_flight.take().filter(|_| is_verified) {
            self.verified = newest;
        }
        self.due = now + INTERVAL;
    }
}
