//! The nodes that could be in a top pair.
//!
//! A node's max score, the summed weight of its neighbours, bounds every pair at it. Invariant: a
//! node whose max score reaches the threshold is *heavy*. Heavy nodes get dense indices and every
//! node lists its heavy neighbours, so that scans never visit the light majority.

use rayon::prelude::*;
use smallvec::SmallVec;

use super::bounds::{Bounds, THRESHOLD};
use super::weights::Weights;
use crate::event::{Node, Pair};
use crate::graph::{Graph, Topology};
use crate::processor::{prefetch, prefetched};

/// A heavy node's dense index.
pub type HeavyIndex = u32;

const LIGHT: HeavyIndex = HeavyIndex::MAX;

#[derive(Default)]
pub struct Heavy {
    indices: Vec<HeavyIndex>,
    nodes: Vec<Node>,
    /// For each light node, an upper bound on its max score by any measure.
    max_scores: Vec<u16>,
    neighbours: Vec<SmallVec<[HeavyIndex; 4]>>,
    /// Whether each of those lists is sorted, as it is until the first change.
    pub is_sorted: bool,
    /// Light nodes whose bound has reached the threshold.
    to_reweigh: Vec<Node>,
}

impl Heavy {
    pub fn new(graph: &Graph, weights: &Weights) -> Heavy {
        let all = || (0..graph.node_bound() as Node).into_par_iter();
        let max_scores: Vec<u16> =
            all().map(|node| weights.sum(graph.neighbours(node)).max()).collect();
        let nodes: Vec<Node> =
            all().filter(|&node| max_scores[node as usize] >= THRESHOLD).collect();
        let mut indices = vec![LIGHT; graph.node_bound()];
        (0..).zip(&nodes).for_each(|(index, &node)| indices[node as usize] = index);
        let heavy_neighbours = |buffer: &mut Vec<HeavyIndex>, node| {
            buffer.clear();
            buffer.extend(graph.neighbours(node).map(|x| indices[x as usize]));
            buffer.retain(|&index| index != LIGHT);
            buffer.sort_unstable();
            SmallVec::from_slice(buffer)
        };
        let neighbours = all().map_init(Vec::new, heavy_neighbours).collect();
        Heavy { indices, nodes, max_scores, neighbours, is_sorted: true, to_reweigh: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn index(&self, node: Node) -> Option<HeavyIndex> {
        Some(self.indices[node as usize]).filter(|&index| index != LIGHT)
    }

    pub fn node(&self, index: HeavyIndex) -> Node {
        self.nodes[index as usize]
    }

    /// The indices of a pair's ends, if both are heavy.
    pub fn indices(&self, pair: Pair) -> Option<[HeavyIndex; 2]> {
        Some([self.index(pair.ends()[0])?, self.index(pair.ends()[1])?])
    }

    pub fn pair(&self, [a, b]: [HeavyIndex; 2]) -> Pair {
        Pair::new(self.node(a), self.node(b))
    }

    pub fn next_to(&self, node: Node) -> &[HeavyIndex] {
        &self.neighbours[node as usize]
    }

    /// Prefetches the address of that list.
    pub fn prefetch(&self, node: Node) {
        prefetch(&self.neighbours, node as usize);
    }

    /// To be called before any change.
    pub fn make_room(&mut self, node_bound: usize) {
        self.is_sorted = false;
        self.indices.resize(node_bound, LIGHT);
        self.max_scores.resize(node_bound, 0);
        self.neighbours.resize(node_bound, SmallVec::new());
    }

    /// Each new neighbour goes to the end of its list.
    pub fn link(&mut self, links: &[Pair]) {
        let ends = || links.iter().flat_map(|link| link.ends());
        for end in ends() {
            self.prefetch(end);
            prefetch(&self.indices, end as usize);
        }
        ends().for_each(|end| prefetch(self.next_to(end), self.next_to(end).len()));
        for (end, other) in links.iter().flat_map(|link| link.both_ways()) {
            if let Some(index) = self.index(end) {
                push(&mut self.neighbours[other as usize], index);
            }
        }
    }

    pub fn unlink(&mut self, pair: Pair) {
        for (end, other) in pair.both_ways() {
            if let Some(index) = self.index(end) {
                let list = &mut self.neighbours[other as usize];
                list.swap_remove(list.iter().position(|&x| x == index).expect("it was linked"));
            }
        }
    }

    /// Raises the bound on a light node's max score.
    pub fn raise(&mut self, node: Node, weight: Bounds) {
        let max_score = &mut self.max_scores[node as usize];
        let was = std::mem::replace(max_score, max_score.saturating_add(weight.max()));
        if was < THRESHOLD && *max_score >= THRESHOLD {
            self.to_reweigh.push(node);
        }
    }

    /// Recomputes the max scores whose bounds have reached the threshold, and indexes the nodes
    /// that have become heavy.
    pub fn promote(&mut self, graph: &Graph, weights: &Weights) {
        for &node in
            prefetched(&std::mem::take(&mut self.to_reweigh), |&it| graph.prefetch_neighbours(it))
        {
            self.max_scores[node as usize] = weights.sum(graph.neighbours(node)).max();
            if self.max_scores[node as usize] >= THRESHOLD {
                let index = self.nodes.len() as HeavyIndex;
                self.indices[node as usize] = index;
                self.nodes.push(node);
                graph.neighbours(node).for_each(|z| push(&mut self.neighbours[z as usize], index));
            }
        }
    }
}

/// Lists grow by a quarter, since doubling wastes too much.
fn push(list: &mut SmallVec<[HeavyIndex; 4]>, index: HeavyIndex) {
    if list.len() == list.capacity() {
        list.reserve_exact((list.len() / 4).max(4));
    }
    list.push(index);
}
