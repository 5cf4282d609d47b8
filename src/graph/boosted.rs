//! The boost graph: the real graph seen together with a few predicted links. Nothing is copied.

use hashbrown::HashSet;

use super::{Topology, Totals};
use crate::event::{Node, Pair};
use crate::policy::Policy;

/// Links that exist only in the boost graph.
#[derive(Clone, Default)]
pub struct ExtraLinks {
    pairs: HashSet<Pair>,
    /// Each node's place in `lists`, plus one; zero for the many without an extra link.
    places: Vec<u32>,
    lists: Vec<(Node, Vec<Node>)>,
}

impl ExtraLinks {
    /// None of `pairs` may be a real link.
    pub fn new(pairs: impl Iterator<Item = Pair>, node_bound: usize) -> ExtraLinks {
        let mut extra = ExtraLinks { places: vec![0; node_bound], ..ExtraLinks::default() };
        for pair in pairs {
            extra.pairs.insert(pair);
            for (end, other) in pair.both_ways() {
                if extra.places[end as usize] == 0 {
                    extra.lists.push((end, Vec::new()));
                    extra.places[end as usize] = extra.lists.len() as u32;
                }
                extra.lists[extra.places[end as usize] as usize - 1].1.push(other);
            }
        }
        extra
    }

    /// Drops an extra link, if it is one. Call it for each new real link, which would otherwise
    /// count twice.
    pub fn remove(&mut self, pair: Pair) {
        if self.pairs.remove(&pair) {
            for (end, other) in pair.both_ways() {
                self.lists[self.places[end as usize] as usize - 1].1.retain(|&node| node != other);
            }
        }
    }

    pub fn contains(&self, pair: Pair) -> bool {
        self.pairs.contains(&pair)
    }

    /// In no order.
    pub fn pairs(&self) -> impl Iterator<Item = Pair> {
        self.pairs.iter().copied()
    }

    pub fn over<'a, G>(&'a self, real: &'a G) -> Boosted<'a, G> {
        Boosted { real, extra: self }
    }

    /// Each node that has had an extra link, with its extra neighbours.
    pub fn lists(&self) -> impl Iterator<Item = (Node, &[Node])> {
        self.lists.iter().map(|(node, list)| (*node, &list[..]))
    }

    pub fn at(&self, node: Node) -> &[Node] {
        match self.places.get(node as usize) {
            None | Some(0) => &[],
            Some(&place) => &self.lists[place as usize - 1].1,
        }
    }
}

pub struct Boosted<'a, G> {
    real: &'a G,
    extra: &'a ExtraLinks,
}

impl<G: Topology> Topology for Boosted<'_, G> {
    fn node_bound(&self) -> usize {
        self.real.node_bound()
    }

    fn degree(&self, node: Node) -> u32 {
        self.real.degree(node) + self.extra.at(node).len() as u32
    }

    fn neighbours(&self, node: Node) -> impl Iterator<Item = Node> {
        self.real.neighbours(node).chain(self.extra.at(node).iter().copied())
    }

    fn prefetch_neighbours(&self, node: Node) {
        self.real.prefetch_neighbours(node);
    }

    fn is_linked(&self, pair: Pair) -> bool {
        self.real.is_linked(pair) || self.extra.pairs.contains(&pair)
    }

    fn has_neighbour(&self, node: Node, other: Node) -> bool {
        self.real.has_neighbour(node, other)
            || self.extra.at(other).len().min(self.extra.at(node).len()) > 0
                && node != other
                && self.extra.pairs.contains(&Pair::new(node, other))
    }

    fn is_eligible(&self, pair: Pair) -> bool {
        self.real.is_eligible(pair)
    }

    fn policy(&self) -> &Policy {
        self.real.policy()
    }

    fn totals(&self) -> Totals {
        let mut totals = self.real.totals();
        for (node, extra) in &self.extra.lists {
            let degree = self.real.degree(*node);
            totals.shift(degree, degree + extra.len() as u32);
        }
        totals
    }
}
