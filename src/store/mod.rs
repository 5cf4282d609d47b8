//! The links in memory: compact, in order of age, and shared between snapshots.
//!
//! ```text
//! Links ─ Adjacency ─ Page ─┬─ Hub ─ Segment, Segment, ...   a long list's older links, indexed
//!                  (32 lists)├─ Segment                       the rest, packed
//!                           └─ tail                          the newest, as they came
//! ```
//!
//! A new link goes to its page's tail. When that has grown to a sixteenth of the segment, the two are
//! merged into a new segment. Segments are shared with snapshots, so while one is held, adding a link
//! copies only the tail. A renewal or a removal changes its segment in place, or a copy if it is shared.
//!
//! Each link is stored whole in each list that has it, and has no number, so there can be any number.

mod adjacency;
mod hub;
mod links;
mod list;
mod page;
mod segment;
mod stamp;
#[cfg(test)]
mod tests;

pub use adjacency::{Adjacency, Block};
pub use links::Links;
pub use list::List;
pub use segment::{Frame, Packed};
pub use stamp::Stamp;

use crate::event::{Node, Time};

/// A list with fewer links than this is searched, which is faster than an index and takes no memory.
/// It is also the size of a hub's chunks, whose arrays then just fill the allocator's size classes.
const SHORT: usize = 250;

/// A link, as one of its ends sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub neighbour: Node,
    /// The stamp and time of its last `add`.
    pub stamp: Stamp,
    pub time: Time,
}
