//! The best candidates: each measure's exact top list, the two-phase list, and a user's own.
//!
//! There are two ways to a top list. The [tracker](incremental) follows changes and looks only at
//! what they touch; it serves nearly every cycle. The [search](mod@search) needs no history; it
//! serves when the tracker's bounds are invalid, or when so much has changed that starting over is
//! cheaper.

mod boost;
mod hubs;
mod incremental;
mod list;
mod search;
#[cfg(test)]
mod tests;
mod ties;

pub(crate) use boost::Boost;
pub use boost::Phases;
pub(crate) use list::{Scored, best_nodes, split_off_lowest};

use itertools::Itertools;
use rayon::prelude::*;

use crate::event::Pair;
use crate::graph::{Changes, ExtraLinks, Graph, Topology};
use crate::measure::{Measure, Parameters, PerMeasure, Scorer};
use incremental::{FLOORS, Invalid, Tracker};
pub(crate) use search::search;
use ties::TiedPairs;

/// A threshold starts at this share of its list's k-th score.
const NARROW_MARGIN: f64 = 0.98;
/// Each time the k-th score falls under the threshold, that share drops by a step, down to this.
const WIDE_MARGIN: f64 = 0.8;
const MARGIN_STEP: f64 = 0.04;
/// The most cycles between two attempts to track a graph that has too many tied pairs.
const LONGEST_PAUSE: u32 = 64;

/// How the top lists were obtained so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RankingWork {
    /// Cycles in which only the affected pairs were looked at.
    pub tracked: u64,
    /// Cycles that took a pruned search of the graph.
    pub searched: u64,
    /// Times that the bounds were set up afresh.
    pub rebuilt: u64,
}

/// On which graphs a tracker's successor is built gradually, and how fast.
struct Pace {
    least_links: u64,
    steps_per_cycle: usize,
    steps_per_change: usize,
}

/// Keeps one exact top list a measure.
pub(crate) struct TopLists {
    parameters: Parameters,
    /// Zero for a measure without a list.
    lengths: PerMeasure<usize>,
    lists: PerMeasure<Vec<Scored>>,
    /// Empty after the first search.
    hints: PerMeasure<Vec<Pair>>,
    tracker: Option<Tracker>,
    /// The next tracker while it is being built.
    successor: Option<Tracker>,
    pace: Pace,
    ties: TiedPairs,
    margins: PerMeasure<f64>,
    /// How many of the tracker's floors have proved too low for this graph.
    floor_index: usize,
    pause: u32,
    next_pause: u32,
    /// Whether the last search found the graph too dense to be tracked.
    is_dense: bool,
    work: RankingWork,
}

impl TopLists {
    pub fn new(lengths: PerMeasure<usize>, parameters: Parameters) -> TopLists {
        TopLists {
            parameters,
            lengths,
            lists: PerMeasure::default(),
            hints: PerMeasure::default(),
            tracker: None,
            successor: None,
            pace: Pace { least_links: 700_000, steps_per_cycle: 1_000_000, steps_per_change: 1000 },
            ties: TiedPairs::default(),
            margins: PerMeasure::from_fn(|_| NARROW_MARGIN),
            floor_index: 0,
            pause: 0,
            next_pause: 1,
            is_dense: false,
            work: RankingWork::default(),
        }
    }

    /// The best `length` pairs by `measure`, as of the last refresh.
    pub fn best(&self, measure: Measure, length: usize) -> &[Scored] {
        debug_assert!(length <= self.lengths[measure]);
        &self.lists[measure][..length.min(self.lists[measure].len())]
    }

    /// Gives the first search an earlier list, whose pairs are likely to be good still.
    pub fn hint(&mut self, measure: Measure, list: &[Scored]) {
        self.hints[measure] = list.iter().map(|scored| scored.pair).collect();
    }

    pub fn work(&self) -> RankingWork {
        self.work
    }

    /// A threshold, and a superset of the pairs that reach it on the graph with `extra` links.
    fn what_if(
        &self,
        graph: &Graph,
        extra: &ExtraLinks,
        scorer: &Scorer,
        measure: Measure,
    ) -> Option<(Vec<Pair>, f64)> {
        let tracker = self.tracker.as_ref()?;
        Some((tracker.what_if(graph, extra, scorer, measure)?, tracker.thresholds()[measure]))
    }

    /// Brings every list up to date.
    pub fn refresh(&mut self, graph: &Graph, changes: &Changes) {
        let scorer = Scorer::new(graph.totals(), self.parameters);
        let is_bulk_change = changes.are_bulk(graph);
        if changes.is_empty() && (self.tracker.is_some() || self.work.searched == 0) {
            return;
        }
        if is_bulk_change || !changes.is_empty() && !self.track(graph, &scorer, changes) {
            (self.tracker, self.successor) = (None, None);
            self.search(graph, &scorer);
        }
        let thresholds = self.thresholds();
        // Built in one go, a successor would hold up a large graph's lists for seconds.
        let is_gradual = graph.totals().links() >= self.pace.least_links
            && !TiedPairs::are_likely_at(thresholds[Measure::Cn] - 1.0);
        match &mut self.tracker {
            Some(_) if self.successor.is_some() => self.extend_successor(graph, &scorer, changes),
            Some(tracker) if !tracker.needs_successor(&scorer) => {
                tracker.raise_thresholds(thresholds)
            }
            Some(_) if is_gradual => {
                self.successor = Some(self.new_tracker(graph, &scorer, thresholds))
            }
            _ if is_bulk_change || self.is_dense => {}
            _ if self.pause > 0 => self.pause -= 1,
            _ => self.rebuild(graph, &scorer, thresholds),
        }
    }

    fn new_tracker(
        &mut self,
        graph: &Graph,
        scorer: &Scorer,
        thresholds: PerMeasure<f64>,
    ) -> Tracker {
        self.work.rebuilt += 1;
        Tracker::new(graph, scorer, self.lengths, thresholds, FLOORS[self.floor_index])
    }

    /// Builds a further part of the successor, which takes over once it is complete.
    fn extend_successor(&mut self, graph: &Graph, scorer: &Scorer, changes: &Changes) {
        let Some(mut successor) = self.successor.take() else { return };
        let steps = self.pace.steps_per_cycle + self.pace.steps_per_change * changes.len();
        match successor.follow(graph, scorer, changes).and_then(|()| successor.extend(graph, steps))
        {
            Ok(true) => self.tracker = Some(successor),
            Ok(false) => self.successor = Some(successor),
            Err(_) => self.rebuild(graph, scorer, self.thresholds()),
        }
    }

    /// Takes the lists from the tracker. Returns false if it cannot guarantee that they are exact.
    fn track(&mut self, graph: &Graph, scorer: &Scorer, changes: &Changes) -> bool {
        let Some(tracker) = &mut self.tracker else { return false };
        let found =
            tracker.follow(graph, scorer, changes).and_then(|()| tracker.lists(graph, scorer));
        let mut thresholds = tracker.thresholds();
        let dropped = match found {
            Ok(lists) => self.take(graph, scorer, lists, thresholds),
            Err(Invalid::OutOfBand) => Err(Vec::new()),
            Err(Invalid::TooManyCandidates) => {
                self.back_off();
                return false;
            }
        };
        let Err(dropped) = dropped else { return true };
        for measure in dropped {
            self.margins[measure] = (self.margins[measure] - MARGIN_STEP).max(WIDE_MARGIN);
            thresholds[measure] = match (measure, thresholds[measure] * self.margins[measure]) {
                // With a low threshold, only a search finds pairs that tie with the new k-th score.
                (Measure::Cn, threshold) if TiedPairs::are_likely_at(threshold) => return false,
                (Measure::Cn, threshold) => threshold.floor(),
                (_, threshold) => threshold,
            };
        }
        // The lists cannot have moved far, so new bounds are likely to find them without a search.
        (self.tracker, self.successor) = (None, None);
        let tracker = self.new_tracker(graph, scorer, thresholds);
        let tracker = self.tracker.insert(tracker);
        match tracker.complete(graph).and_then(|()| tracker.lists(graph, scorer)) {
            Ok(lists) => self.take(graph, scorer, lists, thresholds).is_ok(),
            Err(_) => {
                self.back_off();
                false
            }
        }
    }

    /// Takes the pairs at or above `thresholds` for the lists, or names the lists that they do not fill.
    fn take(
        &mut self,
        graph: &Graph,
        scorer: &Scorer,
        mut lists: PerMeasure<Vec<Scored>>,
        thresholds: PerMeasure<f64>,
    ) -> Result<(), Vec<Measure>> {
        let cn = Measure::Cn;
        self.ties.fill(graph, scorer, thresholds[cn], &mut lists[cn], self.lengths[cn]);
        let is_short = |&m: &Measure| lists[m].len() < self.lengths[m] && thresholds[m] > 0.0;
        let dropped = Measure::TRACKED.into_iter().filter(is_short).collect_vec();
        if !dropped.is_empty() {
            return Err(dropped);
        }
        (self.lists, self.next_pause) = (lists, 1);
        self.work.tracked += 1;
        Ok(())
    }

    fn search(&mut self, graph: &Graph, scorer: &Scorer) {
        let hints = std::mem::take(&mut self.hints);
        // Side by side, so that one search's serial stretches overlap with another's.
        let lists = self.lists.0.par_iter_mut().zip(Measure::TRACKED).with_max_len(1);
        let searches = lists.map(|(list, measure)| {
            let length = match self.lengths[measure] {
                0 => return false,
                length if measure == Measure::Cn => TiedPairs::with_spares(length),
                length => length,
            };
            let hints = list.iter().map(|it| it.pair).chain(hints[measure].iter().copied());
            let found = search(graph, scorer, measure, length, hints);
            *list = found.list;
            found.is_dense
        });
        self.is_dense = searches.reduce(|| false, |a, b| a || b);
        self.work.searched += 1;
    }

    /// The scores below which the tracker need not report a pair.
    fn thresholds(&self) -> PerMeasure<f64> {
        PerMeasure::from_fn(|measure| {
            let length = self.lengths[measure];
            let threshold = self.margins[measure] * list::kth_score(&self.lists[measure], length);
            match measure {
                _ if length == 0 => f64::INFINITY,
                Measure::Cn => threshold.ceil(),
                _ => threshold,
            }
        })
    }

    fn rebuild(&mut self, graph: &Graph, scorer: &Scorer, mut thresholds: PerMeasure<f64>) {
        let (list, length) = (&self.lists[Measure::Cn], self.lengths[Measure::Cn]);
        if let Some(threshold) = self.ties.collect(list, list::kth_score(list, length)) {
            thresholds[Measure::Cn] = threshold;
        }
        if self.tracker.take().is_some_and(|old| old.has_spare_capacity()) {
            self.floor_index = self.floor_index.saturating_sub(1);
        }
        while self.tracker.is_none() && self.pause == 0 {
            let mut tracker = self.new_tracker(graph, scorer, thresholds);
            match tracker.complete(graph) {
                Ok(()) => self.tracker = Some(tracker),
                Err(_) => self.back_off(),
            }
        }
    }

    /// Too many pairs lie near the thresholds. Raises the floor or, at the highest floor, pauses
    /// the tracker so that the next cycles are searched.
    fn back_off(&mut self) {
        if self.floor_index + 1 < FLOORS.len() {
            self.floor_index += 1;
        } else {
            self.pause = self.next_pause;
            self.next_pause = (self.next_pause * 2).min(LONGEST_PAUSE);
        }
    }
}
