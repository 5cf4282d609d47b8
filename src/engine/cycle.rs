//! Closing a cycle, in three steps. The long one, ranking, only reads the engine.

use rayon::prelude::*;

use super::{Engine, report};
use crate::graph::Changes;
use crate::rank::{Boost, Ranker};
use crate::record::{Body, Ranking, Record};

/// A cycle that is being closed. No event may be applied meanwhile.
pub(crate) struct Cycle {
    pub changes: Changes,
    /// These two are on loan from the engine.
    ranker: Ranker,
    boost: Option<Boost>,
    rebuilds_boost: bool,
    /// Whether its records include the boost links.
    pub shows_boost: bool,
}

impl Cycle {
    /// Brings the lists up to date.
    pub fn rank(&mut self, Engine { settings, graph, .. }: &Engine) {
        self.ranker.refresh(graph, &self.changes);
        let Some(boost) = &mut self.boost else { return };
        if self.rebuilds_boost {
            boost.rebuild(graph, &self.ranker, settings.boost_links(), settings.top);
        }
        self.shows_boost |= self.rebuilds_boost || boost.prune(graph, &self.changes);
    }
}

impl Engine {
    /// Closes a cycle, and returns every top list, the stats and the quality record.
    ///
    /// The two-phase list only loses the pairs that were linked or excluded. The boost links are
    /// returned again only if a user's wish has taken one out of view.
    pub fn cycle(&mut self) -> Vec<Record> {
        self.cycle_with(false, |_, _| {})
    }

    /// Like [`Engine::cycle`], but also rebuilds the boost graph, and returns its links too.
    pub fn cycle_and_boost(&mut self) -> Vec<Record> {
        self.cycle_with(true, |_, _| {})
    }

    /// `review` sees the changes while departed users still have their names.
    pub(crate) fn cycle_with(
        &mut self,
        rebuilds_boost: bool,
        review: impl FnOnce(&Engine, &Changes),
    ) -> Vec<Record> {
        let mut cycle = self.begin_cycle(rebuilds_boost);
        cycle.rank(self);
        review(self, &cycle.changes);
        self.end_cycle(cycle)
    }

    pub(crate) fn begin_cycle(&mut self, rebuilds_boost: bool) -> Cycle {
        self.settle();
        self.drop_leavers();
        let stand_in = Ranker::new(self.settings.lengths(), self.settings.parameters);
        let mut changes = self.graph.take_changes();
        changes.flagged = self.learner.close_cycle(&self.graph);
        Cycle {
            changes,
            ranker: std::mem::replace(&mut self.ranker, stand_in),
            boost: self.boost.take(),
            rebuilds_boost,
            shows_boost: false,
        }
    }

    pub(crate) fn end_cycle(&mut self, cycle: Cycle) -> Vec<Record> {
        (self.ranker, self.boost) = (cycle.ranker, cycle.boost);
        let position = self.position();
        let Engine { settings, graph, ranker, boost, forecasts, .. } = self;

        let top = |measure| (Ranking::By(measure), ranker.best(measure, settings.top));
        let mut lists: Vec<_> = settings.listed().map(top).collect();
        let mut boost_pages = Vec::new();
        if let Some(boost) = boost {
            let ranking = Ranking::TwoPhase(boost.phases);
            if cycle.shows_boost && boost.list.is_some() {
                boost_pages
                    .extend(report::pages(graph.ids(), ranking, &boost.added).map(Body::Boost));
            }
            lists.extend(boost.list.as_deref().map(|list| (ranking, list)));
        }
        forecasts.settle(graph, position);
        forecasts.offer(position, &lists);

        let pages =
            lists.par_iter().flat_map_iter(|&(by, list)| report::pages(graph.ids(), by, list));
        let pages: Vec<Body> = pages.map(Body::Top).collect();
        let stats = report::stats(graph.degrees(), settings.parameters.markov_p, self.counts);
        let summaries = [Body::Stats(stats), Body::Quality(self.judge.report(forecasts))];
        let bodies: Vec<Body> = pages.into_iter().chain(boost_pages).chain(summaries).collect();

        graph.sweep(forecasts.pairs().chain(boost.iter().flat_map(Boost::pairs)));
        bodies.into_iter().map(|body| self.record(body)).collect()
    }
}
