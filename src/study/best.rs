//! The best pairs by any predictor, with ties broken by a seeded draw.
//!
//! Rows are taken in parallel, and each is told the score that it has to reach. Since score and lot
//! put all pairs in one order, the list does not depend on which rows came first.

use std::cmp::Ordering;

use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::graph::StaticGraph;
use super::predictors::{Predictor, Scores, Scratch, Workshop, blunted};
use crate::graph::{Node, Pair, Topology};
use crate::rank::Scored;

/// Which of equally scored pairs make a list.
#[derive(Clone, Copy, PartialEq)]
pub enum Ties {
    /// Whichever are found fastest.
    Free,
    /// Each is as likely as the next, as an experiment needs.
    Drawn,
}

/// A score without its noise, and the lot that the pair drew.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Standing(f64, u64);

impl Standing {
    fn of(pair: Pair, score: f64, seed: u64) -> Standing {
        let mix = |seed| fastrand::Rng::with_seed(seed).u64(..);
        Standing(blunted(score), mix(mix(pair.key()) ^ seed))
    }
}

fn best_first<T>(a: &(Standing, T), b: &(Standing, T)) -> Ordering {
    b.0.partial_cmp(&a.0).expect("no score is NaN")
}

/// The best `length` candidates, best first.
pub fn pairs(
    graph: &StaticGraph,
    predictor: &dyn Predictor,
    length: usize,
    seed: u64,
) -> Vec<Scored> {
    let least = sift(graph, length, seed, f64::NEG_INFINITY, |node, _, scratch| {
        predictor.at_least(node, scratch)
    });
    let floor = least.get(length - 1).map_or(f64::NEG_INFINITY, |last| last.score);
    sift(graph, length, seed, floor, |node, floor, scratch| {
        predictor.contenders(node, floor, scratch)
    })
}

/// The best `length` of one user's row who are `eligible`, best first.
pub fn nodes(
    user: Node,
    mut row: Scores,
    length: usize,
    seed: u64,
    eligible: impl Fn(Node) -> bool,
) -> Scores {
    row.retain(|&(other, _)| other != user);
    let drawn = row.into_iter().map(|it| (Standing::of(Pair::new(user, it.0), it.1, seed), it));
    drawn
        .filter(|(_, it)| eligible(it.0))
        .k_smallest_by(length, best_first)
        .map(|it| it.1)
        .collect()
}

/// `floor` is a score that `length` candidates are known to reach.
fn sift(
    graph: &StaticGraph,
    length: usize,
    seed: u64,
    floor: f64,
    row: impl Fn(Node, f64, &mut Scratch) -> Scores + Sync,
) -> Vec<Scored> {
    let cut = |kept: &mut Vec<(Standing, Scored)>| {
        kept.select_nth_unstable_by(length - 1, best_first);
        kept.truncate(length);
        kept[length - 1].0
    };
    // Scores that differ only by noise tie, so the row must show those just under the bar too.
    let lowered = |score: f64| score - score.abs() * 1e-9;
    let shared = Mutex::new((Standing(lowered(floor), 0), Vec::new()));
    let workshop = Workshop::default();
    graph.nodes().into_par_iter().filter(|&node| graph.degree(node) > 0).for_each(|node| {
        let bar = shared.lock().0;
        let scores = workshop.with(|scratch| row(node, lowered(bar.0), scratch));
        let owned = scores
            .into_iter()
            .filter(|&(other, score)| score >= lowered(bar.0) && graph.owns(node, other));
        let found = owned.map(|(other, score)| Scored { pair: Pair::new(node, other), score });
        let found = found.map(|it| (Standing::of(it.pair, it.score, seed), it));
        let found = found
            .filter(|(standing, it)| *standing > bar && graph.is_candidate(it.pair))
            .collect_vec();
        let (bar, kept) = &mut *shared.lock();
        kept.extend(found.into_iter().filter(|it| it.0 > *bar));
        if kept.len() / 2 >= length {
            *bar = cut(kept);
        }
    });
    let mut kept = shared.into_inner().1;
    kept.par_sort_unstable_by(best_first);
    kept.into_iter().take(length).map(|(_, scored)| scored).collect()
}
