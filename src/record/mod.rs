//! What users receive. Serialized, these are the JSON records of the topics and of `--json`.

mod lists;
mod study;

pub use crate::event::{Frontier, Offsets};
pub use crate::policy::Obstacle;
pub use lists::{ArmFigures, Estimate, Explanation, Factor, Reason, Suggestion, UserList};
pub use study::{Benchmark, Evaluation, PowerLaw, Profile, Split};

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::event::{GraphKind, Id, Time};
use crate::measure::{Measure, Reach, UnknownMeasure};
use crate::topk::Phases;

/// The most pairs in one record.
pub const PAGE_SIZE: usize = 1000;

/// One result, as of a point in the stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// What it says.
    #[serde(flatten)]
    pub body: Body,
    /// Well-formed events taken so far, repeats and self-loops included.
    pub events: u64,
    /// The newest event time.
    pub time: Option<Time>,
}

/// The kinds of record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Body {
    /// Part of a list of the likeliest new links.
    Top(Page),
    /// Part of the links that phase one added to the boost graph, with that phase's scores.
    Boost(Page),
    /// The graph's size and degrees.
    Stats(Stats),
    /// How well each way of ranking predicted the links that came.
    Quality(Quality),
    /// One user's suggestions.
    User(UserList),
    /// One pair's scores.
    #[serde(skip_deserializing)]
    Score(PairScores),
    /// How a method did in an experiment.
    #[serde(skip_deserializing)]
    Evaluation(Box<Evaluation>),
    /// How a method did in a public benchmark.
    #[serde(rename = "evaluation", skip_deserializing)]
    Benchmark(Benchmark),
    /// The stats of a whole graph, with its shape.
    #[serde(rename = "stats", skip_deserializing)]
    Profile(Box<Profile>),
    /// A message that was not an event.
    #[serde(skip_deserializing)]
    Rejected(Rejected),
}

impl Record {
    /// The key under which a newer record replaces this one.
    pub fn key(&self) -> String {
        match &self.body {
            Body::Top(page) => format!("top/{}/{}", page.measure, page.page),
            Body::Boost(page) => format!("boost/{}/{}", page.measure, page.page),
            Body::Evaluation(it) => format!("evaluation/{}", it.measure),
            Body::Benchmark(it) => format!("evaluation/{}", it.measure),
            Body::Stats(_) | Body::Profile(_) => "stats".into(),
            Body::Quality(_) => "quality".into(),
            Body::User(list) => list.user.to_string(),
            Body::Score(pair) => format!("score/{}/{}", pair.a, pair.b),
            Body::Rejected(at) => format!("{}/{}/{}", at.topic, at.partition, at.offset),
        }
    }
}

/// A way of ranking pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, JsonSchema)]
#[schemars(with = "String", inline)]
#[non_exhaustive]
pub enum Ranking {
    /// A measure on the real graph.
    By(Measure),
    /// A measure on the boost graph.
    TwoPhase(Phases),
    /// The model that is trained online, on the new links.
    Learned,
    /// A baseline: the user with the most links first.
    Degree,
    /// A baseline: the user who last took part in an `add` first.
    Recency,
    /// `learned`, by lists that were made a while before the link.
    Aged,
    /// The lists that a service had published when the link came.
    Published,
    /// `learned`, on the links of which an end had no link before.
    Newcomers,
    /// Nothing: the list of a user in a holdout is empty.
    Off,
}

/// The rankings that are no measure, by name.
const NAMED: [(Ranking, &str); 7] = [
    (Ranking::Learned, "learned"),
    (Ranking::Degree, "degree"),
    (Ranking::Recency, "recency"),
    (Ranking::Aged, "aged"),
    (Ranking::Published, "published"),
    (Ranking::Newcomers, "newcomers"),
    (Ranking::Off, "off"),
];

impl Ranking {
    /// A score without its noise: to 12 decimals, or for sums over paths to 12 digits.
    pub(crate) fn round(self, score: f64) -> f64 {
        match self {
            Ranking::By(last) | Ranking::TwoPhase(Phases { second: last, .. })
                if last.reach() == Reach::Offline || last.has_three_hops() =>
            {
                format!("{score:.11e}").parse().expect("it is a number")
            }
            _ => (score * 1e12).round() / 1e12,
        }
    }
}

impl FromStr for Ranking {
    type Err = UnknownMeasure;

    /// A measure, `S1+S2`, or another ranking's name.
    fn from_str(name: &str) -> Result<Ranking, UnknownMeasure> {
        match NAMED.iter().find(|it| name.trim().eq_ignore_ascii_case(it.1)) {
            Some(&(ranking, _)) => Ok(ranking),
            None if name.contains('+') => name.parse().map(Ranking::TwoPhase),
            None => name.parse().map(Ranking::By),
        }
    }
}

impl fmt::Display for Ranking {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ranking::By(measure) => measure.fmt(out),
            Ranking::TwoPhase(phases) => phases.fmt(out),
            _ => out.write_str(NAMED.iter().find(|it| it.0 == *self).expect("it has a name").1),
        }
    }
}

impl Serialize for Ranking {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Ranking {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Ranking, D::Error> {
        Id::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Up to [`PAGE_SIZE`] pairs of a list. An empty list has one empty page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Page {
    /// What ranked the list.
    pub measure: Ranking,
    /// This page's number, from 0.
    pub page: usize,
    /// How many pages the list has.
    pub pages: usize,
    /// Best first.
    pub pairs: Vec<Prediction>,
}

/// Two users who are not linked, but are likely to be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prediction {
    /// The id that sorts first, or in a directed graph the one who would follow.
    pub a: Id,
    /// The other id.
    pub b: Id,
    /// Above zero, unless the measure is negated.
    pub score: f64,
}

/// Two users' scores.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct PairScores {
    /// One user.
    pub a: Id,
    /// The other.
    pub b: Id,
    /// By each measure. None where it has no basis, as for the distance of an unconnected pair.
    #[serde(serialize_with = "as_map")]
    #[schemars(with = "BTreeMap<String, Option<f64>>")]
    pub scores: Vec<(Ranking, Option<f64>)>,
}

/// The graph's size and degrees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stats {
    /// The kind of graph, unless it is undirected.
    #[serde(default, skip_serializing_if = "GraphKind::is_undirected")]
    pub graph: GraphKind,
    /// Users and items that have a link.
    pub nodes: u64,
    /// Links. Two users who follow each other have two.
    pub edges: u64,
    /// The power-law exponent α_g. None while no degree exceeds 1.
    pub alpha_g: Option<f64>,
    /// The Markov threshold T. None while there is no link.
    pub threshold: Option<f64>,
    /// Each degree that occurs, ascending, with its number of users.
    pub degrees: Vec<(u32, u32)>,
    /// Events that linked a user to themselves, and were ignored.
    pub self_loops: u64,
    /// Messages that were not events.
    pub rejected: u64,
    /// From a service: every user's published list has been corrected up to this point of the input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watermark: Option<InputPosition>,
    /// From a service whose top lists are late: how many events those reflect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_events: Option<u64>,
}

/// A point in a service's input. It is also the value of each output record's header.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct InputPosition {
    /// The input topic whose name sorts first.
    pub topic: Id,
    /// How far each of its partitions had been read.
    pub offsets: Offsets,
    /// Whether the graph began from an export.
    pub bootstrap: bool,
    /// Any further input topics.
    #[serde(default, skip_serializing_if = "Frontier::is_empty")]
    pub others: Frontier,
}

impl InputPosition {
    /// `others` has at least one topic.
    pub(crate) fn new(mut others: Frontier, bootstrap: bool) -> InputPosition {
        let (topic, offsets) = others.0.pop_first().expect("there is an input");
        InputPosition { topic, offsets, bootstrap, others }
    }

    /// The offsets of all topics.
    pub fn frontier(&self) -> Frontier {
        let mut all = self.others.clone();
        all.0.insert(self.topic.clone(), self.offsets.clone());
        all
    }
}

/// A message that was not an event, and where to find it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rejected {
    /// One of a fixed set of names.
    pub reason: &'static str,
    /// The same, as a sentence.
    pub detail: String,
    /// Its topic.
    pub topic: String,
    /// Its partition.
    pub partition: i32,
    /// Its offset.
    pub offset: i64,
    /// How it begins, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// Rolling figures over the latest judged links.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Quality {
    /// Judged links in the window.
    pub judged: usize,
    /// The share of them whose ends had a common neighbour.
    pub reachable: Option<f64>,
    /// The share of the latest new links that had an end without any link.
    pub cold: Option<f64>,
    /// The figures of each way of ranking.
    #[serde(serialize_with = "as_map", deserialize_with = "from_map")]
    #[schemars(with = "BTreeMap<String, Figures>")]
    pub measures: Vec<(Ranking, Figures)>,
    /// What each arm's users were shown and did. Empty unless there are arms or impressions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arms: Vec<ArmFigures>,
}

impl Quality {
    /// The figure of `ranking` that has this `name`, if there is one.
    pub fn figure(&self, ranking: Ranking, name: &str) -> Option<f64> {
        let (_, figures) = self.measures.iter().find(|it| it.0 == ranking)?;
        figures.values()[Figures::NAMES.iter().position(|&it| it == name)?]
    }
}

fn as_map<S: Serializer>(
    entries: &[(impl Serialize, impl Serialize)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(entries.iter().map(|(name, value)| (name, value)))
}

fn from_map<'de, D: Deserializer<'de>>(map: D) -> Result<Vec<(Ranking, Figures)>, D::Error> {
    indexmap::IndexMap::<_, _>::deserialize(map).map(Vec::from_iter)
}

/// How well one way of ranking does. A figure without a basis is None.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Figures {
    /// The share of other users that the one who was linked to outscored, with ties counting half.
    pub auc: Option<f64>,
    /// The same, among users with a common neighbour.
    pub hard_auc: Option<f64>,
    /// How often that user was among the ten best.
    pub hits_at_10: Option<f64>,
    /// The mean reciprocal rank of that user.
    pub mrr: Option<f64>,
    /// The share of the last judged list that was linked by its horizon.
    pub precision: Option<f64>,
    /// The AUC of right against wrong predictions within that list.
    pub top_auc: Option<f64>,
    /// `hits_at_10`, with the links of which an end had no link. Those are misses, unless
    /// `learned` has attributes or signals to go by.
    pub hits_with_cold: Option<f64>,
}

impl Figures {
    /// The figures' names, in the order of [`Figures::values`].
    pub const NAMES: [&str; 7] =
        ["auc", "hard_auc", "hits_at_10", "mrr", "precision", "top_auc", "hits_with_cold"];

    /// Every figure.
    pub fn values(&self) -> [Option<f64>; 7] {
        [
            self.auc,
            self.hard_auc,
            self.hits_at_10,
            self.mrr,
            self.precision,
            self.top_auc,
            self.hits_with_cold,
        ]
    }
}
