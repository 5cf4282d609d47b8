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
    ($($variant:ident $name:literal $reach:ident $title:literal $meaning:literal;)*) => {
        /// A way to score a pair. A node's degree is its number of links.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Measure {
            $(#[doc = concat!($title, ": ", $meaning, ".")] $variant,)*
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
                [$(concat!($title, ": ", $meaning)),*][self as usize]
            }

            /// Its name in words, with which the summary begins.
            pub fn title(self) -> &'static str {
                [$($title),*][self as usize]
            }

            /// The rest of the summary.
            pub fn meaning(self) -> &'static str {
                [$($meaning),*][self as usize]
            }

            /// Where it works.
            pub fn reach(self) -> Reach {
                [$(Reach::$reach),*][self as usize]
            }
        }
    };
}

catalogue! {
    Cn "cn" Tracked "Common neighbours" "counts the neighbours that the two share";
    Aa "aa" Tracked "Adamic-Adar" "counts each common neighbour as 1 / ln(degree), so hubs count a little less";
    Ra "ra" Tracked "Resource allocation" "counts each common neighbour as 1 / degree, so hubs count much less";
    Midt "midt" Tracked "Degree threshold" "counts each common neighbour as 1 / √degree, and hubs not at all";
    La "la" Tracked "Local adaptive" "discounts hubs by a power that is fitted to the pair's common neighbours";
    LaExponential "la_e" Live "Local adaptive, exponential" "like la, with an exponential prior on that power";
    LaPoisson "la_p" Live "Local adaptive, Poisson" "like la, with a Poisson prior on that power";
    LaNormal "la_n" Live "Local adaptive, normal" "like la, with a normal prior on that power";
    Beta "beta" Live "Blend" "lies between common neighbours and resource allocation";
    Jaccard "jaccard" Live "Jaccard" "the common neighbours as a share of all the pair's neighbours";
    Pa "pa" Live "Preferential attachment" "the product of the pair's own degrees";
    L3 "l3" Live "Paths of three links" "counts those paths, and those through hubs for less";
    Rp3 "rp3" Live "Three-step walk" "the chance that a random walk gets there in three steps, lowered for hubs";
    CnCliques "cnc" Offline "Common neighbours with cliques" "like cn, plus the links among the common neighbours";
    AaCliques "aac" Offline "Adamic-Adar with cliques" "like aa, plus the links among the common neighbours";
    RaCliques "rac" Offline "Resource allocation with cliques" "like ra, plus the links among the common neighbours";
    Friends "friends" Offline "Friends measure" "counts the walks of two or three links";
    Distance "distance" Offline "Distance" "the length of the shortest path, negated";
    Katz "katz" Offline "Katz" "counts the walks of every length, and the longer ones for less";
    KatzWeighted "katz_weighted" Offline "Weighted Katz" "like katz, with each link weighted by its number of events";
    PropFlow "propflow" Offline "PropFlow" "the flow that spreads outward from one to the other, within five links";
    PageRank "pagerank" Offline "Rooted PageRank" "how often a walk that keeps restarting at one is found at the other";
    Hitting "hitting" Offline "Hitting time" "a random walk's expected steps from one to the other, negated";
    Commute "commute" Offline "Commute time" "a random walk's expected steps there and back, negated";
    HittingNormed "hitting_normed" Offline "Normalised hitting time" "like hitting, times the target's share of all link ends";
    CommuteNormed "commute_normed" Offline "Normalised commute time" "the sum of hitting_normed in both directions";
    SimRank "simrank" Offline "SimRank" "takes two nodes to be alike if their neighbours are";
    Community "community" Offline "Same community" "1 within one Louvain community, and else 0";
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
