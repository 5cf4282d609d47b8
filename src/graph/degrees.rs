//! The histogram of degrees, and the figures that follow from it: α_g and T.
//!
//! A change costs constant time. Σ ln d is kept in fixed point, so a removal undoes an insert
//! exactly and nothing drifts.

use std::sync::LazyLock;

use crate::cow::CowVec;

/// The fixed-point scale of Σ ln d.
const ONE: f64 = (1u64 << 52) as f64;

const LEAF: usize = 512;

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
pub struct Histogram {
    /// `counts[d]` nodes have degree d, if that is above 0.
    counts: CowVec<u32, LEAF>,
    totals: Totals,
}

impl FromIterator<u32> for Histogram {
    fn from_iter<I: IntoIterator<Item = u32>>(degrees: I) -> Histogram {
        let mut histogram = Histogram::default();
        degrees.into_iter().for_each(|degree| histogram.shift(0, degree));
        histogram
    }
}

impl Histogram {
    /// Accounts for a node whose degree changes. It may fall only by one.
    #[inline]
    pub(super) fn shift(&mut self, from: u32, to: u32) {
        self.counts.grow(to as usize + 1);
        for (degree, change) in [(from, -1), (to, 1)] {
            if degree > 0 {
                let count = &mut self.counts[degree as usize];
                *count = count.strict_add_signed(change);
            }
        }
        self.totals.shift(from, to);
        if to < from && from == self.totals.max_degree && self.counts[from as usize] == 0 {
            self.totals.max_degree = to;
        }
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// How many nodes have a link and a degree below `degree`, and how many have exactly that.
    pub fn below_and_at(&self, degree: u32) -> (u64, u64) {
        let (mut left, mut below) = (degree as usize, 0);
        for leaf in self.counts.leaves().take(degree as usize / LEAF + 1) {
            let counts = &leaf[..left.min(leaf.len())];
            (left, below) = (left - counts.len(), below + counts.iter().sum::<u32>());
        }
        (below.into(), self.counts[degree as usize].into())
    }

    /// The highest degree that `count` nodes reach, or else 1.
    pub fn reached_by(&self, count: usize) -> u32 {
        let mut nodes = 0;
        let is_enough = |&degree: &u32| {
            nodes += self.counts[degree as usize] as usize;
            nodes >= count
        };
        (1..=self.totals.max_degree).rfind(is_enough).unwrap_or(1)
    }

    /// Each degree that occurs, ascending, with its number of nodes.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32)> {
        let counts = self.counts.leaves().flatten().copied();
        (0..=self.totals.max_degree).zip(counts).filter(|&(_, count)| count > 0)
    }
}
