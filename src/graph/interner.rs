//! Text ids to dense nodes and back. A released node is given to the next newcomer.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;

use crate::cow::{CowTable, CowVec};
use crate::event::{Id, Node};

/// Each node's id. With its reference count, a leaf just fills one of the allocator's size classes.
pub type Ids = CowVec<Id, 63>;

#[derive(Default)]
pub struct Interner {
    ids: Ids,
    index: CowTable<Node>,
    hasher: DefaultHashBuilder,
    released: Vec<Node>,
}

impl Interner {
    /// `ids` are distinct or empty. A node without an id is released, unless it `is_reserved`.
    pub fn from_ids(ids: Ids, is_reserved: impl Fn(Node) -> bool) -> Interner {
        let (mut index, hasher) =
            (CowTable::with_capacity(ids.len()), DefaultHashBuilder::default());
        let hash = |&node: &Node| hasher.hash_one(ids[node as usize].as_str());
        let (mut released, named): (Vec<Node>, Vec<Node>) =
            (0..ids.len() as Node).rev().partition(|&node| ids[node as usize].is_empty());
        named.into_iter().for_each(|node| _ = index.insert(hash(&node), node, hash));
        released.retain(|&node| !is_reserved(node));
        Interner { ids, index, hasher, released }
    }

    /// A copy to read.
    pub fn snapshot(&self) -> Interner {
        let Interner { ids, index, hasher, .. } = self;
        Interner {
            ids: ids.clone(),
            index: index.clone(),
            hasher: hasher.clone(),
            released: vec![],
        }
    }

    pub fn ids(&self) -> &Ids {
        &self.ids
    }

    pub fn find(&self, id: &str) -> Option<Node> {
        self.index.find(self.hasher.hash_one(id), |&node| self.id(node) == id).copied()
    }

    /// Likely the node of `id`. It reads only the index, so it waits for less than `find` does.
    pub fn guess(&self, id: &str) -> Option<Node> {
        self.index.find(self.hasher.hash_one(id), |_| true).copied()
    }

    /// The node of `id`, which gets one if it has none.
    pub fn intern(&mut self, id: &Id) -> Node {
        self.find(id).unwrap_or_else(|| {
            let node = self.vacancy();
            self.name(node, id);
            node
        })
    }

    /// A node that has no id and is not reserved.
    pub fn vacancy(&mut self) -> Node {
        self.released.pop().unwrap_or_else(|| {
            self.ids.push(Id::default());
            Node::try_from(self.ids.len()).expect("fewer than 2^32 users") - 1
        })
    }

    /// Gives a new id to a node that has none.
    pub fn name(&mut self, node: Node, id: &Id) {
        let Interner { ids, index, hasher, .. } = self;
        ids[node as usize] = id.clone();
        let hash = |&node: &Node| hasher.hash_one(ids[node as usize].as_str());
        index.insert(hash(&node), node, hash);
    }

    /// Forgets a node's id, and keeps the node reserved.
    pub fn unname(&mut self, node: Node) {
        let hash = self.hasher.hash_one(std::mem::take(&mut self.ids[node as usize]).as_str());
        self.index.remove(hash, |&other| other == node);
    }

    pub fn id(&self, node: Node) -> &Id {
        &self.ids[node as usize]
    }

    /// How many ids are held.
    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// Forgets every id whose node is not `needed`, and releases the `unreserved` nodes too.
    pub fn retain(&mut self, needed: &[bool], unreserved: Vec<Node>) {
        self.released.extend(unreserved);
        for node in self.index.extract(|&node| !needed[node as usize]) {
            self.ids[node as usize] = Id::default();
            self.released.push(node);
        }
        // The table's order is random, and node numbers break ties between scores.
        self.released.sort_unstable_by(|a, b| b.cmp(a));
    }
}
