//! Joins each cycle's stats and quality with the top lists, which are ranked on another thread.
//!
//! A cycle waits a moment for its own lists. If they are late, it goes out with the last that there
//! are. Those keep their own `events`, and lose every pair that has been barred since.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::outbox::Barrier;
use crate::engine::Query;
use crate::record::{Body, Record};

/// How long a cycle waits for its lists, and how long once a listed pair has been struck.
const PATIENCE: Duration = Duration::from_millis(500);
const PATIENCE_IF_STRUCK: Duration = Duration::from_millis(100);

/// A cycle's records.
#[derive(Clone)]
pub struct Report {
    pub barrier: Barrier,
    pub records: Arc<Vec<Record>>,
    pub made_at: Instant,
    /// So many rejects were read before it. They go first, since no replica sends them afterwards.
    pub rejects: u64,
    /// Whether this replica had finished a ranking by then.
    pub is_ranked: bool,
}

/// Here a [`Report`] has only the stats and the quality, until it is sent.
#[derive(Default)]
pub struct Reports {
    /// The cycle that is being ranked, the newest one, and the newest that has been sent.
    ranking: Option<Report>,
    newest: Option<Report>,
    sent: Option<Report>,
    /// When the newest is sent even without its lists.
    deadline: Option<Instant>,
    lists: Vec<Record>,
    /// The lists are no older than this cycle, as far as this replica's own rankings go.
    lists_cycle: u64,
    /// The last cycle that this replica has ranked. Zero before the first.
    ranked_cycle: u64,
}

impl Reports {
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

    pub fn are_all_sent(&self) -> bool {
        self.deadline.is_none()
    }

    /// Takes a cycle that has closed. If no other is being ranked, this one now is.
    pub fn add(&mut self, summary: Report) {
        let ranking = self.ranking.get_or_insert_with(|| summary.clone());
        self.deadline.get_or_insert(ranking.made_at + PATIENCE);
        self.newest = Some(summary);
    }

    /// Removes the pairs that must not be shown any more.
    pub fn strike(&mut self, query: Query, now: Instant) {
        for record in &mut self.lists {
            let (Body::Top(page) | Body::Boost(page)) = &mut record.body else { continue };
            if page.pairs.extract_if(.., |pair| !query.may_show(pair)).count() > 0 {
                self.deadline = self.deadline.map(|it| it.min(now + PATIENCE_IF_STRUCK));
            }
        }
    }

    /// Goes on from the lists that another lead has `published`. A ranking from before `cycle` may be
    /// older than those.
    pub fn take_over(&mut self, published: impl Iterator<Item = Record>, cycle: u64) {
        let is_list = |it: &Record| matches!(it.body, Body::Top(_) | Body::Boost(_));
        let published: Vec<Record> = published.filter(is_list).collect();
        if !published.is_empty() {
            (self.lists, self.lists_cycle) = (published, cycle);
        }
    }

    /// Takes the ranking's `lists`. Returns how long it took, and the report with them.
    pub fn ranked(&mut self, lists: Vec<Record>, query: Query, now: Instant) -> (Duration, Report) {
        let ranked = self.ranking.take().expect("a cycle was being ranked");
        let took = now - ranked.made_at;
        self.ranked_cycle = ranked.barrier.cycle;
        if self.ranked_cycle >= self.lists_cycle {
            (self.lists, self.lists_cycle) = (lists, self.ranked_cycle);
        }
        if query.position().0 != ranked.records[0].events {
            self.strike(query, now);
        }
        let summary = self.sent.take().filter(|it| it.barrier.cycle > self.ranked_cycle);
        (took, self.send(summary.unwrap_or(ranked), now))
    }

    /// The newest cycle, if it has waited long enough for its lists.
    pub fn overdue(&mut self, now: Instant) -> Option<Report> {
        let newest = self.newest.as_ref().filter(|_| self.deadline.is_some_and(|it| now >= it));
        newest.cloned().map(|newest| self.send(newest, now))
    }

    fn send(&mut self, summary: Report, now: Instant) -> Report {
        let mut records = [&self.lists[..], &summary.records].concat();
        if self.ranked_cycle < summary.barrier.cycle.max(self.lists_cycle) {
            let top_events = self.lists.iter().map(|it| it.events).max().unwrap_or(0);
            for Record { body, events, .. } in &mut records {
                if let Body::Stats(stats) = body {
                    stats.top_events =
                        (top_events != *events || self.lists.is_empty()).then_some(top_events);
                }
            }
        }
        let (records, is_ranked) = (Arc::new(records), self.has_ranked());
        let report = Report { records, made_at: now, is_ranked, ..summary.clone() };
        self.sent = Some(summary);
        let unsent = self.newest.as_ref().filter(|it| it.barrier.cycle > cycle_of(&self.sent));
        self.deadline = unsent.map(|_| now + PATIENCE);
        report
    }
}

fn cycle_of(report: &Option<Report>) -> u64 {
    report.as_ref().map_or(0, |it| it.barrier.cycle)
}
