//! The one list of measures. Flags, help and the check of the manual all come from it.

use std::fmt;
use std::str::FromStr;

use super::InvalidSetting;
use crate::event::GraphKind;

/// Where a measure works. Each of these includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// On a whole graph at rest, in a [study](crate::study).
    Offline,
    /// On a stream too: in users' lists, pair scores and rolling quality.
    Live,
    /// With a top list that is kept current.
    Tracked,
}

macro_rules! catalogue {
    ($($variant:ident $name:literal $reach:ident $summary:literal;)*) => {
        /// A way to score a pair. In the summaries, the sums run over the degrees d of its k common
        /// neighbours.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Measure {
            $(#[doc = $summary] $variant,)*
        }

        impl Measure {
            /// Every measure.
            pub const ALL: &[Measure] = &[$(Measure::$variant),*];

            /// Its name in flags and records.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// What it is, in one line.
            pub fn summary(self) -> &'static str {
                [$($summary),*][self as usize]
            }

            /// Where it works.
            pub fn reach(self) -> Reach {
                [$(Reach::$reach),*][self as usize]
            }
        }
    };
}

catalogue! {
    Cn "cn" Tracked "Common neighbours: k";
    Aa "aa" Tracked "Adamic-Adar: Σ 1/ln d";
    Ra "ra" Tracked "Resource allocation: Σ 1/d";
    Midt "midt" Tracked "Markov inequality degree thresholding: Σ 1/√d, where d is under T";
    La "la" Tracked "Local adaptive: Σ d^(−c·α_l/α_g), with α_l fitted to these degrees";
    LaExponential "la_e" Live "LA with an exponential prior on α_l";
    LaPoisson "la_p" Live "LA with a Poisson prior";
    LaNormal "la_n" Live "LA with a normal prior";
    Beta "beta" Live "A blend of CN and RA: Σ β + (1 − β)/d";
    Jaccard "jaccard" Live "Common neighbours as a share of all the pair's neighbours";
    Pa "pa" Live "Preferential attachment: the product of the pair's own degrees";
    L3 "l3" Live "Paths of three links, each 1/√(d·d) by the two nodes that it passes";
    Rp3 "rp3" Live "The chance that a three-step random walk from a ends at b, over √d(b)";
    CnCliques "cnc" Offline "CN, plus the links among the common neighbours";
    AaCliques "aac" Offline "AA, likewise";
    RaCliques "rac" Offline "RA, likewise";
    Friends "friends" Offline "The friends measure: walks of two or three links";
    Distance "distance" Offline "The length of the shortest path, negated";
    Katz "katz" Offline "Walks of every length, each damped by β a link";
    KatzWeighted "katz_weighted" Offline "Katz, with each link weighted by its number of events";
    PropFlow "propflow" Offline "The flow that spreads outward from one to the other, within five links";
    PageRank "pagerank" Offline "Rooted PageRank, summed over both directions";
    Hitting "hitting" Offline "A random walk's expected steps from one to the other, negated";
    Commute "commute" Offline "Its expected steps there and back, negated";
    HittingNormed "hitting_normed" Offline "Hitting time, times the target's share of all link ends";
    CommuteNormed "commute_normed" Offline "The sum of that in both directions";
    SimRank "simrank" Offline "SimRank: two are alike if their neighbours are";
    Community "community" Offline "1 within one Louvain community";
}

impl Measure {
    /// Those whose reach is [`Reach::Tracked`].
    pub const TRACKED: [Measure; 5] =
        [Measure::Cn, Measure::Aa, Measure::Ra, Measure::Midt, Measure::La];

    /// Those that reach at least so far.
    pub fn reaching(reach: Reach) -> impl Iterator<Item = Measure> {
        Measure::ALL.iter().copied().filter(move |measure| measure.reach() >= reach)
    }

    /// Whether it needs nothing beyond a node's neighbours' neighbours, and their degrees.
    pub(crate) fn is_within_two_hops(self) -> bool {
        self.reach() >= Reach::Live && !self.has_three_hops()
    }

    /// Whether it has a meaning in this kind of graph.
    pub fn suits(self, kind: GraphKind) -> bool {
        match kind {
            GraphKind::Undirected => true,
            GraphKind::Directed => self.is_within_two_hops(),
            GraphKind::Bipartite => self.has_three_hops() || self == Measure::Pa,
        }
    }

    /// Those that reach at least so far, and have a meaning in this kind of graph.
    pub fn suiting(kind: GraphKind, reach: Reach) -> impl Iterator<Item = Measure> {
        Measure::reaching(reach).filter(move |measure| measure.suits(kind))
    }

    /// Fails, with the name of the `setting` that holds it, unless it is among [those](Self::suiting).
    pub(crate) fn check(
        self,
        setting: &'static str,
        kind: GraphKind,
        reach: Reach,
    ) -> Result<(), InvalidSetting> {
        let choices = itertools::join(Measure::suiting(kind, reach), ", ");
        let place = if reach == Reach::Offline { "" } else { " on a stream" };
        let expected = match kind {
            GraphKind::Undirected => format!("among {choices}{place}"),
            _ => format!("among {choices} in a {kind} graph, where {self} has no meaning"),
        };
        InvalidSetting::check([(setting, &*expected, self.suits(kind) && self.reach() >= reach)])
    }

    /// Whether it sums over paths of three links, and not over common neighbours.
    pub(crate) fn has_three_hops(self) -> bool {
        matches!(self, Measure::L3 | Measure::Rp3)
    }

    /// Whether it is LA or a variant, whose terms depend on all the common neighbours together.
    pub(crate) fn is_adaptive(self) -> bool {
        matches!(
            self,
            Measure::La | Measure::LaExponential | Measure::LaPoisson | Measure::LaNormal
        )
    }

    /// Whether it depends on the common neighbours' degrees alone.
    pub(crate) fn is_sum(self) -> bool {
        self.reach() == Reach::Tracked || self.is_adaptive() || self == Measure::Beta
    }

    /// Whether its scores are below zero. An unconnected pair then has none, and ranks last.
    pub fn is_negated(self) -> bool {
        use Measure::*;
        matches!(self, Distance | Hitting | Commute | HittingNormed | CommuteNormed)
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

/// A name that is no [`Measure`]'s.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a measure; choose from {known}", known = itertools::join(Measure::ALL, ", "))]
pub struct UnknownMeasure(String);

impl FromStr for Measure {
    type Err = UnknownMeasure;

    fn from_str(name: &str) -> Result<Measure, UnknownMeasure> {
        let is_named = |measure: &&Measure| measure.name().eq_ignore_ascii_case(name.trim());
        Measure::ALL.iter().find(is_named).copied().ok_or_else(|| UnknownMeasure(name.into()))
    }
}
