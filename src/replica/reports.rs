//! Joins each cycle's stats and quality with the top lists, which are ranked on another thread.
//!
//! A cycle waits a moment for its own lists. If they are late, it goes out with the last that there
//! are. Those keep their own `events`, and lose every pair that has been linked or barred since.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::outbox::Barrier;
use crate::engine::Query;
use crate::record::{Body, Page, Prediction, Ranking, Record};

/// How long a cycle waits for its lists, and how long once a listed pair has been barred.
const PATIENCE: Duration = Duration::from_millis(500);
const PATIENCE_IF_BARRED: Duration = Duration::from_millis(100);

/// A cycle that has closed.
#[derive(Clone)]
pub struct Summary {
    pub barrier: Barrier,
    /// Its stats and its quality.
    pub records: Arc<Vec<Record>>,
    pub closed_at: Instant,
    /// So many rejects were read before it. They go first, since no replica sends them afterwards.
    pub rejects: u64,
}

/// A [`Summary`] with top lists, ready to be published.
#[derive(Clone)]
pub struct Report {
    pub barrier: Barrier,
    pub records: Arc<Vec<Record>>,
    pub made_at: Instant,
    pub rejects: u64,
    /// Whether this replica has ranked once, and no list is missing.
    pub is_complete: bool,
}

#[derive(Default)]
pub struct Reports {
    /// The two-phase list's name, if there is to be one.
    two_phase: Option<Ranking>,
    /// The cycle that is being ranked, the newest one, and the newest that has been reported.
    ranking: Option<Summary>,
    newest: Option<Summary>,
    reported: Option<Summary>,
    /// When the newest is reported even without its lists.
    deadline: Option<Instant>,
    lists: Vec<Record>,
    /// A ranking of an earlier cycle than this may be older than the lists.
    lists_cycle: u64,
    /// The last cycle that this replica has ranked. Zero before the first.
    ranked_cycle: u64,
}

impl Reports {
    pub fn new(two_phase: Option<Ranking>) -> Reports {
        Reports { two_phase, ..Reports::default() }
    }

    pub fn is_ranking(&self) -> bool {
        self.ranking.is_some()
    }

    pub fn has_ranked(&self) -> bool {
        self.ranked_cycle > 0
    }

    /// Whether the ranker is idle, although a cycle closed while it was busy.
    pub fn awaits_ranking(&self) -> bool {
        !self.is_ranking() && cycle_of(&self.newest) > self.ranked_cycle
    }

    pub fn are_all_made(&self) -> bool {
        self.deadline.is_none()
    }

    /// Takes a cycle that has closed. If no other is being ranked, this one now is.
    pub fn add(&mut self, summary: Summary) {
        let ranking = self.ranking.get_or_insert_with(|| summary.clone());
        self.deadline.get_or_insert(ranking.closed_at + PATIENCE);
        self.newest = Some(summary);
    }

    /// Removes the pairs that must not be shown any more, and hurries the next report if there were any.
    pub fn strike_barred(&mut self, query: Query, now: Instant) {
        if strike(&mut self.lists, |pair| query.may_show(pair)) {
            self.deadline = self.deadline.map(|it| it.min(now + PATIENCE_IF_BARRED));
        }
    }

    /// Goes on from the lists that another lead has `published`, unless its own are newer.
    pub fn take_over(&mut self, published: impl Iterator<Item = Record>, cycle: u64) {
        let mut others: Vec<Record> = published.filter(|it| page(it).is_some()).collect();
        if !others.is_empty() && events_of(&others) >= events_of(&self.lists) {
            std::mem::swap(&mut self.lists, &mut others);
            self.lists_cycle = cycle;
        }
        self.fill_in_two_phase(others);
    }

    /// Takes the ranking's `lists`. Returns how long it took, and the report with them.
    pub fn ranked(&mut self, lists: Vec<Record>, query: Query, now: Instant) -> (Duration, Report) {
        let ranked = self.ranking.take().expect("a cycle was being ranked");
        let took = now - ranked.closed_at;
        self.ranked_cycle = ranked.barrier.cycle;
        if self.ranked_cycle >= self.lists_cycle {
            let older = std::mem::replace(&mut self.lists, lists);
            self.fill_in_two_phase(older);
        }
        if cycle_of(&self.newest) > self.ranked_cycle {
            self.strike_barred(query, now);
        }
        let later = self.reported.take().filter(|it| it.barrier.cycle > self.ranked_cycle);
        (took, self.report(later.unwrap_or(ranked), query, now))
    }

    /// The newest cycle, if it has waited long enough for its lists.
    pub fn overdue(&mut self, query: Query, now: Instant) -> Option<Report> {
        let newest = self.newest.as_ref().filter(|_| self.deadline.is_some_and(|it| now >= it));
        newest.cloned().map(|newest| self.report(newest, query, now))
    }

    /// The first ranking builds no boost graph, so the one that was published stays until the next.
    fn fill_in_two_phase(&mut self, others: Vec<Record>) {
        if !self.has_two_phase() {
            let is_wanted = |it: &Record| page(it).map(|it| it.measure) == self.two_phase;
            self.lists.extend(others.into_iter().filter(is_wanted));
        }
    }

    fn has_two_phase(&self) -> bool {
        self.two_phase
            .is_none_or(|name| self.lists.iter().filter_map(page).any(|it| it.measure == name))
    }

    fn report(&mut self, summary: Summary, query: Query, now: Instant) -> Report {
        let is_late = self.ranked_cycle < summary.barrier.cycle.max(self.lists_cycle);
        let lists_events = events_of(&self.lists);
        let older = self.lists.iter_mut().filter(|it| is_late || it.events < lists_events);
        strike(older, |pair| query.is_eligible(pair));
        let mut records = [&self.lists[..], &summary.records].concat();
        for record in &mut records {
            if let Body::Stats(stats) = &mut record.body {
                stats.top_events = is_late.then_some(lists_events);
            }
        }
        let report = Report {
            barrier: summary.barrier.clone(),
            records: records.into(),
            made_at: now,
            rejects: summary.rejects,
            is_complete: self.has_ranked() && self.has_two_phase(),
        };
        self.deadline = (cycle_of(&self.newest) > summary.barrier.cycle).then(|| now + PATIENCE);
        self.reported = Some(summary);
        report
    }
}

/// Removes the pairs that it does not `keep`, and tells whether there were any.
fn strike<'a>(
    lists: impl IntoIterator<Item = &'a mut Record>,
    keep: impl Fn(&Prediction) -> bool,
) -> bool {
    let mut struck = 0;
    for record in lists {
        if let Body::Top(page) | Body::Boost(page) = &mut record.body {
            struck += page.pairs.extract_if(.., |pair| !keep(pair)).count();
        }
    }
    struck > 0
}

fn page(record: &Record) -> Option<&Page> {
    if let Body::Top(page) | Body::Boost(page) = &record.body { Some(page) } else { None }
}

fn events_of(lists: &[Record]) -> u64 {
    lists.iter().map(|record| record.events).max().unwrap_or(0)
}

fn cycle_of(summary: &Option<Summary>) -> u64 {
    summary.as_ref().map_or(0, |it| it.barrier.cycle)
}

#[cfg(test)]
mod tests;
