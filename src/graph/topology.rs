//! What the measures need to know of a graph, be it the real one or the boost graph.

use super::{Node, Pair, Totals};

pub trait Topology: Sync {
    /// One more than the highest node.
    fn node_bound(&self) -> usize;

    fn degree(&self, node: Node) -> u32;

    fn neighbours(&self, node: Node) -> impl Iterator<Item = Node>;

    /// Brings the first of them into the cache.
    fn foresee_neighbours(&self, node: Node);

    fn is_linked(&self, pair: Pair) -> bool;

    /// Like `is_linked`, but may be faster when asked again and again of one `node`.
    fn has_neighbour(&self, node: Node, other: Node) -> bool {
        node != other && self.is_linked(Pair::new(node, other))
    }

    /// Whether the pair may be predicted: really unlinked, and not excluded.
    fn is_candidate(&self, pair: Pair) -> bool;

    /// Whether no pair at this node is a candidate.
    fn is_hidden(&self, node: Node) -> bool;

    fn totals(&self) -> Totals;
}
