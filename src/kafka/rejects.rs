//! Publishes each reject at least once, and as a rule just once, however many replicas meet it.
//!
//! The lead sends its own at once. The others hold theirs until the predictions have gone past them,
//! in case the lead dies first. Whatever cannot be held any longer is sent.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rdkafka::producer::BaseRecord;

use super::publisher::json;
use super::writer::Writer;
use super::{Cluster, Error, Front};
use crate::record::{Body, Record};

/// Long enough for another replica to take over the lead.
const LONGEST_HOLD: Duration = Duration::from_secs(30);
const MOST_HELD_BYTES: usize = 32 << 20;

pub struct Rejects {
    writer: Writer,
    topic: String,
    held: VecDeque<(Record, usize, Instant)>,
    held_bytes: usize,
    /// Those before this have been published.
    pub covered: Front,
}

impl Rejects {
    pub fn new(cluster: &Cluster, topic: &str, covered: Front) -> Result<Rejects, Error> {
        let writer = Writer::new(cluster, None)?;
        Ok(Rejects { writer, topic: topic.into(), held: VecDeque::new(), held_bytes: 0, covered })
    }

    pub fn hold(&mut self, records: Vec<Record>) {
        for record in records {
            let bytes = json(&record).len();
            self.held_bytes += bytes;
            self.held.push_back((record, bytes, Instant::now()));
        }
    }

    /// Sends those that are due, or `all`. Returns how many are off its hands.
    pub fn release(&mut self, all: bool) -> Result<u64, Error> {
        let mut count = 0;
        while let Some((record, bytes, since)) = self.held.front() {
            let is_out = matches!(&record.body, Body::Rejected(at) if at.offset < self.covered.of(&at.topic).of(at.partition));
            if !is_out {
                if !all && self.held_bytes <= MOST_HELD_BYTES && since.elapsed() < LONGEST_HOLD {
                    break;
                }
                self.writer.send(
                    BaseRecord::to(&self.topic).key(&*record.key()).payload(&json(record)[..]),
                )?;
            }
            (self.held_bytes, count) = (self.held_bytes - bytes, count + 1);
            self.held.pop_front();
        }
        self.writer.flush().map(|()| count)
    }
}
