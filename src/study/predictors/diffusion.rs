//! Katz and rooted PageRank: sums over walks of every length.
//!
//! On a small graph they come from a matrix inverse. On a large one, weight is pushed outward from
//! the node until what is left at any one place is under a threshold, which bounds the error.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::dense::{Matrix, invert};
use super::{Demand, Predictor, Scores, Scratch};
use crate::event::{Node, Pair};
use crate::graph::{FrozenGraph, Topology};
use crate::measure::{Measure, Parameters, Tally};
use crate::study::Error;

/// The most users for which a matrix is inverted.
const SMALL: usize = 3000;
/// Within so many steps, pushing goes on until next to nothing is left.
const AFFORDABLE: f64 = 1e9;
const NEXT_TO_NOTHING: f64 = 1e-12;
/// Pushing would all but never end with β·λ any nearer to 1.
const HIGHEST_GROWTH: f64 = 0.99;
/// Once one node in so many waits to be pushed, sweeps over all nodes in order are faster than a queue.
const WIDESPREAD: usize = 16;
/// The errors of the pushes that try to rule a row out, as shares of the score that it has to reach.
const ROUGH_ERRORS: [f64; 3] = [0.95, 0.3, 0.03];

pub fn new(
    graph: &FrozenGraph,
    measure: Measure,
    Parameters { katz_beta: beta, restart, .. }: Parameters,
    demand: Demand,
) -> Result<Box<dyn Predictor + '_>, Error> {
    let (nodes, is_weighted) = (graph.node_bound(), measure == Measure::KatzWeighted);
    // `growth` is the share of what is left that outlasts a pass over the links.
    let threshold = |growth: f64, otherwise: f64| {
        let row = 2.0 * graph.totals().links() as f64 * NEXT_TO_NOTHING.log(growth);
        let is_affordable = matches!(demand, Demand::Rows(rows) if rows as f64 * row <= AFFORDABLE);
        if is_affordable { NEXT_TO_NOTHING } else { otherwise }
    };
    let degree = |node: usize| f64::from(graph.degree(node as Node));
    if measure == Measure::PageRank {
        if nodes > SMALL {
            let threshold = threshold(1.0 - restart, 1e-5);
            let kind = Kind::PageRank { restart };
            return Ok(Box::new(Push { graph, kind, threshold }));
        }
        let inverse =
            invert(graph, |_, _| 0.0, |node| degree(node as usize).max(1.0), |_| 1.0 - restart);
        let inverse = inverse.expect("it is positive definite");
        let score = move |a: usize, b: usize| restart * inverse[(b, a)] * (degree(a) + degree(b));
        return Ok(Box::new(Matrix { nodes, is_directed: false, score }));
    }

    let eigenvalue = largest_eigenvalue(graph, is_weighted);
    let works = format!("{:.0e}", 0.5 / eigenvalue).parse().unwrap_or(0.0);
    let diverges = Error::Diverges { measure, beta, eigenvalue, works };
    if nodes <= SMALL {
        let link = |events| beta * weight(events, is_weighted);
        let inverse = invert(graph, |_, _| 0.0, |_| 1.0, link)
            .filter(|_| beta * eigenvalue < 1.0)
            .ok_or(diverges)?;
        Ok(Box::new(Matrix {
            nodes,
            is_directed: false,
            score: move |a: usize, b: usize| inverse[(b, a)],
        }))
    } else if beta * eigenvalue < HIGHEST_GROWTH {
        let gains = gains(graph, beta, is_weighted);
        let most_gain = gains.iter().copied().fold(0.0, f64::max);
        let kind = Kind::Katz { beta, is_weighted, gains, most_gain };
        let threshold = beta * beta * threshold(beta * eigenvalue, 4e-5);
        Ok(Box::new(Push { graph, kind, threshold }))
    } else {
        Err(diverges)
    }
}

fn weight(events: u32, is_weighted: bool) -> f64 {
    if is_weighted { events.into() } else { 1.0 }
}

/// The adjacency matrix times `vector`.
fn multiply(graph: &FrozenGraph, is_weighted: bool, vector: &[f64]) -> Vec<f64> {
    let term = |(other, events): (Node, u32)| weight(events, is_weighted) * vector[other as usize];
    graph.nodes().into_par_iter().map(|node| graph.weighted(node).map(term).sum()).collect()
}

/// By power iteration, which nears it from below.
fn largest_eigenvalue(graph: &FrozenGraph, is_weighted: bool) -> f64 {
    let (mut vector, mut estimate) =
        (vec![(graph.node_bound() as f64).powf(-0.5); graph.node_bound()], 0.0);
    for _ in 0..300 {
        vector = multiply(graph, is_weighted, &vector);
        let length = vector.iter().map(|x| x * x).sum::<f64>().sqrt();
        if length - std::mem::replace(&mut estimate, length) <= 1e-9 * length {
            break;
        }
        vector.iter_mut().for_each(|x| *x /= length);
    }
    estimate
}

/// The most that each node receives over all walks, when every node starts with 1.
fn gains(graph: &FrozenGraph, beta: f64, is_weighted: bool) -> Vec<f64> {
    let mut sums = vec![1.0; graph.node_bound()];
    let mut terms = sums.clone();
    loop {
        terms = multiply(graph, is_weighted, &terms).into_iter().map(|term| beta * term).collect();
        // What is still to come is at most this share of the whole.
        let rest = terms.iter().copied().fold(0.0, f64::max);
        if rest < 0.01 || rest.is_infinite() {
            return sums.into_iter().map(|sum| sum / (1.0 - rest).max(0.0)).collect();
        }
        sums.iter_mut().zip(&terms).for_each(|(sum, term)| *sum += term);
    }
}

enum Kind {
    Katz { beta: f64, is_weighted: bool, gains: Vec<f64>, most_gain: f64 },
    PageRank { restart: f64 },
}

struct Push<'a> {
    graph: &'a FrozenGraph,
    kind: Kind,
    threshold: f64,
}

impl Push<'_> {
    /// The threshold at which no pair that `node` owns is short by more than `error`.
    fn threshold_for(&self, node: Node, error: f64) -> f64 {
        let gain = match self.kind {
            Kind::Katz { most_gain, .. } => most_gain,
            Kind::PageRank { .. } => 2.0 * f64::from(self.graph.degree(node)),
        };
        error / gain
    }

    /// Scores that are never too high.
    fn push(&self, source: Node, threshold: f64, scratch: &mut Scratch) -> Scores {
        let degree = |node| f64::from(self.graph.degree(node));
        let (is_walk, is_weighted, factor) = match self.kind {
            Kind::Katz { beta, is_weighted, .. } => (false, is_weighted, beta),
            Kind::PageRank { restart } => (true, false, 1.0 - restart),
        };
        let spread_over = |node| if is_walk { degree(node) } else { 1.0 };
        // What a node has received and still holds, and what it has passed on.
        let [held, passed] = scratch.sums(self.graph);
        held.spread([source].into_iter(), 1.0);
        let mut queue = VecDeque::from_iter((degree(source) > 0.0).then_some(source));
        let mut take_share = |node, held: &mut Tally<f64>| {
            let left = held.empty(node);
            passed.spread([node].into_iter(), left);
            factor * left / spread_over(node)
        };
        let limit = |node| threshold * spread_over(node);
        let is_local = |queue: &VecDeque<Node>| queue.len() <= self.graph.node_bound() / WIDESPREAD;
        while is_local(&queue)
            && let Some(node) = queue.pop_front()
        {
            let (share, wake) = (take_share(node, held), |next| queue.push_back(next));
            if is_weighted {
                let links = self.graph.weighted(node);
                held.fill(
                    links.map(|(next, events)| (next, share * f64::from(events))),
                    limit,
                    wake,
                );
            } else {
                held.fill(self.graph.neighbours(node).map(|next| (next, share)), limit, wake);
            }
        }
        if !queue.is_empty() {
            sweep(self.graph, is_weighted, held, limit, take_share);
        }
        passed.drain(|node, sum| *held.get_mut(node) += sum);
        let mut row = held.take();
        // That is what a node has that only a sweep has touched.
        row.retain(|it| it.1 != f64::MIN_POSITIVE);
        if is_walk {
            // The way back is as likely, but for the ratio of the degrees.
            row.retain(|it| it.0 != source);
            row.iter_mut().for_each(|(other, sum)| {
                *sum *= (1.0 - factor) * (1.0 + degree(source) / degree(*other))
            });
        }
        row
    }
}

/// Goes over all nodes in order until none holds more than its `limit`. One that does gives a share
/// to each neighbour.
fn sweep(
    graph: &FrozenGraph,
    is_weighted: bool,
    held: &mut Tally<f64>,
    limit: impl Fn(Node) -> f64,
    mut take_share: impl FnMut(Node, &mut Tally<f64>) -> f64,
) {
    held.spread(graph.nodes(), f64::MIN_POSITIVE);
    let mut goes_on = true;
    while std::mem::take(&mut goes_on) {
        for node in graph.nodes().filter(|&node| graph.degree(node) > 0) {
            if *held.get(node) > limit(node).max(f64::MIN_POSITIVE) {
                let share = take_share(node, held);
                match is_weighted {
                    true => {
                        held.raise(graph.weighted(node).map(|it| (it.0, share * f64::from(it.1))))
                    }
                    false => held.raise(graph.neighbours(node).map(|next| (next, share))),
                }
                goes_on = true;
            }
        }
    }
}

impl Predictor for Push<'_> {
    fn row(&self, node: Node, scratch: &mut Scratch) -> Scores {
        self.push(node, self.threshold, scratch)
    }

    fn cost(&self) -> f64 {
        let (users, passes) =
            (self.graph.node_bound() as f64, 10.0 * self.graph.totals().links() as f64);
        match self.kind {
            Kind::Katz { .. } => users * passes,
            // Each push uses up this much of the walk, however large the graph.
            Kind::PageRank { restart } => {
                users * (passes / restart).min(1.0 / (self.threshold * restart))
            }
        }
    }

    /// Rough pushes show of most rows that nothing in them reaches the floor.
    fn contenders(&self, node: Node, floor: f64, scratch: &mut Scratch) -> Scores {
        let graph = self.graph;
        let is_hopeful = ROUGH_ERRORS.iter().all(|share| {
            let error = floor * share;
            let threshold = self.threshold_for(node, error);
            let may_reach = |(other, score): (Node, f64)| {
                // Few nodes have the greatest gain, and what a node holds itself is in its score.
                let error = match &self.kind {
                    Kind::Katz { gains, .. } => threshold * (gains[other as usize] - 1.0),
                    Kind::PageRank { .. } => error,
                };
                score + error >= floor
                    && graph.owns(node, other)
                    && graph.is_eligible(Pair::new(node, other))
            };
            threshold <= self.threshold
                || self.push(node, threshold, scratch).into_iter().any(may_reach)
        });
        if is_hopeful { self.row(node, scratch) } else { Vec::new() }
    }

    fn at_least(&self, node: Node, floor: f64, scratch: &mut Scratch) -> Scores {
        let threshold = match self.kind {
            Kind::Katz { beta, .. } => (4.0 * beta * beta).max(floor / 8.0).min(beta / 2.0),
            Kind::PageRank { .. } => self.threshold_for(node, 0.05),
        };
        // Less what the row itself may be short by, so that its scores reach these.
        let short = self.threshold / self.threshold_for(node, 1.0);
        let row = self.push(node, threshold.max(self.threshold), scratch);
        row.into_iter().map(|(other, score)| (other, score - short)).collect()
    }

    fn caveat(&self) -> Option<String> {
        Some(match self.kind {
            Kind::Katz { most_gain, .. } => {
                format!("a score may be short by up to {:.0e}", self.threshold * most_gain * 1.5)
            }
            Kind::PageRank { .. } => format!(
                "a score may be short by up to {:e} times the pair's two degrees together",
                self.threshold
            ),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Event, Time};
    use crate::study::Dataset;

    /// On so few nodes, nearly every push goes over to sweeps.
    #[test]
    fn sweeps_give_the_sums_over_walks_of_each_length() {
        let (mut rng, beta) = (fastrand::Rng::with_seed(0), 0.02);
        for is_weighted in [false, true].repeat(20) {
            let mut id = || rng.u8(..30).to_string();
            let Dataset { graph, .. } =
                &(0..90).map(|_| Event::add(id(), id(), Time::MIN)).collect();
            let mut walks = vec![0.0; graph.node_bound()];
            walks[0] = 1.0;
            let mut sums = walks.clone();
            for _ in 0..40 {
                walks = multiply(graph, is_weighted, &walks).iter().map(|it| beta * it).collect();
                sums.iter_mut().zip(&walks).for_each(|(sum, term)| *sum += term);
            }

            let kind = Kind::Katz { beta, is_weighted, gains: Vec::new(), most_gain: 0.0 };
            let row = Push { graph, kind, threshold: 1e-14 }.row(0, &mut Scratch::default());
            row.into_iter().for_each(|(node, score)| sums[node as usize] -= score);
            assert!(sums.iter().all(|rest| rest.abs() < 1e-12), "{sums:?}");
        }
    }
}
