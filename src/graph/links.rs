//! Adjacency lists, and each link's time and stamps. Every operation takes constant time, even at a hub.

use std::hash::BuildHasher;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use itertools::Itertools;
use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::{Node, Pair, Stamp};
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
    /// The link that was last inserted.
    latest: usize,
    neighbours: Vec<SmallVec<[Node; 4]>>,
    /// Beside `neighbours` and not among them, since most scans have no use for stamps.
    stamps: Vec<SmallVec<[Stamp; 4]>>,
}

impl Links {
    pub fn make_room_for(&mut self, node: Node) {
        if node as usize >= self.neighbours.len() {
            self.neighbours.resize(node as usize + 1, SmallVec::new());
            self.stamps.resize(node as usize + 1, SmallVec::new());
        }
    }

    /// Builds from what [`Links::to_vecs`] gave. Short loops let the processor overlap their cache misses.
    pub fn in_bulk(nodes: usize, given: &[([Node; 2], Time)], stamps: &[Stamp]) -> Links {
        let hasher = DefaultHashBuilder::default();
        let pair = |&([a, b], _): &([Node; 2], Time)| Pair::new(a, b);
        let index = || {
            let mut index = HashTable::with_capacity(given.len());
            let pair = |&at: &u32| pair(&given[at as usize]);
            let hash = |at: &u32| hasher.hash_one(pair(at));
            for at in 0..given.len() as u32 {
                match index.entry(hash(&at), |other| pair(other) == pair(&at), hash) {
                    Entry::Vacant(entry) => entry.insert(at),
                    Entry::Occupied(_) => return None,
                };
            }
            Some(index)
        };
        let lists = || {
            let mut degrees = vec![0; nodes];
            let mut next_place = |end: Node| {
                degrees[end as usize] += 1;
                degrees[end as usize] - 1
            };
            let link = |link @ &(_, time): &_| Link {
                pair: pair(link),
                time,
                places: pair(link).ends().map(&mut next_place),
            };
            let links: Vec<Link> = given.iter().map(link).collect();
            let ends = links.iter().map(|link| [link.pair.ends()[1], link.pair.ends()[0]]);
            let stamps = stamps.iter().map(|&stamp| [stamp, stamp.reversed()]);
            let lists = rayon::join(
                || spread(&degrees, links.iter().zip(ends)),
                || spread(&degrees, links.iter().zip(stamps)),
            );
            (links, lists)
        };
        match rayon::join(index, lists) {
            (Some(index), (links, (neighbours, stamps))) => {
                Links { links, index, hasher, latest: 0, neighbours, stamps }
            }
            // No release writes a link twice, so this need not be fast.
            _ => Links::in_bulk(nodes, &given.iter().copied().unique_by(pair).collect_vec(), &[]),
        }
    }

    /// The links, and their stamps as the lower ends saw them.
    pub fn to_vecs(&self) -> (Vec<([Node; 2], Time)>, Vec<Stamp>) {
        let stamp = |link: &Link| self.stamps(link.pair.ends()[0])[link.places[0] as usize];
        self.links.par_iter().map(|link| ((link.pair.ends(), link.time), stamp(link))).unzip()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Pair, Time)> {
        self.links.iter().map(|link| (link.pair, link.time))
    }

    pub fn neighbours(&self, node: Node) -> &[Node] {
        &self.neighbours[node as usize]
    }

    /// In the order of [`Links::neighbours`].
    pub fn stamps(&self, node: Node) -> &[Stamp] {
        &self.stamps[node as usize]
    }

    pub fn foresee(&self, pair: Pair) {
        let last = |end| (self.neighbours(end).last().copied(), self.stamps(end).last().copied());
        std::hint::black_box((
            self.index.find(self.hasher.hash_one(pair), |_| true).is_some(),
            pair.ends().map(last),
        ));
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
        let Links { links, index, hasher, .. } = self;
        let pair_at = |&at: &u32| links[at as usize].pair;
        let rehash = |at: &u32| hasher.hash_one(pair_at(at));
        let entry = index.entry(hasher.hash_one(pair), |at| pair_at(at) == pair, rehash);
        let next = u32::try_from(links.len()).expect("fewer than 2^32 links");
        self.latest = *entry.or_insert(next).get() as usize;
        if let Some(link) = links.get_mut(self.latest) {
            link.time = link.time.max(time);
            return false;
        }
        let places = pair.both_ways().map(|(end, other)| {
            push(&mut self.stamps[end as usize], Stamp::default());
            push(&mut self.neighbours[end as usize], other)
        });
        links.push(Link { pair, time, places });
        true
    }

    /// Stamps the link that was last inserted, with `stamp` as `src` saw it.
    pub fn stamp(&mut self, src: Node, stamp: Stamp) {
        let link = &self.links[self.latest];
        for (end, place) in link.pair.ends().into_iter().zip(link.places) {
            self.stamps[end as usize][place as usize] =
                if end == src { stamp } else { stamp.reversed() };
        }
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
            self.stamps[end as usize].swap_remove(place as usize);
            if let Some(&moved) = list.get(place as usize) {
                let at = self.find(Pair::new(end, moved)).expect("neighbours are linked");
                self.links[at].places[usize::from(end > moved)] = place;
            }
        }
    }
}

/// Appends to a list, and returns the place. Lists grow by half, since doubling wastes too much.
fn push<T>(list: &mut SmallVec<[T; 4]>, value: T) -> u32 {
    if list.len() == list.capacity() {
        list.reserve_exact((list.len() / 2).max(4));
    }
    list.push(value);
    list.len() as u32 - 1
}

/// One list a node, which holds each link's two values at the link's two places.
fn spread<'a, T: Copy + Default>(
    degrees: &[u32],
    values: impl Iterator<Item = (&'a Link, [T; 2])>,
) -> Vec<SmallVec<[T; 4]>> {
    let mut lists: Vec<SmallVec<_>> =
        degrees.iter().map(|&degree| smallvec![T::default(); degree as usize]).collect();
    for (link, values) in values {
        for (end, place, value) in itertools::izip!(link.pair.ends(), link.places, values) {
            lists[end as usize][place as usize] = value;
        }
    }
    lists
}
