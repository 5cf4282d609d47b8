//! Each node's degree, their histogram, and the figures that follow from it: α_g and T.
//!
//! A change costs constant time. Σ ln d is kept in fixed point, so a removal undoes an insert
//! exactly and nothing drifts.

use std::sync::LazyLock;

use crate::event::Node;

/// The fixed-point scale of Σ ln d.
const ONE: f64 = (1u64 << 52) as f64;

static LOGS: LazyLock<Vec<u64>> = LazyLock::new(|| (0..1 << 12).map(log).collect());

fn log(degree: u32) -> u64 {
    (f64::from(degree.max(1)).ln() * ONE) as u64
}

/// The sums over all nodes from which α_g and the Markov threshold follow.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    nodes: u64,
    link_ends: u64,
    log_sum: u128,
    max_degree: u32,
}

impl Totals {
    /// Accounts for a node whose degree changes. `max_degree` only rises here.
    pub fn shift(&mut self, from: u32, to: u32) {
        let log = |degree: u32| {
            u128::from(LOGS.get(degree as usize).copied().unwrap_or_else(|| log(degree)))
        };
        self.nodes = self.nodes + u64::from(to > 0) - u64::from(from > 0);
        self.link_ends = self.link_ends + u64::from(to) - u64::from(from);
        self.log_sum = self.log_sum + log(to) - log(from);
        self.max_degree = self.max_degree.max(to);
    }

    /// Nodes that have a link.
    pub fn nodes(&self) -> u64 {
        self.nodes
    }

    pub fn links(&self) -> u64 {
        self.link_ends / 2
    }

    pub fn max_degree(&self) -> u32 {
        self.max_degree
    }

    /// The power-law exponent, estimated with x_min = 1. None while no degree exceeds 1.
    pub fn alpha_g(&self) -> Option<f64> {
        (self.log_sum > 0).then(|| 1.0 + self.nodes as f64 / (self.log_sum as f64 / ONE))
    }

    /// The degree T that, by Markov's inequality, at most a share `p` of nodes reach.
    pub fn threshold(&self, p: f64) -> Option<f64> {
        // Dividing last keeps a whole-numbered T whole, which matters to `degree < T`.
        (self.nodes > 0).then(|| self.link_ends as f64 * p.recip() / self.nodes as f64)
    }
}

#[derive(Clone, Default)]
pub struct Degrees {
    by_node: Vec<u32>,
    /// `counts[d - 1]` nodes have degree d. The last count is never zero.
    counts: Vec<u32>,
    totals: Totals,
}

impl Degrees {
    pub fn from_each(by_node: Vec<u32>) -> Degrees {
        let mut totals = Totals::default();
        by_node.iter().for_each(|&degree| totals.shift(0, degree));
        let mut counts = vec![0; totals.max_degree as usize];
        by_node.iter().filter(|&&d| d > 0).for_each(|&degree| counts[degree as usize - 1] += 1);
        Degrees { by_node, counts, totals }
    }

    pub(super) fn make_room_for(&mut self, node: Node) {
        if node as usize >= self.by_node.len() {
            self.by_node.resize(node as usize + 1, 0);
        }
    }

    /// Moves a node's degree one up or one down.
    pub(super) fn step(&mut self, node: Node, by: i32) {
        let from = self.by_node[node as usize];
        let to = from.strict_add_signed(by);
        self.by_node[node as usize] = to;
        if to as usize > self.counts.len() {
            self.counts.push(0);
        }
        for (degree, change) in [(from, -1), (to, 1)] {
            if degree > 0 {
                let count = &mut self.counts[degree as usize - 1];
                *count = count.strict_add_signed(change);
            }
        }
        self.counts.pop_if(|count| *count == 0);
        self.totals.shift(from, to);
        self.totals.max_degree = self.counts.len() as u32;
    }

    pub fn by_node(&self) -> &[u32] {
        &self.by_node
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// How many nodes have a link and a degree below `degree`, and how many have exactly that.
    pub fn below_and_at(&self, degree: u32) -> (u64, u64) {
        let (&at, below) = self.counts[..degree as usize].split_last().expect("a degree above 0");
        (below.iter().map(|&count| u64::from(count)).sum(), at.into())
    }

    /// The highest degree that `count` nodes reach, or else 1.
    pub fn reached_by(&self, count: usize) -> u32 {
        let mut nodes = 0;
        let is_enough = |&at_degree: &u32| {
            nodes += at_degree as usize;
            nodes >= count
        };
        self.counts.iter().rposition(is_enough).map_or(1, |at| at as u32 + 1)
    }

    /// Each degree that occurs, ascending, with its number of nodes.
    pub fn histogram(&self) -> impl Iterator<Item = (u32, u32)> {
        (1..).zip(self.counts.iter().copied()).filter(|&(_, count)| count > 0)
    }
}
