//! Stand-ins for the countless pairs that tie for CN's last places.
//!
//! In a sparse graph CN's cut is a small whole number, shared by far too many pairs to follow. But
//! any of them will do. So the bar is put one *above* the cut, the tracker follows only the pairs
//! that beat the cut, and the rest of the list is filled from a few pairs known to equal it.

use super::list::Scored;
use crate::graph::{Commons, Graph, Marks, Pair, Topology};

/// Above this cut, equal pairs are few enough for the tracker.
const HIGHEST_CUT: f64 = 4.0;

#[derive(Default)]
pub struct Ties {
    score: f64,
    pairs: Vec<Pair>,
    marks: Marks,
}

impl Ties {
    /// How long a list to search for, so that there are pairs to spare when some get linked.
    pub fn with_spares(length: usize) -> usize {
        length + length / 2 + 8
    }

    /// Takes the pairs of `list` that score `cut`. Returns the bar, if stand-ins are called for.
    pub fn recruit(&mut self, list: &[Scored], cut: f64) -> Option<f64> {
        let equals = list.iter().filter(|scored| scored.score == cut && cut <= HIGHEST_CUT);
        (self.score, self.pairs) = (cut, equals.map(|scored| scored.pair).collect());
        (!self.pairs.is_empty()).then_some(cut + 1.0)
    }

    /// Fills up a list that holds every pair at `bar` or above, as far as the stand-ins still tie.
    pub fn fill(&mut self, graph: &Graph, bar: f64, list: &mut Vec<Scored>, length: usize) {
        // Once the bar has been raised, better pairs than these may hide under it.
        if bar != self.score + 1.0 {
            return;
        }
        let mut shared = Vec::new();
        let still_ties = |&&pair: &&Pair| {
            let [a, b] = pair.ends();
            Commons::of(a, graph, &mut self.marks).with(b, &mut shared);
            shared.len() as f64 == self.score && graph.is_candidate(pair)
        };
        let stand_ins = self.pairs.iter().filter(still_ties).take(length - list.len());
        list.extend(stand_ins.map(|&pair| Scored { pair, score: self.score }));
    }
}
