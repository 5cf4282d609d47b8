//! Which users' lists are one replica's to keep.

/// The shard of a user, among so many: the partition that Kafka's Java clients pick for that key.
pub fn shard_of(id: &str, shards: usize) -> usize {
    (murmur2::murmur2(id.as_bytes(), murmur2::KAFKA_SEED) & 0x7fff_ffff) as usize % shards
}

/// A set of shards.
#[derive(Clone)]
pub struct ShardSet {
    is_held: Vec<bool>,
    held: usize,
}

impl ShardSet {
    /// None of so many `shards`.
    pub fn none_of(shards: usize) -> ShardSet {
        ShardSet { is_held: vec![false; shards], held: 0 }
    }

    pub fn set(&mut self, shard: usize, is_held: bool) {
        let was_held = std::mem::replace(&mut self.is_held[shard], is_held);
        self.held = self.held + usize::from(is_held) - usize::from(was_held);
    }

    pub fn shards(&self) -> usize {
        self.is_held.len()
    }

    pub fn is_empty(&self) -> bool {
        self.held == 0
    }

    pub fn is_within(&self, other: &ShardSet) -> bool {
        self.is_held.iter().zip(&other.is_held).all(|(own, theirs)| own <= theirs)
    }

    /// Most replicas hold all or nothing, and need not fetch the `id`.
    pub fn has<'a>(&self, id: impl FnOnce() -> &'a str) -> bool {
        self.held > 0 && (self.held == self.shards() || self.is_held[shard_of(id(), self.shards())])
    }
}
