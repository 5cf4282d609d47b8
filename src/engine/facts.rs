//! What an engine knows that cannot be worked out again: the contents of a checkpoint.

use hashbrown::HashSet;
use itertools::Itertools;

use super::Engine;
use crate::event::{Event, Id, Op, Time};
use crate::graph::{Fact, Node};
use crate::quality::{Experience, Outlook};

/// An engine's links, exclusions, counts and quality record, without anything derived from them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    pub(crate) counts: Counts,
    pub(crate) time: Option<Time>,
    /// Every node below is an index into these. An unused one is empty.
    pub(crate) users: Vec<Id>,
    pub(crate) links: Vec<([Node; 2], Time)>,
    /// Removals, dismissals, blocks and hiding.
    pub(crate) exclusions: Vec<Fact>,
    pub(crate) experience: Experience,
    pub(crate) outlook: Outlook,
}

/// How many events and other messages there have been.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub events: u64,
    pub self_loops: u64,
    pub rejected: u64,
}

impl Facts {
    /// Events taken so far.
    pub fn events(&self) -> u64 {
        self.counts.events
    }

    /// The newest event time.
    pub fn time(&self) -> Option<Time> {
        self.time
    }

    /// Users who have a link.
    pub fn nodes(&self) -> usize {
        let mut is_linked = vec![false; self.users.len()];
        self.links.iter().flat_map(|link| link.0).for_each(|end| is_linked[end as usize] = true);
        is_linked.into_iter().filter(|&is_linked| is_linked).count()
    }

    /// How many facts there are of each kind that occurs. Links count as [`Op::Add`].
    pub fn census(&self) -> Vec<(Op, usize)> {
        let exclusions = self.exclusions.iter().map(|fact| fact.op).counts();
        exclusions.into_iter().chain([(Op::Add, self.links.len())]).sorted().collect()
    }

    /// Events that build this graph again.
    pub fn to_events(&self) -> impl Iterator<Item = Event> {
        self.graph().map(|Fact { op, ends, time }| {
            let [src, dst] = ends.map(|end| self.users[end as usize].clone());
            let dst = if op.has_dst() { dst } else { Id::default() };
            Event { src, dst, time: Some(time).filter(|&time| time > Time::MIN), op }
        })
    }

    /// Links come last: one that has the same time as its pair's removal came after it.
    fn graph(&self) -> impl Iterator<Item = Fact> {
        let links = self.links.iter().map(|&(ends, time)| Fact { op: Op::Add, ends, time });
        self.exclusions.iter().copied().chain(links)
    }

    /// Whether they could be an engine's, and so are safe to restore.
    pub(crate) fn are_sound(&self) -> bool {
        let is_named: Vec<bool> = self.users.iter().map(|id| !id.is_empty()).collect();
        let is_user = |node: Node| is_named.get(node as usize) == Some(&true);
        let are_users = |[a, b]: [Node; 2], differ| is_user(a) && is_user(b) && (a != b) == differ;
        let mut ids = HashSet::with_capacity(self.users.len());
        let Counts { events, self_loops, rejected } = self.counts;
        [events, self_loops, rejected].iter().all(|&count| count <= i64::MAX as u64)
            && self.users.iter().all(|id| id.is_empty() || ids.insert(id))
            && self.graph().all(|fact| are_users(fact.ends, fact.op.has_dst()))
            && self.experience.is_sound(self.users.len())
            && self.outlook.is_sound(events, |ends| are_users(ends, true))
    }
}

impl Engine {
    /// A copy of what it knows, which takes one pass over the links.
    pub fn facts(&mut self) -> Facts {
        self.apply_run();
        Facts {
            counts: self.counts,
            time: self.time(),
            users: self.graph.ids().to_vec(),
            links: self.graph.links(),
            exclusions: self.graph.exclusions().sorted_unstable().collect(),
            experience: self.judge.experience(),
            outlook: self.forecasts.outlook(),
        }
    }

    /// Takes over another engine's facts. The next cycle works out the lists from them.
    ///
    /// The two may differ in any setting but [`keep`](super::Settings::keep).
    ///
    /// # Panics
    ///
    /// If this engine is not new.
    pub fn restore(&mut self, facts: Facts) {
        assert!(self.graph.ids().is_empty(), "only a new engine can be restored");
        self.counts = facts.counts;
        self.graph.advance(facts.time.unwrap_or(Time::MIN), |_, _| {});
        // Before the links, or a removal would undo a link that was added again at its very time.
        facts.exclusions.into_iter().for_each(|fact| _ = self.graph.apply(fact));
        self.graph.fill(facts.users, facts.links);
        self.judge.resume(&self.graph, facts.experience);
        self.forecasts.resume(facts.outlook);
    }
}
