//! The inverted index of a [search](super): for each node, the positions in the search order of
//! those neighbours that have been scanned.
//!
//! It is in two parts, so that one batch's entries can be reserved while the previous batch is
//! scanned.

use std::ops::Range;

use crate::event::Node;
use crate::graph::Topology;
use crate::processor::{prefetch, prefetched};

/// Where a node's posting list is in the index.
#[derive(Clone, Copy)]
pub struct Postings {
    start: usize,
    length: u32,
    /// The node's degree, stored here to save a cache miss.
    pub degree: u32,
}

/// A neighbour of the scanned node, and the postings that it had before that node.
pub type Earlier = (Node, Postings);

/// Where each node's posting list is.
pub struct Directory(Vec<Postings>);

/// All posting lists, each sorted.
pub struct Index(Vec<u32>);

/// Some consecutive nodes of the order, each with the earlier postings of its neighbours.
#[derive(Default)]
pub struct Batch {
    pub positions: Range<usize>,
    earlier: Vec<Earlier>,
    rows: Vec<Range<usize>>,
}

/// An empty index for so many `positions`.
pub fn new(graph: &impl Topology, positions: usize) -> (Directory, Index) {
    let mut end = 0;
    let directory = (0..graph.node_bound() as Node).map(|node| {
        let (start, degree) = (end, graph.degree(node));
        end += positions.min(degree as usize);
        Postings { start, length: 0, degree }
    });
    (Directory(directory.collect()), Index(vec![0; end]))
}

impl Directory {
    /// Reserves, for each node at these `positions` of `order`, an entry in each neighbour's
    /// posting list.
    pub fn reserve(
        &mut self,
        graph: &impl Topology,
        order: &[Node],
        positions: Range<usize>,
        is_indexed: impl Fn(Node) -> bool,
    ) -> Batch {
        let (mut neighbours, mut rows) = (Vec::new(), Vec::new());
        for &node in prefetched(&order[positions.clone()], |&node| graph.prefetch_neighbours(node))
        {
            let start = neighbours.len();
            neighbours.extend(
                graph
                    .neighbours(node)
                    .filter(|&z| is_indexed(z))
                    .inspect(|&z| prefetch(&self.0, z as usize)),
            );
            rows.push(start..neighbours.len());
        }
        let earlier = neighbours.into_iter().map(|z| {
            let postings = &mut self.0[z as usize];
            (z, std::mem::replace(postings, Postings { length: postings.length + 1, ..*postings }))
        });
        Batch { positions, earlier: earlier.collect(), rows }
    }
}

impl Index {
    /// Fills the entries that were reserved.
    pub fn enter(&mut self, batch: &Batch) {
        for (position, earlier) in batch.rows() {
            earlier
                .iter()
                .for_each(|(_, it)| self.0[it.start + it.length as usize] = position as u32);
        }
    }

    pub fn list(&self, postings: Postings) -> &[u32] {
        &self.0[postings.start..][..postings.length as usize]
    }
}

impl Batch {
    pub fn rows(&self) -> impl Iterator<Item = (usize, &[Earlier])> {
        self.positions.clone().zip(self.rows.iter().map(|row| &self.earlier[row.clone()]))
    }
}
