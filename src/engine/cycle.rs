//! A cycle, in three steps: begin, rank and commit. The long one, ranking, only reads the engine.

use rayon::prelude::*;

use super::{Engine, report};
use crate::graph::Changes;
use crate::record::{Body, Ranking, Record};
use crate::sampler::Sampler;
use crate::topk::{Boost, TopLists};

/// A cycle that has begun. No event may be applied until it is committed.
pub struct Cycle {
    pub(crate) changes: Changes,
    /// These two are moved out of the engine until the commit.
    top_lists: TopLists,
    boost: Option<Boost>,
    rebuilds_boost: bool,
}

impl Cycle {
    /// Brings the lists up to date.
    pub fn rank(&mut self, Engine { settings, graph, .. }: &Engine) {
        // Without changes, a refresh only sets up the tracker. That takes long, so it is left to a
        // cycle that rebuilds the boost graph, and does not delay one that only publishes.
        if !self.changes.is_empty() || self.rebuilds_boost {
            self.top_lists.refresh(graph, &self.changes);
        }
        match &mut self.boost {
            Some(boost) if self.rebuilds_boost => {
                boost.rebuild(graph, &self.top_lists, settings.boost_links(), settings.top)
            }
            Some(boost) => boost.prune(graph, &self.changes),
            None => {}
        }
    }
}

impl Engine {
    /// Closes a cycle, and returns every top list, the stats and the quality record.
    ///
    /// The two-phase list only loses the pairs that were linked or excluded. The boost links are
    /// returned again only if an exclusion or an erasure has removed one.
    pub fn cycle(&mut self) -> Vec<Record> {
        self.refresh_lists(false);
        self.report_cycle(false)
    }

    /// Like [`Engine::cycle`], but also rebuilds the boost graph, and returns its links too.
    pub fn cycle_and_boost(&mut self) -> Vec<Record> {
        self.refresh_lists(true);
        self.report_cycle(false)
    }

    pub(super) fn refresh_lists(&mut self, rebuilds_boost: bool) {
        let mut cycle = self.begin_cycle(rebuilds_boost);
        cycle.rank(self);
        self.commit_cycle(cycle);
    }

    pub(crate) fn begin_cycle(&mut self, rebuilds_boost: bool) -> Cycle {
        self.flush();
        self.drop_erased_from_forecasts();
        let empty = TopLists::new(self.settings.lengths(), self.settings.parameters);
        let mut changes = self.graph.take_changes();
        changes.flagged = self.learned.close_cycle(&self.graph);
        let top_lists = std::mem::replace(&mut self.top_lists, empty);
        Cycle { changes, top_lists, boost: self.boost.take(), rebuilds_boost }
    }

    /// Departed users keep their ids until this point.
    pub(crate) fn commit_cycle(&mut self, cycle: Cycle) {
        (self.top_lists, self.boost) = (cycle.top_lists, cycle.boost);
        self.forecasts.score_due(&self.graph, self.position());
        let boost_pairs = self.boost.iter().flat_map(Boost::pairs);
        self.graph.sweep(self.forecasts.pairs().chain(boost_pairs));
    }

    /// The records of the cycle that was last committed. It has the boost links if they have
    /// changed, or if it `repeats_boost`.
    pub(crate) fn report_cycle(&mut self, repeats_boost: bool) -> Vec<Record> {
        self.samplers().for_each(Sampler::credit_cycle);
        let position = self.position();
        let Engine { settings, graph, top_lists, boost, forecasts, .. } = self;

        let top = |measure| (Ranking::By(measure), top_lists.best(measure, settings.top));
        let mut lists: Vec<_> = settings.listed().map(top).collect();
        let mut boost_pages = Vec::new();
        if let Some(Boost { phases, added, list: Some(list), is_unreported, .. }) = boost {
            let ranking = Ranking::TwoPhase(*phases);
            if std::mem::take(is_unreported) || repeats_boost {
                boost_pages.extend(report::pages(graph.ids(), ranking, added).map(Body::Boost));
            }
            lists.push((ranking, list));
        }
        forecasts.offer(position, &lists);

        let pages =
            lists.par_iter().flat_map_iter(|&(by, list)| report::pages(graph.ids(), by, list));
        let pages: Vec<Body> = pages.map(Body::Top).collect();
        let summaries = [Body::Stats(self.stats()), Body::Quality(self.quality())];
        let bodies = pages.into_iter().chain(boost_pages).chain(summaries);
        bodies.map(|body| self.query_applied().record(body)).collect()
    }
}
