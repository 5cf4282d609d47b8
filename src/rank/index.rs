//! The index of a [search](super::search): for each node, the turns that its neighbours have had.
//!
//! It is in two parts, so that one wave's places can be reserved while the last wave reads its own.

use std::ops::Range;

use crate::graph::{Node, Topology};
use crate::processor::{ahead, prefetch};

/// Where the turns of a centre's neighbours stand in the index.
#[derive(Clone, Copy)]
pub struct Span {
    start: usize,
    length: u32,
    /// The centre's, which is here to spare a cache miss.
    pub degree: u32,
}

/// A centre, and its neighbours that had their turn earlier.
pub type Earlier = (Node, Span);

/// Each node's span.
pub struct Spans(Vec<Span>);

/// All spans' turns, each in order.
pub struct Index(Vec<u32>);

/// Some turns, and for each what lies before it at each of its centres.
#[derive(Default)]
pub struct Wave {
    pub turns: Range<usize>,
    earlier: Vec<Earlier>,
    rows: Vec<Range<usize>>,
}

/// An empty index for so many `turns`.
pub fn new(graph: &impl Topology, turns: usize) -> (Spans, Index) {
    let mut end = 0;
    let spans = (0..graph.node_bound() as Node).map(|node| {
        let (start, degree) = (end, graph.degree(node));
        end += turns.min(degree as usize);
        Span { start, length: 0, degree }
    });
    (Spans(spans.collect()), Index(vec![0; end]))
}

impl Spans {
    /// Takes, for each of these turns in `order`, the next place at each of that node's centres.
    pub fn reserve(&mut self, graph: &impl Topology, order: &[Node], turns: Range<usize>) -> Wave {
        let (mut centres, mut rows) = (Vec::new(), Vec::new());
        for &node in ahead(&order[turns.clone()], |&node| graph.foresee_neighbours(node)) {
            let start = centres.len();
            centres.extend(graph.neighbours(node).inspect(|&z| prefetch(&self.0, z as usize)));
            rows.push(start..centres.len());
        }
        let earlier = centres.into_iter().map(|z| {
            let span = &mut self.0[z as usize];
            (z, std::mem::replace(span, Span { length: span.length + 1, ..*span }))
        });
        Wave { turns, earlier: earlier.collect(), rows }
    }
}

impl Index {
    /// Fills the places that were reserved.
    pub fn enter(&mut self, wave: &Wave) {
        for (turn, earlier) in wave.rows() {
            earlier.iter().for_each(|(_, it)| self.0[it.start + it.length as usize] = turn as u32);
        }
    }

    pub fn list(&self, span: Span) -> &[u32] {
        &self.0[span.start..][..span.length as usize]
    }
}

impl Wave {
    pub fn rows(&self) -> impl Iterator<Item = (usize, &[Earlier])> {
        self.turns.clone().zip(self.rows.iter().map(|row| &self.earlier[row.clone()]))
    }
}
