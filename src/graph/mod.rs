//! Who is linked, and who must not be paired.
//!
//! The graph is undirected and simple. For each pair the latest timestamp wins, whatever the order
//! of arrival; on a tie, the later arrival.

mod alarms;
mod boosted;
mod changes;
mod commons;
mod degrees;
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

use crate::event::{Id, Time};
use alarms::Alarms;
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
    keep: Option<Duration>,
    /// A link's alarm is not moved when it is renewed, but set again when it rings too early.
    expiries: Alarms,
    now: Time,
    changes: Changes,
}

/// What an `add` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Added {
    New,
    Renewed,
    /// A later removal outranks it, or it expired before it arrived.
    TooLate,
}

impl Graph {
    pub fn new(keep: Option<Duration>, cool_down: Duration) -> Graph {
        Graph {
            names: Names::default(),
            unswept: 0,
            links: Links::default(),
            degrees: Degrees::default(),
            removals: Removals::new(cool_down, keep),
            keep,
            expiries: Alarms::default(),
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

    pub fn add(&mut self, pair: Pair, time: Time) -> Added {
        if self.is_too_late(pair, time) {
            return Added::TooLate;
        }
        if !self.links.insert(pair, time) {
            return Added::Renewed;
        }
        pair.ends().into_iter().for_each(|end| self.degrees.step(end, 1));
        if let Some(keep) = self.keep {
            self.expiries.set(time + keep, pair);
        }
        self.changes.linked.push(pair);
        Added::New
    }

    /// Starts the pair's cool-down, and tells whether it lost a link.
    pub fn remove(&mut self, pair: Pair, time: Time) -> bool {
        self.removals.insert(pair, time);
        let unlinks = self.links.time(pair).is_some_and(|added| added <= time);
        if unlinks {
            self.unlink(pair);
        } else {
            self.changes.reconsidered.push(pair);
        }
        unlinks
    }

    /// Moves event time up to `time`, if that is later, and reports each link that expires.
    pub fn advance(&mut self, time: Time, mut expired: impl FnMut(&Graph, Pair)) {
        self.now = self.now.max(time);
        self.removals.advance(self.now, |pair| self.changes.reconsidered.push(pair));
        let Some(keep) = self.keep else { return };
        while let Some((_, pair)) = self.expiries.pop_due(self.now) {
            match self.links.time(pair).map(|added| added + keep) {
                Some(expiry) if expiry > self.now => self.expiries.set(expiry, pair),
                Some(_) => {
                    self.unlink(pair);
                    expired(self, pair);
                }
                None => {}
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
        for node in held.chain(self.removals.pairs()).flat_map(Pair::ends) {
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
        !self.is_linked(pair) && !self.removals.is_cooling(pair, self.now)
    }

    fn totals(&self) -> Totals {
        self.degrees.totals()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_over_ever_new_users_holds_a_bounded_number_of_names() {
        let mut graph = Graph::new(Some(Duration::from_secs(10)), Duration::ZERO);
        for second in 0..10_000 {
            let time = Time::from_seconds(second);
            graph.advance(time, |_, _| {});
            let [a, b] = ["a", "b"].map(|side| graph.node(&format!("{side}{second}").into()));
            graph.add(Pair::new(a, b), time);
            graph.take_changes();
            graph.sweep(std::iter::empty());
        }
        assert_eq!(graph.totals().nodes(), 20);
        assert!(graph.node_bound() < 200, "{} nodes", graph.node_bound());
    }
}
