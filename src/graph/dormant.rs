//! Links that are kept, but count for nothing while one of their ends is suspended.

use std::collections::BTreeMap;

use super::Stamp;
use crate::event::{Node, Pair, Time};

/// Each link in both directions, with its time, and its stamp as the first end saw it.
#[derive(Default)]
pub struct DormantLinks(BTreeMap<(Node, Node), (Time, Stamp)>);

impl DormantLinks {
    /// Adds the link or renews it, and tells whether it is new. `stamp` is as its lower end saw it.
    pub fn insert(&mut self, pair: Pair, time: Time, stamp: Stamp) -> bool {
        let before = self.time(pair);
        let time = time.max(before.unwrap_or(time));
        for (way, stamp) in pair.both_ways().into_iter().zip([stamp, stamp.reversed()]) {
            self.0.entry(way).or_insert((time, stamp)).0 = time;
        }
        before.is_none()
    }

    /// Returns what [`DormantLinks::insert`] took.
    pub fn remove(&mut self, pair: Pair) -> Option<(Time, Stamp)> {
        pair.both_ways().map(|way| self.0.remove(&way))[0]
    }

    pub fn time(&self, pair: Pair) -> Option<Time> {
        self.0.get(&pair.both_ways()[0]).map(|link| link.0)
    }

    pub fn neighbours(&self, node: Node) -> impl Iterator<Item = Node> {
        self.0.range((node, 0)..=(node, Node::MAX)).map(|(&(_, other), _)| other)
    }

    /// Each link once, the lower end first.
    pub fn iter(&self) -> impl Iterator<Item = ([Node; 2], Time, Stamp)> {
        let once = self.0.iter().filter(|((a, b), _)| a < b);
        once.map(|(&ends, &(time, stamp))| (ends.into(), time, stamp))
    }
}
