//! Exact scores for the pooled pairs that reach a bar, and the lists that follow from them.

use std::cell::RefCell;

use rayon::prelude::*;
use thread_local::ThreadLocal;

use super::Lost;
use super::level::BAR;
use super::pool::{Pool, Slot};
use super::weights::Weights;
use crate::graph::{Commons, Graph, Marks, Node, Pair, Topology};
use crate::measure::{Measure, PerMeasure, Scorer};
use crate::rank::list::{Scored, keep_best};

/// A pair that drops below this height is unlikely to be back soon, and gives up its commons.
const CLOSE: u16 = BAR - BAR / 8;
/// Scoring may take so many steps a link, or cover so many pairs a place in the lists.
const STEPS_PER_LINK: u64 = 8;
const PAIRS_PER_PLACE: usize = 16;
/// Fewer pairs than this are not worth handing to another thread.
const SMALLEST_TASK: usize = 128;

struct Contender {
    slot: Slot,
    pair: Pair,
    commons: Option<Vec<Node>>,
    height: u16,
    scores: PerMeasure<f64>,
}

#[derive(Default)]
pub struct Contest {
    scratch: ThreadLocal<RefCell<(Marks, Vec<u32>)>>,
}

impl Contest {
    /// Scores the contenders, and lists the best of those at or above each bar.
    pub fn hold(
        &self,
        graph: &Graph,
        scorer: &Scorer,
        weights: &Weights,
        pool: &mut Pool,
        lengths: PerMeasure<usize>,
    ) -> Result<PerMeasure<Vec<Scored>>, Lost> {
        let mut field = Vec::new();
        for slot in pool.contenders().to_vec() {
            let entry = pool.entry_mut(slot);
            let (pair, commons) = (entry.pair, entry.commons.take());
            field.push(Contender { slot, pair, commons, height: 0, scores: Default::default() });
        }
        if is_crowded(graph, &field, lengths) {
            return Err(Lost::Crowded);
        }
        let contenders = field.par_iter_mut().with_min_len(SMALLEST_TASK);
        contenders.for_each(|contender| self.score(contender, graph, scorer, weights));

        let mut lists = PerMeasure::<Vec<Scored>>::default();
        lists.0.par_iter_mut().zip(Measure::TRACKED).for_each(|(list, measure)| {
            let scored = field.iter().map(|c| Scored { pair: c.pair, score: c.scores[measure] });
            list.extend(scored.filter(|s| s.score > 0.0 && s.score >= weights.bar(measure)));
            keep_best(list, lengths[measure]);
        });
        for Contender { slot, commons, height, .. } in field {
            let entry = pool.entry_mut(slot);
            (entry.height, entry.commons) = (height, commons.filter(|_| height >= CLOSE));
        }
        Ok(lists)
    }

    fn score(&self, contender: &mut Contender, graph: &Graph, scorer: &Scorer, weights: &Weights) {
        let (marks, degrees) = &mut *self.scratch.get_or_default().borrow_mut();
        let [a, b] = contender.pair.ends();
        let commons = contender.commons.get_or_insert_with(|| {
            Commons::of(a, graph, marks).with(b, degrees);
            degrees.clone()
        });
        degrees.clear();
        degrees.extend(commons.iter().map(|&z| graph.degree(z)));
        let sums = scorer.sums(degrees.iter().copied());
        // LA costs an exponential a neighbour, so a bound decides whether that is worth it.
        let (exponent, la_bar) = (scorer.exponent(Measure::La, &sums), weights.bar(Measure::La));
        let la_matters =
            la_bar.is_finite() && !degrees.is_empty() && sums.most_with(exponent) >= la_bar;
        contender.scores =
            sums.with_la(if la_matters { scorer.la(degrees, exponent) } else { 0.0 });
        let is_in =
            |measure| !degrees.is_empty() && contender.scores[measure] >= weights.bar(measure);
        // A pair that stays is scored again whatever its height, so that need not be tight.
        let stays = la_matters || Measure::TRACKED.into_iter().any(is_in);
        contender.height =
            if stays { u16::MAX } else { weights.sum(commons.iter().copied()).peak() };
    }
}

/// Whether scoring this field in every cycle would cost more than searching.
fn is_crowded(graph: &Graph, field: &[Contender], lengths: PerMeasure<usize>) -> bool {
    let steps = |contender: &Contender| {
        let [a, b] = contender.pair.ends().map(|end| graph.degree(end));
        u64::from(a.min(b))
    };
    field.len() / PAIRS_PER_PLACE > lengths.0.iter().sum()
        && field.iter().map(steps).sum::<u64>() > STEPS_PER_LINK * graph.totals().links()
}
