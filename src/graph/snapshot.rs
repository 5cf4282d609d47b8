//! A graph's facts as plain lists, and a graph from those in bulk.

use itertools::Itertools;

use super::erasures::{Erasure, ErasureKey};
use super::interner::Interner;
use super::links::Links;
use super::{Degrees, Graph, RowsSnapshot, Stamp};
use crate::event::{Fact, Id, Node, Op, Pair, Time};

/// What a graph knows that cannot be worked out again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GraphSnapshot {
    /// Every node below is an index into these. That of an unused or erased node is empty.
    pub users: Vec<Id>,
    /// Roughly in the order in which they were made. Dormant ones are among them.
    pub links: Vec<([Node; 2], Time)>,
    /// Each link's, as its first end saw it. Those that are missing are unset.
    pub stamps: Vec<Stamp>,
    /// Removals, and the facts of every rule, as events have set them.
    pub exclusions: Vec<Fact>,
    /// The facts of rules that rows hold.
    pub held: Vec<Fact>,
    pub erasures: Vec<Erasure>,
    /// The digest and time of each erasure that has no node.
    pub tombstones: Vec<(u128, Time)>,
    pub erasure_key: ErasureKey,
    pub rows: RowsSnapshot,
}

impl Graph {
    pub fn snapshot(&self) -> GraphSnapshot {
        let users = || {
            let mut users = self.interner.ids().to_vec();
            self.erased_with_ids().for_each(|node| users[node as usize] = Id::default());
            users
        };
        let ((users, rows), (mut links, mut stamps)) =
            rayon::join(|| (users(), self.rows.snapshot()), || self.links.to_vecs());
        for (ends, time, stamp) in self.dormant.iter() {
            links.push((ends, time));
            stamps.push(stamp);
        }
        GraphSnapshot {
            users,
            links,
            stamps,
            rows,
            exclusions: self.policy.facts().sorted_unstable().collect(),
            held: self.policy.exclusions.facts(true).sorted_unstable().collect(),
            erasures: self.erasures.iter().sorted_unstable().collect(),
            tombstones: self.erasures.tombstones.iter().collect(),
            erasure_key: self.erasures.key,
        }
    }

    /// Loads a snapshot into an empty graph.
    pub fn fill(&mut self, mut snapshot: GraphSnapshot) {
        let nodes = snapshot.users.len();
        for fact @ Fact { op, ends: [src, dst], time } in snapshot.exclusions {
            match op {
                Op::Remove => self.policy.removals.insert(Pair::new(src, dst), time),
                _ => self.policy.exclusions.set(fact, self.now, |_| true),
            }
        }
        snapshot.held.into_iter().for_each(|fact| self.policy.exclusions.set_by_row(fact, false));
        for Erasure { node, digest, time, row } in snapshot.erasures {
            self.erasures.insert(node, Some(digest), time, row);
        }
        snapshot.tombstones.into_iter().for_each(|it| self.erasures.tombstones.insert(it.0, it.1));
        if !self.erasures.is_empty() {
            self.erasures.key = snapshot.erasure_key;
        }
        if !snapshot.rows.tables.is_empty() {
            self.rows = snapshot.rows.into();
        }
        if let Some(keep) = self.keep {
            for &([a, b], time) in &snapshot.links {
                self.expiries.set(time + keep, Pair::new(a, b));
            }
        }
        self.take_dormant(&mut snapshot.links, &mut snapshot.stamps);
        let (users, is_erased) = (snapshot.users, |node| self.erasures.contains(node));
        (self.links, self.interner) = rayon::join(
            || Links::in_bulk(nodes, &snapshot.links, &snapshot.stamps),
            || Interner::from_ids(users, is_erased),
        );
        let degrees = (0..nodes as Node).map(|node| self.links.of(node).neighbours().len() as u32);
        self.degrees = Degrees::from_each(degrees.collect());
        self.changes.filled = snapshot.links.len();
    }

    /// Moves the links that have a suspended end out of `links`, and their stamps out of `stamps`.
    fn take_dormant(&mut self, links: &mut Vec<([Node; 2], Time)>, stamps: &mut Vec<Stamp>) {
        stamps.resize(links.len(), Stamp::default());
        let mut kept = 0;
        for at in 0..links.len() {
            let (([a, b], time), stamp) = (links[at], stamps[at]);
            if self.has_suspended_end(Pair::new(a, b)) {
                self.dormant.insert(Pair::new(a, b), time, stamp);
            } else {
                (links[kept], stamps[kept], kept) = (links[at], stamp, kept + 1);
            }
        }
        links.truncate(kept);
    }
}
