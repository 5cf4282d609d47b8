//! The pairs near a bar, followed one by one.
//!
//! Invariant: each pooled pair is a candidate, its `height` bounds the peak of its level, and it is
//! among the contenders if that height reaches the bar.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::heavy::Seat;
use super::level::BAR;
use crate::graph::{Node, Pair};

/// A pooled pair's place in the pool.
pub type Slot = u32;

pub struct Entry {
    pub pair: Pair,
    seats: [Seat; 2],
    pub height: u16,
    /// Its common neighbours, kept current while the pair is close enough to be scored often.
    pub commons: Option<Vec<Node>>,
}

#[derive(Default)]
pub struct Pool {
    entries: Vec<Entry>,
    slots: HashMap<Pair, Slot>,
    vacant: Vec<Slot>,
    partners: Vec<Vec<(Seat, Slot)>>,
    /// Every slot whose height has reached the bar, and perhaps some that have dropped again.
    contenders: Vec<Slot>,
}

impl Pool {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn make_room(&mut self, seats: usize) {
        self.partners.resize(seats, Vec::new());
    }

    pub fn contains(&self, pair: Pair) -> bool {
        self.slots.contains_key(&pair)
    }

    /// The other ends of the pooled pairs at `seat`.
    pub fn partners(&self, seat: Seat) -> &[(Seat, Slot)] {
        &self.partners[seat as usize]
    }

    pub fn entry_mut(&mut self, slot: Slot) -> &mut Entry {
        &mut self.entries[slot as usize]
    }

    /// Pools a pair, or corrects its height.
    pub fn put(&mut self, pair: Pair, seats: [Seat; 2], height: u16) {
        let slot = *self.slots.entry(pair).or_insert_with(|| {
            let entry = Entry { pair, seats, height: 0, commons: None };
            let slot = self.vacant.pop().unwrap_or(self.entries.len() as Slot);
            match self.entries.get_mut(slot as usize) {
                Some(vacated) => *vacated = entry,
                None => self.entries.push(entry),
            }
            self.partners[seats[0] as usize].push((seats[1], slot));
            self.partners[seats[1] as usize].push((seats[0], slot));
            slot
        });
        self.set_height(slot, height);
    }

    fn set_height(&mut self, slot: Slot, height: u16) {
        if std::mem::replace(&mut self.entry_mut(slot).height, height) < BAR && height >= BAR {
            self.contenders.push(slot);
        }
    }

    /// Raises a pair by `step`, which is due to `gained` if that is a new common neighbour.
    pub fn raise(&mut self, slot: Slot, step: u16, gained: Option<Node>) {
        let entry = self.entry_mut(slot);
        // Where both ends linked to it in one cycle, both report it.
        if let (Some(commons), Some(z)) = (&mut entry.commons, gained)
            && !commons.contains(&z)
        {
            commons.push(z);
        }
        let height = entry.height.saturating_add(step);
        self.set_height(slot, height);
    }

    pub fn remove(&mut self, pair: Pair) {
        let Some(slot) = self.slots.remove(&pair) else { return };
        let entry = &mut self.entries[slot as usize];
        (entry.height, entry.commons) = (0, None);
        for seat in entry.seats {
            let partners = &mut self.partners[seat as usize];
            partners.swap_remove(partners.iter().position(|p| p.1 == slot).expect("it is listed"));
        }
        self.vacant.push(slot);
    }

    /// Lowers every pair at `seat` to nothing, ahead of a scan's findings.
    pub fn reset(&mut self, seat: Seat, keep_commons: bool) {
        for &(_, slot) in &self.partners[seat as usize] {
            let entry = &mut self.entries[slot as usize];
            entry.height = 0;
            entry.commons.take_if(|_| !keep_commons);
        }
    }

    /// Removes the pairs at `seat` that were reset and not found again.
    pub fn prune(&mut self, seat: Seat) {
        let entries = self.partners(seat).iter().map(|&(_, slot)| &self.entries[slot as usize]);
        let gone: Vec<Pair> = entries.filter(|e| e.height == 0).map(|entry| entry.pair).collect();
        gone.into_iter().for_each(|pair| self.remove(pair));
    }

    /// Drops the common neighbours that hung on `unlinked` links.
    pub fn forget(&mut self, unlinked: &[Pair]) {
        let ends: HashSet<Node> = unlinked.iter().flat_map(|link| link.ends()).collect();
        let unlinked: HashSet<Pair> = unlinked.iter().copied().collect();
        self.entries.par_iter_mut().for_each(|entry| {
            let Some(commons) = &mut entry.commons else { return };
            for end in entry.pair.ends().into_iter().filter(|end| ends.contains(end)) {
                commons.retain(|&z| !unlinked.contains(&Pair::new(end, z)));
            }
        });
    }

    /// The pairs whose height reaches the bar.
    pub fn contenders(&mut self) -> &[Slot] {
        self.contenders.retain(|&slot| self.entries[slot as usize].height >= BAR);
        self.contenders.sort();
        self.contenders.dedup();
        &self.contenders
    }
}
