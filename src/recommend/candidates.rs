//! Where candidates come from. Each source proposes its most promising, and the model ranks them all.

use smallvec::SmallVec;

use super::activity::Activity;
use super::affinity::Affinity;
use super::interactions::PairHistory;
use super::walk::{PathSums, Walk};
use super::{Task, Trending};
use crate::event::Node;
use crate::graph::{Graph, Topology};
use crate::measure::Sparse;
use crate::topk::split_off_lowest;

/// For each candidate that is wanted from a walk, the activity of so many nodes is looked up.
const WEIGHED_PER_CANDIDATE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// Those who were active last, or most.
    Trending,
    /// Those in the user's boundary who have the most links, since few who are trending may be there.
    Boundary,
    /// Those at the other ends of the user's signals.
    Signals,
    /// Those whom the user has interacted with, and where others went from there.
    Interactions,
    /// Those who follow the user.
    Followers,
    /// Those with a common neighbour.
    TwoHops,
    /// Those, and whoever is one hop further.
    ThreeHops,
    /// Where those link who link where the user does.
    Similar,
    /// Where they linked next, after what the user has linked to last.
    Transitions,
    /// Those who share rare attributes with the user.
    Attributes,
}

/// What the sources choose from, for one user.
pub struct Gathered<'a> {
    pub walk: &'a Walk,
    pub pairs: &'a Sparse<PairHistory>,
    pub activity: &'a Activity,
    /// How many of those whom the walk reached the user is linked with.
    pub linked: usize,
    pub trending: &'a Trending,
    pub affinity: &'a Affinity,
    /// For those who share an attribute with the user, the sum of the weights.
    pub matches: &'a Sparse<f32>,
    /// It has the attributes.
    pub graph: &'a Graph,
}

impl Source {
    /// The sources of a task, each with the most that it may add.
    pub fn all(task: Task) -> SmallVec<(Source, usize), 8> {
        let is_wide = task.is_wide();
        let sources = [
            (Source::Trending, usize::MAX, task.has_trending()),
            (Source::Boundary, 64, task.has_trending() && task.has_boundaries),
            (Source::Signals, usize::MAX, task.signal_kinds > 0),
            (Source::Interactions, 256, task.include_linked),
            (Source::Followers, 64, task.kind.is_directed()),
            (Source::TwoHops, 256, !is_wide),
            (Source::ThreeHops, 256, is_wide),
            (Source::Similar, 160, is_wide),
            (Source::Transitions, 32, is_wide),
            (Source::Attributes, 192, task.matches_attributes),
        ];
        sources.into_iter().filter(|it| it.2).map(|it| (it.0, it.1)).collect()
    }

    /// Offers its candidates to `take`, the most promising first, until that has taken `count`.
    pub fn propose(self, from: &Gathered, count: usize, mut take: impl FnMut(Node) -> bool) {
        let Gathered { walk, pairs, activity, linked, trending, affinity, matches, graph } = *from;
        let degree = |node| graph.degree(node) as f32;
        match self {
            Source::Trending => {
                let linked = trending.members().iter().filter(|&&node| graph.degree(node) > 0);
                linked.for_each(|&node| _ = take(node))
            }
            Source::Signals => affinity.signalled().for_each(|node| _ = take(node)),
            Source::Boundary => {
                offer_best(affinity.in_boundary(graph).map(|it| (it, degree(it))), count, take)
            }
            Source::Attributes => {
                let priorities =
                    matches.iter().map(|(it, sum)| (it, sum + 1.5 * degree(it).ln_1p()));
                offer_best(priorities, count, take)
            }
            Source::Interactions => {
                offer_best(pairs.iter().map(|(node, pair)| (node, pair.strength())), count, take)
            }
            _ => {
                let reached = walk.reached().map(|(node, paths)| (node, self.priority(paths)));
                let liveliness = |nodes: &[Node]| {
                    // Whoever is taken is looked up next.
                    nodes.iter().for_each(|&node| graph.prefetch_degree(node));
                    activity.rough_counts(nodes).map(|it| (0.5 + it).sqrt()).collect()
                };
                offer_weighted(
                    reached,
                    count,
                    WEIGHED_PER_CANDIDATE * count + linked,
                    liveliness,
                    take,
                )
            }
        }
    }

    #[inline]
    fn priority(self, paths: &PathSums) -> f32 {
        match self {
            Source::Followers if paths.direct[1] > 0.0 => paths.direct[1].recip(),
            Source::TwoHops if paths.mutual() > 0.0 => paths.closeness(),
            Source::ThreeHops => paths.closeness(),
            Source::Similar => paths.similar.reduce_add(),
            Source::Transitions => paths.transitions.reduce_add(),
            _ => 0.0,
        }
    }
}

/// Offers the nodes with a priority above zero to `take`, until it has taken `count`. It takes the
/// same as if they were sorted, but they are only partitioned.
pub fn offer_best(
    priorities: impl Iterator<Item = (Node, f32)>,
    count: usize,
    take: impl FnMut(Node) -> bool,
) {
    offer_keys(&mut keys(priorities), count, take);
}

/// The same, with each priority multiplied by a weight that takes a cache miss to find. So only the
/// best are weighed, `at_once` at a time, and the others wait until those have run out.
pub fn offer_weighted(
    priorities: impl Iterator<Item = (Node, f32)>,
    mut count: usize,
    at_once: usize,
    weights: impl Fn(&[Node]) -> Vec<f32>,
    mut take: impl FnMut(Node) -> bool,
) {
    let mut rest = &mut keys(priorities)[..];
    while count > 0 && !rest.is_empty() {
        let best = split_off_lowest(&mut rest, at_once);
        let nodes: Vec<Node> = best.iter().map(|&key| key as Node).collect();
        for (it, weight) in best.iter_mut().zip(weights(&nodes)) {
            *it = key((*it as Node, f32::from_bits(!(*it >> 32) as u32) * weight));
        }
        count = offer_keys(best, count, &mut take);
    }
}

/// Lower is better. Positive floats are ordered as their bits are.
fn key((node, priority): (Node, f32)) -> u64 {
    u64::from(!priority.to_bits()) << 32 | u64::from(node)
}

fn keys(priorities: impl Iterator<Item = (Node, f32)>) -> Vec<u64> {
    let mut keys = Vec::with_capacity(priorities.size_hint().0);
    keys.extend(priorities.filter(|it| it.1 > 0.0).map(key));
    keys
}

/// Returns how many of `count` are still to be taken.
fn offer_keys(mut keys: &mut [u64], mut count: usize, mut take: impl FnMut(Node) -> bool) -> usize {
    let mut round = count;
    while count > 0 && !keys.is_empty() {
        let best = split_off_lowest(&mut keys, round);
        if best.len() > count {
            best.sort_unstable();
        }
        count -= best.iter().filter(|&&key| take(key as Node)).take(count).count();
        round = count.max(round / 2).max(32);
    }
    count
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn weighted_offers_are_those_of_sorting_each_round() {
        let mut rng = fastrand::Rng::with_seed(0);
        let sorted = |all: Vec<(Node, f32)>| {
            all.into_iter().sorted_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)))
        };
        let (weight, is_wanted) =
            (|node: Node| 0.5 + (node % 7) as f32, |node: Node| !node.is_multiple_of(3));
        for _ in 0..200 {
            let all = (0..rng.u32(..150)).map(|node| (node, f32::from(rng.u8(..9)))).collect_vec();
            let (count, at_once, mut found) = (rng.usize(..60), rng.usize(1..80), Vec::new());
            let weights = |nodes: &[Node]| nodes.iter().copied().map(weight).collect();
            let take = |node| is_wanted(node).then(|| found.push(node)).is_some();
            offer_weighted(all.iter().copied(), count, at_once, weights, take);

            let rounds = sorted(all)
                .filter(|it| it.1 > 0.0)
                .map(|it| (it.0, it.1 * weight(it.0)))
                .collect_vec();
            let offered = rounds.chunks(at_once).flat_map(|round| sorted(round.to_vec()));
            let wanted = offered.map(|it| it.0).filter(|&it| is_wanted(it)).take(count);
            assert_eq!(found.into_iter().sorted().collect_vec(), wanted.sorted().collect_vec());
        }
    }
}
