//! Keeps a published list for every user, on a budget.
//!
//! A list may be stale, but after a cycle it is never wrong: one that names someone whom it must not
//! is made anew by the next refresh, or if the budget does not reach, cut down or withdrawn. Then
//! come the users whose own links changed, those whose friends' did, and last a sweep over everyone.

mod agenda;
mod audit;
mod ledger;
mod recall;
mod share;

pub use agenda::Backlog;
pub use recall::Recalled;
pub(crate) use share::shard_of;

use std::collections::BTreeSet;

use itertools::Itertools;
use rayon::prelude::*;

use crate::engine::Engine;
use crate::event::Id;
use crate::graph::{Changes, Graph, Node, Topology};
use crate::record::Record;
use crate::suggest::{Order, SuggestBy};
use agenda::{Agenda, Reason};
use ledger::{Ledger, State};
use share::Share;

/// Lists are made in parallel rounds that grow to this size, so that dear ones overspend little.
const LARGEST_ROUND: usize = 128;

/// A change to what is published for one user.
#[derive(Clone, Debug, PartialEq)]
pub enum Revision {
    /// A `user` record, which replaces the last.
    List(Record),
    /// This user has no list any more.
    Withdrawal(Id),
}

/// What a refresh may still do. It takes from these what it uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Budget {
    /// Work, in steps of about one link followed.
    pub steps: u64,
    /// Lists, not counting corrections.
    pub lists: usize,
    /// How many of those the sweep may make.
    pub sweep: usize,
}

/// The published lists of one engine's users. All that engine's cycles must go through it.
///
/// ```
/// use linkcast::{Budget, Engine, Event, Revision, Roster, Settings, Time};
///
/// let (mut engine, mut roster) = (Engine::new(Settings::default())?, Roster::default());
/// engine.apply(&[Event::add("a", "b", Time::from_seconds(1))]);
/// roster.cycle(&mut engine, false);
///
/// let revisions = roster.refresh(&engine, &mut Budget { steps: 10_000, lists: 10, sweep: 0 });
/// assert!(matches!(revisions[..], [Revision::List(_), Revision::List(_)]));
/// # Ok::<(), linkcast::InvalidSetting>(())
/// ```
#[derive(Default)]
pub struct Roster {
    /// The users whose lists it keeps, and those of them that the next cycle has to review in full.
    share: Share,
    unreviewed: Share,
    ledger: Ledger,
    agenda: Agenda,
    /// Users whose lists the next refresh must replace or withdraw.
    wrong: Vec<Node>,
    /// Users who have a published list, but no link.
    unlisted: BTreeSet<Id>,
    /// The engine's events at the last cycle, if there was one.
    events: Option<u64>,
    sweep: Sweep,
}

/// It goes on until it has made a whole round since the last event.
#[derive(Default)]
struct Sweep {
    next: usize,
    left: usize,
}

impl Roster {
    /// Closes one of the engine's cycles, and notes which lists it has made wrong or stale.
    pub fn cycle(&mut self, engine: &mut Engine, rebuilds_boost: bool) -> Vec<Record> {
        engine.cycle_with(rebuilds_boost, |engine, changes| self.review(engine, changes))
    }

    /// Corrects or withdraws every wrong list, and refreshes others as far as `budget` goes.
    /// Returns what is worth sending.
    pub fn refresh(&mut self, engine: &Engine, budget: &mut Budget) -> Vec<Revision> {
        let graph = engine.graph();
        let unlisted = std::mem::take(&mut self.unlisted);
        let mut revisions = unlisted.into_iter().map(Revision::Withdrawal).collect_vec();
        let mut round = 1;
        while budget.steps > 0 {
            round = LARGEST_ROUND.min(2 * round);
            let users =
                std::iter::from_fn(|| self.next_user(graph, budget)).take(round).collect_vec();
            if users.is_empty() {
                break;
            }
            let steps = self.revise(engine, users, &mut revisions);
            budget.steps = budget.steps.saturating_sub(steps);
        }
        for user in std::mem::take(&mut self.wrong) {
            if self.ledger.state(user) == State::Wrong {
                revisions.push(self.make_do(engine, user));
                self.agenda.add(user, Reason::Wrong, engine.clock());
            }
        }
        revisions
    }

    /// A roster that keeps no user's list until it is given some of so many `shards`.
    pub(crate) fn sharded(shards: usize) -> Roster {
        Roster {
            share: Share::none_of(shards),
            unreviewed: Share::none_of(shards),
            ..Roster::default()
        }
    }

    /// Takes on a shard whose lists have been recalled. A cycle must follow before any refresh.
    pub(crate) fn take_on(&mut self, shard: usize) {
        self.share.set(shard, true);
        self.unreviewed.set(shard, true);
    }

    /// Forgets the lists of `shards`, which are someone else's now.
    pub(crate) fn give_up(&mut self, graph: &Graph, shards: &[usize]) {
        for &shard in shards {
            self.share.set(shard, false);
            self.unreviewed.set(shard, false);
        }
        self.make_room(graph);
        for user in (0..graph.node_bound() as Node).filter(|&it| !self.share.has(|| graph.id(it))) {
            self.ledger.withdraw(user);
            self.agenda.cross_off(user);
        }
        self.unlisted.retain(|id| self.share.has(|| id));
    }

    /// The lists that wait to be refreshed.
    pub fn backlog(&self) -> Backlog {
        self.agenda.backlog()
    }

    pub(crate) fn review(&mut self, engine: &Engine, changes: &Changes) {
        let graph = engine.graph();
        if engine.settings().suggest == 0 {
            return;
        }
        self.make_room(graph);
        if self.events.replace(engine.events()).is_some_and(|it| it != engine.events())
            && !self.share.is_empty()
        {
            self.sweep.left = graph.node_bound();
        }
        let unreviewed =
            std::mem::replace(&mut self.unreviewed, Share::none_of(self.share.shards()));
        let mut suspects = Vec::new();
        if !self.share.is_within(&unreviewed) {
            self.schedule(engine, changes);
            suspects = audit::suspects(graph, &self.ledger, changes);
        }
        if !unreviewed.is_empty() {
            let users =
                (0..graph.node_bound() as Node).filter(|&it| unreviewed.has(|| graph.id(it)));
            let (new, listed): (Vec<_>, Vec<_>) =
                users.partition(|&it| self.ledger.state(it) == State::Absent);
            self.ledger.gather_audiences(&listed);
            new.iter().chain(&listed).for_each(|&user| self.call(engine, user, Reason::Nearby));
            suspects.extend(listed);
        }
        for (user, rest) in audit::wrong(engine, &self.ledger, suspects) {
            let is_outdated = self.ledger.state(user) == State::Outdated;
            self.ledger.enter(user, if is_outdated { &[] } else { &rest }, State::Wrong);
            self.wrong.push(user);
        }
    }

    /// Queues a user, or withdraws their list if they have no link.
    fn call(&mut self, engine: &Engine, user: Node, reason: Reason) {
        if engine.graph().degree(user) > 0 {
            self.queue(engine, user, reason);
        } else if self.ledger.state(user) != State::Absent {
            self.ledger.withdraw(user);
            self.unlisted.insert(engine.graph().id(user).clone());
        }
    }

    fn queue(&mut self, engine: &Engine, user: Node, reason: Reason) {
        if self.share.has(|| engine.graph().id(user)) {
            self.agenda.add(user, reason, engine.clock());
        }
    }

    /// Stands in for a wrong list that there is no budget to make anew. A list by a measure would
    /// not be exact with parts struck out, so it is withdrawn.
    fn make_do(&mut self, engine: &Engine, user: Node) -> Revision {
        let rest = self.ledger.entries(user).map(|entry| entry.with_via(|_| true)).collect_vec();
        if engine.settings().suggest_by == SuggestBy::Learned && !rest.is_empty() {
            self.ledger.enter(user, &rest, State::Sent);
            Revision::List(engine.user_record(user, SuggestBy::Learned, &rest))
        } else {
            self.ledger.withdraw(user);
            Revision::Withdrawal(engine.graph().id(user).clone())
        }
    }

    fn schedule(&mut self, engine: &Engine, changes: &Changes) {
        let graph = engine.graph();
        let changed =
            changes.linked.iter().chain(&changes.reconsidered).flat_map(|pair| pair.ends());
        changed.for_each(|user| self.call(engine, user, Reason::Own));
        let relinked = changes.linked.iter().chain(&changes.unlinked).flat_map(|pair| pair.ends());
        let stirred =
            relinked.chain(changes.reconsidered_users.iter().chain(&changes.flagged).copied());
        for friend in stirred.sorted_unstable().dedup().flat_map(|user| graph.neighbours(user)) {
            self.queue(engine, friend, Reason::Nearby);
        }
    }

    fn next_user(&mut self, graph: &Graph, budget: &mut Budget) -> Option<Node> {
        while let Some(user) = self.wrong.pop() {
            if self.ledger.state(user) == State::Wrong {
                self.agenda.cross_off(user);
                return Some(user);
            }
        }
        while budget.lists > 0 {
            let user = self.agenda.pop().or_else(|| self.sweep.step(graph, &self.share, budget))?;
            if graph.degree(user) > 0 {
                budget.lists -= 1;
                return Some(user);
            }
        }
        None
    }

    /// Makes these users' lists, adds those that are news to `revisions`, and returns the steps.
    fn revise(&mut self, engine: &Engine, users: Vec<Node>, revisions: &mut Vec<Revision>) -> u64 {
        self.make_room(engine.graph());
        let by = engine.settings().suggest_by;
        let order = Order { by, length: engine.settings().suggest, exclude: &[] };
        let make = |&user: &Node| {
            let (list, steps) = engine.list(user, order);
            let is_news = self.ledger.is_news(user, &list);
            (is_news.then(|| (engine.user_record(user, by, &list), user, list)), steps)
        };
        // A sweep that comes round within one round must not send a list twice.
        let users = users.into_iter().unique().collect_vec();
        let (news, steps): (Vec<_>, Vec<u64>) = users.par_iter().map(make).unzip();
        for (record, user, list) in news.into_iter().flatten() {
            self.ledger.enter(user, &list, State::Sent);
            revisions.push(Revision::List(record));
        }
        steps.iter().sum()
    }

    fn make_room(&mut self, graph: &Graph) {
        self.ledger.make_room(graph.node_bound());
        self.agenda.make_room(graph.node_bound());
    }
}

impl Sweep {
    fn step(&mut self, graph: &Graph, share: &Share, budget: &mut Budget) -> Option<Node> {
        let sweep = budget.sweep.checked_sub(1)?;
        loop {
            self.left = self.left.checked_sub(1)?;
            self.next = (self.next + 1) % graph.node_bound();
            if share.has(|| graph.id(self.next as Node)) {
                budget.sweep = sweep;
                return Some(self.next as Node);
            }
        }
    }
}
