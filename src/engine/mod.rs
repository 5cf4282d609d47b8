//! Owns the state: events go in, and each cycle gives records.
//!
//! The engine is synchronous and deterministic. It has no clock, and its output depends neither on
//! how events are split into batches nor on the number of threads.

mod replay;
mod report;
mod settings;

pub use replay::Replay;
pub use settings::{InvalidSetting, MAX_TOP, Settings};

use itertools::Itertools;

use crate::event::{Event, Op, Position, Time};
use crate::graph::{Added, Graph, Pair};
use crate::quality::{Forecasts, Judge};
use crate::rank::{Boost, Ranker, RankingWork};
use crate::record::{Body, Ranking, Record};

/// A graph, its top lists and their quality, kept current as events arrive.
///
/// Its parallel work runs in the current rayon pool.
pub struct Engine {
    settings: Settings,
    graph: Graph,
    ranker: Ranker,
    boost: Option<Boost>,
    judge: Judge,
    forecasts: Forecasts,
    /// Consecutive events with one timestamp. All are judged before any is applied, so that the
    /// recipients of one mail do not vouch for each other.
    run: Vec<(Pair, Op)>,
    run_time: Option<Time>,
    events: u64,
    self_loops: u64,
    rejected: u64,
}

impl Engine {
    /// An engine with an empty graph.
    pub fn new(mut settings: Settings) -> Result<Engine, InvalidSetting> {
        settings.validate()?;
        settings.measures = settings.measures.into_iter().unique().collect();
        let Settings { judge, seed, quality_window, parameters, boost, .. } = settings;
        Ok(Engine {
            graph: Graph::new(settings.keep, settings.cool_down),
            ranker: Ranker::new(settings.lengths(), parameters),
            boost: boost.map(Boost::new),
            judge: Judge::new(judge, seed, quality_window, parameters, boost),
            forecasts: Forecasts::new(settings.horizon),
            run: Vec::new(),
            run_time: None,
            events: 0,
            self_loops: 0,
            rejected: 0,
            settings,
        })
    }

    /// Takes events, in their order of arrival. The next cycle shows their effect.
    pub fn apply<'a>(&mut self, events: impl IntoIterator<Item = &'a Event>) {
        events.into_iter().for_each(|event| self.take(event));
    }

    /// Counts messages that were not events, for the `stats` record.
    pub fn count_rejected(&mut self, count: u64) {
        self.rejected += count;
    }

    /// Closes a cycle, and returns every top list, the stats and the quality record.
    ///
    /// The two-phase list only loses the pairs that were linked or removed.
    pub fn cycle(&mut self) -> Vec<Record> {
        self.close_cycle(false)
    }

    /// Like [`Engine::cycle`], but also rebuilds the boost graph, and returns its links too.
    pub fn cycle_and_boost(&mut self) -> Vec<Record> {
        self.close_cycle(true)
    }

    /// What it was made with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Events taken so far.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// The newest event time.
    pub fn time(&self) -> Option<Time> {
        Some(self.graph.now()).filter(|&now| now > Time::MIN)
    }

    /// How the top lists were obtained so far.
    pub fn ranking_work(&self) -> RankingWork {
        self.ranker.work()
    }

    fn position(&self) -> Position {
        Position { events: self.events, time: self.graph.now() }
    }

    fn take(&mut self, event: &Event) {
        let time = event.time.unwrap_or(self.graph.now());
        let arrival = Position { events: self.events, time: time.max(self.graph.now()) };
        if event.time.is_none() || event.time != self.run_time {
            self.apply_run();
            self.forecasts.settle(&self.graph, arrival);
            self.graph.advance(time, |graph, link| self.judge.note_unlink(graph, link));
            self.run_time = Some(time);
        }
        self.events += 1;
        if event.src == event.dst {
            self.self_loops += 1;
            return;
        }
        let ends = [&event.src, &event.dst].map(|id| self.graph.node(id));
        if event.op == Op::Add {
            self.judge.consider(&self.graph, self.boost.as_ref(), ends, time);
        }
        self.run.push((Pair::new(ends[0], ends[1]), event.op));
    }

    fn apply_run(&mut self) {
        let Some(time) = self.run_time.take() else { return };
        for (pair, op) in self.run.drain(..) {
            match op {
                Op::Add => {
                    let added = self.graph.add(pair, time);
                    if added != Added::TooLate {
                        self.judge.note_add(pair);
                    }
                    if let (Added::New, Some(boost)) = (added, &mut self.boost) {
                        boost.links.yield_to(pair);
                    }
                }
                Op::Remove => {
                    if self.graph.remove(pair, time) {
                        self.judge.note_unlink(&self.graph, pair);
                    }
                }
            }
        }
    }

    fn close_cycle(&mut self, rebuild_boost: bool) -> Vec<Record> {
        self.apply_run();
        let changes = self.graph.take_changes();
        self.ranker.refresh(&self.graph, &changes);
        let (position, time) = (self.position(), self.time());
        let Engine { settings, graph, ranker, boost, forecasts, .. } = self;

        let top = |&measure| (Ranking::By(measure), ranker.best(measure, settings.top));
        let mut lists: Vec<_> = settings.measures.iter().map(top).collect();
        let mut boost_pages = Vec::new();
        if let Some(boost) = boost {
            let ranking = Ranking::TwoPhase(boost.phases);
            if rebuild_boost {
                let added = ranker.best(boost.phases.first, settings.boost_links());
                boost.rebuild(graph, settings.parameters, added, settings.top);
                boost_pages.extend(report::pages(graph, ranking, added).map(Body::Boost));
            } else {
                boost.prune(graph, &changes);
            }
            lists.extend(boost.list.as_deref().map(|list| (ranking, list)));
        }
        forecasts.settle(graph, position);
        forecasts.offer(position, &lists);

        let pages = lists.iter().flat_map(|&(ranking, list)| report::pages(graph, ranking, list));
        let stats =
            report::stats(graph, settings.parameters.markov_p, self.self_loops, self.rejected);
        let summaries = [Body::Stats(stats), Body::Quality(self.judge.report(forecasts))];
        let bodies = pages.map(Body::Top).chain(boost_pages).chain(summaries);
        let records = bodies.map(|body| Record { body, events: position.events, time }).collect();

        graph.sweep(forecasts.pairs().chain(boost.iter().flat_map(Boost::pairs)));
        records
    }
}
