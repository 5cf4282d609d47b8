//! One node's exact scores with every node two hops away, at a cost of one step a wedge, or
//! with every node three hops away.

use super::scorer::Sums;
use super::three_hops::ThreeHopRow;
use super::{Measure, PerMeasure, Scorer, Sparse};
use crate::event::{End, Node};
use crate::graph::Topology;
use crate::processor::prefetched;

#[derive(Clone, Copy, Default)]
struct Cell {
    sums: Sums,
    /// The score by the adaptive measure that was last fitted.
    adaptive: f64,
}

/// A row of scores. It is reused from scan to scan.
#[derive(Default)]
pub struct RowScan {
    node: Node,
    /// The neighbours through which it scores.
    neighbours: Vec<Node>,
    cells: Sparse<Cell>,
    three_hops: ThreeHopRow,
    /// The work since the last scan began.
    pub steps: u64,
}

impl RowScan {
    /// The steps that a scan of two hops from `node` takes.
    pub fn cost(graph: &impl Topology, node: Node) -> u64 {
        graph.neighbours(node).map(|z| u64::from(graph.degree_at(End::source(z)))).sum()
    }

    /// Scores `node` with everyone, by `measure` and by all that are plain sums over common neighbours.
    pub fn scan(&mut self, graph: &impl Topology, scorer: &Scorer, node: Node, measure: Measure) {
        (self.node, self.steps) = (node, 0);
        self.cells.reset(graph.node_bound());
        self.neighbours.clear();
        // Two hops from a user there are only other users, whom a bipartite graph does not suggest.
        if !graph.kind().is_bipartite() {
            self.neighbours.extend(graph.neighbours(node).filter(|&z| graph.degree(z) > 1));
        }
        for &z in prefetched(&self.neighbours, |&z| graph.prefetch_at(End::source(z))) {
            let (count, beyond) = (graph.degree_at(End::source(z)), graph.neighbours(z));
            let term = scorer.term(graph.degree(z));
            self.cells.add(count as usize, beyond.map(|x| (x, ())), |cell, ()| {
                cell.sums = cell.sums + term
            });
            self.steps += u64::from(count);
        }
        self.fit(graph, scorer, measure);
    }

    /// Makes the scanned row hold `measure`. One that is adaptive or has three hops takes another
    /// pass, and replaces the last of its sort.
    pub fn fit(&mut self, graph: &impl Topology, scorer: &Scorer, measure: Measure) {
        if measure.has_three_hops() {
            self.steps += self.three_hops.scan(graph, measure, self.node);
        }
        if !measure.is_adaptive() {
            return;
        }
        self.cells.values_mut().iter_mut().for_each(|cell| cell.adaptive = 0.0);
        for &z in &self.neighbours {
            let degree = graph.degree(z);
            let alone = scorer.la_term(degree, scorer.exponent(measure, &scorer.term(degree)));
            graph.neighbours(z).for_each(|x| {
                let Cell { sums, adaptive } = self.cells.get_mut(x);
                *adaptive += match sums.count() {
                    1.0 => alone,
                    _ => scorer.la_term(degree, scorer.exponent(measure, sums)),
                };
            });
        }
    }

    /// Every node that `measure` reaches, the scanned node and its neighbours included. For all
    /// but those with three hops, these are the nodes with a common neighbour.
    pub fn reached(&self, measure: Measure) -> &[Node] {
        if measure.has_three_hops() { self.three_hops.reached() } else { self.cells.nodes() }
    }

    /// The tracked measures' scores, after a scan for LA.
    pub fn scores(&self, other: Node) -> PerMeasure<f64> {
        let cell = self.cells.get(other);
        cell.sums.with_la(cell.adaptive)
    }

    pub fn score(
        &self,
        graph: &impl Topology,
        scorer: &Scorer,
        measure: Measure,
        other: Node,
    ) -> f64 {
        self.score_from(graph, scorer, measure, other, || self.cells.get(other))
    }

    #[inline(always)]
    fn score_from<'a>(
        &self,
        graph: &impl Topology,
        scorer: &Scorer,
        measure: Measure,
        other: Node,
        cell: impl FnOnce() -> &'a Cell,
    ) -> f64 {
        let ends = [self.node, other];
        if measure.has_three_hops() {
            return self.three_hops.score(graph, measure, ends);
        }
        let Cell { sums, adaptive } = cell();
        scorer.combine(measure, sums, || *adaptive, || ends.map(|end| graph.degree(end)))
    }

    /// Each node that `measure` [reaches](Self::reached), with its score.
    pub fn all_scores(
        &self,
        graph: &impl Topology,
        scorer: &Scorer,
        measure: Measure,
    ) -> impl Iterator<Item = (Node, f64)> {
        (0..self.reached(measure).len())
            .map(move |place| self.score_at(graph, scorer, measure, place))
    }

    /// The same for one place among those nodes.
    #[inline(always)]
    pub fn score_at(
        &self,
        graph: &impl Topology,
        scorer: &Scorer,
        measure: Measure,
        place: usize,
    ) -> (Node, f64) {
        let other = self.reached(measure)[place];
        (other, self.score_from(graph, scorer, measure, other, || &self.cells.values()[place]))
    }

    /// The places of the nodes two hops away. Those with one common neighbour come first, and are grouped by it.
    pub fn places_by_neighbour(&self, places: &mut Vec<u32>) {
        let cells = self.cells.values();
        places.resize(cells.len(), 0);
        let (mut front, mut back) = (0, cells.len());
        for (place, cell) in (0..).zip(cells) {
            // Write to both ends and advance one, since a branch here would be mispredicted often.
            (places[front], places[back - 1]) = (place, place);
            let is_alone = usize::from(cell.sums.count() == 1.0);
            (front, back) = (front + is_alone, back + is_alone - 1);
        }
    }
}
