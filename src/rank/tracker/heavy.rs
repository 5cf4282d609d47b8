//! The nodes that could be in a top pair.
//!
//! A node's mass, the summed weight of its neighbours, bounds every pair at it. Invariant: a node
//! whose mass reaches the bar is *heavy*. Heavy nodes get compact numbers and every node lists its
//! heavy neighbours, so that scans never meet the light majority.

use rayon::prelude::*;
use smallvec::SmallVec;

use super::level::{BAR, Level};
use super::weights::Weights;
use crate::graph::{Graph, Node, Pair, Topology};
use crate::processor::prefetch;

/// A heavy node's compact number.
pub type Seat = u32;

const LIGHT: Seat = Seat::MAX;

#[derive(Default)]
pub struct Heavy {
    seats: Vec<Seat>,
    nodes: Vec<Node>,
    /// An upper bound on the peak of each light node's mass.
    masses: Vec<u16>,
    neighbours: Vec<SmallVec<[Seat; 4]>>,
    /// Whether each of those lists rises, as it does until the first change.
    pub is_sorted: bool,
    /// Light nodes whose bound has reached the bar.
    doubtful: Vec<Node>,
}

impl Heavy {
    pub fn new(graph: &Graph, weights: &Weights) -> Heavy {
        let all = || (0..graph.node_bound() as Node).into_par_iter();
        let masses: Vec<u16> =
            all().map(|node| weights.sum(graph.neighbours(node)).peak()).collect();
        let nodes: Vec<Node> = all().filter(|&node| masses[node as usize] >= BAR).collect();
        let mut seats = vec![LIGHT; graph.node_bound()];
        (0..).zip(&nodes).for_each(|(seat, &node)| seats[node as usize] = seat);
        let heavy_neighbours = |buffer: &mut Vec<Seat>, node| {
            buffer.clear();
            buffer.extend(graph.neighbours(node).map(|x| seats[x as usize]));
            buffer.retain(|&seat| seat != LIGHT);
            buffer.sort_unstable();
            SmallVec::from_slice(buffer)
        };
        let neighbours = all().map_init(Vec::new, heavy_neighbours).collect();
        Heavy { seats, nodes, masses, neighbours, is_sorted: true, doubtful: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn seat(&self, node: Node) -> Option<Seat> {
        Some(self.seats[node as usize]).filter(|&seat| seat != LIGHT)
    }

    pub fn node(&self, seat: Seat) -> Node {
        self.nodes[seat as usize]
    }

    /// The seats of a pair of heavy nodes.
    pub fn seats(&self, pair: Pair) -> Option<[Seat; 2]> {
        Some([self.seat(pair.ends()[0])?, self.seat(pair.ends()[1])?])
    }

    pub fn pair(&self, [a, b]: [Seat; 2]) -> Pair {
        Pair::new(self.node(a), self.node(b))
    }

    pub fn next_to(&self, node: Node) -> &[Seat] {
        &self.neighbours[node as usize]
    }

    /// Brings into the cache where that list is.
    pub fn foresee(&self, node: Node) {
        prefetch(&self.neighbours, node as usize);
    }

    /// To be called before any change.
    pub fn make_room(&mut self, node_bound: usize) {
        self.is_sorted = false;
        self.seats.resize(node_bound, LIGHT);
        self.masses.resize(node_bound, 0);
        self.neighbours.resize(node_bound, SmallVec::new());
    }

    pub fn link(&mut self, pair: Pair) {
        for (end, other) in pair.both_ways() {
            if let Some(seat) = self.seat(end) {
                push(&mut self.neighbours[other as usize], seat);
            }
        }
    }

    pub fn unlink(&mut self, pair: Pair) {
        for (end, other) in pair.both_ways() {
            if let Some(seat) = self.seat(end) {
                let list = &mut self.neighbours[other as usize];
                list.swap_remove(list.iter().position(|&x| x == seat).expect("it was linked"));
            }
        }
    }

    /// Adds to a light node's mass.
    pub fn load(&mut self, node: Node, weight: Level) {
        let mass = &mut self.masses[node as usize];
        let was = std::mem::replace(mass, mass.saturating_add(weight.peak()));
        if was < BAR && *mass >= BAR {
            self.doubtful.push(node);
        }
    }

    /// Weighs the doubtful nodes afresh, and seats those that have become heavy.
    pub fn promote(&mut self, graph: &Graph, weights: &Weights) {
        for node in self.doubtful.drain(..) {
            self.masses[node as usize] = weights.sum(graph.neighbours(node)).peak();
            if self.masses[node as usize] >= BAR {
                let seat = self.nodes.len() as Seat;
                self.seats[node as usize] = seat;
                self.nodes.push(node);
                graph.neighbours(node).for_each(|z| push(&mut self.neighbours[z as usize], seat));
            }
        }
    }
}

/// Lists grow by a quarter, since doubling wastes too much.
fn push(list: &mut SmallVec<[Seat; 4]>, seat: Seat) {
    if list.len() == list.capacity() {
        list.reserve_exact((list.len() / 4).max(4));
    }
    list.push(seat);
}
