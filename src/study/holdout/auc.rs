//! The ROC curve of held-out links against all pairs that are no link at all.
//!
//! Each such pair is counted by where its score falls among the held-out links'. Blank pairs are
//! counted without being visited. Where even the others are too many, a seeded sample stands in.

use itertools::Itertools;

use super::levels::Levels;
use crate::event::Pair;
use crate::graph::{FrozenGraph, Topology};
use crate::study::predictors::{Predictor, denoised, score_all};

/// The most steps for an exact curve: some seconds.
const AFFORDABLE: f64 = 2e9;
/// How many of each kind are sampled where a pair's score is cheap, and where it takes a row.
const LARGE_SAMPLE: usize = 200_000;
const SMALL_SAMPLE: usize = 2000;

pub struct Roc {
    pub levels: Levels,
    /// For each level, rising: the held-out links there, and the other pairs.
    counts: Vec<[f64; 2]>,
    /// The share of held-out links that were left out. None if no pair was.
    unsampled: Option<f64>,
}

impl Roc {
    /// `whole` has the held-out links too, and `scored` is the graph of `predictor`.
    /// If it is exact, [`Roc::add_non_links`] must follow.
    pub fn new(
        whole: &FrozenGraph,
        scored: &FrozenGraph,
        predictor: &dyn Predictor,
        held_out: &[Pair],
        seed: u64,
    ) -> Roc {
        let mut rng = fastrand::Rng::with_seed(seed);
        let users = whole.nodes().filter(|&node| whole.has_list(node)).collect_vec();
        let targets = whole.nodes().filter(|&node| whole.is_target(node)).collect_vec();
        // In an all but complete graph, a sample would take long to find.
        let is_exact = predictor.cost() <= AFFORDABLE || non_links(whole) < whole.link_count();
        let size = if predictor.scores_pairs_cheaply() { LARGE_SAMPLE } else { SMALL_SAMPLE };
        let links = rng.choose_multiple(
            held_out.iter().copied(),
            if is_exact { held_out.len() } else { size },
        );

        let mut scores = comparable_scores(scored, predictor, &links);
        scores.sort_unstable_by(f64::total_cmp);
        let (held, distinct): (Vec<usize>, Vec<f64>) =
            scores.into_iter().dedup_with_count().unzip();
        let levels = Levels::new(distinct);
        let mut counts = vec![[0.0; 2]; levels.count()];
        held.into_iter().enumerate().for_each(|(at, count)| counts[2 * at + 1][0] = count as f64);
        if is_exact {
            return Roc { levels, counts, unsampled: None };
        }

        let drawn =
            std::iter::repeat_with(|| [&users, &targets].map(|it| it[rng.usize(..it.len())]));
        let drawn = drawn.filter(|[a, b]| a != b).map(|ends| whole.kind().pair(ends));
        let sample = drawn.filter(|&pair| !whole.is_linked(pair)).take(size).collect_vec();
        comparable_scores(scored, predictor, &sample)
            .into_iter()
            .for_each(|score| counts[levels.of(score)][1] += 1.0);
        Roc { levels, counts, unsampled: Some(1.0 - links.len() as f64 / held_out.len() as f64) }
    }

    pub fn is_exact(&self) -> bool {
        self.unsampled.is_none()
    }

    /// Each of the `tallies` counts some pairs that are neither links nor blank, level by level.
    pub fn add_non_links<'a>(
        &mut self,
        whole: &FrozenGraph,
        tallies: impl Iterator<Item = &'a [u64]>,
    ) {
        for tally in tallies {
            self.counts.iter_mut().zip(tally).for_each(|(level, &count)| level[1] += count as f64);
        }
        let blanks = non_links(whole) as f64 - self.totals()[1];
        self.counts[self.levels.of(f64::NEG_INFINITY)][1] += blanks;
    }

    /// The area under it, ties half. None if every pair is a link.
    pub fn auc(&self) -> Option<f64> {
        (self.totals()[1] > 0.0)
            .then(|| self.placements(0).map(|(share, placed)| share * placed).sum())
    }

    /// The standard error that sampling gave the area, by DeLong's method.
    pub fn standard_error(&self) -> Option<f64> {
        let (auc, totals) = (self.auc()?, self.totals());
        let variance = |side: usize, mean: f64| {
            self.placements(side)
                .map(|(share, placed)| share * (placed - mean).powi(2))
                .sum::<f64>()
                / totals[side]
        };
        Some((self.unsampled? * variance(0, auc) + variance(1, 1.0 - auc)).sqrt())
    }

    /// The shares of other pairs and of held-out links that reach each score, from the top down.
    pub fn corners(&self) -> Vec<[f64; 2]> {
        let ([links, others], mut point) = (self.totals(), [0.0; 2]);
        let points = self.counts.iter().rev().map(|level| {
            point = [point[0] + level[1] / others, point[1] + level[0] / links];
            point
        });
        [[0.0; 2]].into_iter().chain(points).collect()
    }

    /// The share of other pairs that one of them is.
    pub fn least_rate(&self) -> f64 {
        self.totals()[1].recip()
    }

    fn totals(&self) -> [f64; 2] {
        [0, 1].map(|side| self.counts.iter().map(|level| level[side]).sum())
    }

    /// For each level: the share of `side` that is there, and the share of the other side that it beats.
    fn placements(&self, side: usize) -> impl Iterator<Item = (f64, f64)> {
        let (totals, mut below) = (self.totals(), 0.0);
        self.counts.iter().map(move |level| {
            below += level[1 - side];
            (level[side] / totals[side], (below - level[1 - side] / 2.0) / totals[1 - side])
        })
    }
}

fn non_links(graph: &FrozenGraph) -> u64 {
    graph.possible_links() - graph.link_count()
}

/// Pairs' scores, as their owners' rows have them, with blanks lowest.
fn comparable_scores(graph: &FrozenGraph, predictor: &dyn Predictor, pairs: &[Pair]) -> Vec<f64> {
    let one_way = |from_owner: bool| {
        let ends = pairs.iter().map(|&pair| graph.owner_first(pair));
        let ends = ends.map(|[a, b]| if from_owner { [a, b] } else { [b, a] });
        score_all(predictor, &ends.collect_vec())
            .into_iter()
            .map(|it| it.map_or(f64::NEG_INFINITY, denoised))
    };
    match predictor.is_directed() {
        true => one_way(true).zip(one_way(false)).map(|(there, back)| there.max(back)).collect(),
        false => one_way(true).collect(),
    }
}
