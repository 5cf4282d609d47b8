//! The older links of a long list, in chunks. Many chunks have an index, so that no operation reads them all.

use super::segment::{Segment, Slice};
use super::{Link, SHORT};
use crate::cow::CowMap;
use crate::event::Node;

/// So many chunks are searched one by one, since an index takes more memory than their links do.
const MOST_UNINDEXED: usize = 4;

#[derive(Clone, Default)]
pub struct Hub {
    /// The oldest first.
    chunks: Vec<Chunk>,
    len: usize,
    /// Each neighbour's chunk. Empty while there are few chunks.
    index: CowMap<Node, u32>,
}

#[derive(Clone)]
pub struct Chunk {
    segment: Segment,
    /// Removals leave unused places after so many links.
    len: usize,
}

/// A chunk, and a place in it.
pub type Place = (usize, usize);

impl Chunk {
    #[inline]
    pub fn slice(&self) -> Slice<'_> {
        self.segment.slice(0..self.len)
    }
}

impl Hub {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    pub fn contains(&self, neighbour: Node) -> bool {
        self.index.contains(neighbour) || self.index.is_empty() && self.find(neighbour).is_some()
    }

    pub fn find(&self, neighbour: Node) -> Option<Place> {
        let find_in = |chunk: usize| Some((chunk, self.chunks[chunk].slice().find(neighbour)?));
        match self.index.is_empty() {
            true => (0..self.chunks.len()).rev().find_map(find_in),
            false => find_in(*self.index.get(neighbour)? as usize),
        }
    }

    #[inline(always)]
    pub fn get(&self, (chunk, at): Place) -> Link {
        self.chunks[chunk].segment.get(at)
    }

    pub fn set(&mut self, (chunk, at): Place, link: Link) {
        self.chunks[chunk].segment.set(at, link);
    }

    /// Adds links that are newer than all that it has.
    pub fn extend(&mut self, links: &[Link]) {
        let unindexed = if self.index.is_empty() { 0 } else { self.chunks.len() };
        let chunk = |it: &[Link]| Chunk { segment: Segment::of(it.iter().copied()), len: it.len() };
        self.chunks.extend(links.chunks(SHORT).map(chunk));
        self.len += links.len();
        if self.chunks.len() > MOST_UNINDEXED {
            for (at, chunk) in (0..).zip(&self.chunks).skip(unindexed) {
                chunk.slice().neighbours().iter().for_each(|&it| _ = self.index.insert(it, at));
            }
        }
    }

    pub fn remove(&mut self, place @ (chunk, at): Place) {
        self.index.remove(self.get(place).neighbour);
        let Chunk { segment, len } = &mut self.chunks[chunk];
        segment.remove_first(at..*len);
        (*len, self.len) = (*len - 1, self.len - 1);
        // Only once half the places are unused, so that this takes constant time for each removal.
        if 2 * self.len <= (self.chunks.len() - 1) * SHORT {
            let links: Vec<Link> = self.chunks.iter().flat_map(|it| it.slice().links()).collect();
            *self = Hub::default();
            self.extend(&links);
        }
    }
}
