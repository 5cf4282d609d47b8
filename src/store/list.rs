//! One node's list, read across the places where its links lie.

use std::slice::Iter;

use super::Link;
use super::hub::{Chunk, Hub};
use super::segment::Slice;
use crate::event::Node;
use crate::processor::{prefetch, prefetch_list};

/// A node's links. The oldest are in `hub`, and the newest in `tail`.
#[derive(Clone, Copy)]
pub struct List<'a> {
    pub(super) hub: Option<&'a Hub>,
    pub(super) packed: Slice<'a>,
    pub(super) tail: &'a [Link],
}

impl<'a> List<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.hub.map_or(0, Hub::len) + self.packed.len() + self.tail.len()
    }

    /// About how long a search in it takes. It reads less memory than `len` does.
    #[inline]
    pub fn search_cost(self) -> (bool, usize) {
        (self.hub.is_some(), self.packed.len())
    }

    #[inline]
    pub fn contains(self, neighbour: Node) -> bool {
        self.hub.is_some_and(|hub| hub.contains(neighbour))
            || self.packed.find(neighbour).is_some()
            || self.tail.iter().any(|it| it.neighbour == neighbour)
    }

    /// The oldest first.
    #[inline(always)]
    pub fn neighbours(self) -> Neighbours<'a> {
        let (chunks, packed) = (self.chunks().iter(), self.packed.neighbours());
        let (current, packed) =
            if self.hub.is_none() { (packed, &[][..]) } else { (&[][..], packed) };
        Neighbours { current: current.iter(), chunks, packed, tail: self.tail.iter() }
    }

    /// The oldest first.
    pub fn links(self) -> impl Iterator<Item = Link> + Clone {
        self.newest(usize::MAX)
    }

    /// The newest `most` links, the oldest first.
    #[inline]
    pub fn newest(self, most: usize) -> impl Iterator<Item = Link> + Clone {
        let tail = &self.tail[self.tail.len().saturating_sub(most)..];
        let (mut first, mut found) = (self.chunks().len(), tail.len() + self.packed.len());
        while found < most && first > 0 {
            first -= 1;
            found += self.chunks()[first].slice().len();
        }
        let (chunks, packed) = (self.chunks()[first..].iter(), Some(self.packed));
        let mut links = ListLinks { current: self.packed, chunks, packed, tail: tail.iter() };
        links.current = links.next_slice().unwrap_or(self.packed).skip(found.saturating_sub(most));
        links
    }

    /// Up to `most` links that are evenly spread over the list.
    pub fn sample(self, most: usize) -> impl Iterator<Item = Link> {
        let slices = self.chunks().iter().map(Chunk::slice).chain([self.packed]);
        let (mut slices, mut passed, count) = (slices.peekable(), 0, most.min(self.len()));
        (0..count).map(move |step| {
            let at = step * self.len() / count;
            while let Some(slice) = slices.next_if(|slice| passed + slice.len() <= at) {
                passed += slice.len();
            }
            slices.peek().map_or_else(|| self.tail[at - passed], |slice| slice.get(at - passed))
        })
    }

    #[inline]
    pub fn prefetch_neighbours(self) {
        self.packed.prefetch_neighbours();
        prefetch(self.tail, 0);
    }

    /// Prefetches the stamps and times too.
    #[inline]
    pub fn prefetch_links(self) {
        self.packed.prefetch_neighbours();
        self.packed.prefetch_records();
        prefetch_list(self.tail);
    }

    #[inline]
    fn chunks(self) -> &'a [Chunk] {
        self.hub.map_or(&[], Hub::chunks)
    }
}

// The two iterators are written out. With the standard adapters a loop's body would be called from
// several places, and so would not be inlined.

#[derive(Clone)]
pub struct Neighbours<'a> {
    current: Iter<'a, Node>,
    chunks: Iter<'a, Chunk>,
    /// Empty once it has been `current`.
    packed: &'a [Node],
    tail: Iter<'a, Link>,
}

impl<'a> Neighbours<'a> {
    #[inline(always)]
    fn next_slice(&mut self) -> Option<&'a [Node]> {
        match self.chunks.next() {
            Some(chunk) => Some(chunk.slice().neighbours()),
            None if !self.packed.is_empty() => Some(std::mem::take(&mut self.packed)),
            None => self.tail.next().map(|link| std::slice::from_ref(&link.neighbour)),
        }
    }
}

impl Iterator for Neighbours<'_> {
    type Item = Node;

    #[inline(always)]
    fn next(&mut self) -> Option<Node> {
        while self.current.len() == 0 {
            self.current = self.next_slice()?.iter();
        }
        self.current.next().copied()
    }

    #[inline(always)]
    fn fold<T, F: FnMut(T, Node) -> T>(mut self, mut sum: T, mut add: F) -> T {
        let mut next = Some(self.current.as_slice());
        while let Some(slice) = next {
            for &neighbour in slice {
                sum = add(sum, neighbour);
            }
            next = self.next_slice();
        }
        sum
    }
}

#[derive(Clone)]
struct ListLinks<'a> {
    current: Slice<'a>,
    chunks: Iter<'a, Chunk>,
    /// None once it has been `current`.
    packed: Option<Slice<'a>>,
    tail: Iter<'a, Link>,
}

impl<'a> ListLinks<'a> {
    #[inline(always)]
    fn next_slice(&mut self) -> Option<Slice<'a>> {
        self.chunks.next().map(Chunk::slice).or_else(|| self.packed.take())
    }
}

impl Iterator for ListLinks<'_> {
    type Item = Link;

    #[inline(always)]
    fn next(&mut self) -> Option<Link> {
        while self.current.len() == 0 {
            let Some(slice) = self.next_slice() else { return self.tail.next().copied() };
            self.current = slice;
        }
        let link = self.current.get(0);
        self.current = self.current.skip(1);
        Some(link)
    }
}
