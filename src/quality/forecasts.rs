//! Published lists that wait to come true, and how the last of them did.

use std::collections::VecDeque;

use hashbrown::HashMap;

use crate::event::{Position, Span};
use crate::graph::{Graph, Pair, Topology};
use crate::rank::Scored;
use crate::record::Ranking;

/// Lists are taken this many times a horizon, so no more than that wait at once.
const WAITING: u32 = 4;

struct Forecast {
    made: Position,
    lists: Vec<(Ranking, Vec<Scored>)>,
}

/// How a list did by its horizon.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    pub precision: Option<f64>,
    pub top_auc: Option<f64>,
}

pub struct Forecasts {
    horizon: Span,
    waiting: VecDeque<Forecast>,
    outcomes: HashMap<Ranking, Outcome>,
}

impl Forecasts {
    pub fn new(horizon: Span) -> Forecasts {
        Forecasts { horizon, waiting: VecDeque::new(), outcomes: HashMap::new() }
    }

    /// Offers a cycle's lists, which are kept if it is their turn.
    pub fn offer(&mut self, now: Position, lists: &[(Ranking, &[Scored])]) {
        let gap = self.horizon.share(WAITING);
        if self.waiting.back().is_none_or(|last| gap.has_passed(last.made, now)) {
            let lists = lists.iter().map(|&(ranking, list)| (ranking, list.to_vec())).collect();
            self.waiting.push_back(Forecast { made: now, lists });
        }
    }

    pub fn any_is_due(&self, now: Position) -> bool {
        self.waiting.front().is_some_and(|first| self.horizon.has_passed(first.made, now))
    }

    /// Judges the lists whose horizon has passed.
    pub fn settle(&mut self, graph: &Graph, now: Position) {
        while self.any_is_due(now) {
            let lists = self.waiting.pop_front().into_iter().flat_map(|due| due.lists);
            self.outcomes.extend(lists.map(|(ranking, list)| (ranking, outcome(graph, &list))));
        }
    }

    pub fn outcome(&self, ranking: Ranking) -> Outcome {
        self.outcomes.get(&ranking).copied().unwrap_or_default()
    }

    pub fn pairs(&self) -> impl Iterator<Item = Pair> {
        let lists = self.waiting.iter().flat_map(|forecast| &forecast.lists);
        lists.flat_map(|(_, list)| list).map(|scored| scored.pair)
    }
}

fn outcome(graph: &Graph, list: &[Scored]) -> Outcome {
    let (mut right, mut wrong, mut wins) = (0.0, 0.0, 0.0);
    for equals in list.chunk_by(|a, b| a.score == b.score) {
        let came = equals.iter().filter(|scored| graph.is_linked(scored.pair)).count() as f64;
        let failed = equals.len() as f64 - came;
        wins += failed * (right + came / 2.0);
        right += came;
        wrong += failed;
    }
    Outcome {
        precision: (!list.is_empty()).then(|| right / (right + wrong)),
        top_auc: (right * wrong > 0.0).then(|| wins / (right * wrong)),
    }
}
