//! Typed questions about the graph as it stands.

use itertools::Itertools;
use rayon::prelude::*;

use super::{Engine, report};
use crate::event::{Id, Node, Pair, Time};
use crate::graph::Topology;
use crate::measure::{Measure, Reach};
use crate::recommend::{Request, SuggestBy, Suggested, user_list};
use crate::record::{Body, PairScores, Prediction, Quality, Ranking, Record, Stats, UserList};

/// So many lists are made at once, in parallel.
const LISTS_AT_ONCE: usize = 1024;

/// Why a query has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QueryError {
    /// The user is unknown, erased or suspended. Which of those is not told.
    #[error("there is no such user")]
    NoSuchUser,
    /// The two are one user, either is unknown, erased or hidden, or one blocks or mutes the other.
    #[error("there is no such pair")]
    NoSuchPair,
    /// The measure needs a [`Dataset`](crate::study::Dataset).
    #[error("{0} works only on a graph at rest")]
    NotLive(Measure),
    /// The engine keeps no top list by that measure.
    #[error("there is no top list by {0}; `measures` can have one by cn, aa, ra, midt and la")]
    NoTopList(Measure),
}

/// Read access to an [`Engine`] that has applied every event. Threads can share it.
#[derive(Clone, Copy)]
pub struct Query<'a>(&'a Engine);

impl Engine {
    /// The likeliest new links by `measure`, best first, as of the last event.
    pub fn top(&mut self, measure: Measure) -> Result<Vec<Prediction>, QueryError> {
        if !self.settings.listed().contains(&measure) {
            return Err(QueryError::NoTopList(measure));
        }
        self.refresh_lists(false);
        let list = self.top_lists.best(measure, self.settings.top);
        let pages = report::pages(self.graph.ids(), Ranking::By(measure), list);
        Ok(pages.flat_map(|page| page.pairs).collect())
    }

    /// The graph's size and degrees, as of the last event.
    pub fn stats(&mut self) -> Stats {
        self.flush();
        report::stats(self.graph.histogram(), self.settings.parameters.markov_p, self.counts)
    }

    /// How well each ranking has predicted the latest new links.
    pub fn quality(&self) -> Quality {
        self.evaluator.report(&self.forecasts)
    }

    /// Gives access to users' suggestions and pairs' scores, as of the last event.
    pub fn query(&mut self) -> Query<'_> {
        self.flush();
        Query(self)
    }

    /// The same, without the events that wait for a later timestamp.
    #[doc(hidden)]
    pub fn query_applied(&self) -> Query<'_> {
        Query(self)
    }

    /// A user's list, and the steps that it took.
    pub(crate) fn list(&self, user: Node, request: Request) -> (Vec<Suggested>, u64) {
        self.recommender.list(&self.graph, &self.learned, user, request)
    }

    pub(crate) fn user_list(&self, user: Node, by: SuggestBy, list: &[Suggested]) -> UserList {
        user_list(self.graph.ids(), user, by.into(), list)
    }

    /// How active a user has been of late, in `add`s.
    pub(crate) fn activity(&self, user: Node) -> f64 {
        self.learned.activity(user)
    }
}

impl<'a> Query<'a> {
    /// The best `length` suggestions for `user`, none of them in `exclude`.
    pub fn suggestions(
        self,
        user: &str,
        by: impl Into<SuggestBy>,
        length: usize,
        exclude: &[Id],
    ) -> Result<UserList, QueryError> {
        let (Query(engine), by) = (self, check_live(by.into())?);
        let user = engine.graph.find(user).ok_or(QueryError::NoSuchUser)?;
        let exclude = exclude.iter().filter_map(|id| engine.graph.find(id)).sorted().collect_vec();
        let (list, _) = engine.list(user, Request { by, length, exclude: &exclude });
        Ok(engine.user_list(user, by, &list))
    }

    /// The list of each user who has a link. They are made in parallel, as they are asked for.
    pub fn all_suggestions(
        self,
        by: SuggestBy,
        length: usize,
    ) -> Result<impl Iterator<Item = UserList> + use<'a>, QueryError> {
        let (Query(engine), by) = (self, check_live(by)?);
        let (nodes, request) = (engine.graph.node_bound(), Request { by, length, exclude: &[] });
        Ok((0..nodes).step_by(LISTS_AT_ONCE).flat_map(move |first| {
            let users = (first..nodes.min(first + LISTS_AT_ONCE)).into_par_iter();
            let users = users.map(|it| it as Node).filter(|&user| engine.graph.degree(user) > 0);
            let list = |user| engine.user_list(user, by, &engine.list(user, request).0);
            users.map(list).collect::<Vec<_>>()
        }))
    }

    /// The scores of two users by every live measure, whether or not they are linked.
    pub fn scores(self, a: &str, b: &str) -> Result<PairScores, QueryError> {
        let Engine { graph, recommender, .. } = self.0;
        let ends = graph.find(a).zip(graph.find(b)).map(<[Node; 2]>::from);
        let ends = ends.filter(|&it| graph.policy().may_score(it)).ok_or(QueryError::NoSuchPair)?;
        Ok(PairScores { a: a.into(), b: b.into(), scores: recommender.scores(graph, ends) })
    }

    /// Wraps a result in the record that the topics and `--json` carry.
    pub fn record(self, body: Body) -> Record {
        let (events, time) = self.position();
        Record { body, events, time }
    }

    /// How many events its answers reflect, and the newest event time.
    pub fn position(self) -> (u64, Option<Time>) {
        (self.0.applied, self.0.time())
    }

    /// Whether an earlier prediction may still be shown.
    pub(crate) fn may_show(self, Prediction { a, b, .. }: &Prediction) -> bool {
        let graph = &self.0.graph;
        let ends = graph.find(a).zip(graph.find(b));
        ends.is_some_and(|(a, b)| !graph.policy().is_forbidden(Pair::new(a, b)))
    }
}

fn check_live(by: SuggestBy) -> Result<SuggestBy, QueryError> {
    match by {
        SuggestBy::Measure(measure) if measure.reach() < Reach::Live => {
            Err(QueryError::NotLive(measure))
        }
        _ => Ok(by),
    }
}
