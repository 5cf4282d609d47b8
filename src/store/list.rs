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
        self.packed.find(neighbour).is_some()
            || self.tail.iter().any(|it| it.neighbour == neighbour)
            || self.hub.is_some_and(|hub| hub.contains(neighbour))
    }

    /// The oldest first.
    #[inline]
    pub fn neighbours(self) -> Neighbours<'a> {
        Neighbours {
            current: [].iter(),
            chunks: self.chunks().iter(),
            packed: self.packed.neighbours(),
            tail: self.tail.iter(),
        }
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
        let mut excess = found.saturating_sub(most);
        let slices = self.chunks()[first..].iter().map(Chunk::slice).chain([self.packed]);
        let slices = slices.map(move |slice| slice.skip(std::mem::take(&mut excess)));
        slices.flat_map(Slice::links).chain(tail.iter().copied())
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

/// A chain of slices. It is written out, since the standard adapters make hot loops far larger.
#[derive(Clone)]
pub struct Neighbours<'a> {
    current: Iter<'a, Node>,
    chunks: Iter<'a, Chunk>,
    packed: &'a [Node],
    tail: Iter<'a, Link>,
}

impl<'a> Neighbours<'a> {
    #[inline]
    fn next_slice(&mut self) -> &'a [Node] {
        match self.chunks.next() {
            Some(chunk) => chunk.slice().neighbours(),
            None => std::mem::take(&mut self.packed),
        }
    }

    #[inline]
    fn has_slices(&self) -> bool {
        self.chunks.len() > 0 || !self.packed.is_empty()
    }
}

impl Iterator for Neighbours<'_> {
    type Item = Node;

    #[inline]
    fn next(&mut self) -> Option<Node> {
        while self.current.len() == 0 && self.has_slices() {
            self.current = self.next_slice().iter();
        }
        self.current.next().copied().or_else(|| self.tail.next().map(|link| link.neighbour))
    }

    #[inline]
    fn fold<T, F: FnMut(T, Node) -> T>(mut self, mut sum: T, mut add: F) -> T {
        let mut slice = self.current.as_slice();
        if slice.is_empty() {
            slice = self.next_slice();
        }
        loop {
            sum = slice.iter().copied().fold(sum, &mut add);
            if !self.has_slices() {
                return self.tail.map(|link| link.neighbour).fold(sum, add);
            }
            slice = self.next_slice();
        }
    }
}
