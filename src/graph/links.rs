//! Adjacency lists, and each link's time. Every operation takes constant time, even at a hub.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::{Node, Pair};
use crate::event::Time;

struct Link {
    pair: Pair,
    time: Time,
    /// Where the link stands in each end's list, so that unlinking needs no search.
    places: [u32; 2],
}

#[derive(Default)]
pub struct Links {
    links: Vec<Link>,
    index: HashTable<u32>,
    hasher: DefaultHashBuilder,
    neighbours: Vec<SmallVec<[Node; 4]>>,
}

impl Links {
    pub fn make_room_for(&mut self, node: Node) {
        if node as usize >= self.neighbours.len() {
            self.neighbours.resize(node as usize + 1, SmallVec::new());
        }
    }

    /// Builds in bulk, from distinct pairs. Short loops let the processor overlap their cache misses.
    pub fn from_distinct(nodes: usize, pairs: &[(Pair, Time)]) -> Links {
        let hasher = DefaultHashBuilder::default();
        let index = || {
            let mut index = HashTable::with_capacity(pairs.len());
            let hash = |&at: &u32| hasher.hash_one(pairs[at as usize].0);
            (0..pairs.len() as u32).for_each(|at| _ = index.insert_unique(hash(&at), at, hash));
            index
        };
        let lists = || {
            let mut degrees = vec![0; nodes];
            let mut next_place = |end: Node| {
                degrees[end as usize] += 1;
                degrees[end as usize] - 1
            };
            let link = |&(pair, time): &(Pair, Time)| Link {
                pair,
                time,
                places: pair.ends().map(&mut next_place),
            };
            let links: Vec<Link> = pairs.iter().map(link).collect();
            let mut neighbours: Vec<SmallVec<_>> =
                degrees.iter().map(|&d| smallvec![0; d as usize]).collect();
            for Link { pair, places, .. } in &links {
                for ((end, other), &place) in pair.both_ways().into_iter().zip(places) {
                    neighbours[end as usize][place as usize] = other;
                }
            }
            (links, neighbours)
        };
        let (index, (links, neighbours)) = rayon::join(index, lists);
        Links { links, index, hasher, neighbours }
    }

    pub fn to_vec(&self) -> Vec<([Node; 2], Time)> {
        self.links.par_iter().map(|link| (link.pair.ends(), link.time)).collect()
    }

    pub fn neighbours(&self, node: Node) -> &[Node] {
        &self.neighbours[node as usize]
    }

    fn find(&self, pair: Pair) -> Option<usize> {
        let found = self.index.find(self.hasher.hash_one(pair), |&at| self.pair(at) == pair);
        found.map(|&at| at as usize)
    }

    fn pair(&self, at: u32) -> Pair {
        self.links[at as usize].pair
    }

    /// When the link was last added, if it exists.
    pub fn time(&self, pair: Pair) -> Option<Time> {
        self.find(pair).map(|at| self.links[at].time)
    }

    /// Adds the link or renews it, and tells whether it is new.
    pub fn insert(&mut self, pair: Pair, time: Time) -> bool {
        if let Some(at) = self.find(pair) {
            self.links[at].time = self.links[at].time.max(time);
            return false;
        }
        let places = pair.both_ways().map(|(end, other)| {
            let list = &mut self.neighbours[end as usize];
            list.push(other);
            list.len() as u32 - 1
        });
        let at = u32::try_from(self.links.len()).expect("fewer than 2^32 links");
        self.links.push(Link { pair, time, places });
        let Links { links, index, hasher, .. } = self;
        let rehash = |&at: &u32| hasher.hash_one(links[at as usize].pair);
        index.insert_unique(hasher.hash_one(pair), at, rehash);
        true
    }

    /// Removes a link that exists.
    pub fn remove(&mut self, pair: Pair) {
        let Links { links, index, hasher, .. } = self;
        let entry = index.find_entry(hasher.hash_one(pair), |&at| links[at as usize].pair == pair);
        let (at, _) = entry.expect("the link exists").remove();
        let link = links.swap_remove(at as usize);
        if let Some(moved) = links.get(at as usize) {
            let was_at = |&old: &u32| old as usize == links.len();
            *index.find_mut(hasher.hash_one(moved.pair), was_at).expect("links are indexed") = at;
        }
        for (end, place) in pair.ends().into_iter().zip(link.places) {
            let list = &mut self.neighbours[end as usize];
            list.swap_remove(place as usize);
            if let Some(&moved) = list.get(place as usize) {
                let at = self.find(Pair::new(end, moved)).expect("neighbours are linked");
                self.links[at].places[usize::from(end > moved)] = place;
            }
        }
    }
}
