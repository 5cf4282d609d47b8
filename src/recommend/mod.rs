//! One user's list: ranked by a measure or by the learned model, with reasons.

mod activity;
mod by_measure;
mod candidates;
mod features;
mod learned;
mod model;
mod reasons;
mod spam;
mod trainer;
mod trending;

pub(crate) use activity::{Activity, UserFeatures};
pub(crate) use learned::{LearnedRanker, ModelState, ScoredCandidates};
pub(crate) use model::Model;
pub(crate) use reasons::{Suggested, user_list, with_reasons};
pub(crate) use trainer::Trainer;

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use thread_local::ThreadLocal;

use crate::event::Node;
use crate::graph::{Graph, Intersector, Marks, Topology};
use crate::measure::{Measure, Parameters, Reach, RowScan, Scorer};
use crate::record::Ranking;
use crate::topk::best_nodes;

/// What any list costs, in steps of a row scan.
const OVERHEAD: u64 = 500;

/// What orders a user's suggestions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SuggestBy {
    /// The model that is trained online, on the new links.
    Learned,
    /// A [live](Reach::Live) measure, exactly.
    Measure(Measure),
}

impl SuggestBy {
    /// Whether its lists neither suggest nor name `user`, as spam. Lists by a measure stay exact.
    pub(crate) fn leaves_out(self, learned: &LearnedRanker, user: Node) -> bool {
        self == SuggestBy::Learned && learned.spam().is_flagged(user)
    }
}

impl From<Measure> for SuggestBy {
    fn from(measure: Measure) -> SuggestBy {
        SuggestBy::Measure(measure)
    }
}

impl From<SuggestBy> for Ranking {
    fn from(by: SuggestBy) -> Ranking {
        match by {
            SuggestBy::Learned => Ranking::Learned,
            SuggestBy::Measure(measure) => Ranking::By(measure),
        }
    }
}

impl fmt::Display for SuggestBy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Ranking::from(*self).fmt(out)
    }
}

impl TryFrom<Ranking> for SuggestBy {
    type Error = String;

    fn try_from(ranking: Ranking) -> Result<SuggestBy, String> {
        match ranking {
            Ranking::Learned => Ok(SuggestBy::Learned),
            Ranking::By(measure) if measure.reach() >= Reach::Live => {
                Ok(SuggestBy::Measure(measure))
            }
            _ => Err(format!("{ranking} works only on a graph at rest; {}", choices())),
        }
    }
}

impl FromStr for SuggestBy {
    type Err = String;

    fn from_str(name: &str) -> Result<SuggestBy, String> {
        name.parse::<Ranking>()
            .map_err(|_| format!("{name:?} is not a measure; {}", choices()))?
            .try_into()
    }
}

fn choices() -> String {
    format!("choose from learned, {}", Measure::reaching(Reach::Live).join(", "))
}

/// Which list is wanted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request<'a> {
    pub by: SuggestBy,
    pub length: usize,
    /// Sorted.
    pub exclude: &'a [Node],
}

#[derive(Default)]
struct Scratch {
    row: RowScan,
    scored: ScoredCandidates,
    marks: Marks,
}

/// Makes lists, on any number of threads at once.
pub(crate) struct Recommender {
    parameters: Parameters,
    via: usize,
    scratch: ThreadLocal<RefCell<Scratch>>,
}

impl Recommender {
    pub fn new(parameters: Parameters, via: usize) -> Recommender {
        Recommender { parameters, via, scratch: ThreadLocal::new() }
    }

    /// The list, best first, and the steps that it took.
    pub fn list(
        &self,
        graph: &Graph,
        learned: &LearnedRanker,
        user: Node,
        Request { by, length, exclude }: Request,
    ) -> (Vec<Suggested>, u64) {
        let Scratch { row, scored, marks } = &mut *self.scratch.get_or_default().borrow_mut();
        let wants = |other| exclude.binary_search(&other).is_err();
        let (best, steps): (Vec<_>, _) = match by {
            SuggestBy::Learned => {
                learned.rank(graph, user, wants, scored);
                (best_nodes(scored.scores(), length, |_| true), scored.steps())
            }
            SuggestBy::Measure(measure) => {
                let scorer = Scorer::new(graph.totals(), self.parameters);
                by_measure::Search { graph, scorer, measure, user, length, wants }.run(row, marks)
            }
        };
        let best = best.into_iter().filter(|it| Ranking::from(by).round(it.1) > 0.0);
        let may_name =
            |friend| graph.policy().may_name(user, friend) && !by.leaves_out(learned, friend);
        let (list, more) = with_reasons(graph, user, best, self.via, may_name, marks);
        (list, steps + more + OVERHEAD)
    }

    /// Every live measure's score of two users.
    pub fn scores(&self, graph: &Graph, [a, b]: [Node; 2]) -> Vec<(Ranking, Option<f64>)> {
        let mut shared = Vec::new();
        Intersector::of(a, graph, &mut self.scratch.get_or_default().borrow_mut().marks)
            .with(b, &mut shared);
        let scorer = Scorer::new(graph.totals(), self.parameters);
        let scores = Measure::reaching(Reach::Live)
            .map(|it| (Ranking::By(it), scorer.of_pair(graph, it, [a, b], &shared)));
        scores.map(|(ranking, score)| (ranking, Some(ranking.round(score)))).collect()
    }
}
