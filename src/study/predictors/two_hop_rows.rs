//! Several measures of common neighbours from one scan, which visits each pair once.

use super::Scratch;
use super::neighbourhood::Neighbourhood;
use crate::event::{End, GraphKind, Node, Pair, Side};
use crate::graph::{FrozenGraph, Topology, Totals};
use crate::measure::{Measure, Parameters, Scorer};
use crate::policy::Policy;

pub struct TwoHopRows<'a> {
    graph: &'a FrozenGraph,
    parameters: Parameters,
    scorer: Scorer,
    measures: &'a [Measure],
}

impl<'a> TwoHopRows<'a> {
    /// Whether `measure` follows from a pair's common neighbours alone.
    pub fn serves(measure: Measure) -> bool {
        measure.is_within_two_hops() && measure != Measure::Pa
    }

    /// It [serves](TwoHopRows::serves) each of the `measures`.
    pub fn new(graph: &'a FrozenGraph, measures: &'a [Measure], parameters: Parameters) -> Self {
        TwoHopRows { graph, parameters, scorer: Scorer::new(graph.totals(), parameters), measures }
    }

    pub fn predictors(&self) -> Vec<Neighbourhood<'a>> {
        self.measures
            .iter()
            .map(|&it| Neighbourhood::new(self.graph, it, self.parameters))
            .collect()
    }

    /// Gives `take` each measure's index and the scores of `node` that are not blank. An undirected
    /// pair is only in the row of its higher node.
    pub fn each(
        &self,
        node: Node,
        scratch: &mut Scratch,
        mut take: impl FnMut(usize, &[(Node, f64)]),
    ) {
        let TwoHopRows { graph, ref scorer, measures, .. } = *self;
        let bound = if graph.kind().is_undirected() { node } else { Node::MAX };
        let (view, Scratch { row, places, scores, .. }) =
            (LowerNodes { graph, node, bound }, scratch);
        row.scan(&view, scorer, node, Measure::Cn);
        // In this order, most scores equal the one before.
        row.places_by_neighbour(places);
        for (at, &measure) in measures.iter().enumerate() {
            row.fit(&view, scorer, measure);
            scores.clear();
            scores
                .extend(places.iter().map(|&it| row.score_at(graph, scorer, measure, it as usize)));
            scores.retain(|&(other, score)| score > 0.0 && other != node);
            take(at, scores);
        }
    }
}

/// A graph in which every list but that of `node` ends before `bound`. Degrees are as they were.
struct LowerNodes<'a> {
    graph: &'a FrozenGraph,
    node: Node,
    bound: Node,
}

impl Topology for LowerNodes<'_> {
    fn neighbours_at(&self, end: End) -> impl Iterator<Item = Node> {
        let bound = if end == End::source(self.node) { Node::MAX } else { self.bound };
        let list = self.graph.list(end);
        list[..list.partition_point(|&other| other < bound)].iter().copied()
    }

    fn kind(&self) -> GraphKind {
        self.graph.kind()
    }

    fn node_bound(&self) -> usize {
        self.graph.node_bound()
    }

    fn side(&self, node: Node) -> Side {
        self.graph.side(node)
    }

    fn degree(&self, node: Node) -> u32 {
        self.graph.degree(node)
    }

    fn degree_at(&self, end: End) -> u32 {
        self.graph.degree_at(end)
    }

    fn prefetch_at(&self, end: End) {
        self.graph.prefetch_at(end);
    }

    fn is_linked(&self, pair: Pair) -> bool {
        self.graph.is_linked(pair)
    }

    fn policy(&self) -> &Policy {
        self.graph.policy()
    }

    fn totals(&self) -> Totals {
        self.graph.totals()
    }
}
