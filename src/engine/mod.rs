//! Owns the state: events go in, and each cycle gives records.
//!
//! The engine is synchronous and deterministic. It has no clock, and its output depends neither on
//! how events are split into batches nor on the number of threads.

mod cycle;
mod facts;
mod queries;
mod replay;
mod report;
mod settings;
mod tables;

pub(crate) use facts::Counts;
pub use facts::Facts;
pub use replay::Replay;
pub(crate) use report::{pages, stats};
pub use settings::{MAX_SIZE, MAX_SUGGESTIONS, MAX_TOP, Settings};
pub use tables::RowError;

use itertools::Itertools;
use siphasher::sip::SipHasher13;
use smallvec::SmallVec;

use crate::event::{Event, Id, Op, Position, RowChange, Time, Update};
use crate::graph::{Effect, Fact, Graph, Node, Pair, Precedence, Topology};
use crate::learn::Learner;
use crate::measure::InvalidSetting;
use crate::processor::RUN;
use crate::quality::{Forecasts, Judge};
use crate::rank::{Boost, Ranker, RankingWork};
use crate::suggest::Suggester;

/// A graph, its top lists and their quality, kept current as events arrive.
///
/// Its parallel work runs in the current rayon pool.
pub struct Engine {
    settings: Settings,
    graph: Graph,
    ranker: Ranker,
    boost: Option<Boost>,
    learner: Learner,
    suggester: Suggester,
    judge: Judge,
    forecasts: Forecasts,
    /// Consecutive events with one timestamp. All are judged before any is applied, so that the
    /// recipients of one mail do not vouch for each other.
    run: Vec<(Fact, Precedence)>,
    run_time: Option<Time>,
    counts: Counts,
    /// Erasures that left newer links, in this process.
    partial_erasures: u64,
    /// The events before `run`.
    applied: u64,
    /// The wall clock, as last told.
    clock: Time,
    /// The latest time that an event has claimed, which the clock may have held back.
    furthest: Time,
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
            learner: Learner::new(seed, settings.strangers, settings.symmetric),
            suggester: Suggester::new(parameters, settings.via),
            judge: Judge::new(
                judge,
                seed,
                quality_window,
                parameters,
                boost,
                settings.also_judged(),
            ),
            forecasts: Forecasts::new(settings.horizon),
            run: Vec::new(),
            run_time: None,
            counts: Counts::default(),
            partial_erasures: 0,
            applied: 0,
            clock: Time::MAX,
            furthest: Time::MIN,
            settings,
        })
    }

    /// Takes events, in their order of arrival. The next cycle shows their effect.
    ///
    /// One with an empty id is counted as rejected, as such a message is.
    pub fn apply<'a>(&mut self, events: impl IntoIterator<Item = &'a Event>) {
        let mut events = events.into_iter();
        loop {
            let run: SmallVec<[&Event; RUN]> = events.by_ref().take(RUN).collect();
            if run.len() > 1 {
                self.foresee(run.iter().map(|it| [&it.src, &it.dst]));
            }
            run.iter().for_each(|event| self.take(event, Precedence::Time));
            if run.len() < RUN {
                return;
            }
        }
    }

    /// Takes a topic's messages. `ignored` is told of each change to a row that has no effect.
    /// On an error it returns the index of the update that it stopped at.
    pub(crate) fn apply_updates(
        &mut self,
        updates: &[Update],
        mut ignored: impl FnMut(&RowChange),
    ) -> Result<(), (usize, RowError)> {
        self.foresee(updates.iter().filter_map(|update| match update {
            Update::Event(event, _) => Some([&event.src, &event.dst]),
            Update::Row(change, _) => change.new.as_ref().map(|row| row.ends.each_ref()),
        }));
        for (at, update) in updates.iter().enumerate() {
            match update {
                Update::Event(event, at) => self.take(event, Precedence::Topic(*at)),
                Update::Row(change, _) if self.apply_row(change).map_err(|it| (at, it))? => {}
                Update::Row(change, _) => ignored(change),
            }
        }
        Ok(())
    }

    /// Reads what the events will touch, in short loops whose cache misses overlap. Taken one by
    /// one, each event would wait for a dozen misses in turn.
    fn foresee<'a>(&self, ends: impl Iterator<Item = [&'a Id; 2]>) {
        let ids = ends.flatten();
        let nodes: SmallVec<[_; 2 * RUN]> = ids.map(|id| self.graph.guess(id)).collect();
        for &node in nodes.iter().flatten() {
            self.graph.foresee(node);
            self.learner.foresee(node);
            self.judge.foresee(node);
        }
        for ends in nodes.as_chunks::<2>().0 {
            if let &[Some(src), Some(dst)] = ends
                && src != dst
            {
                self.graph.foresee_link(Pair::new(src, dst));
            }
        }
    }

    /// Tells it the wall clock, so that an event from the future cannot expire the graph.
    ///
    /// Such an event keeps its time, but moves event time no further than a minute past `clock`.
    pub fn set_clock(&mut self, clock: Time) {
        self.clock = clock;
    }

    /// Tells it whether a long backlog is still to come. If so, automatic judging saves its effort
    /// for the newest links, which are the ones that the rolling figures will cover.
    pub(crate) fn set_far_behind(&mut self, is_far_behind: bool) {
        self.judge.save_effort(is_far_behind);
    }

    /// Sets the secret by which erased ids are hashed. Once one is, its key stays.
    pub fn set_erasure_key(&mut self, key: [u8; 16]) {
        self.graph.set_erasure_key(key);
    }

    /// Takes a row of an existing graph. It is not counted, judged or taken as activity.
    pub fn load(&mut self, row: &Event) {
        let time = self.begin_event(row.time);
        if let Some(fact) = row.has_ids().then(|| self.fact(row, time)).flatten() {
            self.load_fact(fact, Precedence::Time);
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

    /// How many links `learned` has learned from.
    pub fn lessons(&self) -> u64 {
        self.learner.lessons()
    }

    /// How many accounts `learned` leaves out, since they seem to link to users at random.
    pub fn flagged_accounts(&self) -> usize {
        self.learner.spam().count()
    }

    /// Whether the published lists leave `user` out as spam.
    pub(crate) fn leaves_out(&self, user: Node) -> bool {
        self.settings.suggest_by.leaves_out(&self.learner, user)
    }

    /// How many erasures have left links that were newer than they, since this engine was made.
    pub fn partial_erasures(&self) -> u64 {
        self.partial_erasures
    }

    pub(crate) fn clock(&self) -> Time {
        self.clock
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.graph
    }

    fn position(&self) -> Position {
        Position { events: self.counts.events, time: self.graph.now() }
    }

    fn take(&mut self, event: &Event, precedence: Precedence) {
        if !event.has_ids() {
            return self.count_rejected(1);
        }
        let time = self.begin_event(event.time);
        self.counts.events += 1;
        match self.fact(event, time) {
            Some(fact) => self.enqueue(fact, precedence),
            None => self.counts.self_loops += 1,
        }
    }

    /// Moves on to the time of the next event, and returns it.
    #[inline]
    fn begin_event(&mut self, stated: Option<Time>) -> Time {
        let time = stated.unwrap_or(self.graph.now());
        if stated.is_none() || stated != self.run_time {
            self.apply_run();
            self.advance(time);
            self.run_time = Some(time);
        }
        time
    }

    /// Judges a fact, which is applied with the others of its timestamp.
    #[inline]
    fn enqueue(&mut self, mut fact: Fact, precedence: Precedence) {
        if fact.op == Op::Add {
            self.learner.screen_loaded(&self.graph);
            let [src, dst] = fact.ends;
            if self.settings.symmetric
                && self.lower_id_acts() != (self.graph.id(src) < self.graph.id(dst))
            {
                fact.ends.reverse();
            }
            self.judge.consider(&self.graph, self.boost.as_ref(), &mut self.learner, fact);
        }
        self.run.push((fact, precedence));
    }

    /// Applies a fact that is no news, and so is neither judged nor taken as activity.
    fn load_fact(&mut self, fact: Fact, precedence: Precedence) {
        self.apply_run();
        self.establish(fact, precedence);
        if fact.op == Op::Add {
            self.learner.note_loaded(&self.graph, fact.ends);
        }
    }

    /// A coin that is tossed for each event, and falls the same way after a restart.
    fn lower_id_acts(&self) -> bool {
        SipHasher13::new_with_keys(self.settings.seed, 0).hash(&self.counts.events.to_le_bytes())
            & 1
            == 1
    }

    /// Settles, and moves event time to where an engine that read the same events only now would have it.
    pub(crate) fn catch_up_with_clock(&mut self) {
        self.settle();
        self.advance(self.furthest);
    }

    fn advance(&mut self, time: Time) {
        self.furthest = self.furthest.max(time);
        let time = time.min(self.clock + Time::SKEW).max(self.graph.now());
        self.forecasts.settle(&self.graph, Position { time, ..self.position() });
        self.graph.advance(time);
        self.forget_departed();
    }

    /// None for a self-loop.
    fn fact(&mut self, Event { src, dst, op, .. }: &Event, time: Time) -> Option<Fact> {
        let ids = if op.has_dst() { (src != dst).then_some([src, dst])? } else { [src, src] };
        Some(Fact { op: *op, ends: ids.map(|id| self.graph.node(id)), time })
    }

    /// Applies the events that share the newest timestamp, which otherwise wait for a later one or
    /// for the cycle's end. Queries see an event only once it is applied.
    pub fn settle(&mut self) {
        self.apply_run();
        self.learner.screen_loaded(&self.graph);
    }

    fn apply_run(&mut self) {
        let mut run = std::mem::take(&mut self.run);
        for (fact, precedence) in run.drain(..) {
            let effect = self.establish(fact, precedence);
            let is_in_force = matches!(effect, Effect::Linked(_) | Effect::Renewed);
            if fact.op == Op::Add {
                self.judge.note_add(fact.ends, is_in_force);
            }
            if is_in_force {
                let stamp = self.learner.note_add(&self.graph, fact.ends, self.graph.now());
                self.graph.stamp(fact.ends, stamp);
            }
            if let Effect::Linked(_) = effect {
                self.learner.screen_link(&self.graph, fact.ends);
            } else if fact.op == Op::Restore {
                self.learner.note_loaded(&self.graph, fact.ends);
            }
        }
        (self.run, self.run_time, self.applied) = (run, None, self.counts.events);
    }

    fn establish(&mut self, fact: Fact, precedence: Precedence) -> Effect {
        let effect = self.change_graph(|graph| graph.apply_with(fact, precedence));
        self.partial_erasures += u64::from(effect == Effect::LeftLinks);
        effect
    }

    /// Changes the graph, and tells the parts that follow its links and users.
    #[inline]
    fn change_graph<T>(&mut self, change: impl FnOnce(&mut Graph) -> T) -> T {
        let before = self.graph.new_links().len();
        let outcome = change(&mut self.graph);
        if let Some(boost) = &mut self.boost {
            self.graph.new_links()[before..].iter().for_each(|&pair| boost.links.yield_to(pair));
        }
        self.forget_departed();
        outcome
    }

    fn forget_departed(&mut self) {
        for user in self.graph.drain_departed() {
            self.judge.forget(user);
            self.learner.forget(user);
        }
    }

    /// Takes erased users out of the lists that await their horizon.
    fn drop_leavers(&mut self) {
        if self.graph.leavers().next().is_some() {
            self.forecasts.retain(|pair| !self.graph.has_inactive_end(pair));
        }
    }
}
