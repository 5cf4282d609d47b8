//! Who is linked, and who must not be paired.
//!
//! The graph is undirected and simple. For each pair the latest timestamp wins, whatever the order
//! of arrival; on a tie, the later arrival.

mod alarms;
mod boosted;
mod changes;
mod commons;
mod degrees;
mod exclusions;
mod links;
mod names;
mod node;
mod removals;
mod topology;

pub use boosted::ExtraLinks;
pub use changes::Changes;
pub use commons::{Commons, Marks};
pub use degrees::{Degrees, Totals};
pub use node::{Node, Pair};
pub use topology::Topology;

use std::time::Duration;

use hashbrown::HashSet;
use rayon::slice::ParallelSliceMut;

use crate::event::{Id, Op, Time};
use alarms::Alarms;
use exclusions::Exclusions;
use links::Links;
use names::Names;
use removals::Removals;

/// Fewer unused names than this are not worth a sweep.
const FEW_NAMES: usize = 64;

pub struct Graph {
    names: Names,
    /// How many names without a link the last sweep had to leave.
    unswept: usize,
    links: Links,
    degrees: Degrees,
    removals: Removals,
    exclusions: Exclusions,
    keep: Option<Duration>,
    /// A link's alarm is not moved when it is renewed, but set again when it rings too early.
    expiries: Alarms,
    /// Removed links whose alarm has yet to ring. If one is added again, that alarm serves.
    still_alarmed: HashSet<Pair>,
    now: Time,
    changes: Changes,
}

/// An event between nodes. An op without a `dst` has its `src` at both ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fact {
    pub op: Op,
    pub ends: [Node; 2],
    pub time: Time,
}

/// What a fact did to its pair's link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Linked(Pair),
    Renewed(Pair),
    Unlinked(Pair),
    /// Also for an `add` that a later removal outranks, or that expired before it arrived.
    Nothing,
}

impl Graph {
    pub fn new(keep: Option<Duration>, cool_down: Duration) -> Graph {
        Graph {
            names: Names::default(),
            unswept: 0,
            links: Links::default(),
            degrees: Degrees::default(),
            removals: Removals::new(cool_down, keep),
            exclusions: Exclusions::new(cool_down),
            keep,
            expiries: Alarms::default(),
            still_alarmed: HashSet::new(),
            now: Time::MIN,
            changes: Changes::default(),
        }
    }

    /// The node of `id`, which gets one if it has none.
    pub fn node(&mut self, id: &Id) -> Node {
        let node = self.names.intern(id);
        self.links.make_room_for(node);
        self.degrees.make_room_for(node);
        node
    }

    pub fn id(&self, node: Node) -> &Id {
        self.names.id(node)
    }

    /// How many ids it holds.
    pub fn users(&self) -> usize {
        self.names.len()
    }

    /// Each node's id. That of a node which is free for reuse is empty.
    pub fn ids(&self) -> &[Id] {
        self.names.ids()
    }

    pub fn links(&self) -> Vec<([Node; 2], Time)> {
        self.links.to_vec()
    }

    /// Every fact that is not a link, in no order.
    pub fn exclusions(&self) -> impl Iterator<Item = Fact> {
        self.removals.facts().chain(self.exclusions.facts())
    }

    /// Gives an empty graph what [`Graph::ids`] and [`Graph::links`] returned, in bulk.
    pub fn fill(&mut self, ids: Vec<Id>, links: Vec<([Node; 2], Time)>) {
        let mut links: Vec<_> =
            links.into_iter().map(|([a, b], time)| (Pair::new(a, b), time)).collect();
        links.par_sort_unstable_by_key(|link| link.0);
        links.dedup_by_key(|link| link.0);
        self.links = Links::from_distinct(ids.len(), &links);
        let degrees = (0..ids.len() as Node).map(|node| self.links.neighbours(node).len() as u32);
        self.degrees = Degrees::from_each(degrees.collect());
        self.names = Names::from_ids(ids);
        if let Some(keep) = self.keep {
            links.iter().for_each(|&(pair, time)| self.expiries.set(time + keep, pair));
        }
        self.changes.filled = links.len();
    }

    pub fn degrees(&self) -> &Degrees {
        &self.degrees
    }

    /// The newest event time so far.
    pub fn now(&self) -> Time {
        self.now
    }

    pub fn is_new_link(&self, pair: Pair, time: Time) -> bool {
        !self.is_linked(pair) && !self.is_too_late(pair, time)
    }

    fn is_too_late(&self, pair: Pair, time: Time) -> bool {
        self.keep.is_some_and(|keep| time + keep <= self.now) || self.removals.outranks(pair, time)
    }

    /// Whether either user's wish keeps the pair out of every list.
    pub fn is_forbidden(&self, pair: Pair) -> bool {
        self.exclusions.forbid(pair)
    }

    pub fn apply(&mut self, Fact { op, ends: [src, dst], time }: Fact) -> Effect {
        match op {
            Op::Add => return self.add(Pair::new(src, dst), time),
            Op::Remove => return self.remove(Pair::new(src, dst), time),
            Op::Dismiss => self.exclusions.dismiss(src, dst, time, self.now),
            Op::Block | Op::Unblock => self.exclusions.block(src, dst, op == Op::Block, time),
            Op::Hide | Op::Unhide => self.exclusions.hide(src, op == Op::Hide, time),
        }
        if op.has_dst() {
            self.changes.reconsidered.push(Pair::new(src, dst));
        } else {
            self.changes.reconsidered_users.push(src);
        }
        Effect::Nothing
    }

    fn add(&mut self, pair: Pair, time: Time) -> Effect {
        if self.is_too_late(pair, time) {
            return Effect::Nothing;
        }
        if !self.links.insert(pair, time) {
            return Effect::Renewed(pair);
        }
        pair.ends().into_iter().for_each(|end| self.degrees.step(end, 1));
        if let Some(keep) = self.keep
            && !self.still_alarmed.remove(&pair)
        {
            self.expiries.set(time + keep, pair);
        }
        self.changes.linked.push(pair);
        Effect::Linked(pair)
    }

    fn remove(&mut self, pair: Pair, time: Time) -> Effect {
        self.removals.insert(pair, time);
        if self.links.time(pair).is_some_and(|added| added <= time) {
            self.unlink(pair);
            self.still_alarmed.extend(self.keep.map(|_| pair));
            return Effect::Unlinked(pair);
        }
        self.changes.reconsidered.push(pair);
        Effect::Nothing
    }

    /// Moves event time up to `time`, if that is later, and reports each link that expires.
    pub fn advance(&mut self, time: Time, mut expired: impl FnMut(&Graph, Pair)) {
        self.now = self.now.max(time);
        self.removals.advance(self.now, |pair| self.changes.reconsidered.push(pair));
        self.exclusions.advance(self.now, |pair| self.changes.reconsidered.push(pair));
        let Some(keep) = self.keep else { return };
        while let Some((_, pair)) = self.expiries.pop_due(self.now) {
            match self.links.time(pair).map(|added| added + keep) {
                Some(expiry) if expiry > self.now => self.expiries.set(expiry, pair),
                Some(_) => {
                    self.unlink(pair);
                    expired(self, pair);
                }
                None => _ = self.still_alarmed.remove(&pair),
            }
        }
    }

    fn unlink(&mut self, pair: Pair) {
        self.links.remove(pair);
        pair.ends().into_iter().for_each(|end| self.degrees.step(end, -1));
        self.changes.unlinked.push(pair);
        self.changes.reconsidered.push(pair);
    }

    /// The changes since the last call.
    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes).net(self)
    }

    /// Frees the nodes of departed users for reuse, once they are many, except those in `held`.
    ///
    /// Such a node has no link and no pending change, so no score or bound depends on it.
    pub fn sweep(&mut self, held: impl Iterator<Item = Pair>) {
        debug_assert!(self.changes.is_empty());
        let linked = self.totals().nodes() as usize;
        if self.names.len() - linked < linked + 2 * self.unswept + FEW_NAMES {
            return;
        }
        let mut needed: Vec<bool> = self.degrees.by_node().iter().map(|&d| d > 0).collect();
        for node in held.map(Pair::ends).chain(self.exclusions().map(|fact| fact.ends)).flatten() {
            needed[node as usize] = true;
        }
        self.names.retain(&needed);
        self.unswept = self.names.len() - linked;
    }
}

impl Topology for Graph {
    fn node_bound(&self) -> usize {
        self.degrees.by_node().len()
    }

    fn degree(&self, node: Node) -> u32 {
        self.degrees.by_node()[node as usize]
    }

    fn neighbours(&self, node: Node) -> impl Iterator<Item = Node> {
        self.links.neighbours(node).iter().copied()
    }

    fn is_linked(&self, pair: Pair) -> bool {
        self.links.time(pair).is_some()
    }

    fn is_candidate(&self, pair: Pair) -> bool {
        !self.is_linked(pair)
            && !self.removals.is_cooling(pair, self.now)
            && !self.is_forbidden(pair)
    }

    fn is_hidden(&self, node: Node) -> bool {
        self.exclusions.hides(node)
    }

    fn totals(&self) -> Totals {
        self.degrees.totals()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_that_comes_and_goes_has_one_alarm() {
        let mut graph = Graph::new(Some(Duration::from_secs(60)), Duration::ZERO);
        let ends = ["a", "b"].map(|id| graph.node(&id.into()));
        for time in (0..1000).map(Time::from_seconds) {
            graph.advance(time, |_, _| {});
            [Op::Remove, Op::Add]
                .into_iter()
                .for_each(|op| _ = graph.apply(Fact { op, ends, time }));
        }
        assert_eq!(std::iter::from_fn(|| graph.expiries.pop_due(Time::MAX)).count(), 1);
    }

    #[test]
    fn a_window_over_ever_new_users_holds_a_bounded_number_of_names() {
        let mut graph = Graph::new(Some(Duration::from_secs(10)), Duration::ZERO);
        for second in 0..10_000 {
            let time = Time::from_seconds(second);
            graph.advance(time, |_, _| {});
            let [a, b] = ["a", "b"].map(|side| graph.node(&format!("{side}{second}").into()));
            graph.apply(Fact { op: Op::Add, ends: [a, b], time });
            graph.take_changes();
            graph.sweep(std::iter::empty());
        }
        assert_eq!(graph.totals().nodes(), 20);
        assert!(graph.node_bound() < 200, "{} nodes", graph.node_bound());
    }
}
