//! A graph at rest: sorted adjacency lists in one array, with each link's number of events.

use std::sync::Arc;

use itertools::Itertools;

use super::{ExtraLinks, Histogram, Topology, Totals};
use crate::event::{Node, Pair};
use crate::policy::Policy;
use crate::processor::prefetch_list;

/// A link, and its number of events.
pub type Weighted = (Pair, u32);

#[derive(Clone)]
pub struct FrozenGraph {
    starts: Vec<usize>,
    neighbours: Vec<Node>,
    weights: Vec<u32>,
    pub degrees: Vec<u32>,
    pub histogram: Histogram,
    /// The links that only phase one added, which may still be predicted.
    extra: ExtraLinks,
    policy: Arc<Policy>,
}

impl FrozenGraph {
    /// `links` are sorted and distinct.
    pub fn new(nodes: usize, links: &[Weighted], policy: Arc<Policy>) -> FrozenGraph {
        let mut degrees = vec![0; nodes];
        links.iter().flat_map(|link| link.0.ends()).for_each(|end| degrees[end as usize] += 1);
        let mut starts = vec![0; nodes + 1];
        (0..nodes).for_each(|node| starts[node + 1] = starts[node] + degrees[node] as usize);
        let (mut neighbours, mut weights) = (vec![0; starts[nodes]], vec![1; starts[nodes]]);
        let mut next = starts.clone();
        for &(pair, weight) in links {
            for (end, other) in pair.both_ways() {
                let at = &mut next[end as usize];
                neighbours[*at] = other;
                // Most links have one event, and this spares those a cache miss.
                if weight != 1 {
                    weights[*at] = weight;
                }
                *at += 1;
            }
        }
        let (histogram, extra) = (degrees.iter().copied().collect(), ExtraLinks::default());
        FrozenGraph { starts, neighbours, weights, degrees, histogram, extra, policy }
    }

    /// A copy with `extra` links, for the measures that cannot work on a [view](ExtraLinks::over).
    pub fn boosted(&self, extra: ExtraLinks) -> FrozenGraph {
        let added = extra.pairs().map(|pair| (pair, 1)).sorted_unstable();
        let links = self.links().merge(added).collect_vec();
        FrozenGraph { extra, ..FrozenGraph::new(self.node_bound(), &links, self.policy.clone()) }
    }

    pub fn nodes(&self) -> std::ops::Range<Node> {
        0..self.node_bound() as Node
    }

    /// Sorted.
    pub fn links(&self) -> impl Iterator<Item = Weighted> {
        self.nodes().flat_map(move |a| {
            let later = self.weighted(a).filter(move |&(b, _)| b > a);
            later.map(move |(b, weight)| (Pair::new(a, b), weight))
        })
    }

    /// Ascending.
    pub fn list(&self, node: Node) -> &[Node] {
        &self.neighbours[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    pub fn weighted(&self, node: Node) -> impl Iterator<Item = (Node, u32)> {
        let weights = &self.weights[self.starts[node as usize]..];
        self.neighbours(node).zip(weights.iter().copied())
    }

    /// Each pair has one owner: the end with more links. Error bounds on paths are tightest there.
    pub fn owns(&self, node: Node, other: Node) -> bool {
        (self.degree(node), node) > (self.degree(other), other)
    }

    /// Σ d², which is what scanning every row costs.
    pub fn wedges(&self) -> f64 {
        self.degrees.iter().map(|&degree| f64::from(degree).powi(2)).sum()
    }

    /// Visits the nodes around `source` level by level, from level 0, while `visit` returns true.
    /// `seen` is all false before and after.
    pub fn search_outward(
        &self,
        source: Node,
        seen: &mut Vec<bool>,
        mut visit: impl FnMut(u32, &[Node]) -> bool,
    ) {
        seen.resize(self.node_bound(), false);
        seen[source as usize] = true;
        let (mut order, mut start, mut level) = (vec![source], 0, 0);
        while start < order.len() && visit(level, &order[start..]) {
            let end = order.len();
            for at in start..end {
                let is_new = |next: &Node| !std::mem::replace(&mut seen[*next as usize], true);
                order.extend(self.neighbours(order[at]).filter(is_new));
            }
            (start, level) = (end, level + 1);
        }
        order.into_iter().for_each(|node| seen[node as usize] = false);
    }

    /// Each component's nodes. A node without a link is one.
    pub fn components(&self) -> Vec<Vec<Node>> {
        let (mut seen, mut is_placed) = (Vec::new(), vec![false; self.node_bound()]);
        let components = self.nodes().filter_map(|first| {
            let mut members = Vec::new();
            self.search_outward(first, &mut seen, |_, level| {
                let is_new = !is_placed[first as usize];
                members.extend(level.iter().filter(|_| is_new));
                is_new
            });
            members.iter().for_each(|&node: &Node| is_placed[node as usize] = true);
            (!members.is_empty()).then_some(members)
        });
        components.collect()
    }
}

impl Topology for FrozenGraph {
    fn node_bound(&self) -> usize {
        self.starts.len() - 1
    }

    fn degree(&self, node: Node) -> u32 {
        self.degrees[node as usize]
    }

    fn neighbours(&self, node: Node) -> impl Iterator<Item = Node> {
        self.list(node).iter().copied()
    }

    fn prefetch_neighbours(&self, node: Node) {
        prefetch_list(self.list(node));
    }

    fn is_linked(&self, pair: Pair) -> bool {
        let [a, b] = pair.ends();
        let (short, other) = if self.owns(a, b) { (b, a) } else { (a, b) };
        self.list(short).binary_search(&other).is_ok()
    }

    fn is_eligible(&self, pair: Pair) -> bool {
        (!self.is_linked(pair) || self.extra.contains(pair)) && !self.policy.is_excluded(pair)
    }

    fn policy(&self) -> &Policy {
        &self.policy
    }

    fn totals(&self) -> Totals {
        self.histogram.totals()
    }
}
