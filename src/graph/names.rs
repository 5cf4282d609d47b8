//! Text ids to dense nodes and back. A released node is given to the next newcomer.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::Node;
use crate::event::Id;

#[derive(Default)]
pub struct Names {
    ids: Vec<Id>,
    index: HashTable<Node>,
    hasher: DefaultHashBuilder,
    released: Vec<Node>,
}

impl Names {
    /// `ids` are distinct, apart from the empty ones of released nodes.
    pub fn from_ids(ids: Vec<Id>) -> Names {
        let (mut index, hasher) =
            (HashTable::with_capacity(ids.len()), DefaultHashBuilder::default());
        let hash = |&node: &Node| hasher.hash_one(&ids[node as usize]);
        let (released, named): (Vec<Node>, Vec<Node>) =
            (0..ids.len() as Node).rev().partition(|&node| ids[node as usize].is_empty());
        named.into_iter().for_each(|node| _ = index.insert_unique(hash(&node), node, hash));
        Names { ids, index, hasher, released }
    }

    pub fn ids(&self) -> &[Id] {
        &self.ids
    }

    /// The node of `id`, which gets one if it has none.
    pub fn intern(&mut self, id: &Id) -> Node {
        let Names { ids, index, hasher, released } = self;
        let hash = hasher.hash_one(id);
        if let Some(&node) = index.find(hash, |&node| ids[node as usize] == *id) {
            return node;
        }
        let node = released.pop().unwrap_or_else(|| {
            ids.push(Id::default());
            Node::try_from(ids.len()).expect("fewer than 2^32 users") - 1
        });
        ids[node as usize] = id.clone();
        index.insert_unique(hash, node, |&node| hasher.hash_one(&ids[node as usize]));
        node
    }

    pub fn id(&self, node: Node) -> &Id {
        &self.ids[node as usize]
    }

    /// How many ids are held.
    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// Forgets every id whose node is not `needed`.
    pub fn retain(&mut self, needed: &[bool]) {
        self.index.retain(|&mut node| {
            if !needed[node as usize] {
                self.ids[node as usize] = Id::default();
                self.released.push(node);
            }
            needed[node as usize]
        });
        // The table's order is random, and node numbers break ties between scores.
        self.released.sort_unstable_by(|a, b| b.cmp(a));
    }
}
