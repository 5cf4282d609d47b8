//! A graph at rest: sorted adjacency lists in one array, with each link's number of events.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;

use super::{ExtraLinks, Histogram, Sides, Topology, Totals};
use crate::event::{End, GraphKind, Node, Pair, Side};
use crate::policy::Policy;
use crate::processor::prefetch_list;

/// A link, and its number of events.
pub type Weighted = (Pair, u32);

#[derive(Clone)]
pub struct FrozenGraph {
    sides: Sides,
    /// By the index of an end.
    starts: Vec<usize>,
    neighbours: Vec<Node>,
    weights: Vec<u32>,
    pub degrees: Vec<u32>,
    pub histogram: Histogram,
    /// The links that only phase one added, which may still be predicted.
    extra: ExtraLinks,
    /// It also tells the kind of graph.
    policy: Arc<Policy>,
}

impl FrozenGraph {
    /// `links` are sorted and distinct.
    pub fn new(
        nodes: usize,
        sides: Sides,
        links: impl Iterator<Item = Weighted> + Clone,
        policy: Arc<Policy>,
    ) -> FrozenGraph {
        let (kind, ends) = (policy.kind, policy.kind.end_bound(nodes));
        let mut starts = vec![0; ends + 1];
        for (end, _) in links.clone().flat_map(|link| link.0.both_ways()) {
            starts[kind.index(end) + 1] += 1;
        }
        (0..ends).for_each(|index| starts[index + 1] += starts[index]);
        let (mut neighbours, mut weights) = (vec![0; starts[ends]], vec![1; starts[ends]]);
        let mut next = starts.clone();
        for (pair, weight) in links {
            for (end, other) in pair.both_ways() {
                let at = &mut next[kind.index(end)];
                neighbours[*at] = other;
                // Most links have one event, and this spares those a cache miss.
                if weight != 1 {
                    weights[*at] = weight;
                }
                *at += 1;
            }
        }
        let list = |end| &neighbours[starts[kind.index(end)]..starts[kind.index(end) + 1]];
        let degree = |node| match [End::source(node), End::target(node)].map(list) {
            [out, into] if kind.is_directed() => out.iter().merge(into).dedup().count() as u32,
            [list, _] => list.len() as u32,
        };
        let degrees: Vec<u32> = (0..nodes as Node).map(degree).collect();
        let (histogram, extra) = (degrees.iter().copied().collect(), ExtraLinks::default());
        FrozenGraph { sides, starts, neighbours, weights, degrees, histogram, extra, policy }
    }

    /// The same nodes with other `links`, and nobody excluded.
    pub fn with_links(&self, kind: GraphKind, links: &[Weighted]) -> FrozenGraph {
        let policy = Policy::without_exclusions(kind).into();
        FrozenGraph::new(self.node_bound(), self.sides.clone(), links.iter().copied(), policy)
    }

    /// A copy with `extra` links, for the measures that cannot work on a [view](ExtraLinks::over).
    pub fn boosted(&self, extra: ExtraLinks) -> FrozenGraph {
        let added = extra.pairs().map(|pair| (pair, 1)).sorted_unstable();
        let links = self.links().merge(added).collect_vec();
        FrozenGraph { extra, policy: self.policy.clone(), ..self.with_links(self.kind(), &links) }
    }

    /// The graph without its links' directions.
    pub fn undirected(&self) -> Cow<'_, FrozenGraph> {
        if !self.kind().is_directed() {
            return Cow::Borrowed(self);
        }
        let pairs = self.links().map(|(pair, _)| (GraphKind::Undirected.pair(pair.ends()), 1));
        let links = pairs.sorted_unstable().dedup().collect_vec();
        Cow::Owned(self.with_links(GraphKind::Undirected, &links))
    }

    pub fn nodes(&self) -> std::ops::Range<Node> {
        0..self.node_bound() as Node
    }

    /// Sorted.
    pub fn links(&self) -> impl Iterator<Item = Weighted> {
        self.nodes().flat_map(move |a| {
            let links = self.weighted(a).map(move |(b, weight)| (self.kind().pair([a, b]), weight));
            links.filter(move |(pair, _)| pair.ends()[0] == a)
        })
    }

    /// Two users who follow each other have two.
    pub fn link_count(&self) -> u64 {
        self.neighbours.len() as u64 / 2
    }

    /// How many links there could be among the nodes that have one.
    pub fn possible_links(&self) -> u64 {
        let all = self.totals().nodes();
        let items = self.sides.items().filter(|&item| self.degree(item) > 0).count() as u64;
        match self.kind() {
            GraphKind::Undirected => all * all.saturating_sub(1) / 2,
            GraphKind::Directed => all * all.saturating_sub(1),
            GraphKind::Bipartite => items * (all - items),
        }
    }

    /// Ascending.
    pub fn list(&self, end: End) -> &[Node] {
        let index = self.kind().index(end);
        &self.neighbours[self.starts[index]..self.starts[index + 1]]
    }

    pub fn weighted(&self, node: Node) -> impl Iterator<Item = (Node, u32)> {
        let weights = &self.weights[self.starts[self.kind().index(End::source(node))]..];
        self.neighbours(node).zip(weights.iter().copied())
    }

    /// Whether the row of `node` is where its pair with `other` is counted. An undirected pair
    /// belongs to the end with more links, since error bounds on paths are tightest there.
    pub fn owns(&self, node: Node, other: Node) -> bool {
        match self.kind() {
            GraphKind::Undirected => (self.degree(node), node) > (self.degree(other), other),
            GraphKind::Directed => node != other,
            GraphKind::Bipartite => self.has_list(node) && self.is_target(other),
        }
    }

    /// A pair's nodes, with its owner first.
    pub fn owner_first(&self, pair: Pair) -> [Node; 2] {
        let [a, b] = pair.ends();
        if self.owns(a, b) { [a, b] } else { [b, a] }
    }

    /// The walks of two links, which is what scanning every row costs.
    pub fn wedges(&self) -> f64 {
        let through =
            |z| [End::source(z), End::target(z)].map(|end| f64::from(self.degree_at(end)));
        self.nodes().map(through).map(|[out, into]| out * into).sum()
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
    fn kind(&self) -> GraphKind {
        self.policy.kind
    }

    fn node_bound(&self) -> usize {
        self.degrees.len()
    }

    fn side(&self, node: Node) -> Side {
        self.sides.of(node)
    }

    fn degree(&self, node: Node) -> u32 {
        self.degrees[node as usize]
    }

    fn degree_at(&self, end: End) -> u32 {
        self.list(end).len() as u32
    }

    fn neighbours_at(&self, end: End) -> impl Iterator<Item = Node> {
        self.list(end).iter().copied()
    }

    fn prefetch_at(&self, end: End) {
        prefetch_list(self.list(end));
    }

    fn is_linked(&self, pair: Pair) -> bool {
        let [source, target] = pair.both_ways();
        let (end, other) = std::cmp::min_by_key(source, target, |way| self.degree_at(way.0));
        self.list(end).binary_search(&other).is_ok()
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
