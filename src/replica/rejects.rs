//! Publishes each reject at least once, and as a rule just once, however many replicas read it.
//!
//! The lead sends its own at once. The others hold theirs until the predictions have gone past them,
//! in case the lead dies first. Whatever cannot be held any longer is sent.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::protocol::Effect;
use crate::event::Frontier;
use crate::record::{Body, Record, Rejected};

/// Long enough for another replica to take over the lead.
const LONGEST_HOLD: Duration = Duration::from_secs(30);
const MOST_HELD_BYTES: usize = 32 << 20;
/// What a reject takes in memory, apart from its quoted message.
const BYTES_EACH: usize = 400;

#[derive(Default)]
pub struct Rejects {
    held: VecDeque<(Record, Instant)>,
    held_bytes: usize,
    /// When the write began that is under way, and how many rejects it releases.
    in_flight: Option<(Instant, u64)>,
    /// How many have been read, and how many of the first of those are in the topic.
    pub read: u64,
    pub released: u64,
    /// Some replica has published all that lie before this.
    pub covered: Frontier,
}

impl Rejects {
    pub fn new(covered: Frontier) -> Rejects {
        Rejects { covered, ..Rejects::default() }
    }

    pub fn hold(&mut self, record: Record, now: Instant) {
        (self.read, self.held_bytes) = (self.read + 1, self.held_bytes + size(&record));
        self.held.push_back((record, now));
    }

    /// Sends those that are due, or `all`.
    pub fn release(&mut self, now: Instant, all: bool, out: &mut Vec<Effect>) {
        let (mut records, mut count) = (Vec::new(), 0);
        while let Some((record, since)) = self.held.front().filter(|_| self.in_flight.is_none()) {
            let Rejected { topic, partition, offset, .. } = rejected(record);
            let is_covered = *offset < self.covered.of(topic).of(*partition);
            if !(is_covered || all || self.is_full() || now >= *since + LONGEST_HOLD) {
                break;
            }
            (self.held_bytes, count) = (self.held_bytes - size(record), count + 1);
            records.extend(self.held.pop_front().filter(|_| !is_covered).map(|it| it.0));
        }
        if records.is_empty() {
            self.released += count;
        } else {
            self.in_flight = Some((now, count));
            out.push(Effect::WriteRejects(records));
        }
    }

    pub fn written(&mut self) {
        self.released += self.in_flight.take().map_or(0, |it| it.1);
    }

    pub fn writing_since(&self) -> Option<Instant> {
        self.in_flight.map(|it| it.0)
    }

    pub fn is_full(&self) -> bool {
        self.held_bytes > MOST_HELD_BYTES
    }
}

fn rejected(record: &Record) -> &Rejected {
    let Body::Rejected(rejected) = &record.body else { unreachable!("only rejects are held") };
    rejected
}

fn size(record: &Record) -> usize {
    BYTES_EACH + rejected(record).message.as_ref().map_or(0, String::len)
}
