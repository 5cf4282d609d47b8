//! One user's list, with the mutual friends behind each suggestion.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use smallvec::SmallVec;
use thread_local::ThreadLocal;

use crate::graph::{Commons, Graph, Marks, Node, Topology};
use crate::learn::{Ballot, Learner};
use crate::measure::{Measure, Parameters, Row, Scorer, UnknownMeasure};
use crate::rank::{best_nodes, personal};
use crate::record::{Ranking, rounded};

/// What any list costs, in steps of a row scan.
const OVERHEAD: u64 = 500;

/// What orders a user's suggestions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SuggestBy {
    /// The model that learns from the judged links.
    Learned,
    /// A measure, exactly.
    Measure(Measure),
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

impl FromStr for SuggestBy {
    type Err = String;

    fn from_str(name: &str) -> Result<SuggestBy, String> {
        if name.trim().eq_ignore_ascii_case("learned") {
            return Ok(SuggestBy::Learned);
        }
        name.parse().map(SuggestBy::Measure).map_err(|it: UnknownMeasure| format!("{it}, learned"))
    }
}

/// Which list is wanted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Order<'a> {
    pub by: SuggestBy,
    pub length: usize,
    /// Sorted.
    pub exclude: &'a [Node],
}

/// Someone on a user's list.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Suggested {
    pub other: Node,
    pub score: f64,
    pub mutual: u32,
    pub via: SmallVec<[Node; 4]>,
}

#[derive(Default)]
struct Scratch {
    row: Row,
    ballot: Ballot,
    marks: Marks,
}

/// Makes lists, on any number of threads at once.
pub(crate) struct Suggester {
    parameters: Parameters,
    via: usize,
    scratch: ThreadLocal<RefCell<Scratch>>,
}

impl Suggester {
    pub fn new(parameters: Parameters, via: usize) -> Suggester {
        Suggester { parameters, via, scratch: ThreadLocal::new() }
    }

    /// The list, best first, and the steps that it took.
    pub fn list(
        &self,
        graph: &Graph,
        learner: &Learner,
        user: Node,
        Order { by, length, exclude }: Order,
    ) -> (Vec<Suggested>, u64) {
        let Scratch { row, ballot, marks } = &mut *self.scratch.get_or_default().borrow_mut();
        let wants = |other| exclude.binary_search(&other).is_err();
        let (best, mut steps) = match by {
            SuggestBy::Learned => {
                learner.rank(graph, user, wants, ballot);
                (best_nodes(ballot.scores(), length, |_| true), ballot.steps())
            }
            SuggestBy::Measure(measure) => {
                let scorer = Scorer::new(graph.totals(), self.parameters);
                personal::Search { graph, scorer, measure, user, length, wants }.run(row, marks)
            }
        };
        let (mut commons, mut shared) = (Commons::of(user, graph, marks), Vec::new());
        let best = best.into_iter().map(|(other, score)| (other, rounded(score)));
        let list = best.filter(|&(_, score)| score > 0.0).map(|(other, score)| {
            steps += commons.with(other, &mut shared) as u64;
            // The earliest users, so that who is named changes only when the mutual friends do.
            let nameable = shared.iter().copied().filter(|&friend| graph.may_name(user, friend));
            let via = nameable.k_smallest(self.via).collect();
            Suggested { other, score, mutual: shared.len() as u32, via }
        });
        (list.collect(), steps + OVERHEAD)
    }

    /// Every measure's score of two users.
    pub fn scores(&self, graph: &Graph, [a, b]: [Node; 2]) -> Vec<(Ranking, f64)> {
        let mut shared = Vec::new();
        Commons::of(a, graph, &mut self.scratch.get_or_default().borrow_mut().marks)
            .with(b, &mut shared);
        let degrees = shared.into_iter().map(|friend| graph.degree(friend)).collect_vec();
        let scorer = Scorer::new(graph.totals(), self.parameters);
        Measure::ALL.map(|it| (Ranking::By(it), rounded(scorer.score(it, &degrees)))).into()
    }
}
