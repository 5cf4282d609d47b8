//! What the measures need to know of a graph, be it live, frozen or boosted.

use super::Totals;
use crate::event::{Node, Pair};
use crate::policy::Policy;

pub trait Topology: Sync {
    /// One more than the highest node.
    fn node_bound(&self) -> usize;

    fn degree(&self, node: Node) -> u32;

    fn neighbours(&self, node: Node) -> impl Iterator<Item = Node>;

    /// Prefetches the first of them.
    fn prefetch_neighbours(&self, node: Node);

    fn is_linked(&self, pair: Pair) -> bool;

    /// Like `is_linked`, but may be faster when asked again and again of one `node`.
    fn has_neighbour(&self, node: Node, other: Node) -> bool {
        node != other && self.is_linked(Pair::new(node, other))
    }

    fn policy(&self) -> &Policy;

    /// Whether the pair may be in a top list: not really linked, and not excluded.
    #[inline]
    fn is_eligible(&self, pair: Pair) -> bool {
        !self.is_linked(pair) && !self.policy().is_excluded(pair)
    }

    /// Whether `other` may be in the list of `user`.
    #[inline]
    fn may_suggest(&self, user: Node, other: Node) -> bool {
        user != other
            && self.degree(other) > 0
            && !self.has_neighbour(user, other)
            && self.policy().may_suggest(user, other)
    }

    fn totals(&self) -> Totals;
}
