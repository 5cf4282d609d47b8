//! Users who asked to be forgotten, known only by a keyed hash of their id.
//!
//! Such a user keeps a node, without a name for as long as it has no link. So an `add` that arrives
//! late still finds the erasure that outranks it, and others' blocks hold if the user comes back.

use hashbrown::HashMap;
use siphasher::sip128::SipHasher24;

use super::{Node, Pair};
use crate::event::Time;

/// The key of the hash.
pub type ErasureKey = [u8; 16];

/// All that is kept of an erasure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Erasure {
    pub node: Node,
    pub digest: u128,
    pub time: Time,
}

#[derive(Default)]
pub struct Erasures {
    pub key: ErasureKey,
    nodes: HashMap<u128, Node>,
    times: HashMap<Node, Time>,
}

impl Erasures {
    pub fn digest(&self, id: &str) -> u128 {
        SipHasher24::new_with_key(&self.key).hash(id.as_bytes()).as_u128()
    }

    pub fn insert(&mut self, Erasure { node, digest, time }: Erasure) {
        self.nodes.insert(digest, node);
        let latest = self.times.entry(node).or_insert(time);
        *latest = time.max(*latest);
    }

    /// The node that `id` had when it was erased.
    pub fn find(&self, id: &str) -> Option<Node> {
        if self.is_empty() { None } else { self.nodes.get(&self.digest(id)).copied() }
    }

    pub fn contains(&self, node: Node) -> bool {
        self.times.contains_key(&node)
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Whether an end was erased at `time` or later. In a log without times, row order decides.
    pub fn outranks(&self, pair: Pair, time: Time) -> bool {
        let mut times = pair.ends().into_iter().filter_map(|end| self.times.get(&end));
        times.any(|&erased| erased >= time && erased > Time::MIN)
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = Erasure> {
        self.nodes.iter().map(|(&digest, &node)| Erasure { node, digest, time: self.times[&node] })
    }
}
