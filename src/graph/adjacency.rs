//! One node's links: its neighbours, and beside them the links' numbers.
//!
//! A short list is searched, which is faster than a hash table and takes no memory. A long one has
//! an index of its own, so every operation takes constant time, even at a hub. Both know the order
//! in which their links were made.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use itertools::{Either, Itertools};

use crate::event::Node;
use crate::processor::prefetch;

/// A list with room for more neighbours than this is indexed.
const SHORT: usize = 256;

/// A link's place in the arrays of times and stamps.
pub type Number = u32;

#[derive(Default)]
pub struct Adjacency {
    /// One allocation: the first half for neighbours, the second for numbers.
    cells: Box<[u32]>,
    len: u32,
    index: Option<Box<Index>>,
}

/// The places of a list's neighbours.
#[derive(Default)]
struct Index {
    places: HashTable<u32>,
    hasher: DefaultHashBuilder,
    /// None until the first removal, since until then the list itself is in order.
    order: Option<Order>,
}

/// The order in which a long list's links were made.
struct Order {
    /// Places, the oldest first. That of a removed link is [`Order::REMOVED`].
    places: Vec<u32>,
    /// The index of each place in `places`.
    ranks: Vec<u32>,
}

impl Adjacency {
    pub fn with_room(room: usize) -> Adjacency {
        let index = || Index { places: HashTable::with_capacity(room), ..Index::default() };
        Adjacency {
            cells: vec![0; 2 * room].into(),
            len: 0,
            index: (room > SHORT).then(|| index().into()),
        }
    }

    pub fn neighbours(&self) -> &[Node] {
        &self.cells[..self.len as usize]
    }

    /// In the order of the neighbours.
    pub fn numbers(&self) -> &[Number] {
        &self.cells[self.room()..][..self.len as usize]
    }

    pub fn contains(&self, neighbour: Node) -> bool {
        match &self.index {
            Some(index) => index.find(self.neighbours(), neighbour).is_some(),
            None => self.neighbours().contains(&neighbour),
        }
    }

    pub fn find(&self, neighbour: Node) -> Option<Number> {
        self.place(neighbour).map(|place| self.numbers()[place])
    }

    /// Prefetches where the next neighbour will go.
    pub fn prefetch_end(&self) {
        prefetch(self.neighbours(), self.len as usize);
        prefetch(self.numbers(), self.len as usize);
    }

    /// Adds a neighbour that it does not have.
    pub fn push(&mut self, neighbour: Node, number: Number) {
        let place = self.len as usize;
        if place == self.room() {
            self.grow();
        }
        (self.cells[place], self.cells[self.room() + place]) = (neighbour, number);
        self.len += 1;
        if let Some(index) = &mut self.index {
            index.insert(&self.cells, place);
            index.order.iter_mut().for_each(Order::push);
        }
    }

    /// Removes a neighbour that it has.
    pub fn remove(&mut self, neighbour: Node) -> Number {
        let (place, room) = (self.place(neighbour).expect("the link exists"), self.room());
        let (last, number) = (self.len as usize - 1, self.numbers()[place]);
        for start in [0, room] {
            let cells = &mut self.cells[start..][..=last];
            match &mut self.index {
                // Closing the gap would take a hub too long, so the last link fills it.
                Some(index) if start == 0 => {
                    index.swap_remove(cells, place, last);
                    cells[place] = cells[last];
                }
                Some(_) => cells[place] = cells[last],
                None => cells.copy_within(place + 1.., place),
            }
        }
        self.len -= 1;
        if self.len == 0 {
            *self = Adjacency::default();
        }
        number
    }

    /// The newest `most` neighbours with their links' numbers, the oldest first.
    #[inline]
    pub fn newest(&self, most: usize) -> impl Iterator<Item = (Node, Number)> {
        let (neighbours, numbers) = (self.neighbours(), self.numbers());
        match self.index.as_ref().and_then(|index| index.order.as_ref()) {
            None => {
                let start = neighbours.len().saturating_sub(most);
                let links = neighbours[start..].iter().zip(&numbers[start..]);
                Either::Left(links.map(|(&neighbour, &number)| (neighbour, number)))
            }
            Some(order) => {
                Either::Right(order.newest(most).map(|at| (neighbours[at], numbers[at])))
            }
        }
    }

    /// Takes the links to have been made in the order of `key`. It must have had no removal.
    pub fn sort_by_key<K: Ord>(&mut self, key: impl Fn(Number) -> K) {
        if !self.numbers().is_sorted_by_key(|&number| key(number)) {
            let links = self.newest(usize::MAX).sorted_by_key(|link| key(link.1));
            *self = Adjacency::with_room(links.len());
            links.for_each(|(neighbour, number)| self.push(neighbour, number));
        }
    }

    fn room(&self) -> usize {
        self.cells.len() / 2
    }

    fn place(&self, neighbour: Node) -> Option<usize> {
        match &self.index {
            Some(index) => index.find(self.neighbours(), neighbour),
            // Only `contains` is vectorised, and most searches fail.
            None if !self.contains(neighbour) => None,
            None => self.neighbours().iter().position(|&other| other == neighbour),
        }
    }

    /// Grows in four steps for each doubling, as allocators' size classes do, since these lists
    /// take most of the memory.
    fn grow(&mut self) {
        let full = self.room();
        let room = (full + 1).next_multiple_of((full + 1).next_power_of_two().max(32) / 8);
        let mut cells = vec![0; 2 * room];
        cells[..full].copy_from_slice(self.neighbours());
        cells[room..][..full].copy_from_slice(self.numbers());
        self.cells = cells.into();
        if room > SHORT && self.index.is_none() {
            let index = self.index.insert(Box::default());
            (0..full).for_each(|place| index.insert(&self.cells, place));
        }
    }
}

impl Index {
    fn find(&self, neighbours: &[Node], neighbour: Node) -> Option<usize> {
        let is_there = |&place: &u32| neighbours[place as usize] == neighbour;
        self.places.find(self.hasher.hash_one(neighbour), is_there).map(|&place| place as usize)
    }

    fn insert(&mut self, neighbours: &[Node], place: usize) {
        let hash = |&place: &u32| self.hasher.hash_one(neighbours[place as usize]);
        self.places.insert_unique(hash(&(place as u32)), place as u32, hash);
    }

    fn swap_remove(&mut self, neighbours: &[Node], place: usize, last: usize) {
        let hash = |place: usize| self.hasher.hash_one(neighbours[place]);
        let entry = self.places.find_entry(hash(place), |&other| other as usize == place);
        entry.expect("it is indexed").remove();
        if let Some(moved) = self.places.find_mut(hash(last), |&other| other as usize == last) {
            *moved = place as u32;
        }
        self.order.get_or_insert_with(|| Order::new(last + 1)).swap_remove(place);
    }
}

impl Order {
    const REMOVED: u32 = u32::MAX;

    fn new(len: usize) -> Order {
        Order { places: (0..len as u32).collect(), ranks: (0..len as u32).collect() }
    }

    fn push(&mut self) {
        self.ranks.push(self.places.len() as u32);
        self.places.push(self.ranks.len() as u32 - 1);
    }

    fn swap_remove(&mut self, place: usize) {
        self.places[self.ranks.swap_remove(place) as usize] = Order::REMOVED;
        if let Some(&moved) = self.ranks.get(place) {
            self.places[moved as usize] = place as u32;
        }
        // Once a fifth are gaps, so that closing them takes constant time for each removal.
        if 4 * self.places.len() > 5 * self.ranks.len() {
            self.places.retain(|&place| place != Order::REMOVED);
            (0..).zip(&self.places).for_each(|(rank, &place)| self.ranks[place as usize] = rank);
        }
    }

    fn newest(&self, most: usize) -> impl Iterator<Item = usize> {
        let is_live = |place: &&u32| **place != Order::REMOVED;
        let live = self.places.iter().enumerate().rev().filter(|it| is_live(&it.1));
        let start = live.take(most).last().map_or(self.places.len(), |oldest| oldest.0);
        self.places[start..].iter().filter(is_live).map(|&place| place as usize)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_is_a_map_in_order_of_insertion_while_it_grows_past_its_index_and_empties_again() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut list, mut twin) = (Adjacency::default(), BTreeMap::new());
        for step in 0..24_000 {
            let (neighbour, is_growing) = (rng.u32(..600), step % 8000 < 1000);
            assert_eq!(list.find(neighbour), twin.get(&neighbour).copied());
            assert_eq!(list.contains(neighbour), twin.contains_key(&neighbour));
            if let Some(number) = twin.remove(&neighbour) {
                assert_eq!(list.remove(neighbour), number);
            }
            if is_growing {
                list.push(neighbour, step);
                twin.insert(neighbour, step);
            }
            assert!(step != 999 || list.index.is_some());
            assert_eq!(list.neighbours().len(), twin.len());
            if step % 16 == 0 {
                let most = rng.usize(..600);
                let by_age = twin.iter().map(|(&it, &step)| (it, step)).sorted_by_key(|it| it.1);
                assert_eq!(list.newest(most).collect_vec(), by_age.tail(most).collect_vec());
            }
        }
    }
}
