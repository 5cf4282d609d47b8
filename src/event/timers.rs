//! Pairs that are to be looked at again once event time reaches a deadline.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::{Pair, Time};

#[derive(Default)]
pub struct Timers(BinaryHeap<Reverse<(Time, Pair)>>);

impl Timers {
    pub fn set(&mut self, deadline: Time, pair: Pair) {
        self.0.push(Reverse((deadline, pair)));
    }

    /// Takes the earliest timer, if it is due.
    pub fn pop_due(&mut self, now: Time) -> Option<(Time, Pair)> {
        self.0.peek_mut().filter(|first| first.0.0 <= now).map(|first| PeekMut::pop(first).0)
    }
}
