//! Takes shards over, in the one order that is safe.
//!
//! The last writer to start fences all others, whoever holds the shard. So a claim starts its
//! writer, then has the group confirm that it still holds the shard, and only then reads back what
//! is published. From then on nobody else can add to that without fencing this writer.

use std::time::{Duration, Instant};

use super::recall::{Predictions, Recall};
use super::writer::{Writer, side_by_side};
use super::{Error, Front, Lease, Member, Shard};
use crate::roster::Recalled;

/// Shards are read back together until they have so many records, which bounds the memory.
const RECORDS_AT_ONCE: i64 = 100_000;

/// The sole right to write a shard.
pub struct Pen {
    pub shard: Shard,
    pub lease: Lease,
    pub(super) writer: Writer,
    /// What is published, if it is the lead.
    pub(super) predictions: Predictions,
}

/// Shards that are ready to be written, once the input has been read as far as `front`.
pub struct Claim {
    pub pens: Vec<Pen>,
    pub front: Front,
    pub lists: Vec<Recalled>,
    /// From the start of the claim until these were read back.
    pub took: Duration,
}

pub struct Claimant<'a> {
    pub member: &'a Member,
    pub recall: Recall<'a>,
    /// Whether the predictions have been seen to come from this replica's input.
    pub has_seen_predictions: bool,
}

impl Claimant<'_> {
    /// Hands `take` the claims for `leases`, a few shards each. Returns false if that is not possible now.
    pub fn claim(
        &mut self,
        leases: &[(Shard, Lease)],
        mut take: impl FnMut(Claim) -> bool,
    ) -> Result<bool, Error> {
        let start = Instant::now();
        let (member, inputs) = (self.member, self.recall.inputs);
        let is_confirmed = || member.is_confirmed(&inputs[0]);
        // Asked first too, so that a replica that has woken up does not fence the rightful holder.
        if !is_confirmed()? {
            return Ok(false);
        }
        // The first predictions settle whose output this is. Until they are out no user's list is
        // written, or two services with different inputs could each come to own a part of it.
        self.has_seen_predictions =
            self.has_seen_predictions || !self.recall.predictions()?.front.is_empty();
        let may_take = |shard: Shard| self.has_seen_predictions || shard == Shard::Lead;
        let held = leases.iter().filter(|(shard, lease)| !lease.has_ended() && may_take(*shard));
        let mut pens = side_by_side(held, |held| self.pen(held))?.into_iter().peekable();
        if !is_confirmed()? {
            return Ok(false);
        }
        let Recall { catalog, outputs, .. } = self.recall;
        let front = self.recall.ends()?;
        let sizes = if outputs.shards > 0 {
            catalog.ends(&outputs.suggestions)?
        } else {
            Default::default()
        };
        while pens.peek().is_some() {
            let (mut some, mut shards, mut records) = (Vec::new(), Vec::new(), 0);
            while let Some(mut pen) = pens.next_if(|_| records < RECORDS_AT_ONCE) {
                match pen.shard {
                    _ if pen.lease.has_ended() => continue,
                    Shard::Lead => pen.predictions = self.recall.predictions()?,
                    Shard::Users(shard) => {
                        records += sizes.of(shard as i32);
                        shards.push(shard);
                    }
                }
                some.push(pen);
            }
            let lists = self.recall.lists(&shards)?;
            if !take(Claim { pens: some, front: front.clone(), lists, took: start.elapsed() }) {
                return Ok(false);
            }
        }
        Ok(self.has_seen_predictions)
    }

    fn pen(&self, (shard, lease): &(Shard, Lease)) -> Result<Pen, Error> {
        let (topic, partition) = self.recall.outputs.place(*shard);
        let writer = Writer::exclusive(self.recall.cluster, topic, partition)?;
        Ok(Pen { shard: *shard, lease: lease.clone(), writer, predictions: Predictions::default() })
    }
}
