//! Dense numbers for users, and pairs and events in terms of those.

use super::{Event, Id, Op, Time};

/// A user's index into every per-user array.
pub type Node = u32;

/// Two distinct nodes, in no order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair([Node; 2]);

impl Pair {
    /// The pair of `a` and `b`.
    pub fn new(a: Node, b: Node) -> Pair {
        debug_assert_ne!(a, b);
        Pair([a.min(b), a.max(b)])
    }

    /// Both ends, the lower first.
    pub fn ends(self) -> [Node; 2] {
        self.0
    }

    /// Both ends in one word, which is ordered as pairs are.
    pub fn key(self) -> u64 {
        u64::from(self.0[0]) << 32 | u64::from(self.0[1])
    }

    /// Each end with the other: `(a, b)` and `(b, a)`.
    pub fn both_ways(self) -> [(Node, Node); 2] {
        let [a, b] = self.0;
        [(a, b), (b, a)]
    }
}

impl std::hash::Hash for Pair {
    // One word and no length prefix: this is the engine's most frequent hash.
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.key());
    }
}

/// An event between nodes. An op without a `dst` has its `src` at both ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fact {
    pub op: Op,
    pub ends: [Node; 2],
    pub time: Time,
}

impl Fact {
    /// The event at `time`, with the nodes that `intern` gives its ids. None for a self-loop.
    #[inline]
    pub fn of(event: &Event, time: Time, intern: impl FnMut(&Id) -> Node) -> Option<Fact> {
        let Event { src, dst, op, .. } = event;
        let ids = if op.has_dst() { (src != dst).then_some([src, dst])? } else { [src, src] };
        Some(Fact { op: *op, ends: ids.map(intern), time })
    }
}
