//! A fake group coordinator, with static members and cooperative rebalances.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use linkcast::replica::{GroupOffsets, Shard};

const SESSION: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Group {
    /// Each member's last heartbeat, by its name.
    members: BTreeMap<usize, Duration>,
    /// Whom each shard is meant for, and who has it until they have revoked it.
    targets: BTreeMap<Shard, usize>,
    owners: BTreeMap<Shard, usize>,
    pub generation: u64,
    pub offsets: GroupOffsets,
}

impl Group {
    pub fn has(&self, name: usize) -> bool {
        self.members.contains_key(&name)
    }

    /// Drops the members whose sessions have ended.
    pub fn expire(&mut self, now: Duration, shards: &[Shard], rng: &mut Rng) {
        let before = self.members.len();
        self.members.retain(|_, heard| now < *heard + SESSION);
        if self.members.len() < before {
            self.owners.retain(|_, owner| self.members.contains_key(owner));
            self.rebalance(shards, rng);
        }
    }

    pub fn rebalance(&mut self, shards: &[Shard], rng: &mut Rng) {
        self.generation += 1;
        let names: Vec<usize> = self.members.keys().copied().collect();
        self.targets.retain(|_, name| names.contains(name) && rng.bool());
        for &shard in shards.iter().filter(|_| !names.is_empty()) {
            self.targets.entry(shard).or_insert_with(|| names[rng.usize(..names.len())]);
        }
    }

    /// Joins if need be, and returns the member's assignment. It revokes at once what that lacks.
    pub fn heartbeat(
        &mut self,
        name: usize,
        now: Duration,
        shards: &[Shard],
        rng: &mut Rng,
    ) -> BTreeSet<Shard> {
        if self.members.insert(name, now).is_none() {
            self.rebalance(shards, rng);
        }
        self.owners.retain(|shard, owner| *owner != name || self.targets[shard] == name);
        for (&shard, _) in self.targets.iter().filter(|it| *it.1 == name) {
            self.owners.entry(shard).or_insert(name);
        }
        self.owners.iter().filter(|it| *it.1 == name).map(|it| *it.0).collect()
    }

    pub fn commit(
        &mut self,
        name: usize,
        generation: u64,
        GroupOffsets { input, shards }: GroupOffsets,
    ) -> bool {
        let is_taken = self.has(name) && generation == self.generation;
        if is_taken {
            self.offsets.input.0.extend(input.0);
            self.offsets.shards.extend(shards);
        }
        is_taken
    }
}
