//! Which hubs a row scan need not walk.
//!
//! A hub is a common neighbour of very many pairs, and adds little to each. If some hubs together
//! cannot lift a pair to the threshold, then every pair that matters has another common neighbour
//! and is found through that one. So the scan skips those hubs, and adds their weight to the bound
//! of every pair that it finds. This is MaxScore, from text search. It makes a star with a million
//! leaves cheap.

use std::cmp::Reverse;

use crate::event::Node;

/// A list shorter than this is always walked, since skipping it saves too little.
const LONG: usize = 32;
/// What it costs to verify one pair, in steps for each neighbour of the scanned node.
const VERIFYING: usize = 8;
/// Hubs whose weights add up to this multiple of the threshold can always reach it.
const MOST_SHARE: f64 = 2.0;

/// A neighbour of the scanned node, and the list that the scan would walk there.
#[derive(Clone, Copy)]
pub struct Neighbour<'a, Weight> {
    pub node: Node,
    pub weight: Weight,
    pub list: &'a [u32],
}

/// Splits `neighbours` into those to skip and those to walk.
///
/// `share` divides a weight by the threshold. Counting skipped hubs at full weight gives false
/// positives, each of which costs an intersection. So skipped hubs may weigh only `free_share` of
/// the threshold, unless walking them costs more than verifying every other pair. Then as many are
/// skipped as `fall_short` confirms cannot reach the threshold together.
pub fn split<'a, 'b, Weight: Copy>(
    neighbours: &'a mut [Neighbour<'b, Weight>],
    free_share: f64,
    share: impl Fn(Weight) -> f64,
    mut fall_short: impl FnMut(&[Neighbour<Weight>]) -> bool,
) -> (&'a [Neighbour<'b, Weight>], &'a [Neighbour<'b, Weight>]) {
    let steps: usize = neighbours.iter().map(|neighbour| neighbour.list.len()).sum();
    let hubs = itertools::partition(&mut *neighbours, |neighbour| neighbour.list.len() >= LONG);
    neighbours[..hubs].sort_unstable_by_key(|hub| Reverse(hub.list.len()));
    let (mut skipped, mut skipped_weight, mut saved) = (0, 0.0, 0);
    for (count, hub) in (1..).zip(&neighbours[..hubs]) {
        skipped_weight += share(hub.weight);
        saved += hub.list.len();
        if skipped_weight > MOST_SHARE {
            break;
        }
        let dominate = saved >= VERIFYING * neighbours.len() * (steps - saved);
        if skipped_weight <= free_share || dominate && fall_short(&neighbours[..count]) {
            skipped = count;
        }
    }
    neighbours.split_at(skipped)
}
