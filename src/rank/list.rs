//! Scored pairs and their order.

use std::cmp::Reverse;

use crate::graph::Pair;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scored {
    pub pair: Pair,
    pub score: f64,
}

/// Cuts `list` to its best `length` pairs, best first. Among equals, lower nodes come first.
pub fn keep_best(list: &mut Vec<Scored>, length: usize) {
    // Positive floats are ordered as their bits are.
    let rank = |scored: &Scored| (Reverse(scored.score.to_bits()), scored.pair);
    if list.len() > length {
        list.select_nth_unstable_by_key(length, rank);
        list.truncate(length);
    }
    list.sort_unstable_by_key(rank);
}

/// The score that a pair must beat to enter a sorted list: zero while it has room.
pub fn cut(list: &[Scored], length: usize) -> f64 {
    list.get(length.wrapping_sub(1)).map_or(0.0, |last| last.score)
}
