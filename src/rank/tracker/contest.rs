//! Exact scores for the pooled pairs that reach a bar, and the lists that follow from them.

use rayon::prelude::*;

use super::pool::{Entry, Slot};
use super::watch::Scratch;
use super::{Lost, Tracker};
use crate::graph::{Commons, Graph, Node, Topology};
use crate::measure::{Measure, PerMeasure, Scorer};
use crate::processor::{ahead, prefetch_list};
use crate::rank::list::{Scored, keep_best};

/// Scoring may take so many steps a link, or cover so many pairs a place in the lists.
const STEPS_PER_LINK: u64 = 8;
const PAIRS_PER_PLACE: usize = 16;
/// So many pairs are scored in one task.
const HEAT: usize = 128;

/// What came of scoring some contenders.
#[derive(Default)]
struct Heat {
    /// Those at or above each bar.
    lists: PerMeasure<Vec<Scored>>,
    commons: Vec<(Slot, Vec<Node>)>,
    heights: Vec<(Slot, u16)>,
}

impl Tracker {
    /// The best pairs at or above each bar. A list that they fill is exact, and so is one whose
    /// bar is zero.
    pub fn lists(
        &mut self,
        graph: &Graph,
        scorer: &Scorer,
    ) -> Result<PerMeasure<Vec<Scored>>, Lost> {
        debug_assert!(self.unwatched.is_none());
        self.pool.sift_contenders();
        if self.is_crowded(graph) {
            return Err(Lost::Crowded);
        }
        let heats = self.pool.contenders().par_chunks(HEAT).with_max_len(1);
        let heats: Vec<Heat> = heats.map(|slots| self.score(slots, graph, scorer)).collect();

        let mut lists = PerMeasure::<Vec<Scored>>::default();
        lists.0.par_iter_mut().zip(Measure::TRACKED).with_max_len(1).for_each(|(list, measure)| {
            list.reserve(2 * self.lengths[measure].min(self.pool.contenders().len()));
            heats.iter().for_each(|heat| list.extend_from_slice(&heat.lists[measure]));
            keep_best(list, self.lengths[measure]);
        });
        for Heat { commons, heights, .. } in heats {
            commons.into_iter().for_each(|(slot, found)| self.pool.set_commons(slot, Some(found)));
            heights.into_iter().for_each(|(slot, height)| self.pool.set_height(slot, height));
        }
        Ok(lists)
    }

    fn score(&self, slots: &[Slot], graph: &Graph, scorer: &Scorer) -> Heat {
        let Scratch { marks, shared: degrees, .. } =
            &mut *self.scratch.get_or_default().borrow_mut();
        let (bars, degree_of) = (self.bars(), graph.degrees().by_node());
        let lists = PerMeasure::from_fn(|_| Vec::with_capacity(slots.len()));
        let mut heat = Heat { lists, ..Heat::default() };
        slots.iter().for_each(|&slot| self.pool.foresee(slot));
        let foresee = |&slot: &Slot| match self.pool.entry(slot) {
            Entry { commons: Some(commons), .. } => prefetch_list(commons),
            Entry { seats, .. } => {
                seats.iter().for_each(|&it| graph.foresee_neighbours(self.heavy.node(it)))
            }
        };
        for &slot in ahead(slots, foresee) {
            let Entry { seats, commons } = self.pool.entry(slot);
            let pair = self.heavy.pair(*seats);
            let commons = commons.as_ref().unwrap_or_else(|| {
                Commons::of(pair.ends()[0], graph, marks).with(pair.ends()[1], degrees);
                &heat.commons.push_mut((slot, degrees.clone())).1
            });
            degrees.clear();
            degrees.extend(commons.iter().map(|&z| degree_of[z as usize]));
            let sums = scorer.sums(degrees);
            // LA costs an exponential a neighbour, so a bound decides whether that is worth it.
            let (exponent, la_bar) = (scorer.exponent(Measure::La, &sums), bars[Measure::La]);
            let mut stays =
                la_bar.is_finite() && !degrees.is_empty() && sums.most_with(exponent) >= la_bar;
            let scores = sums.with_la(if stays { scorer.la(degrees, exponent) } else { 0.0 });
            for measure in Measure::TRACKED {
                let (score, is_in) = (scores[measure], scores[measure] >= bars[measure]);
                stays |= is_in && !degrees.is_empty();
                if is_in && score > 0.0 {
                    heat.lists[measure].push(Scored { pair, score });
                }
            }
            // A pair that stays is scored again whatever its height, so that need not be tight.
            if !stays {
                heat.heights.push((slot, self.weights.sum(commons.iter().copied()).peak()));
            }
        }
        heat
    }

    /// Whether scoring the contenders in every cycle would cost more than searching.
    fn is_crowded(&self, graph: &Graph) -> bool {
        let steps = |&slot: &Slot| {
            let [a, b] = self.heavy.pair(self.pool.entry(slot).seats).ends();
            u64::from(graph.degree(a).min(graph.degree(b)))
        };
        let field = self.pool.contenders();
        field.len() / PAIRS_PER_PLACE > self.lengths.0.iter().sum()
            && field.iter().map(steps).sum::<u64>() > STEPS_PER_LINK * graph.totals().links()
    }
}
