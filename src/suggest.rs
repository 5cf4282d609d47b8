//! One user's list, with the mutual friends behind each suggestion.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use smallvec::SmallVec;
use thread_local::ThreadLocal;

use crate::event::Id;
use crate::graph::{Commons, Graph, Marks, Node, Topology};
use crate::learn::{Ballot, Learner};
use crate::measure::{Measure, Parameters, Reach, Row, Scorer};
use crate::rank::{best_nodes, personal};
use crate::record::{Ranking, Suggestion, UserList};

/// What any list costs, in steps of a row scan.
const OVERHEAD: u64 = 500;

/// What orders a user's suggestions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SuggestBy {
    /// The model that learns from the judged links.
    Learned,
    /// A [live](Reach::Live) measure, exactly.
    Measure(Measure),
}

impl SuggestBy {
    /// Whether its lists neither suggest nor name `user`, as spam. Lists by a measure stay exact.
    pub(crate) fn leaves_out(self, learner: &Learner, user: Node) -> bool {
        self == SuggestBy::Learned && learner.spam().is_flagged(user)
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
        let (best, steps): (Vec<_>, _) = match by {
            SuggestBy::Learned => {
                learner.rank(graph, user, wants, ballot);
                (best_nodes(ballot.scores(), length, |_| true), ballot.steps())
            }
            SuggestBy::Measure(measure) => {
                let scorer = Scorer::new(graph.totals(), self.parameters);
                personal::Search { graph, scorer, measure, user, length, wants }.run(row, marks)
            }
        };
        let best = best.into_iter().filter(|it| Ranking::from(by).round(it.1) > 0.0);
        let may_name = |friend| graph.may_name(user, friend) && !by.leaves_out(learner, friend);
        let (list, more) = with_reasons(graph, user, best, self.via, may_name, marks);
        (list, steps + more + OVERHEAD)
    }

    /// Every live measure's score of two users.
    pub fn scores(&self, graph: &Graph, [a, b]: [Node; 2]) -> Vec<(Ranking, Option<f64>)> {
        let mut shared = Vec::new();
        Commons::of(a, graph, &mut self.scratch.get_or_default().borrow_mut().marks)
            .with(b, &mut shared);
        let scorer = Scorer::new(graph.totals(), self.parameters);
        let scores = Measure::reaching(Reach::Live)
            .map(|it| (Ranking::By(it), scorer.of_pair(graph, it, [a, b], &shared)));
        scores.map(|(ranking, score)| (ranking, Some(ranking.round(score)))).collect()
    }
}

/// Gives each of `best` its mutual friends, `via` of them by name. Also returns the steps that took.
pub(crate) fn with_reasons(
    graph: &impl Topology,
    user: Node,
    best: impl IntoIterator<Item = (Node, f64)>,
    via: usize,
    may_name: impl Fn(Node) -> bool,
    marks: &mut Marks,
) -> (Vec<Suggested>, u64) {
    let (mut commons, mut shared, mut steps) = (Commons::of(user, graph, marks), Vec::new(), 0);
    let list = best.into_iter().map(|(other, score)| {
        steps += commons.with(other, &mut shared) as u64;
        // The lowest nodes, so that who is named changes only when the mutual friends do.
        let via =
            shared.iter().copied().filter(|&friend| may_name(friend)).k_smallest(via).collect();
        Suggested { other, score, mutual: shared.len() as u32, via }
    });
    (list.collect(), steps)
}

/// A list as its user reads it.
pub(crate) fn user_list(ids: &[Id], user: Node, measure: Ranking, list: &[Suggested]) -> UserList {
    let id = |&node: &Node| ids[node as usize].clone();
    let suggestions = list.iter().map(|Suggested { other, score, mutual, via }| Suggestion {
        id: id(other),
        score: measure.round(*score),
        mutual: *mutual,
        via: via.iter().map(id).collect(),
    });
    UserList { user: id(&user), measure, suggestions: suggestions.collect() }
}
