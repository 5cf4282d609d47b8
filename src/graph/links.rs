//! Adjacency lists, and each link's time and stamp.
//!
//! A link takes 28 bytes: a neighbour and its number at each end, and under that number the time and
//! the stamp. There is no table of all links, to fill memory or to stall while it is rehashed.

use itertools::Itertools;
use rayon::prelude::*;

use super::Stamp;
use super::adjacency::{Adjacency, Number};
use crate::event::{Node, Pair, Time};
use crate::processor::{PREFETCH_BATCH, prefetch, prefetch_list};

/// Each reads all links, so more would gain little.
const MOST_FILLING_THREADS: usize = 8;

#[derive(Default)]
pub struct Links {
    lists: Vec<Adjacency>,
    times: Vec<Time>,
    /// As the lower end saw it.
    stamps: Vec<Stamp>,
    /// The numbers of removed links, for the next to take.
    vacant: Vec<Number>,
    /// The link that was last inserted.
    latest: usize,
}

impl Links {
    pub fn make_room_for(&mut self, node: Node) {
        if node as usize >= self.lists.len() {
            self.lists.resize_with(node as usize + 1, Adjacency::default);
        }
    }

    /// Builds from what [`Links::to_vecs`] gave, with a stamp for each link.
    pub fn in_bulk(nodes: usize, given: &[([Node; 2], Time)], stamps: &[Stamp]) -> Links {
        let times: Vec<Time> = given.iter().map(|link| link.1).collect();
        let stamps = given.iter().zip(stamps).map(|(link, &stamp)| seen(link.0, stamp)).collect();
        // Each thread reads all links, and fills the lists of its own share of the nodes.
        let threads = rayon::current_num_threads().min(MOST_FILLING_THREADS).next_power_of_two();
        let parts = (0..threads).into_par_iter().map(|part| fill(nodes, given, part, threads));
        let mut parts: Vec<_> = parts.map(Vec::into_iter).collect();
        let mut lists: Vec<Adjacency> =
            (0..nodes).filter_map(|node| parts[node % threads].next()).collect();
        // Numbers are reused after removals, so their order is not that of age.
        if !times.is_sorted() {
            lists.par_iter_mut().for_each(|list| list.sort_by_key(|link| times[link as usize]));
        }
        Links { lists, times, stamps, ..Links::default() }
    }

    /// The links by their numbers, and their stamps as the lower ends saw them.
    pub fn to_vecs(&self) -> (Vec<([Node; 2], Time)>, Vec<Stamp>) {
        let mut links: Vec<_> = self.times.iter().map(|&time| ([0; 2], time)).collect();
        for (node, list) in (0..).zip(&self.lists) {
            for (&other, &number) in list.neighbours().iter().zip(list.numbers()) {
                if node < other {
                    links[number as usize].0 = [node, other];
                }
            }
        }
        let is_used = |link: &([Node; 2], Time)| link.0 != [0; 2];
        let stamps = links.iter().zip(&self.stamps).filter(|it| is_used(it.0)).map(|it| *it.1);
        let stamps = stamps.collect();
        links.retain(is_used);
        (links, stamps)
    }

    pub fn of(&self, node: Node) -> &Adjacency {
        &self.lists[node as usize]
    }

    /// The newest `most` of a node's neighbours, each with its link's stamp as the node saw it.
    #[inline]
    pub fn last(&self, node: Node, most: usize) -> impl Iterator<Item = (Node, Stamp)> {
        self.of(node)
            .newest(most)
            .map(move |(other, number)| (other, seen([node, other], self.stamps[number as usize])))
    }

    /// The same for `most` that are evenly spread over the list.
    pub fn sample(&self, node: Node, most: usize) -> impl Iterator<Item = (Node, Stamp)> {
        let (neighbours, numbers) = (self.of(node).neighbours(), self.of(node).numbers());
        let count = most.min(neighbours.len());
        (0..count).map(move |step| step * neighbours.len() / count).map(move |at| {
            (neighbours[at], seen([node, neighbours[at]], self.stamps[numbers[at] as usize]))
        })
    }

    /// Prefetches the address of a node's list.
    pub fn prefetch_list(&self, node: Node) {
        prefetch(&self.lists, node as usize);
    }

    /// Prefetches what it takes to link two nodes. Their lists' addresses should be prefetched
    /// first.
    pub fn prefetch(&self, pair: Pair) {
        prefetch_list(self.shorter(pair).0.neighbours());
        pair.ends().into_iter().for_each(|end| self.of(end).prefetch_end());
    }

    /// The list of the end with fewer links, and the other end.
    fn shorter(&self, pair: Pair) -> (&Adjacency, Node) {
        let [a, b] = pair.both_ways().map(|(end, other)| (self.of(end), other));
        std::cmp::min_by_key(a, b, |(list, _)| list.neighbours().len())
    }

    pub fn contains(&self, pair: Pair) -> bool {
        let (list, other) = self.shorter(pair);
        list.contains(other)
    }

    fn find(&self, pair: Pair) -> Option<usize> {
        let (list, other) = self.shorter(pair);
        list.find(other).map(|number| number as usize)
    }

    /// When the link was last added, if it exists.
    pub fn time(&self, pair: Pair) -> Option<Time> {
        self.find(pair).map(|number| self.times[number])
    }

    /// Adds the link or renews it, and tells whether it is new.
    pub fn insert(&mut self, pair: Pair, time: Time) -> bool {
        if let Some(number) = self.find(pair) {
            (self.latest, self.times[number]) = (number, time.max(self.times[number]));
            return false;
        }
        let number = self.vacant.pop().unwrap_or_else(|| {
            self.times.push(time);
            self.stamps.push(Stamp::default());
            Number::try_from(self.times.len() - 1).expect("fewer than 2^32 links")
        });
        self.latest = number as usize;
        (self.times[self.latest], self.stamps[self.latest]) = (time, Stamp::default());
        for (end, other) in pair.both_ways() {
            self.lists[end as usize].push(other, number);
        }
        true
    }

    /// Stamps the link that was last inserted, with `stamp` as the first of its `ends` saw it.
    pub fn stamp(&mut self, ends: [Node; 2], stamp: Stamp) {
        self.stamps[self.latest] = seen(ends, stamp);
    }

    /// Removes a link that exists.
    pub fn remove(&mut self, pair: Pair) {
        let [number, _] =
            pair.both_ways().map(|(end, other)| self.lists[end as usize].remove(other));
        self.vacant.push(number);
    }
}

/// The lists of the nodes that are `part` modulo `parts`, which is a power of two.
fn fill(nodes: usize, links: &[([Node; 2], Time)], part: usize, parts: usize) -> Vec<Adjacency> {
    let own_ends = || {
        let ends =
            (0..).zip(links).flat_map(|(number, &([a, b], _))| [(a, b, number), (b, a, number)]);
        let own = ends.filter(|end| end.0 as usize & (parts - 1) == part);
        own.map(|(node, other, number)| (node as usize >> parts.ilog2(), other, number))
    };
    let mut degrees = vec![0u32; nodes.div_ceil(parts)];
    own_ends().for_each(|end| degrees[end.0] += 1);
    let mut lists: Vec<_> =
        degrees.into_iter().map(|it| Adjacency::with_room(it as usize)).collect();
    let (mut ends, mut batch) = (own_ends().peekable(), Vec::new());
    while ends.peek().is_some() {
        batch.extend(ends.by_ref().take(PREFETCH_BATCH).inspect(|end| prefetch(&lists, end.0)));
        batch.iter().for_each(|end| lists[end.0].prefetch_end());
        batch.drain(..).for_each(|(at, other, number)| lists[at].push(other, number));
    }
    // Only a file that was tampered with has a link twice. Both its ends then keep the first.
    let mut last_seen_in = vec![u32::MAX; nodes];
    for (at, list) in (0..).zip(&mut lists) {
        if list
            .neighbours()
            .iter()
            .any(|&it| std::mem::replace(&mut last_seen_in[it as usize], at) == at)
        {
            let links = list.newest(usize::MAX).unique_by(|link| link.0).collect_vec();
            *list = Adjacency::default();
            links.into_iter().for_each(|(other, number)| list.push(other, number));
        }
    }
    lists
}

/// Turns a stamp as the lower end saw it into the same as `node` did, and back.
fn seen([node, other]: [Node; 2], stamp: Stamp) -> Stamp {
    std::hint::select_unpredictable(node < other, stamp, stamp.reversed())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_in_bulk_are_those_of_one_insert_after_another() {
        let mut rng = fastrand::Rng::with_seed(1);
        let ends = (0..4000).map(|_| [rng.u32(..5), rng.u32(5..701)]).collect_vec();
        let given = ends.into_iter().map(|ends| (ends, Time::from_seconds(1))).collect_vec();
        let mut twin = Links::default();
        twin.make_room_for(700);
        given.iter().for_each(|&([a, b], time)| _ = twin.insert(Pair::new(a, b), time));
        let links = Links::in_bulk(701, &given, &vec![Stamp::default(); given.len()]);
        assert!((0..701).all(|node| links.of(node).neighbours() == twin.of(node).neighbours()));
        assert_eq!(links.to_vecs(), twin.to_vecs());
    }
}
