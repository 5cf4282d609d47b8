//! Stand-ins for the countless pairs that tie for CN's last places.
//!
//! In a sparse graph CN's cut is a small whole number, shared by far too many pairs to follow. But
//! any of them will do. So the bar is put one *above* the cut, the tracker follows only the pairs
//! that beat the cut, and the rest of the list is filled from a few pairs known to equal it.

use super::list::Scored;
use super::search::search;
use crate::event::Pair;
use crate::graph::{Graph, Intersector, Marks, Topology};
use crate::measure::{Measure, Scorer};

/// Above this cut, equal pairs are few enough for the tracker.
const HIGHEST_CUT: f64 = 4.0;

/// When the stand-ins run out, so many times a list's length are looked for.
const REFILL: usize = 4;

#[derive(Default)]
pub struct TiedPairs {
    score: f64,
    pairs: Vec<Pair>,
    marks: Marks,
}

impl TiedPairs {
    /// How long a list to search for, so that there are pairs to spare when some get linked.
    pub fn with_spares(length: usize) -> usize {
        length + length / 2 + 8
    }

    /// Whether a cut at this height may call for stand-ins.
    pub fn are_likely_at(bound: f64) -> bool {
        bound < HIGHEST_CUT + 1.0
    }

    /// Takes the pairs of `list` that score `kth_score`. Returns the bar, if stand-ins are called for.
    pub fn collect(&mut self, list: &[Scored], kth_score: f64) -> Option<f64> {
        let equals =
            list.iter().filter(|scored| scored.score == kth_score && kth_score <= HIGHEST_CUT);
        (self.score, self.pairs) = (kth_score, equals.map(|scored| scored.pair).collect());
        (!self.pairs.is_empty()).then_some(kth_score + 1.0)
    }

    /// Fills up a list that holds every pair at `threshold` or above, as far as there are pairs that tie.
    pub fn fill(
        &mut self,
        graph: &Graph,
        scorer: &Scorer,
        threshold: f64,
        list: &mut Vec<Scored>,
        length: usize,
    ) {
        // Once the bar has been raised, better pairs than these may hide under it.
        if threshold != self.score + 1.0 {
            return;
        }
        let wanted = length - list.len();
        if self.keep_ties(graph, wanted) < wanted {
            let hints = list.iter().map(|scored| scored.pair).chain(self.pairs.iter().copied());
            let found = search(graph, scorer, Measure::Cn, REFILL * length, hints);
            self.pairs =
                found.iter().filter(|it| it.score == self.score).map(|it| it.pair).collect();
        }
        list.extend(self.pairs.iter().take(wanted).map(|&pair| Scored { pair, score: self.score }));
    }

    /// Drops stand-ins that tie no more, until `wanted` are known to. Returns how many are.
    fn keep_ties(&mut self, graph: &Graph, wanted: usize) -> usize {
        let (mut shared, mut known) = (Vec::new(), 0);
        self.pairs.retain(|&pair| {
            known == wanted || {
                let [a, b] = pair.ends();
                Intersector::of(a, graph, &mut self.marks).with(b, &mut shared);
                let ties = shared.len() as f64 == self.score && graph.is_eligible(pair);
                known += usize::from(ties);
                ties
            }
        });
        known
    }
}
