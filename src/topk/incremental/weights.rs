//! The most that each node adds to a pair of its neighbours.
//!
//! Invariant: a node's weight covers its true term, for every T and α_g within a band. It is taken
//! at an *assumed* degree that is never above the true one. Growth only lowers weights, so it
//! leaves every bound valid. A weight that has to rise is reported.

use super::bounds::Bounds;
use crate::event::Node;
use crate::graph::{Graph, Topology};
use crate::measure::{Measure, PerMeasure, Scorer};

/// The band: T may grow, and LA's least exponent shrink, by these factors.
const MARKOV_BAND: f64 = 1.15;
const EXPONENT_BAND: f64 = 0.98;
/// Higher degrees weigh as this one does, which keeps the table in cache.
const TOP_DEGREE: u32 = 4095;
/// Thresholds are raised once one of them can gain this factor.
const WORTH_RAISING: f64 = 1.01;

pub struct Weights {
    band: Scorer,
    thresholds: PerMeasure<f64>,
    ceilings: Vec<PerMeasure<f64>>,
    by_degree: Vec<Bounds>,
    assumed: Vec<u16>,
    /// The true degrees, which are faster to read here than in the graph.
    pub degrees: Vec<u32>,
    /// Once degrees have been seen to fall, they are assumed with room to fall further.
    degrees_fall: bool,
}

/// A node's weight went up.
pub struct Rise {
    pub by: Bounds,
    /// Whether it was a common neighbour before. If not, its new links account for its pairs.
    pub had_pairs: bool,
}

impl Weights {
    pub fn new(graph: &Graph, scorer: &Scorer, thresholds: PerMeasure<f64>) -> Weights {
        let band = scorer.widened(MARKOV_BAND, EXPONENT_BAND);
        // A node of degree 1 is a common neighbour of no pair.
        let ceiling = |degree| if degree > 1 { band.ceilings(degree) } else { Default::default() };
        let top_degree = TOP_DEGREE.min(2 * graph.totals().max_degree()).max(2);
        let assumed = graph.degrees().map(|&d| d.min(top_degree) as u16);
        let mut weights = Weights {
            band,
            thresholds,
            ceilings: (0..=top_degree).map(ceiling).collect(),
            by_degree: Vec::new(),
            assumed: assumed.collect(),
            degrees: graph.degrees().copied().collect(),
            degrees_fall: false,
        };
        weights.rescale();
        weights
    }

    pub fn of(&self, node: Node) -> Bounds {
        self.by_degree[usize::from(self.assumed[node as usize])]
    }

    pub fn sum(&self, nodes: impl Iterator<Item = Node>) -> Bounds {
        nodes.map(|node| self.of(node)).sum()
    }

    pub fn threshold(&self, measure: Measure) -> f64 {
        self.thresholds[measure]
    }

    /// Whether `scorer` is still within the band, for the measures that have a list.
    pub fn cover(&self, scorer: &Scorer) -> bool {
        Measure::TRACKED
            .into_iter()
            .all(|m| self.thresholds[m].is_infinite() || self.band.covers(scorer, m))
    }

    /// Bounds that were summed under lower thresholds are too high under these, and so remain
    /// valid.
    pub fn raise_thresholds(&mut self, thresholds: PerMeasure<f64>) {
        if Measure::TRACKED.into_iter().any(|m| thresholds[m] > self.thresholds[m] * WORTH_RAISING)
        {
            self.thresholds = PerMeasure::from_fn(|m| self.thresholds[m].max(thresholds[m]));
            self.rescale();
        }
    }

    fn rescale(&mut self) {
        self.by_degree =
            self.ceilings.iter().map(|most| Bounds::of(most, &self.thresholds)).collect();
    }

    pub fn make_room(&mut self, node_bound: usize) {
        self.assumed.resize(node_bound, 0);
        self.degrees.resize(node_bound, 0);
    }

    /// Records a node's degree, and returns by how much its weight rose, if it did.
    pub fn follow(&mut self, node: Node, degree: u32) -> Option<Rise> {
        self.degrees[node as usize] = degree;
        let (before, was) = (self.of(node), u32::from(self.assumed[node as usize]));
        let degree = degree.min(self.by_degree.len() as u32 - 1);
        self.degrees_fall |= degree < was;
        let safe = if self.degrees_fall { degree - degree / 8 } else { degree };
        let assumed = if degree < was { safe } else { safe.max(was) };
        self.assumed[node as usize] = assumed as u16;
        let rose = assumed > 1 && (was < 2 || assumed < was);
        rose.then(|| Rise { by: self.of(node).rise_from(before), had_pairs: was > 1 })
    }
}
