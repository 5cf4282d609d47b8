//! An undirected graph's links. Each is in the lists of both its ends.

use std::fmt;
use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;
use rayon::prelude::*;

use super::{Adjacency, Link, List, Stamp};
use crate::event::{Node, Pair, Time};

#[derive(Clone, Default)]
pub struct Links(pub Adjacency);

impl Links {
    #[inline(always)]
    pub fn of(&self, node: Node) -> List<'_> {
        self.0.list(node)
    }

    #[inline]
    pub fn contains(&self, pair: Pair) -> bool {
        let [node, other] = self.shorter_first(pair.ends());
        self.of(node).contains(other)
    }

    /// When the link was last added, if it exists.
    #[inline]
    pub fn time(&self, pair: Pair) -> Option<Time> {
        let [node, other] = self.shorter_first(pair.ends());
        self.0.get(node, other).map(|link| link.time)
    }

    /// Adds the link or renews it, and tells whether it is new. `stamp` is as the first end saw it.
    /// A renewal keeps a later time, and keeps the stamp if the new one is unset.
    #[inline]
    pub fn insert(&mut self, ends: [Node; 2], time: Time, stamp: Stamp) -> bool {
        let [node, other] = self.shorter_first(ends);
        let stamp = std::hint::select_unpredictable(node == ends[0], stamp, stamp.reversed());
        let new = Link { neighbour: other, stamp, time };
        let mirrored = |link: Link| Link { neighbour: node, stamp: link.stamp.reversed(), ..link };
        if let Some(link) = self.0.update(node, other, |old| renewed(old, new)) {
            self.0.update(other, node, |_| mirrored(link));
            return false;
        }
        self.0.push(node, new);
        self.0.push(other, mirrored(new));
        true
    }

    /// Returns the link as the first end saw it, if it existed.
    #[inline]
    pub fn remove(&mut self, [node, other]: [Node; 2]) -> Option<Link> {
        self.0.remove(other, node).and_then(|_| self.0.remove(node, other))
    }

    /// Each link once, with its lower end, and as that saw it.
    pub fn iter(&self) -> impl Iterator<Item = (Node, Link)> {
        (0..self.0.node_bound() as Node).flat_map(|node| {
            self.of(node).links().filter(move |it| node < it.neighbour).map(move |it| (node, it))
        })
    }

    /// Prefetches what it takes to link two nodes. Their lists' addresses should be prefetched first.
    #[inline]
    pub fn prefetch_insert(&self, ends: [Node; 2]) {
        self.of(self.shorter_first(ends)[0]).prefetch_neighbours();
        ends.into_iter().for_each(|end| self.0.prefetch_push(end));
    }

    /// Whether each link is between two nodes below `bound`, and is in both their lists once.
    pub fn are_valid(&self, bound: usize) -> bool {
        // A link adds its hash at one end and subtracts it at the other, so no list is searched.
        let hasher = DefaultHashBuilder::default();
        let sum_at = |last_seen_at: &mut Vec<Node>, node: Node| {
            let add = |sum: Option<u64>, Link { neighbour, stamp, time }| {
                let last = std::mem::replace(last_seen_at.get_mut(neighbour as usize)?, node);
                let (low, high) = (node.min(neighbour), node.max(neighbour));
                let sign = if node == low { 1 } else { u64::MAX };
                let hash = hasher.hash_one((low, high, stamp.0 >> 1, time.nanos()));
                (last != node && low != high).then_some(sum?.wrapping_add(hash.wrapping_mul(sign)))
            };
            self.of(node).links().fold(Some(0), add)
        };
        let nodes = self.0.node_bound() as Node;
        let share = (nodes as usize / rayon::current_num_threads() / 8).max(1024);
        let sums = (0..nodes).into_par_iter().with_min_len(share);
        let sums = sums.map_init(|| vec![Node::MAX; bound], sum_at);
        sums.try_reduce(|| 0, |a, b| Some(a.wrapping_add(b))) == Some(0)
    }

    #[inline]
    fn shorter_first(&self, [a, b]: [Node; 2]) -> [Node; 2] {
        let is_in_order = self.of(a).search_cost() <= self.of(b).search_cost();
        std::hint::select_unpredictable(is_in_order, [a, b], [b, a])
    }
}

fn renewed(old: Link, new: Link) -> Link {
    let stamp = if new.stamp.is_set() { new.stamp } else { old.stamp };
    Link { stamp, time: old.time.max(new.time), ..old }
}

impl PartialEq for Links {
    fn eq(&self, other: &Links) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Links {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list().entries(self.iter()).finish()
    }
}
