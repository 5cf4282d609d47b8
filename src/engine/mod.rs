//! Owns the state: events go in, and each cycle gives records.
//!
//! The engine is synchronous and deterministic. It has no clock, and its output depends neither on
//! how events are split into batches nor on the number of threads.

mod facts;
mod replay;
mod report;
mod settings;

pub(crate) use facts::Counts;
pub use facts::Facts;
pub use replay::Replay;
pub use settings::{InvalidSetting, MAX_SIZE, MAX_TOP, Settings};

use itertools::Itertools;

use crate::event::{Event, Op, Position, Time};
use crate::graph::{Effect, Fact, Graph, Topology};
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
    run: Vec<Fact>,
    run_time: Option<Time>,
    counts: Counts,
    /// Event time goes no further than this.
    latest_time: Time,
}

/// The graph has outgrown a limit.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the graph has over {max_users} users or {MAX_SIZE} links; raise --max-users, or let old links \
     expire with --keep"
)]
pub struct TooLarge {
    max_users: u64,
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
            counts: Counts::default(),
            latest_time: Time::MAX,
            settings,
        })
    }

    /// Takes events, in their order of arrival. The next cycle shows their effect.
    pub fn apply<'a>(&mut self, events: impl IntoIterator<Item = &'a Event>) {
        events.into_iter().for_each(|event| self.take(event));
    }

    /// Tells it the wall clock, so that an event from the future cannot expire the graph.
    ///
    /// Such an event keeps its time, but moves event time no further than a minute past `clock`.
    pub fn set_clock(&mut self, clock: Time) {
        self.latest_time = clock + Time::SKEW;
    }

    /// Takes a row of an existing graph. It is not counted, judged or taken as activity.
    pub fn load(&mut self, row: &Event) {
        self.apply_run();
        let time = row.time.unwrap_or(self.graph.now());
        self.advance(time);
        if let Some(fact) = self.fact(row, time) {
            self.establish(fact);
        }
    }

    /// Fails once the graph is past [`Settings::max_users`] or [`MAX_SIZE`] links.
    ///
    /// Call it between batches: not far past those, the engine runs out of numbers and panics.
    pub fn check_size(&self) -> Result<(), TooLarge> {
        let max_users = self.settings.max_users;
        let fits =
            self.graph.users() as u64 <= max_users && self.graph.totals().links() <= MAX_SIZE;
        fits.then_some(()).ok_or(TooLarge { max_users })
    }

    /// Counts messages that were not events, for the `stats` record.
    pub fn count_rejected(&mut self, count: u64) {
        self.counts.rejected += count;
    }

    /// Closes a cycle, and returns every top list, the stats and the quality record.
    ///
    /// The two-phase list only loses the pairs that were linked or excluded. The boost links are
    /// returned again only if a user's wish has taken one out of view.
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
        self.counts.events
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
        Position { events: self.counts.events, time: self.graph.now() }
    }

    fn take(&mut self, event: &Event) {
        let time = event.time.unwrap_or(self.graph.now());
        if event.time.is_none() || event.time != self.run_time {
            self.apply_run();
            self.advance(time);
            self.run_time = Some(time);
        }
        self.counts.events += 1;
        let Some(fact) = self.fact(event, time) else {
            self.counts.self_loops += 1;
            return;
        };
        if event.op == Op::Add {
            self.judge.consider(&self.graph, self.boost.as_ref(), fact.ends, time);
        }
        self.run.push(fact);
    }

    fn advance(&mut self, time: Time) {
        let time = time.min(self.latest_time).max(self.graph.now());
        self.forecasts.settle(&self.graph, Position { time, ..self.position() });
        self.graph.advance(time, |graph, link| self.judge.note_unlink(graph, link));
    }

    /// None for a self-loop.
    fn fact(&mut self, Event { src, dst, op, .. }: &Event, time: Time) -> Option<Fact> {
        let ids = if op.has_dst() { (src != dst).then_some([src, dst])? } else { [src, src] };
        Some(Fact { op: *op, ends: ids.map(|id| self.graph.node(id)), time })
    }

    fn apply_run(&mut self) {
        let mut run = std::mem::take(&mut self.run);
        for fact in run.drain(..) {
            if let Effect::Linked(pair) | Effect::Renewed(pair) = self.establish(fact) {
                self.judge.note_add(pair);
            }
        }
        (self.run, self.run_time) = (run, None);
    }

    fn establish(&mut self, fact: Fact) -> Effect {
        let effect = self.graph.apply(fact);
        match (effect, &mut self.boost) {
            (Effect::Linked(pair), Some(boost)) => boost.links.yield_to(pair),
            (Effect::Unlinked(pair), _) => self.judge.note_unlink(&self.graph, pair),
            _ => {}
        }
        effect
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
            }
            if rebuild_boost || boost.prune(graph, &changes) {
                boost_pages.extend(report::pages(graph, ranking, &boost.added).map(Body::Boost));
            }
            lists.extend(boost.list.as_deref().map(|list| (ranking, list)));
        }
        forecasts.settle(graph, position);
        forecasts.offer(position, &lists);

        let pages = lists.iter().flat_map(|&(ranking, list)| report::pages(graph, ranking, list));
        let stats = report::stats(graph, settings.parameters.markov_p, self.counts);
        let summaries = [Body::Stats(stats), Body::Quality(self.judge.report(forecasts))];
        let bodies = pages.map(Body::Top).chain(boost_pages).chain(summaries);
        let records = bodies.map(|body| Record { body, events: position.events, time }).collect();

        graph.sweep(forecasts.pairs().chain(boost.iter().flat_map(Boost::pairs)));
        records
    }
}
