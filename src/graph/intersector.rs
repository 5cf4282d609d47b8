//! The common neighbours of one node with each of several others.

use super::Topology;
use crate::event::Node;

/// About how many steps along a list cost as much as one look-up of a link.
const LOOKUP_COST: u32 = 16;

/// Scratch space for [`Intersector`].
#[derive(Default)]
pub struct Marks(Vec<bool>);

/// Intersects one node's neighbours with others', in time bounded by the smaller degree.
pub struct Intersector<'a, G: Topology> {
    graph: &'a G,
    node: Node,
    marks: &'a mut Vec<bool>,
    is_marked: bool,
}

impl<'a, G: Topology> Intersector<'a, G> {
    pub fn of(node: Node, graph: &'a G, Marks(marks): &'a mut Marks) -> Self {
        Intersector { graph, node, marks, is_marked: false }
    }

    /// Replaces `found` with the neighbours shared with `other`, and returns the work it took.
    pub fn with(&mut self, other: Node, found: &mut Vec<Node>) -> usize {
        let graph = self.graph;
        let (own, theirs) = (graph.degree(self.node), graph.degree(other));
        found.clear();
        if own < theirs / LOOKUP_COST {
            self.look_up(self.node, other, found)
        } else if theirs < own / LOOKUP_COST && !self.is_marked {
            self.look_up(other, self.node, found)
        } else {
            if !self.is_marked {
                self.mark(true);
            }
            // Write always and advance on a match, since a branch here would be mispredicted often.
            found.resize(theirs as usize, 0);
            let (room, marks) = (&mut found[..], &self.marks[..]);
            let count = graph.neighbours(other).fold(0, |count, z| {
                room[count] = z;
                count + usize::from(marks[z as usize])
            });
            found.truncate(count);
            theirs as usize
        }
    }

    fn look_up(&self, small: Node, large: Node, found: &mut Vec<Node>) -> usize {
        found.extend(self.graph.neighbours(small).filter(|&z| self.graph.has_neighbour(large, z)));
        self.graph.degree(small) as usize * LOOKUP_COST as usize
    }

    fn mark(&mut self, value: bool) {
        self.marks.resize(self.graph.node_bound(), false);
        let marks = &mut self.marks[..];
        self.graph.neighbours(self.node).for_each(|z| marks[z as usize] = value);
        self.is_marked = value;
    }
}

impl<G: Topology> Drop for Intersector<'_, G> {
    fn drop(&mut self) {
        if self.is_marked {
            self.mark(false);
        }
    }
}
