//! Which hubs a row scan need not walk.
//!
//! A hub joins countless pairs and gives each very little. If some hubs together cannot lift a pair
//! to the bar, then every pair that matters has another common neighbour and is found through that
//! one. So the scan passes over those hubs, and credits everyone it finds with their weight. This
//! is MaxScore, from text search; it is what makes a star with a million leaves cheap.

use std::cmp::Reverse;

use crate::event::Node;

/// A list shorter than this is cheaper to walk than to think about.
const LONG: usize = 32;
/// What it costs to verify one pair, in steps for each neighbour of the scanned node.
const VERIFYING: usize = 8;
/// No bound is so loose that hubs with this share of the bar could still fall short of it.
const MOST_SHARE: f64 = 2.0;

/// A neighbour of the scanned node, and the list that the scan would walk there.
#[derive(Clone, Copy)]
pub struct Neighbour<'a, Weight> {
    pub node: Node,
    pub weight: Weight,
    pub list: &'a [u32],
}

/// Splits `neighbours` into those to pass over and those to walk.
///
/// `share` gives a weight over the bar. Credit makes false hopes, each of which costs an
/// intersection, so hubs get only `free_share` of the bar unless walking them costs more than
/// verifying everyone else. Then they get as much as `fall_short` allows.
pub fn split<'a, 'b, Weight: Copy>(
    neighbours: &'a mut [Neighbour<'b, Weight>],
    free_share: f64,
    share: impl Fn(Weight) -> f64,
    mut fall_short: impl FnMut(&[Neighbour<Weight>]) -> bool,
) -> (&'a [Neighbour<'b, Weight>], &'a [Neighbour<'b, Weight>]) {
    let steps: usize = neighbours.iter().map(|neighbour| neighbour.list.len()).sum();
    let hubs = itertools::partition(&mut *neighbours, |neighbour| neighbour.list.len() >= LONG);
    neighbours[..hubs].sort_unstable_by_key(|hub| Reverse(hub.list.len()));
    let (mut passed, mut credit, mut saved) = (0, 0.0, 0);
    for (count, hub) in (1..).zip(&neighbours[..hubs]) {
        credit += share(hub.weight);
        saved += hub.list.len();
        if credit > MOST_SHARE {
            break;
        }
        let dominate = saved >= VERIFYING * neighbours.len() * (steps - saved);
        if credit <= free_share || dominate && fall_short(&neighbours[..count]) {
            passed = count;
        }
    }
    neighbours.split_at(passed)
}
