//! Published lists that await their horizon, and the precision of the last ones that reached it.

use std::collections::VecDeque;

use crate::event::{Node, Pair, Position, Span};
use crate::graph::{Graph, Topology};
use crate::record::Ranking;
use crate::topk::Scored;

/// Lists are taken this many times a horizon, so no more than that wait at once.
const WAITING: u32 = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    pub made: Position,
    pub lists: Vec<(Ranking, Vec<Scored>)>,
}

impl Forecast {
    pub fn pairs(&self) -> impl Iterator<Item = Pair> {
        self.lists.iter().flat_map(|(_, list)| list).map(|scored| scored.pair)
    }
}

/// How a list did by its horizon.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    pub precision: Option<f64>,
    pub top_auc: Option<f64>,
}

pub struct Forecasts {
    horizon: Span,
    waiting: VecDeque<Forecast>,
    outcomes: Vec<(Ranking, Outcome)>,
}

impl Forecasts {
    pub fn new(horizon: Span) -> Forecasts {
        Forecasts { horizon, waiting: VecDeque::new(), outcomes: Vec::new() }
    }

    /// Keeps a cycle's lists, unless the last that were kept are too recent. Tells whether it did.
    pub fn offer(&mut self, now: Position, lists: &[(Ranking, &[Scored])]) -> bool {
        let gap = self.horizon.share(WAITING);
        let is_due = self.waiting.back().is_none_or(|last| gap.has_passed(last.made, now));
        if is_due {
            let lists = lists.iter().map(|&(ranking, list)| (ranking, list.to_vec())).collect();
            self.waiting.push_back(Forecast { made: now, lists });
        }
        is_due
    }

    fn is_any_due(&self, now: Position) -> bool {
        self.waiting.front().is_some_and(|first| self.horizon.has_passed(first.made, now))
    }

    /// Scores the lists whose horizon has passed.
    pub fn score_due(&mut self, graph: &Graph, now: Position) {
        while self.is_any_due(now) {
            let lists = self.waiting.pop_front().into_iter().flat_map(|due| due.lists);
            let came = |scored: &Scored| (scored.score, graph.is_linked(scored.pair));
            let score = |list: Vec<Scored>| outcome(&list.iter().map(came).collect::<Vec<_>>());
            self.outcomes = lists.map(|(ranking, list)| (ranking, score(list))).collect();
        }
    }

    pub fn outcome(&self, ranking: Ranking) -> Outcome {
        self.outcomes.iter().find(|it| it.0 == ranking).map(|it| it.1).unwrap_or_default()
    }

    pub fn pairs(&self) -> impl Iterator<Item = Pair> {
        self.waiting.iter().flat_map(Forecast::pairs)
    }

    pub fn retain(&mut self, keeps: impl Fn(Pair) -> bool) {
        let lists = self.waiting.iter_mut().flat_map(|forecast| &mut forecast.lists);
        lists.for_each(|(_, list)| list.retain(|scored| keeps(scored.pair)));
    }

    pub fn state(&self) -> ForecastState {
        ForecastState { waiting: self.waiting.clone().into(), outcomes: self.outcomes.clone() }
    }

    pub fn restore(&mut self, ForecastState { waiting, outcomes }: ForecastState) {
        (self.waiting, self.outcomes) = (waiting.into(), outcomes);
    }
}

/// Of a list given as each pair's score, best first, and whether it came true.
pub fn outcome(list: &[(f64, bool)]) -> Outcome {
    let (mut right, mut wrong, mut wins) = (0.0, 0.0, 0.0);
    for equals in list.chunk_by(|a, b| a.0 == b.0) {
        let came = equals.iter().filter(|pair| pair.1).count() as f64;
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

/// The lists that wait to come true, and how the last ones did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForecastState {
    pub waiting: Vec<Forecast>,
    pub outcomes: Vec<(Ranking, Outcome)>,
}

impl ForecastState {
    pub fn is_valid(&self, events: u64, is_pair: impl Fn([Node; 2]) -> bool) -> bool {
        let outcomes = self.outcomes.iter().flat_map(|(_, it)| [it.precision, it.top_auc]);
        outcomes.flatten().all(|share| (0.0..=1.0).contains(&share))
            && self.waiting.iter().all(|forecast| {
                forecast.made.events <= events && forecast.pairs().all(|pair| is_pair(pair.ends()))
            })
    }
}
