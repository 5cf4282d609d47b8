//! One node's exact scores with every node two hops away, at a cost of one step a wedge.

use super::scorer::Sums;
use super::{Measure, PerMeasure, Scorer, Sparse};
use crate::event::Node;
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
}

impl RowScan {
    /// The steps that a scan from `node` takes.
    pub fn cost(graph: &impl Topology, node: Node) -> u64 {
        graph.neighbours(node).map(|z| u64::from(graph.degree(z))).sum()
    }

    /// Scores `node` with everyone, by `measure` and by all that are not adaptive.
    pub fn scan(&mut self, graph: &impl Topology, scorer: &Scorer, node: Node, measure: Measure) {
        self.node = node;
        self.cells.reset(graph.node_bound());
        self.neighbours.clear();
        self.neighbours.extend(graph.neighbours(node).filter(|&z| graph.degree(z) > 1));
        for &z in prefetched(&self.neighbours, |&z| graph.prefetch_neighbours(z)) {
            let (degree, beyond) = (graph.degree(z), graph.neighbours(z).map(|x| (x, ())));
            let term = scorer.term(degree);
            self.cells.add(degree as usize, beyond, |cell, ()| cell.sums = cell.sums + term);
        }
        self.fit(graph, scorer, measure);
    }

    /// Makes the scanned row hold `measure`. An adaptive one takes a second pass, and replaces the
    /// last.
    pub fn fit(&mut self, graph: &impl Topology, scorer: &Scorer, measure: Measure) {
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

    /// Every node with a common neighbour, the scanned node and its neighbours included.
    pub fn reached(&self) -> &[Node] {
        self.cells.nodes()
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
        let Cell { sums, adaptive } = self.cells.get(other);
        scorer.combine(
            measure,
            sums,
            || *adaptive,
            || [self.node, other].map(|end| graph.degree(end)),
        )
    }
}
