//! One node's exact scores with every node two hops away, at a cost of one step a wedge.

use super::scorer::Sums;
use super::{PerMeasure, Scorer, Tally};
use crate::graph::{Node, Topology};

#[derive(Clone, Copy, Default)]
struct Cell {
    sums: Sums,
    la: f64,
}

/// A row of scores. It is reused from scan to scan.
#[derive(Default)]
pub struct Row(Tally<Cell>);

impl Row {
    /// The steps that a scan from `node` takes.
    pub fn cost(graph: &impl Topology, node: Node) -> u64 {
        graph.neighbours(node).map(|z| u64::from(graph.degree(z))).sum()
    }

    /// Scores `node` with everyone. LA takes a second pass, and is left at zero unless `with_la`.
    pub fn scan(&mut self, graph: &impl Topology, scorer: &Scorer, node: Node, with_la: bool) {
        let cells = &mut self.0;
        cells.drain(|_, _| {});
        cells.make_room(graph.node_bound());
        let centres = || graph.neighbours(node).filter(|&z| graph.degree(z) > 1);
        for z in centres() {
            let term = scorer.term(graph.degree(z));
            cells.add(graph.neighbours(z), |cell| {
                cell.sums += term;
                cell.sums.count() == 1.0
            });
        }
        for z in centres().filter(|_| with_la) {
            let degree = graph.degree(z);
            let alone = scorer.la_term(degree, scorer.exponent(&scorer.term(degree)));
            graph.neighbours(z).for_each(|x| {
                let Cell { sums, la } = cells.get_mut(x);
                *la += match sums.count() {
                    1.0 => alone,
                    _ => scorer.la_term(degree, scorer.exponent(sums)),
                };
            });
        }
    }

    /// Every node with a common neighbour, the scanned node and its neighbours included.
    pub fn reached(&self) -> &[Node] {
        self.0.touched()
    }

    pub fn scores(&self, other: Node) -> PerMeasure<f64> {
        let cell = self.0.get(other);
        cell.sums.with_la(cell.la)
    }
}
