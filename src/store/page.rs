//! The lists of 32 consecutive nodes: one packed segment, and a short tail of the newest links.

use std::ops::Range;

use triomphe::Arc;

use super::adjacency::Block;
use super::hub::{self, Hub};
use super::list::List;
use super::segment::{Frame, Packed, Segment};
use super::{Link, SHORT};
use crate::event::Node;
use crate::processor::{prefetch, prefetch_list};

/// The lists in a page.
pub const LISTS: usize = 32;
/// The tail is merged once it has one link for so many in the segment, within these limits.
const PACKED_PER_TAIL: usize = 16;
const TAIL_LIMITS: (usize, usize) = (16, 128);

#[derive(Clone, Default)]
#[repr(C)] // What every access reads lies together.
pub struct Page {
    segment: Segment,
    /// In the order of the lists, and within each the oldest first.
    tail: Vec<Link>,
    hubs: Vec<Arc<Hub>>,
    extents: [Extent; LISTS],
    /// The places in the segment that removals have left unused.
    gaps: usize,
}

/// Where one list's links are.
#[derive(Clone, Copy, Default)]
struct Extent {
    start: u16,
    len: u8,
    tail_start: u8,
    tail_len: u8,
    /// An index into `hubs`, plus one. Zero for the many lists that are short.
    hub: u8,
}

/// Where one link is.
#[derive(Clone, Copy)]
pub enum Place {
    Hub(hub::Place),
    Segment(usize),
    Tail(usize),
}

impl Extent {
    #[inline]
    fn packed(self) -> Range<usize> {
        self.start.into()..usize::from(self.start) + usize::from(self.len)
    }

    #[inline]
    fn tail(self) -> Range<usize> {
        self.tail_start.into()..usize::from(self.tail_start) + usize::from(self.tail_len)
    }
}

impl Page {
    /// A page of the lists that lie one after another in `all`, with these `lengths`.
    pub fn new(all: &Segment, lengths: [u32; LISTS]) -> Page {
        let (mut page, mut end) = (Page::default(), 0);
        let lists = lengths.map(|length| {
            end += length as usize;
            List { hub: None, packed: all.slice(end - length as usize..end), tail: &[] }
        });
        page.pack(lists, all.frame());
        page
    }

    pub fn to_block(&self) -> Block {
        let lists: [List; LISTS] = std::array::from_fn(|list| self.list(list));
        let all = lists.into_iter().flat_map(List::links);
        Block { lengths: lists.map(|list| list.len() as u32), links: Packed::of(all) }
    }

    #[inline(always)]
    pub fn list(&self, list: usize) -> List<'_> {
        let extent = self.extents[list];
        List {
            hub: self.hubs.get(usize::from(extent.hub).wrapping_sub(1)).map(|hub| &**hub),
            packed: self.segment.slice(extent.packed()),
            tail: &self.tail[extent.tail()],
        }
    }

    #[inline]
    pub fn find(&self, list: usize, neighbour: Node) -> Option<Place> {
        let List { hub, packed, tail } = self.list(list);
        let in_tail = tail.iter().position(|it| it.neighbour == neighbour);
        let in_tail = in_tail.map(|at| Place::Tail(self.extents[list].tail().start + at));
        in_tail
            .or_else(|| packed.find(neighbour).map(Place::Segment))
            .or_else(|| hub?.find(neighbour).map(Place::Hub))
    }

    #[inline(always)]
    pub fn get(&self, list: usize, place: Place) -> Link {
        match place {
            Place::Hub(place) => self.hubs[usize::from(self.extents[list].hub) - 1].get(place),
            Place::Segment(at) => self.segment.get(at),
            Place::Tail(at) => self.tail[at],
        }
    }

    #[inline]
    pub fn set(&mut self, list: usize, place: Place, link: Link) {
        match place {
            Place::Hub(place) => self.hub_mut(list).set(place, link),
            Place::Segment(at) => self.segment.set(at, link),
            Place::Tail(at) => self.tail[at] = link,
        }
    }

    #[inline]
    pub fn push(&mut self, list: usize, link: Link) {
        if self.tail.len() == self.tail.capacity() {
            self.make_room();
        }
        self.tail.insert(self.extents[list].tail().end, link);
        self.extents[list].tail_len += 1;
        self.extents[list + 1..].iter_mut().for_each(|later| later.tail_start += 1);
    }

    pub fn remove(&mut self, list: usize, place: Place) {
        match place {
            Place::Hub(place) => self.hub_mut(list).remove(place),
            Place::Segment(at) => {
                self.segment.remove_first(at..self.extents[list].packed().end);
                self.extents[list].len -= 1;
                self.gaps += 1;
                if 4 * self.gaps > self.segment.len() {
                    self.merge();
                }
            }
            Place::Tail(at) => {
                self.tail.remove(at);
                self.extents[list].tail_len -= 1;
                self.extents[list + 1..].iter_mut().for_each(|later| later.tail_start -= 1);
            }
        }
    }

    /// Prefetches what [`Page::list`] reads.
    #[inline]
    pub fn prefetch(&self, list: usize) {
        prefetch(std::slice::from_ref(&self.segment), 0);
        prefetch(std::slice::from_ref(&self.hubs), 0);
        prefetch(&self.extents[..], list);
    }

    /// Prefetches what [`Page::push`] moves.
    #[inline]
    pub fn prefetch_push(&self, list: usize) {
        prefetch_list(&self.tail[self.extents[list].tail().end..]);
        [LISTS / 2, LISTS - 1].into_iter().for_each(|list| prefetch(&self.extents[..], list));
    }

    fn hub_mut(&mut self, list: usize) -> &mut Hub {
        if self.extents[list].hub == 0 {
            self.hubs.push(Arc::default());
            self.extents[list].hub = self.hubs.len() as u8;
        }
        Arc::make_mut(&mut self.hubs[usize::from(self.extents[list].hub) - 1])
    }

    /// The tail grows in small steps, since most tails are far from full at any time.
    #[inline(never)]
    fn make_room(&mut self) {
        let limit = (self.segment.len() / PACKED_PER_TAIL).clamp(TAIL_LIMITS.0, TAIL_LIMITS.1);
        if self.tail.len() >= limit {
            self.merge();
        }
        self.tail.reserve_exact((self.tail.len() / 2).max(8));
    }

    /// Replaces the segment by one that has the tail's links too, and no gaps.
    fn merge(&mut self) {
        let hubs = std::mem::take(&mut self.hubs);
        let lists: [List; LISTS] = std::array::from_fn(|list| self.list(list));
        let frame = match self.segment.frame() {
            frame if self.tail.iter().all(|&link| frame.fits(link)) => frame,
            _ => Frame::covering(lists.into_iter().flat_map(List::links)),
        };
        let mut merged = Page { extents: self.extents, hubs, ..Page::default() };
        merged.pack(lists, frame);
        *self = merged;
    }

    /// Fills a new segment. Lists that are no longer short go to their hubs, in whole chunks.
    fn pack(&mut self, lists: [List; LISTS], frame: Frame) {
        let mut all = Packed::with_capacity(frame, lists.iter().map(|it| it.len() % SHORT).sum());
        for (at, list) in lists.into_iter().enumerate() {
            let start = all.neighbours.len();
            if list.len() < SHORT {
                all.extend(list.packed);
                list.tail.iter().for_each(|&link| all.push(link));
            } else {
                let links: Vec<Link> = list.links().collect();
                let (older, newer) = links.split_at(links.len() - links.len() % SHORT);
                self.hub_mut(at).extend(older);
                newer.iter().for_each(|&link| all.push(link));
            }
            let (len, hub) = ((all.neighbours.len() - start) as u8, self.extents[at].hub);
            self.extents[at] = Extent { start: start as u16, len, hub, ..Extent::default() };
        }
        self.segment = all.into();
    }
}
