//! What happened to the graph since the last cycle.

use itertools::Itertools;

use super::{Graph, Topology};
use crate::event::{Node, Pair};

/// The net change over a cycle. A link that came and went within it is only `reconsidered`.
#[derive(Default)]
pub struct Changes {
    pub linked: Vec<Pair>,
    pub unlinked: Vec<Pair>,
    /// Links that came in bulk, before the first cycle, and are not listed.
    pub filled: usize,
    /// Pairs that lost their link, or whose exclusion may have begun or ended.
    pub reconsidered: Vec<Pair>,
    /// Users who were erased, or whose hiding may have begun or ended.
    pub reconsidered_users: Vec<Node>,
    /// Users whom the spam filter has flagged. That concerns only `learned`.
    pub flagged: Vec<Node>,
    /// Users who were erased or lost their last link, since these were last drained.
    pub(super) departed: Vec<Node>,
}

impl Changes {
    pub fn len(&self) -> usize {
        self.filled + self.linked.len() + self.reconsidered.len() + self.reconsidered_users.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Cancels each link against its removal.
    pub(super) fn net(mut self, graph: &Graph) -> Changes {
        if !self.unlinked.is_empty() {
            let flips = self.linked.iter().chain(&self.unlinked).copied().sorted_unstable();
            let flipped = flips.dedup_with_count().filter(|(count, _)| count % 2 == 1);
            let flipped = flipped.map(|(_, pair)| pair);
            (self.linked, self.unlinked) = flipped.partition(|&pair| graph.is_linked(pair));
        }
        self.reconsidered.sort_unstable();
        self.reconsidered.dedup();
        self
    }
}
