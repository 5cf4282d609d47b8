//! Questions that the live graph answers between any two batches of events.

use itertools::Itertools;
use rayon::prelude::*;

use super::Engine;
use crate::event::Id;
use crate::graph::{Node, Pair, Topology};
use crate::record::{Body, PairScores, Record};
use crate::suggest::{Order, SuggestBy, Suggested, user_list};

/// So many lists are made at once, in parallel.
const LISTS_AT_ONCE: usize = 1024;

impl Engine {
    /// A `user` record with the best `length` for `user`, none of them in `exclude`.
    ///
    /// None for a user who is unknown or erased.
    ///
    /// # Panics
    ///
    /// If `by` is a measure that is not [live](crate::Reach::Live).
    pub fn suggestions(
        &self,
        user: &str,
        by: SuggestBy,
        length: usize,
        exclude: &[Id],
    ) -> Option<Record> {
        let user = self.graph.find(user)?;
        let exclude = exclude.iter().filter_map(|id| self.graph.find(id)).sorted().collect_vec();
        let (list, _) = self.list(user, Order { by, length, exclude: &exclude });
        Some(self.user_record(user, by, &list))
    }

    /// A `user` record for each user who has a link. They are made as they are asked for.
    pub fn all_suggestions(&self, by: SuggestBy, length: usize) -> impl Iterator<Item = Record> {
        let nodes = self.graph.node_bound();
        let order = Order { by, length, exclude: &[] };
        (0..nodes).step_by(LISTS_AT_ONCE).flat_map(move |first| {
            let users = (first..nodes.min(first + LISTS_AT_ONCE)).into_par_iter();
            let users = users.map(|user| user as Node).filter(|&user| self.graph.degree(user) > 0);
            let record = |user| self.user_record(user, by, &self.list(user, order).0);
            users.map(record).collect::<Vec<_>>()
        })
    }

    /// A `score` record of two users, linked or not.
    ///
    /// None if they are one, if either is unknown, erased or hidden, or if either blocks the other.
    pub fn scores(&self, a: &str, b: &str) -> Option<Record> {
        let ends = [self.graph.find(a)?, self.graph.find(b).filter(|_| a != b)?];
        let ways = Pair::new(ends[0], ends[1]).both_ways();
        ways.into_iter().all(|(user, other)| self.graph.may_name(user, other)).then(|| {
            let scores = self.suggester.scores(&self.graph, ends);
            self.record(Body::Score(PairScores { a: a.into(), b: b.into(), scores }))
        })
    }

    pub(crate) fn list(&self, user: Node, order: Order) -> (Vec<Suggested>, u64) {
        self.suggester.list(&self.graph, &self.learner, user, order)
    }

    pub(crate) fn user_record(&self, user: Node, by: SuggestBy, list: &[Suggested]) -> Record {
        self.record(Body::User(user_list(self.graph.ids(), user, by.into(), list)))
    }

    /// How active a user has been of late, in `add`s.
    pub(crate) fn activity(&self, user: Node) -> f64 {
        self.learner.activity(user)
    }

    pub(super) fn record(&self, body: Body) -> Record {
        Record { body, events: self.applied, time: self.time() }
    }
}
