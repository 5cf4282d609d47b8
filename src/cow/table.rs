//! A hash table in small shards. It grows by linear hashing: one shard at a time is split in two.

use hashbrown::HashTable;

use super::CowVec;

/// A shard's entries take this much on average.
const SHARD_BYTES: usize = 8 << 10;

/// Like a [`HashTable`], it leaves hashing and comparing to its caller.
#[derive(Clone)]
pub struct CowTable<T> {
    shards: CowVec<HashTable<T>, 1>,
    len: usize,
}

impl<T: Clone> CowTable<T> {
    /// One that need not be split until it has so many entries.
    pub fn with_capacity(capacity: usize) -> CowTable<T> {
        let mut shards = CowVec::default();
        shards.grow((capacity * size_of::<T>()).div_ceil(SHARD_BYTES));
        CowTable { shards, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn find(&self, hash: u64, is_it: impl FnMut(&T) -> bool) -> Option<&T> {
        self.shards.get(self.shard_of(hash))?.find(hash, is_it)
    }

    /// It copies nothing unless the entry exists. Nor does [`CowTable::remove`].
    pub fn find_mut(&mut self, hash: u64, is_it: impl Fn(&T) -> bool) -> Option<&mut T> {
        let shard = self.find(hash, &is_it).map(|_| self.shard_of(hash))?;
        self.shards[shard].find_mut(hash, is_it)
    }

    pub fn remove(&mut self, hash: u64, is_it: impl Fn(&T) -> bool) -> Option<T> {
        let shard = self.find(hash, &is_it).map(|_| self.shard_of(hash))?;
        self.len -= 1;
        Some(self.shards[shard].find_entry(hash, is_it).ok()?.remove().0)
    }

    /// Adds an entry that it does not have.
    pub fn insert(&mut self, hash: u64, entry: T, rehash: impl Fn(&T) -> u64) -> &mut T {
        if self.len * size_of::<T>() >= self.shards.len() * SHARD_BYTES {
            self.split(&rehash);
        }
        self.len += 1;
        let shard = self.shard_of(hash);
        self.shards[shard].insert_unique(hash, entry, rehash).into_mut()
    }

    /// Removes the entries that are `unwanted`, and returns them in no order.
    pub fn extract(&mut self, unwanted: impl Fn(&T) -> bool) -> Vec<T> {
        let mut extracted = Vec::new();
        for shard in 0..self.shards.len() {
            if self.shards[shard].iter().any(&unwanted) {
                extracted.extend(self.shards[shard].extract_if(|entry| unwanted(entry)));
            }
        }
        self.len -= extracted.len();
        extracted
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        // With a known length, it can be serialised as it is.
        let mut entries = self.shards.iter().flatten();
        (0..self.len).map(move |_| entries.next().expect("they are counted"))
    }

    /// It uses the middle of the hash, since the shards use both its ends.
    #[inline]
    fn shard_of(&self, hash: u64) -> usize {
        let (count, bits) = (self.shards.len(), (hash >> 24) as usize);
        let mask = count.next_power_of_two() - 1;
        std::hint::select_unpredictable(bits & mask < count, bits & mask, bits & (mask >> 1))
    }

    #[cold]
    fn split(&mut self, rehash: impl Fn(&T) -> u64) {
        let new = self.shards.len();
        self.shards.grow(new + 1);
        let Some(level) = new.checked_ilog2() else { return };
        let entries = std::mem::take(&mut self.shards[new - (1 << level)]);
        for (hash, entry) in entries.into_iter().map(|entry| (rehash(&entry), entry)) {
            let shard = self.shard_of(hash);
            self.shards[shard].insert_unique(hash, entry, &rehash);
        }
    }
}

impl<T: Clone> Default for CowTable<T> {
    fn default() -> Self {
        CowTable::with_capacity(0)
    }
}
