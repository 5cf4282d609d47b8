//! Copy-on-write collections, of which the graph is built.
//!
//! A clone shares its contents with the original, and a write copies only the few kilobytes around
//! it, if those are still shared. So a snapshot costs one pointer for every 64 leaves, and whoever
//! reads one needs no lock. No collection moves all its items at once, so growing causes no pause.

mod map;
mod table;
mod vec;

pub use map::CowMap;
pub use table::CowTable;
pub use vec::CowVec;
