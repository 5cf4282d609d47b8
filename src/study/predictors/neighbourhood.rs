//! The measures of a pair's common neighbours, and those that look one link further.

use itertools::Itertools;

use super::{Predictor, Scores, Scratch, pick};
use crate::event::Node;
use crate::graph::{FrozenGraph, Intersector, Topology};
use crate::measure::{Measure, Parameters, Reach, RowScan, Scorer, three_hops};

#[derive(Clone, Copy)]
pub struct Neighbourhood<'a> {
    graph: &'a FrozenGraph,
    scorer: Scorer,
    measure: Measure,
}

impl Neighbourhood<'_> {
    pub fn new(graph: &FrozenGraph, measure: Measure, parameters: Parameters) -> Neighbourhood<'_> {
        Neighbourhood { graph, scorer: Scorer::new(graph.totals(), parameters), measure }
    }

    /// The measure that this one adds to.
    fn base(&self) -> Measure {
        match self.measure {
            Measure::CnCliques | Measure::Friends => Measure::Cn,
            Measure::AaCliques => Measure::Aa,
            Measure::RaCliques => Measure::Ra,
            measure => measure,
        }
    }

    /// Each link between two of the node's friends adds to everyone who knows both.
    fn add_cliques(&self, node: Node, scratch: &mut Scratch) {
        let Scratch { marks: [of_node, of_friend], sums: [sum, _], .. } = scratch;
        let (mut friends, mut shared) = (Vec::new(), Vec::new());
        let mut intersector = Intersector::of(node, self.graph, of_node);
        for u in self.graph.neighbours(node) {
            intersector.with(u, &mut friends);
            let mut intersector = Intersector::of(u, self.graph, of_friend);
            for &v in friends.iter().filter(|&&v| v > u) {
                let term =
                    self.scorer.clique_term(self.base(), [u, v].map(|it| self.graph.degree(it)));
                if term > 0.0 {
                    intersector.with(v, &mut shared);
                    sum.spread(shared.iter().copied(), term);
                }
            }
        }
    }
}

impl Predictor for Neighbourhood<'_> {
    fn row(&self, node: Node, scratch: &mut Scratch) -> Scores {
        let (graph, scorer, base) = (self.graph, &self.scorer, self.base());
        scratch.row.scan(graph, scorer, node, base);
        let scores =
            scratch.row.all_scores(graph, scorer, base).filter(|it| it.1 > 0.0).collect_vec();
        if base == self.measure {
            return scores;
        }
        let [sum, _] = scratch.sums(graph);
        scores.iter().for_each(|&(other, score)| sum.spread([other].into_iter(), score));
        if self.measure == Measure::Friends {
            // The scan leaves out the walks to a lone friend and back.
            let own = (node, f64::from(graph.degree(node)));
            let middles = scores.into_iter().filter(|it| it.0 != node).chain([own]);
            middles.for_each(|(middle, walks)| sum.spread(graph.neighbours(middle), walks));
        } else {
            self.add_cliques(node, scratch);
        }
        scratch.sums[0].take()
    }

    fn contenders(&self, node: Node, _: f64, scratch: &mut Scratch) -> Scores {
        let (mut row, degree) =
            (self.row(node, scratch), |node| f64::from(self.graph.degree(node)));
        if self.is_directed() {
            // The walk back differs only in the degrees that it is divided by.
            let better = |other| (degree(node) / degree(other)).sqrt().max(1.0);
            row.iter_mut().for_each(|(other, score)| *score *= better(*other));
        }
        row
    }

    fn is_directed(&self) -> bool {
        self.measure == Measure::Rp3 && self.graph.kind().is_undirected()
    }

    fn cost(&self) -> f64 {
        cost(self.graph, self.measure)
    }

    fn scores(&self, node: Node, others: &[Node], scratch: &mut Scratch) -> Vec<Option<f64>> {
        if !self.scores_pairs_cheaply() {
            return pick(self.row(node, scratch), others);
        }
        let (Neighbourhood { graph, measure, .. }, [own_marks, marks]) =
            (*self, &mut scratch.marks);
        let (mut intersector, mut shared) = (Intersector::of(node, graph, own_marks), Vec::new());
        let score = |&other: &Node| {
            let score = if measure.has_three_hops() {
                three_hops::score(graph, measure, [node, other], marks)
            } else {
                intersector.with(other, &mut shared);
                self.scorer.of_pair(graph, measure, [node, other], &shared)
            };
            Some(score).filter(|&it| it > 0.0)
        };
        others.iter().map(score).collect()
    }

    fn scores_pairs_cheaply(&self) -> bool {
        self.measure.reach() >= Reach::Live
    }
}

/// About the steps that all rows take together.
pub fn cost(graph: &FrozenGraph, measure: Measure) -> f64 {
    if measure.is_within_two_hops() {
        return graph.wedges();
    }
    // Cliques take an intersection for each triangle, and few wedges are closed.
    let (share, most) = if measure == Measure::Friends || measure.has_three_hops() {
        (1.0, 2 * graph.totals().links())
    } else {
        (0.05, u64::MAX)
    };
    let wedges = graph.nodes().map(|node| RowScan::cost(graph, node)).collect_vec();
    let walks = |node| graph.neighbours(node).map(|z| wedges[z as usize]).sum::<u64>().min(most);
    graph.wedges() + share * graph.nodes().map(|node| walks(node) as f64).sum::<f64>()
}
