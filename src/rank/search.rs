//! The exact top list of a graph, found from scratch without visiting most pairs.
//!
//! A node's *mass*, the score it would have with a twin of itself, bounds every pair at it. Nodes
//! take their turn by falling mass, each is scored against those before it, and the search ends
//! when no mass beats the cut. Only a pair that *beats* the cut matters, so a plateau of equal
//! pairs is dropped as soon as it has filled the list.
//!
//! Turns are taken in waves whose sizes are fixed, so the result is the same at any thread count.

use std::cell::RefCell;
use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use thread_local::ThreadLocal;

use super::hubs::{self, Centre};
use super::list::{Scored, cut, keep_best};
use crate::graph::{Commons, Marks, Node, Pair, Topology};
use crate::measure::{Measure, Scorer, Tally};

const TABLED_DEGREES: u32 = 4096;
const LARGEST_WAVE: usize = 1024;
/// The share of the cut that a scan may credit for hubs it does not walk.
const FREE_SHARE: f64 = 0.25;

/// The best `length` candidates by `measure`. `hints` are pairs that may be among them.
pub fn search(
    graph: &impl Topology,
    scorer: &Scorer,
    measure: Measure,
    length: usize,
    hints: impl Iterator<Item = Pair>,
) -> Vec<Scored> {
    let ceiling = |degree| if degree > 1 { scorer.ceilings(degree)[measure] } else { 0.0 };
    let degrees = (0..graph.node_bound() as Node).map(|node| graph.degree(node));
    let hubs = degrees.filter(|&degree| degree >= TABLED_DEGREES);
    let search = Search {
        graph,
        scorer,
        measure,
        length,
        weights: (0..TABLED_DEGREES.min(graph.node_bound() as u32)).map(ceiling).collect(),
        hub_weights: hubs.map(|degree| (degree, ceiling(degree))).collect(),
        hints: hints.filter(|&pair| graph.is_candidate(pair)).collect(),
        scratch: ThreadLocal::new(),
    };
    let mut best = search.score_hints();
    let (masses, order) = search.by_falling_mass(cut(&best, length));
    let mut index = Index::new(graph, order.len());
    let mut done = 0;
    loop {
        let cut = cut(&best, length);
        let hopeful = masses.partition_point(|&mass| mass > cut);
        let wave = done..hopeful.min(done + (4 + done / 4).min(LARGEST_WAVE));
        if wave.is_empty() {
            return best;
        }
        done = wave.end;
        let (mut earlier, mut start) = (Vec::new(), 0);
        let rows = wave.map(|turn| {
            index.reserve(graph.neighbours(order[turn]), &mut earlier);
            (turn, std::mem::replace(&mut start, earlier.len())..earlier.len())
        });
        let rows: Vec<_> = rows.collect();
        rows.iter().for_each(|(turn, own)| index.enter(*turn, &earlier[own.clone()]));
        let rows = rows.into_par_iter();
        let rows = rows.map(|(turn, own)| search.scan(&order[..=turn], &earlier[own], &index, cut));
        let found: Vec<Scored> = rows.flatten_iter().collect();
        if !found.is_empty() {
            best.extend(found);
            keep_best(&mut best, length);
        }
    }
}

struct Search<'a, G> {
    graph: &'a G,
    scorer: &'a Scorer,
    measure: Measure,
    length: usize,
    /// The most that a node adds to a pair of its neighbours, by its degree.
    weights: Vec<f64>,
    /// The same for the few higher degrees that occur.
    hub_weights: HashMap<u32, f64>,
    hints: HashSet<Pair>,
    scratch: ThreadLocal<RefCell<Scratch>>,
}

#[derive(Default)]
struct Scratch {
    bounds: Tally<f64>,
    marks: Marks,
    shared: Vec<Node>,
}

impl<G: Topology> Search<'_, G> {
    #[inline]
    fn weight(&self, degree: u32) -> f64 {
        let untabled = || self.hub_weights[&degree];
        self.weights.get(degree as usize).copied().unwrap_or_else(untabled)
    }

    /// The neighbours through which `node` can score.
    fn centres(&self, node: Node) -> impl Iterator<Item = Node> {
        self.graph.neighbours(node).filter(|&z| self.graph.degree(z) > 1)
    }

    fn most(&self, centres: impl Iterator<Item = Node>, degrees: &mut Vec<u32>) -> f64 {
        degrees.clear();
        degrees.extend(centres.map(|z| self.graph.degree(z)));
        self.scorer.most(self.measure, degrees)
    }

    fn score(&self, commons: &mut Commons<G>, other: Node, shared: &mut Vec<Node>) -> f64 {
        commons.with(other, shared);
        shared.iter_mut().for_each(|z| *z = self.graph.degree(*z));
        self.scorer.score(self.measure, shared)
    }

    fn score_hints(&self) -> Vec<Scored> {
        let hints: Vec<Pair> = self.hints.iter().copied().collect();
        let scored = hints.into_par_iter().map(|pair| {
            let Scratch { marks, shared, .. } = &mut *self.scratch.get_or_default().borrow_mut();
            let [a, b] = pair.ends();
            Scored { pair, score: self.score(&mut Commons::of(a, self.graph, marks), b, shared) }
        });
        let mut best = scored.filter(|scored| scored.score > 0.0).collect();
        keep_best(&mut best, self.length);
        best
    }

    /// The masses that beat `cut`, and their nodes.
    fn by_falling_mass(&self, cut: f64) -> (Vec<f64>, Vec<Node>) {
        let nodes = (0..self.graph.node_bound() as Node).into_par_iter();
        let weighed = nodes.map_init(Vec::new, |degrees, node| {
            let mut mass: f64 =
                self.graph.neighbours(node).map(|z| self.weight(self.graph.degree(z))).sum();
            // LA's weights are only ceilings, which would hide a tie with the cut.
            if self.measure == Measure::La && mass > cut {
                mass = mass.min(self.most(self.centres(node), degrees));
            }
            (mass, node)
        });
        let mut hopeful: Vec<(f64, Node)> =
            weighed.filter(|&(mass, node)| mass > cut && !self.graph.is_hidden(node)).collect();
        hopeful.par_sort_unstable_by_key(|&(mass, node)| (Reverse(mass.to_bits()), node));
        hopeful.into_iter().unzip()
    }

    /// The pairs that beat `cut`, of the last node in `order` with those before it.
    fn scan(&self, order: &[Node], lists: &[Earlier], index: &Index, cut: f64) -> Vec<Scored> {
        let Scratch { bounds, marks, shared } = &mut *self.scratch.get_or_default().borrow_mut();
        let (&node, earlier) = order.split_last().expect("a node whose turn it is");
        let centre = |&(node, span): &Earlier| Centre {
            node,
            list: index.list(span),
            weight: self.weight(span.degree),
        };
        let mut centres: Vec<_> = Vec::with_capacity(lists.len());
        centres.extend(
            lists.iter().filter(|it| it.1.length > 0).map(centre).filter(|it| it.weight > 0.0),
        );
        let fall_short =
            |hubs: &[Centre<f64>]| self.most(hubs.iter().map(|z| z.node), shared) <= cut;
        let (passed, walked) =
            hubs::split(&mut centres, FREE_SHARE, |weight| weight / cut, fall_short);

        bounds.make_room(order.len());
        for centre in walked {
            bounds.spread(centre.list.iter().copied(), centre.weight);
        }
        let credit: f64 = passed.iter().map(|hub| hub.weight).sum();
        let mut commons = Commons::of(node, self.graph, marks);
        let mut found = Vec::new();
        bounds.drain(|turn, bound| {
            if bound + credit > cut {
                let other = earlier[turn as usize];
                let pair = Pair::new(node, other);
                if self.graph.is_candidate(pair) && !self.hints.contains(&pair) {
                    found.push(Scored { pair, score: self.score(&mut commons, other, shared) });
                }
            }
        });
        found.retain(|scored| scored.score > cut);
        keep_best(&mut found, self.length);
        found.shrink_to_fit();
        found
    }
}

/// Where the turns of a centre's neighbours stand in the index.
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    length: u32,
    /// The centre's, which is here to spare a cache miss.
    degree: u32,
}

/// A centre, and its neighbours that had their turn earlier.
type Earlier = (Node, Span);

/// For each node, the turns that its neighbours have had, in order.
struct Index {
    spans: Vec<Span>,
    entries: Vec<u32>,
}

impl Index {
    fn new(graph: &impl Topology, turns: usize) -> Index {
        let mut end = 0;
        let spans = (0..graph.node_bound() as Node).map(|node| {
            let (start, degree) = (end, graph.degree(node));
            end += turns.min(degree as usize);
            Span { start, length: 0, degree }
        });
        Index { spans: spans.collect(), entries: vec![0; end] }
    }

    /// Takes the next place at each of a node's `centres`, and adds what is before it to `earlier`.
    fn reserve(&mut self, centres: impl Iterator<Item = Node>, earlier: &mut Vec<Earlier>) {
        earlier.extend(centres.map(|z| {
            let span = &mut self.spans[z as usize];
            (z, std::mem::replace(span, Span { length: span.length + 1, ..*span }))
        }));
    }

    /// Fills those places. In a loop of their own, these cache misses overlap.
    fn enter(&mut self, turn: usize, reserved: &[Earlier]) {
        reserved
            .iter()
            .for_each(|(_, it)| self.entries[it.start + it.length as usize] = turn as u32);
    }

    fn list(&self, span: Span) -> &[u32] {
        &self.entries[span.start..][..span.length as usize]
    }
}
