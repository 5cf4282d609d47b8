//! Links side by side: their neighbours in one array, and their stamps and times packed in another.
//!
//! Packing is by frame of reference. Each value is stored as its distance from the segment's least,
//! in as few bytes as the greatest needs. That is about 7 bytes for both, where they would take 12.

use std::ops::Range;

use triomphe::Arc;

use super::{Link, Stamp};
use crate::event::{Node, Time};
use crate::processor::{prefetch, prefetch_list};

/// Nanoseconds in a second, a millisecond and so on. Most logs' times are whole in one of these.
const UNITS: [u32; 4] = [1_000_000_000, 1_000_000, 1000, 1];
/// Records are read as 16 bytes and masked, so the last one needs this many after it.
const PADDING: usize = size_of::<u128>();

/// How a link's stamp and time become a record: the stamp's bytes, then the time's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    pub stamp_base: u32,
    pub stamp_bytes: u8,
    pub time_base: i64,
    pub time_unit: u32,
    pub time_bytes: u8,
}

/// Its clones share its arrays until one of them is changed.
#[derive(Clone)]
pub struct Segment {
    neighbours: Arc<[Node]>,
    records: Arc<[u8]>,
    frame: Frame,
}

/// Some consecutive links of a segment.
#[derive(Clone, Copy)]
pub struct Slice<'a> {
    segment: &'a Segment,
    start: usize,
    end: usize,
}

/// A segment that is being built, or is on its way to or from a checkpoint.
pub struct Packed {
    pub neighbours: Vec<Node>,
    pub records: Vec<u8>,
    pub frame: Frame,
}

impl Frame {
    /// The narrowest that fits all of `links`.
    pub fn covering(links: impl Iterator<Item = Link>) -> Frame {
        let (mut stamps, mut times, mut unit) = ([u32::MAX, 0], [i64::MAX, i64::MIN], 0);
        links.for_each(|Link { stamp: Stamp(stamp), time, .. }| {
            stamps = [stamps[0].min(stamp), stamps[1].max(stamp)];
            let (time, other) = (time.nanos(), times[0].min(times[1]));
            while times[0] <= times[1] && time.abs_diff(other) % u64::from(UNITS[unit]) != 0 {
                unit += 1;
            }
            times = [times[0].min(time), times[1].max(time)];
        });
        let bytes = |most: u64| (u64::BITS - most.leading_zeros()).div_ceil(8) as u8;
        let time_span = times[1].max(times[0]).abs_diff(times[0]);
        Frame {
            stamp_base: stamps[0],
            stamp_bytes: bytes(stamps[1].saturating_sub(stamps[0]).into()),
            time_base: times[0],
            time_unit: UNITS[unit],
            time_bytes: bytes(time_span / u64::from(UNITS[unit])),
        }
    }

    pub fn fits(self, link: Link) -> bool {
        self.decode(link.neighbour, self.encode(link)) == link
    }

    #[inline]
    fn width(self) -> usize {
        usize::from(self.stamp_bytes + self.time_bytes)
    }

    /// What does not fit is cut off.
    #[inline]
    fn encode(self, Link { stamp, time, .. }: Link) -> u128 {
        let stamp = u64::from(stamp.0.wrapping_sub(self.stamp_base)) & mask(self.stamp_bytes);
        let time = time.nanos().wrapping_sub(self.time_base) as u64 / u64::from(self.time_unit);
        u128::from(stamp) | u128::from(time & mask(self.time_bytes)) << (8 * self.stamp_bytes)
    }

    /// It ignores the bytes after the record.
    #[inline(always)]
    fn decode(self, neighbour: Node, record: u128) -> Link {
        let stamp = (record as u64 & mask(self.stamp_bytes)) as u32;
        let units = (record >> (8 * self.stamp_bytes)) as u64 & mask(self.time_bytes);
        let time = self.time_base.wrapping_add_unsigned(units.wrapping_mul(self.time_unit.into()));
        let stamp = Stamp(self.stamp_base.wrapping_add(stamp));
        Link { neighbour, stamp, time: Time::from_nanos(time) }
    }
}

#[inline]
fn mask(bytes: u8) -> u64 {
    u64::MAX.unbounded_shr(64 - 8 * u32::from(bytes))
}

impl Segment {
    pub fn of(links: impl Iterator<Item = Link> + Clone) -> Segment {
        Packed::of(links).into()
    }

    pub fn len(&self) -> usize {
        self.neighbours.len()
    }

    pub fn frame(&self) -> Frame {
        self.frame
    }

    #[inline]
    pub fn slice(&self, Range { start, end }: Range<usize>) -> Slice<'_> {
        Slice { segment: self, start, end }
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> Link {
        self.frame.decode(self.neighbours[at], self.record(at))
    }

    /// Gives the link at this place another stamp and time. If they do not fit, the frame widens.
    pub fn set(&mut self, at: usize, link: Link) {
        let (record, width) = (self.frame.encode(link), self.frame.width());
        if self.frame.decode(link.neighbour, record) == link {
            make_mut(&mut self.records)[at * width..][..width]
                .copy_from_slice(&record.to_le_bytes()[..width]);
        } else {
            *self =
                Segment::of((0..self.len()).map(|it| if it == at { link } else { self.get(it) }));
        }
    }

    /// Overwrites the first link of `range` by moving the others down. The last place is then unused.
    pub fn remove_first(&mut self, Range { start, end }: Range<usize>) {
        let width = self.frame.width();
        make_mut(&mut self.neighbours).copy_within(start + 1..end, start);
        make_mut(&mut self.records).copy_within((start + 1) * width..end * width, start * width);
    }

    #[inline]
    fn record(&self, at: usize) -> u128 {
        let bytes = self.records[at * self.frame.width()..].first_chunk();
        u128::from_le_bytes(*bytes.expect("the records are padded"))
    }
}

impl Default for Segment {
    fn default() -> Segment {
        Segment::of(std::iter::empty())
    }
}

fn make_mut<T: Copy>(shared: &mut Arc<[T]>) -> &mut [T] {
    if !shared.is_unique() {
        *shared = Arc::from(&shared[..]);
    }
    Arc::get_mut(shared).expect("it is not shared")
}

impl<'a> Slice<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.end - self.start
    }

    #[inline]
    pub fn neighbours(self) -> &'a [Node] {
        &self.segment.neighbours[self.start..self.end]
    }

    #[inline]
    pub fn links(self) -> impl Iterator<Item = Link> + Clone {
        (self.start..self.end).map(|at| self.segment.get(at))
    }

    #[inline(always)]
    pub fn get(self, at: usize) -> Link {
        self.segment.get(self.start + at)
    }

    /// All but the first `count`.
    #[inline]
    pub fn skip(self, count: usize) -> Slice<'a> {
        Slice { start: self.start + count, ..self }
    }

    /// The neighbour's place in the segment.
    #[inline]
    pub fn find(self, neighbour: Node) -> Option<usize> {
        const BLOCK: usize = 16;
        let (neighbours, (first, blocks)) = (self.neighbours(), self.neighbours().as_rchunks());
        // Without an early exit, a block is compared in vector registers.
        let has_it = |block: &[Node]| block.iter().fold(false, |has, &it| has | (it == neighbour));
        // From the newest, which are the likeliest to be renewed.
        let end = match blocks.iter().rposition(|block: &[Node; BLOCK]| has_it(block)) {
            Some(block) => first.len() + (block + 1) * BLOCK,
            None => has_it(first).then_some(first.len())?,
        };
        Some(self.start + neighbours[..end].iter().rposition(|&it| it == neighbour)?)
    }

    #[inline]
    pub fn prefetch_neighbours(self) {
        prefetch_list(self.neighbours());
    }

    #[inline]
    pub fn prefetch_records(self) {
        prefetch_list(self.records());
        prefetch(&self.segment.records, 0);
    }

    #[inline]
    fn records(self) -> &'a [u8] {
        let width = self.segment.frame.width();
        &self.segment.records[self.start * width..self.end * width]
    }
}

impl Packed {
    pub fn with_capacity(frame: Frame, links: usize) -> Packed {
        let records = Vec::with_capacity(links * frame.width() + PADDING);
        Packed { neighbours: Vec::with_capacity(links), records, frame }
    }

    pub fn of(links: impl Iterator<Item = Link> + Clone) -> Packed {
        let mut packed = Packed::with_capacity(Frame::covering(links.clone()), links.size_hint().0);
        links.for_each(|link| packed.push(link));
        packed
    }

    /// Adds a link that fits the frame.
    #[inline]
    pub fn push(&mut self, link: Link) {
        debug_assert!(self.frame.fits(link));
        let end = self.records.len() + self.frame.width();
        self.neighbours.push(link.neighbour);
        self.records.extend_from_slice(&self.frame.encode(link).to_le_bytes());
        self.records.truncate(end);
    }

    /// Adds links that fit the frame. If it is their own, they are copied without being decoded.
    #[inline]
    pub fn extend(&mut self, slice: Slice) {
        if slice.segment.frame == self.frame {
            self.neighbours.extend_from_slice(slice.neighbours());
            self.records.extend_from_slice(slice.records());
        } else {
            slice.links().for_each(|link| self.push(link));
        }
    }

    /// Whether it can be made a [`Segment`].
    pub fn is_valid(&self) -> bool {
        let Frame { stamp_bytes, time_bytes, time_unit, .. } = self.frame;
        (stamp_bytes <= 4 && time_bytes <= 8 && UNITS.contains(&time_unit))
            && self.records.len() == self.neighbours.len() * self.frame.width()
    }
}

impl From<Packed> for Segment {
    fn from(Packed { neighbours, mut records, frame }: Packed) -> Segment {
        records.extend_from_slice(&[0; PADDING]);
        Segment { neighbours: neighbours[..].into(), records: records[..].into(), frame }
    }
}
