//! A sample of the many pairs that tie for the last places of CN's list.
//!
//! In a sparse graph CN's k-th score is a small whole number, shared by far too many pairs to
//! track. Any of them is a right answer. So the threshold is put one *above* the k-th score, the
//! tracker follows only the better pairs, and the rest of the list is filled from a few pairs known
//! to tie.

use super::list::Scored;
use super::search::search;
use crate::event::Pair;
use crate::graph::{Graph, Intersector, Marks, Topology};
use crate::measure::{Measure, Scorer};

/// Above this k-th score, tied pairs are few enough for the tracker.
const HIGHEST_TIED_SCORE: f64 = 4.0;

/// When the sample runs out, a search looks for so many times the list's length.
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

    /// Whether a k-th score this low may need a sample of ties.
    pub fn are_likely_at(bound: f64) -> bool {
        bound < HIGHEST_TIED_SCORE + 1.0
    }

    /// Takes the pairs of `list` that score `kth_score`. Returns the threshold, if a sample is
    /// needed.
    pub fn collect(&mut self, list: &[Scored], kth_score: f64) -> Option<f64> {
        let equals = list
            .iter()
            .filter(|scored| scored.score == kth_score && kth_score <= HIGHEST_TIED_SCORE);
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
        // Once the threshold has been raised, better pairs than these may lie under it.
        if threshold != self.score + 1.0 {
            return;
        }
        let wanted = length - list.len();
        if self.keep_ties(graph, wanted) < wanted {
            let hints = list.iter().map(|scored| scored.pair).chain(self.pairs.iter().copied());
            let found = search(graph, scorer, Measure::Cn, REFILL * length, hints).list;
            self.pairs =
                found.iter().filter(|it| it.score == self.score).map(|it| it.pair).collect();
        }
        list.extend(self.pairs.iter().take(wanted).map(|&pair| Scored { pair, score: self.score }));
    }

    /// Drops pairs that no longer tie, until `wanted` are confirmed. Returns how many are.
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
