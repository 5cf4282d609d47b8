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
use super::index::{self, Earlier, Index, Wave};
use super::list::{Scored, cut, keep_best};
use crate::graph::{Commons, Marks, Node, Pair, Topology};
use crate::measure::{Measure, Scorer, Tally};
use crate::processor::{ahead, prefetch, prefetch_list};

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
        hints: hints.collect(),
        scratch: ThreadLocal::new(),
    };
    let mut best =
        best_among(graph, scorer, measure, length, search.hints.iter().copied().collect());
    let (masses, order) = search.by_falling_mass(cut(&best, length));
    let (mut spans, mut index) = index::new(graph, order.len());
    let mut wave = Wave::default();
    loop {
        let (cut, done) = (cut(&best, length), wave.turns.end);
        let hopeful = masses.partition_point(|&mass| mass > cut);
        let next = done..hopeful.clamp(done, done + (4 + done / 4).min(LARGEST_WAVE));
        index.enter(&wave);
        let rows = wave.rows().take_while(|&(turn, _)| turn < hopeful).collect::<Vec<_>>();
        let scan = |(turn, earlier)| search.scan(&order[..=turn], earlier, &index, cut);
        // Reserving is serial, so it is done beside the wave before.
        let (next, found): (_, Vec<Scored>) = rayon::join(
            || spans.reserve(graph, &order, next),
            || rows.into_par_iter().flat_map_iter(scan).collect(),
        );
        if !found.is_empty() {
            best.extend(found);
            keep_best(&mut best, length);
        }
        if next.turns.is_empty() {
            return best;
        }
        wave = next;
    }
}

/// The best `length` candidates among `pairs`, which may repeat.
pub fn best_among(
    graph: &impl Topology,
    scorer: &Scorer,
    measure: Measure,
    length: usize,
    mut pairs: Vec<Pair>,
) -> Vec<Scored> {
    pairs.sort_unstable();
    pairs.dedup();
    let scratch = ThreadLocal::<RefCell<Scratch>>::new();
    let rows = pairs.par_chunk_by(|a, b| a.ends()[0] == b.ends()[0]).flat_map_iter(|row| {
        let Scratch { marks, shared, .. } = &mut *scratch.get_or_default().borrow_mut();
        let mut commons = Commons::of(row[0].ends()[0], graph, marks);
        let scored = row.iter().filter(|&&pair| graph.is_candidate(pair)).map(|&pair| Scored {
            pair,
            score: score(graph, scorer, measure, &mut commons, pair.ends()[1], shared),
        });
        scored.filter(|scored| scored.score > 0.0).collect::<Vec<_>>()
    });
    let mut best = rows.collect();
    keep_best(&mut best, length);
    best
}

fn score<G: Topology>(
    graph: &G,
    scorer: &Scorer,
    measure: Measure,
    commons: &mut Commons<G>,
    other: Node,
    shared: &mut Vec<Node>,
) -> f64 {
    commons.with(other, shared);
    shared.iter_mut().for_each(|z| *z = graph.degree(*z));
    scorer.score(measure, shared)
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
        lists.iter().for_each(|&(_, span)| prefetch(index.list(span), 0));
        let centre = |&(node, span): &Earlier| Centre {
            node,
            list: index.list(span),
            weight: self.weight(span.degree),
        };
        let mut centres: Vec<_> = Vec::with_capacity(lists.len());
        centres.extend(
            lists
                .iter()
                .filter(|it| !index.list(it.1).is_empty())
                .map(centre)
                .filter(|it| it.weight > 0.0),
        );
        let fall_short =
            |hubs: &[Centre<f64>]| self.most(hubs.iter().map(|z| z.node), shared) <= cut;
        let (passed, walked) =
            hubs::split(&mut centres, FREE_SHARE, |weight| weight / cut, fall_short);

        bounds.make_room(order.len());
        for centre in ahead(walked, |centre| prefetch_list(centre.list)) {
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
                    let score =
                        score(self.graph, self.scorer, self.measure, &mut commons, other, shared);
                    found.push(Scored { pair, score });
                }
            }
        });
        found.retain(|scored| scored.score > cut);
        keep_best(&mut found, self.length);
        found.shrink_to_fit();
        found
    }
}
