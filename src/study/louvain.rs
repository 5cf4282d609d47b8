//! Louvain communities: move nodes while modularity gains, merge each community into a node, and repeat.

use itertools::Itertools;

use crate::graph::{FrozenGraph, Topology};
use crate::measure::Tally;

/// A level is done once a pass over its nodes gains less modularity than this.
const SMALL_GAIN: f64 = 1e-7;

/// Each node's links with their weights. A link to itself stands for both its ends.
type Level = Vec<Vec<(u32, f64)>>;

/// Each node's community, a number below the number of nodes.
pub fn communities(graph: &FrozenGraph, seed: u64) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut level: Level =
        graph.nodes().map(|node| graph.neighbours(node).map(|it| (it, 1.0)).collect()).collect();
    let mut of_node = graph.nodes().collect_vec();
    loop {
        let chosen = move_nodes(&level, &mut rng);
        let members = (0..level.len()).sorted_by_key(|&node| chosen[node]).collect_vec();
        let groups = members.chunk_by(|&a, &b| chosen[a] == chosen[b]).collect_vec();
        if groups.len() == level.len() {
            return of_node;
        }
        let (mut group_of, mut weights) = (vec![0; level.len()], Tally::default());
        (0..)
            .zip(&groups)
            .for_each(|(number, group)| group.iter().for_each(|&it| group_of[it] = number));
        of_node.iter_mut().for_each(|it| *it = group_of[*it as usize]);
        weights.make_room(groups.len());
        let merged = groups.iter().map(|group| {
            let links = group.iter().flat_map(|&member| &level[member]);
            links.for_each(|&(other, weight)| *weights.entry(group_of[other as usize]) += weight);
            weights.take()
        });
        level = merged.collect();
    }
}

/// Moves each node to the neighbouring community that gains most, until that gains next to nothing.
fn move_nodes(level: &Level, rng: &mut fastrand::Rng) -> Vec<u32> {
    let strengths =
        level.iter().map(|links| links.iter().map(|link| link.1).sum::<f64>()).collect_vec();
    let total: f64 = strengths.iter().sum();
    let (mut chosen, mut volumes) = ((0..level.len() as u32).collect_vec(), strengths.clone());
    let (mut order, mut ties) = ((0..level.len()).collect_vec(), Tally::<f64>::default());
    rng.shuffle(&mut order);
    ties.make_room(level.len());
    loop {
        let mut gained = 0.0;
        for &node in &order {
            let links = level[node].iter().filter(|link| link.0 as usize != node);
            links.for_each(|&(other, weight)| *ties.entry(chosen[other as usize]) += weight);
            volumes[chosen[node] as usize] -= strengths[node];
            let gain = |community: u32, tie: f64| {
                tie - volumes[community as usize] * strengths[node] / total
            };
            let staying = gain(chosen[node], *ties.get(chosen[node]));
            let mut best = staying;
            ties.drain(|community, tie| {
                if gain(community, tie) > best {
                    (best, chosen[node]) = (gain(community, tie), community);
                }
            });
            volumes[chosen[node] as usize] += strengths[node];
            gained += best - staying;
        }
        if total == 0.0 || 2.0 * gained / total < SMALL_GAIN {
            return chosen;
        }
    }
}
