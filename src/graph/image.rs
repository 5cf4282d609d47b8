//! A graph's facts as plain lists, and a graph from those in bulk.

use itertools::Itertools;

use super::erasures::{Erasure, ErasureKey};
use super::links::Links;
use super::names::Names;
use super::{Degrees, Fact, Graph, Node, Pair, RowsImage, Stamp};
use crate::event::{Id, Op, Time};

/// What a graph knows that cannot be worked out again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Image {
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
    pub erasure_key: ErasureKey,
    pub rows: RowsImage,
}

impl Graph {
    pub fn image(&self) -> Image {
        let users = || {
            let mut users = self.names.ids().to_vec();
            self.leavers().for_each(|node| users[node as usize] = Id::default());
            users
        };
        let ((users, rows), (mut links, mut stamps)) =
            rayon::join(|| (users(), self.rows.image()), || self.links.to_vecs());
        for (ends, time, stamp) in self.dormant.iter() {
            links.push((ends, time));
            stamps.push(stamp);
        }
        Image {
            users,
            links,
            stamps,
            rows,
            exclusions: self.exclusions().sorted_unstable().collect(),
            held: self.exclusions.facts(true).sorted_unstable().collect(),
            erasures: self.erasures.iter().sorted_unstable().collect(),
            erasure_key: self.erasures.key,
        }
    }

    /// Gives an image to an empty graph.
    pub fn fill(&mut self, mut image: Image) {
        let nodes = image.users.len();
        for fact @ Fact { op, ends: [src, dst], time } in image.exclusions {
            match op {
                Op::Remove => self.removals.insert(Pair::new(src, dst), time),
                _ => self.exclusions.set(fact, self.now, |_| true),
            }
        }
        image.held.into_iter().for_each(|fact| self.exclusions.set_by_row(fact, false));
        for Erasure { node, digest, time, row } in image.erasures {
            self.erasures.key = image.erasure_key;
            self.erasures.insert(node, Some(digest), time, row);
        }
        if !image.rows.tables.is_empty() {
            self.rows = image.rows.into();
        }
        if let Some(keep) = self.keep {
            for &([a, b], time) in &image.links {
                self.expiries.set(time + keep, Pair::new(a, b));
            }
        }
        self.take_dormant(&mut image.links, &mut image.stamps);
        self.links = Links::in_bulk(nodes, &image.links, &image.stamps);
        let degrees = (0..nodes as Node).map(|node| self.links.of(node).neighbours().len() as u32);
        self.degrees = Degrees::from_each(degrees.collect());
        self.names = Names::from_ids(image.users, |node| self.erasures.contains(node));
        self.changes.filled = image.links.len();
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
