//! A graph's facts as plain lists, and a graph from those in bulk.

use itertools::Itertools;

use super::erasures::{Erasure, ErasureKey};
use super::links::Links;
use super::names::Names;
use super::{Degrees, Fact, Graph, Node, Pair, Stamp};
use crate::event::{Id, Time};

/// What a graph knows that cannot be worked out again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Image {
    /// Every node below is an index into these. That of an unused or erased node is empty.
    pub users: Vec<Id>,
    /// Roughly in the order in which they were made.
    pub links: Vec<([Node; 2], Time)>,
    /// Each link's, as its first end saw it. Those that are missing are unset.
    pub stamps: Vec<Stamp>,
    /// Removals, dismissals, blocks and hiding.
    pub exclusions: Vec<Fact>,
    pub erasures: Vec<Erasure>,
    pub erasure_key: ErasureKey,
}

impl Graph {
    pub fn image(&self) -> Image {
        let users = || {
            let mut users = self.names.ids().to_vec();
            self.leavers().for_each(|node| users[node as usize] = Id::default());
            users
        };
        let (users, (links, stamps)) = rayon::join(users, || self.links.to_vecs());
        Image {
            users,
            links,
            stamps,
            exclusions: self.exclusions().sorted_unstable().collect(),
            erasures: self.erasures.iter().sorted_unstable().collect(),
            erasure_key: self.erasures.key,
        }
    }

    /// Gives an image to an empty graph.
    pub fn fill(&mut self, image: Image) {
        let nodes = image.users.len();
        self.links.make_room_for(nodes as Node);
        // Before the links, or a removal would undo a link that was added again at its very time.
        image.exclusions.into_iter().for_each(|fact| _ = self.apply(fact));
        for erasure in image.erasures {
            self.erasures.key = image.erasure_key;
            self.erasures.insert(erasure);
        }
        self.links = Links::in_bulk(nodes, &image.links, &image.stamps);
        let degrees = (0..nodes as Node).map(|node| self.links.of(node).neighbours().len() as u32);
        self.degrees = Degrees::from_each(degrees.collect());
        self.names = Names::from_ids(image.users, |node| self.erasures.contains(node));
        if let Some(keep) = self.keep {
            for &([a, b], time) in &image.links {
                self.expiries.set(time + keep, Pair::new(a, b));
            }
        }
        self.changes.filled = image.links.len();
    }
}
