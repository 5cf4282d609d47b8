//! Who is linked, and who must not be paired.
//!
//! The graph is undirected and simple. For each pair the latest timestamp wins, whatever the order
//! of arrival; on a tie, the later arrival.

mod adjacency;
mod alarms;
mod boosted;
mod changes;
mod commons;
mod degrees;
mod erasures;
mod exclusions;
mod image;
mod links;
mod names;
mod node;
mod removals;
mod stamp;
mod topology;

pub use boosted::ExtraLinks;
pub use changes::Changes;
pub use commons::{Commons, Marks};
pub use degrees::{Degrees, Totals};
pub use erasures::{Erasure, ErasureKey};
pub use image::Image;
pub use names::Names;
pub use node::{Node, Pair};
pub use stamp::Stamp;
pub use topology::Topology;

use std::time::Duration;

use hashbrown::HashSet;

use crate::event::{Id, Op, Time};
use crate::processor::{prefetch, prefetch_list};
use alarms::Alarms;
use erasures::Erasures;
use exclusions::Exclusions;
use links::Links;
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
    erasures: Erasures,
    /// Erased users who may have a name but no link. They lose the name at the next sweep.
    leaving: Vec<Node>,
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
    Renewed,
    Unlinked,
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
            erasures: Erasures::default(),
            leaving: Vec::new(),
            keep,
            expiries: Alarms::default(),
            still_alarmed: HashSet::new(),
            now: Time::MIN,
            changes: Changes::default(),
        }
    }

    /// The node of `id`, which gets one if it has none.
    pub fn node(&mut self, id: &Id) -> Node {
        if let Some(node) = self.names.find(id) {
            return node;
        }
        let erased = self.erasures.find(id);
        self.leaving.extend(erased);
        let node = erased.unwrap_or_else(|| self.names.vacancy());
        self.names.name(node, id);
        self.links.make_room_for(node);
        self.degrees.make_room_for(node);
        node
    }

    /// The node of a user who is known, and is not gone.
    pub fn find(&self, id: &str) -> Option<Node> {
        self.names.find(id).filter(|&node| !self.is_gone(node))
    }

    /// Likely the node of `id`, for warming the cache.
    pub fn guess(&self, id: &str) -> Option<Node> {
        self.names.guess(id)
    }

    /// Brings into the cache what an event at `node` touches.
    pub fn foresee(&self, node: Node) {
        prefetch(self.ids(), node as usize);
        prefetch(self.degrees.by_node(), node as usize);
        self.links.foresee_list(node);
    }

    /// The same for what it takes to link two nodes that were foreseen.
    pub fn foresee_link(&self, pair: Pair) {
        self.links.foresee(pair);
    }

    pub fn id(&self, node: Node) -> &Id {
        self.names.id(node)
    }

    /// Each node's id. That of a node which is erased, or free for reuse, is empty.
    pub fn ids(&self) -> &[Id] {
        self.names.ids()
    }

    /// How many ids it holds, or hashes of them.
    pub fn users(&self) -> usize {
        self.names.len() + self.erasures.len()
    }

    /// Every fact that is neither a link nor an erasure, in no order.
    fn exclusions(&self) -> impl Iterator<Item = Fact> {
        self.removals.facts().chain(self.exclusions.facts())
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

    /// Whether an `add` at `time` has expired, or is outranked by a removal or an erasure.
    pub fn is_too_late(&self, pair: Pair, time: Time) -> bool {
        self.keep.is_some_and(|keep| time + keep <= self.now)
            || self.removals.outranks(pair, time)
            || self.erasures.outranks(pair, time)
    }

    /// Whether the user was erased, and has no newer link.
    pub fn is_gone(&self, node: Node) -> bool {
        self.erasures.contains(node) && self.degree(node) == 0
    }

    pub fn has_gone_end(&self, pair: Pair) -> bool {
        pair.ends().into_iter().any(|end| self.is_gone(end))
    }

    /// The users who are gone, but still have their names.
    pub fn leavers(&self) -> impl Iterator<Item = Node> {
        self.leaving.iter().copied().filter(|&node| self.is_gone(node))
    }

    /// Sets the key by which erased ids are hashed, unless one is in use.
    pub fn set_erasure_key(&mut self, key: ErasureKey) {
        if self.erasures.is_empty() {
            self.erasures.key = key;
        }
    }

    pub fn has_erasures(&self) -> bool {
        !self.erasures.is_empty()
    }

    /// Forgets erased users' removals, where those no longer decide anything.
    pub fn forget_moot_removals(&mut self) {
        let Graph { removals, erasures, now, .. } = self;
        if !erasures.is_empty() {
            removals.forget(*now, |pair, time| erasures.outranks(pair, time));
        }
    }

    /// Whether either user's wish keeps the pair out of every list.
    pub fn is_forbidden(&self, pair: Pair) -> bool {
        self.exclusions.forbid(pair)
    }

    /// Whether the pair is in no list even while it is not linked.
    #[inline]
    pub fn is_excluded(&self, pair: Pair) -> bool {
        self.removals.is_cooling(pair, self.now) || self.is_forbidden(pair)
    }

    /// Whether `other` may be suggested to `user`.
    pub fn may_suggest(&self, user: Node, other: Node) -> bool {
        user != other
            && self.degree(other) > 0
            && !self.has_neighbour(user, other)
            && !self.removals.is_cooling(Pair::new(user, other), self.now)
            && !self.exclusions.bar(user, other)
    }

    /// Whether `other` may be named to `user`.
    pub fn may_name(&self, user: Node, other: Node) -> bool {
        !self.exclusions.conceal(user, other)
    }

    pub fn apply(&mut self, Fact { op, ends: [src, dst], time }: Fact) -> Effect {
        match op {
            Op::Add => return self.add(Pair::new(src, dst), time),
            Op::Remove => return self.remove(Pair::new(src, dst), time),
            Op::Dismiss => self.exclusions.dismiss(src, dst, time, self.now),
            Op::Block | Op::Unblock => self.exclusions.block(src, dst, op == Op::Block, time),
            Op::Hide | Op::Unhide => self.exclusions.hide(src, op == Op::Hide, time),
            Op::Erase => self.erase(src, time),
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
            return Effect::Renewed;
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
            self.cut(pair);
            return Effect::Unlinked;
        }
        self.changes.reconsidered.push(pair);
        Effect::Nothing
    }

    fn erase(&mut self, user: Node, time: Time) {
        let digest = self.erasures.digest(self.id(user));
        self.erasures.insert(Erasure { node: user, digest, time });
        let links = self.neighbours(user).map(|friend| Pair::new(user, friend));
        let old: Vec<Pair> = links.filter(|&link| self.links.time(link) <= Some(time)).collect();
        old.into_iter().rev().for_each(|link| self.cut(link));
        self.leaving.push(user);
        self.changes.departed.push(user);
    }

    /// Stamps the link that was just made or renewed, with `stamp` as the first end saw it.
    pub fn stamp(&mut self, ends: [Node; 2], stamp: Stamp) {
        self.links.stamp(ends, stamp);
    }

    /// Up to `most` of a node's neighbours, by and large the newest, with their links' stamps.
    pub fn newest(&self, node: Node, most: usize) -> impl Iterator<Item = (Node, Stamp)> {
        self.links.last(node, most)
    }

    /// Brings the start of those into the cache, if they are all of the node's neighbours.
    pub fn foresee_newest(&self, node: Node) {
        self.foresee_neighbours(node);
        prefetch_list(self.links.of(node).numbers());
    }

    /// Moves event time up to `time`, if that is later.
    pub fn advance(&mut self, time: Time) {
        self.now = self.now.max(time);
        self.removals.advance(self.now, |pair| self.changes.reconsidered.push(pair));
        self.exclusions.advance(self.now, |pair| self.changes.reconsidered.push(pair));
        let Some(keep) = self.keep else { return };
        while let Some((_, pair)) = self.expiries.pop_due(self.now) {
            match self.links.time(pair).map(|added| added + keep) {
                Some(expiry) if expiry > self.now => self.expiries.set(expiry, pair),
                Some(_) => self.unlink(pair),
                None => _ = self.still_alarmed.remove(&pair),
            }
        }
    }

    /// Unlinks a pair before its link has expired.
    fn cut(&mut self, pair: Pair) {
        self.unlink(pair);
        self.still_alarmed.extend(self.keep.map(|_| pair));
    }

    fn unlink(&mut self, pair: Pair) {
        self.links.remove(pair);
        for end in pair.ends() {
            self.degrees.step(end, -1);
            self.changes.departed.extend((self.degree(end) == 0).then_some(end));
            self.leaving.extend(self.is_gone(end).then_some(end));
        }
        self.changes.unlinked.push(pair);
        self.changes.reconsidered.push(pair);
    }

    /// The users who were erased or lost their last link since the last call.
    pub fn drain_departed(&mut self) -> impl Iterator<Item = Node> {
        self.changes.departed.drain(..)
    }

    /// The changes since the last call.
    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes).net(self)
    }

    /// Forgets erased users' names. Frees the nodes of other departed users for reuse, once they
    /// are many, except those in `held`.
    ///
    /// Such a node has no link and no pending change, so no score or bound depends on it.
    pub fn sweep(&mut self, held: impl Iterator<Item = Pair>) {
        debug_assert!(self.changes.is_empty());
        for node in std::mem::take(&mut self.leaving) {
            if self.is_gone(node) {
                self.names.unname(node);
            }
        }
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
        self.links.of(node).neighbours().iter().copied()
    }

    fn foresee_neighbours(&self, node: Node) {
        prefetch_list(self.links.of(node).neighbours());
    }

    fn is_linked(&self, pair: Pair) -> bool {
        self.links.contains(pair)
    }

    fn has_neighbour(&self, node: Node, other: Node) -> bool {
        self.links.of(node).contains(other)
    }

    fn is_candidate(&self, pair: Pair) -> bool {
        !self.is_linked(pair) && !self.is_excluded(pair)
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
            graph.advance(time);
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
            graph.advance(time);
            let [a, b] = ["a", "b"].map(|side| graph.node(&format!("{side}{second}").into()));
            graph.apply(Fact { op: Op::Add, ends: [a, b], time });
            graph.take_changes();
            graph.sweep(std::iter::empty());
        }
        assert_eq!(graph.totals().nodes(), 20);
        assert!(graph.node_bound() < 200, "{} nodes", graph.node_bound());
    }
}
