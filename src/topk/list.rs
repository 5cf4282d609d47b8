//! Scored pairs and their order.

use crate::event::{Node, Pair};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scored {
    pub pair: Pair,
    pub score: f64,
}

/// Lower for a higher score, and then for a lower key.
fn rank(score: f64, key: u64) -> u128 {
    u128::from(descending(score.to_bits())) << 64 | u128::from(key)
}

/// Maps a float's bits to an integer that falls as the float rises. It is its own inverse.
fn descending(bits: u64) -> u64 {
    bits ^ (!(bits as i64 >> 63) as u64 >> 1)
}

/// Cuts `list` to its best `length` pairs, best first. Among equals, lower nodes come first.
pub fn keep_best(list: &mut Vec<Scored>, length: usize) {
    let rank = |scored: &Scored| rank(scored.score, scored.pair.key());
    if list.len() > length {
        list.select_nth_unstable_by_key(length, rank);
        list.truncate(length);
    }
    list.sort_unstable_by_key(rank);
}

/// The score that a pair must beat to enter a sorted list: zero while it has room.
pub fn kth_score(list: &[Scored], length: usize) -> f64 {
    list.get(length.wrapping_sub(1)).map_or(0.0, |last| last.score)
}

/// The `length` best nodes that do not score zero and are `eligible`: best first, and among equals
/// lower first. Eligibility is costly, so it is asked only of those who would make the list.
pub fn best_nodes(
    scores: impl Iterator<Item = (Node, f64)>,
    length: usize,
    eligible: impl Fn(Node) -> bool,
) -> Vec<(Node, f64)> {
    let rank = |(node, score): (Node, f64)| rank(score, node.into());
    let unrank = |&rank: &u128| (rank as Node, f64::from_bits(descending((rank >> 64) as u64)));
    let (mut ranks, mut threshold) = (Vec::new(), u128::MAX);
    let room = length.saturating_mul(4).max(512);
    for scored in scores.filter(|&(_, score)| score != 0.0) {
        ranks.extend(Some(rank(scored)).filter(|&it| it < threshold));
        if ranks.len() >= room {
            ranks = best_ranks(&mut ranks, length, |it| eligible(it as Node));
            threshold = ranks.get(length.wrapping_sub(1)).copied().unwrap_or(threshold);
        }
    }
    best_ranks(&mut ranks, length, |it| eligible(it as Node)).iter().map(unrank).collect()
}

/// The lowest `length` eligible ranks, in order. It asks about few more than those.
fn best_ranks(mut rest: &mut [u128], length: usize, eligible: impl Fn(u128) -> bool) -> Vec<u128> {
    let (mut list, mut round) = (Vec::new(), length);
    while list.len() < length && !rest.is_empty() {
        let best = split_off_lowest(&mut rest, round);
        best.sort_unstable();
        list.extend(best.iter().copied().filter(|&it| eligible(it)).take(length - list.len()));
        round = round.saturating_mul(2);
    }
    list
}

/// Takes the lowest `count` of `keys`, in no order.
pub fn split_off_lowest<'a, T: Ord>(keys: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    if count < keys.len() {
        keys.select_nth_unstable(count);
    }
    keys.split_off_mut(..count.min(keys.len())).expect("there are so many")
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn the_best_nodes_are_those_that_a_full_sort_gives() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..100 {
            let mut scores =
                (0..rng.u32(..3000)).map(|node| (node, f64::from(rng.u8(..40)))).collect_vec();
            rng.shuffle(&mut scores);
            let (length, one_in) = (rng.usize(..200), rng.u32(1..30));
            let eligible = |node: Node| node.is_multiple_of(one_in);
            let wanted = scores.iter().copied().filter(|it| it.1 > 0.0 && eligible(it.0));
            let wanted =
                wanted.sorted_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))).take(length);
            assert_eq!(best_nodes(scores.iter().copied(), length, eligible), wanted.collect_vec());
        }
    }
}
