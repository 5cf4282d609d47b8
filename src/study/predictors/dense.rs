//! The measures that take a table of all pairs: hitting and commute times, and SimRank.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use itertools::Itertools;
use rayon::prelude::*;

use super::{Predictor, Scores, Scratch, check_size};
use crate::event::Node;
use crate::graph::{FrozenGraph, Topology};
use crate::measure::Measure;
use crate::study::Error;

/// A table for so many takes 800 MB.
const MOST_USERS: f64 = 10_000.0;
/// Each round of SimRank costs users times links.
const MOST_USERS_TIMES_LINKS: f64 = 5e8;
const SIMRANK_DECAY: f64 = 0.8;
const SIMRANK_ERROR: f64 = 1e-8;

/// A predictor that looks its scores up. Blank ones are not finite, or zero.
pub struct Matrix<F> {
    pub nodes: usize,
    pub is_directed: bool,
    pub score: F,
}

impl<F: Fn(usize, usize) -> f64> Matrix<F> {
    fn cell(&self, a: Node, b: Node) -> Option<f64> {
        Some((self.score)(a as usize, b as usize)).filter(|score| score.is_normal())
    }
}

impl<F: Fn(usize, usize) -> f64 + Sync> Predictor for Matrix<F> {
    fn row(&self, node: Node, _: &mut Scratch) -> Scores {
        (0..self.nodes as Node).filter_map(|other| Some((other, self.cell(node, other)?))).collect()
    }

    fn cost(&self) -> f64 {
        (self.nodes as f64).powi(2)
    }

    fn contenders(&self, node: Node, _: f64, scratch: &mut Scratch) -> Scores {
        let mut row = self.row(node, scratch);
        for (other, score) in row.iter_mut().filter(|_| self.is_directed) {
            *score = self.cell(*other, node).map_or(*score, |back| back.max(*score));
        }
        row
    }

    fn scores(&self, node: Node, others: &[Node], _: &mut Scratch) -> Vec<Option<f64>> {
        others.iter().map(|&other| self.cell(node, other)).collect()
    }

    fn is_directed(&self) -> bool {
        self.is_directed
    }
}

pub fn check_fit(graph: &FrozenGraph, measure: Measure) -> Result<(), Error> {
    let users = graph.node_bound() as f64;
    let links = if measure == Measure::SimRank { graph.totals().links() as f64 } else { 0.0 };
    check_size(measure, "users", users, MOST_USERS)?;
    check_size(measure, "users times links", users * links, MOST_USERS_TIMES_LINKS)
}

/// The inverse of `background` + diag(`diagonal`) − the links as `link` weighs them, if that is
/// positive definite.
pub fn invert(
    graph: &FrozenGraph,
    background: impl Fn(usize, usize) -> f64,
    diagonal: impl Fn(Node) -> f64,
    link: impl Fn(u32) -> f64,
) -> Option<Mat<f64>> {
    let mut matrix = Mat::from_fn(graph.node_bound(), graph.node_bound(), background);
    for node in graph.nodes() {
        matrix[(node as usize, node as usize)] += diagonal(node);
        graph
            .weighted(node)
            .for_each(|(other, events)| matrix[(other as usize, node as usize)] -= link(events));
    }
    let factors = matrix.llt(Side::Lower).ok()?;
    drop(matrix);
    Some(factors.inverse())
}

/// With G the Laplacian's pseudo-inverse, a walk from a takes
/// volume · (G[b, b] − G[a, b]) + (G d)[a] − (G d)[b] steps to reach b.
pub fn hitting(graph: &FrozenGraph, measure: Measure) -> Result<impl Predictor, Error> {
    let nodes = graph.node_bound();
    check_fit(graph, measure)?;
    let degree = |node: usize| f64::from(graph.degree(node as Node));
    let (mut component, mut size, mut volume) =
        (vec![0; nodes], vec![0.0; nodes], vec![0.0; nodes]);
    for (number, members) in graph.components().into_iter().enumerate() {
        let sum = members.iter().map(|&node| degree(node as usize)).sum();
        for node in members.iter().map(|&node| node as usize) {
            (component[node], size[node], volume[node]) = (number, members.len() as f64, sum);
        }
    }
    // A constant over each component makes the Laplacian invertible, and cancels in the formula.
    let constant = |a: usize, b: usize| f64::from(component[a] == component[b]) / size[a];
    let inverse = invert(graph, constant, |node| degree(node as usize), |_| 1.0)
        .expect("it is positive definite");
    let pull = (0..nodes)
        .map(|a| (0..nodes).map(|z| inverse[(z, a)] * degree(z)).sum::<f64>())
        .collect_vec();
    let own = (0..nodes).map(|a| inverse[(a, a)]).collect_vec();

    let link_ends = 2.0 * graph.totals().links() as f64;
    let is_normed = matches!(measure, Measure::HittingNormed | Measure::CommuteNormed);
    let is_directed = matches!(measure, Measure::Hitting | Measure::HittingNormed);
    let score = move |a: usize, b: usize| {
        let between = inverse[(b, a)];
        let one_way = |a: usize, b: usize| {
            let weight =
                if is_normed { f64::from(graph.degree(b as Node)) / link_ends } else { 1.0 };
            weight * (volume[a] * (own[b] - between) + pull[a] - pull[b])
        };
        let back = if is_directed { 0.0 } else { one_way(b, a) };
        if component[a] == component[b] { -(one_way(a, b) + back) } else { f64::NEG_INFINITY }
    };
    Ok(Matrix { nodes, is_directed, score })
}

pub fn simrank(graph: &FrozenGraph) -> Result<impl Predictor, Error> {
    let nodes = graph.node_bound();
    check_fit(graph, Measure::SimRank)?;
    let (mut table, mut next) = (vec![0.0; nodes * nodes], vec![0.0; nodes * nodes]);
    let share = graph.nodes().map(|node| 1.0 / f64::from(graph.degree(node).max(1))).collect_vec();
    let mut change = 1.0;
    while change * SIMRANK_DECAY / (1.0 - SIMRANK_DECAY) > SIMRANK_ERROR {
        let last = |node: usize| &table[node * nodes..][..nodes];
        let changes = next.par_chunks_mut(nodes.max(1)).enumerate().map(|(a, row)| {
            let mut around = vec![0.0; nodes];
            for z in graph.neighbours(a as Node) {
                around.iter_mut().zip(last(z as usize)).for_each(|(sum, score)| *sum += score);
            }
            for (b, score) in row.iter_mut().enumerate() {
                let sum: f64 = graph.neighbours(b as Node).map(|z| around[z as usize]).sum();
                *score = if a == b { 1.0 } else { SIMRANK_DECAY * share[a] * share[b] * sum };
            }
            row.iter().zip(last(a)).map(|(new, old)| new - old).fold(0.0, f64::max)
        });
        change = changes.reduce(|| 0.0, f64::max);
        std::mem::swap(&mut table, &mut next);
    }
    Ok(Matrix { nodes, is_directed: false, score: move |a: usize, b: usize| table[a * nodes + b] })
}
