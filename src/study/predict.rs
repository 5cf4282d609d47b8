//! Predictions and scores on a whole graph.

use itertools::Itertools;
use rayon::prelude::*;

use super::best::{self, Ties};
use super::predictors::{Demand, Workshop, score_all};
use super::{Dataset, Error, Method};
use crate::engine::pages;
use crate::event::Id;
use crate::graph::{Node, Topology};
use crate::record::{Body, PairScores, Record};
use crate::suggest::{user_list, with_reasons};

/// So many users' lists are made at once, in parallel.
const LISTS_AT_ONCE: usize = 256;

/// How long the parts of users' lists are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lengths {
    /// Each list.
    pub suggestions: usize,
    /// The mutual friends that are named with a suggestion.
    pub via: usize,
    /// lp, of which phase one adds its share if there are two.
    pub top: usize,
}

impl Dataset {
    /// The `top` records of the `length` likeliest new links.
    pub fn predict(&self, method: &Method, length: usize) -> Result<Vec<Record>, Error> {
        let (scored, measure) = method.boost(&self.graph, length, Ties::Free)?;
        let list = method.best(&scored, measure, length, Ties::Free)?;
        let pages = pages(self.names.ids(), method.ranking, &list);
        Ok(pages.map(|page| self.record(Body::Top(page))).collect())
    }

    /// Hands `take` a `user` record for each of `users`, or if those are none, for everyone.
    pub fn suggest<T>(
        &self,
        method: &Method,
        users: &[Id],
        Lengths { suggestions: length, via, top: lp }: Lengths,
        take: impl FnOnce(&mut dyn Iterator<Item = Record>) -> T,
    ) -> Result<T, Error> {
        let find = |id: &Id| self.find(id).ok_or_else(|| Error::UnknownUser(id.to_string()));
        let users: Vec<Node> = match users {
            [] => self.graph.nodes().filter(|&it| self.graph.degree(it) > 0).collect(),
            chosen => chosen.iter().map(find).try_collect()?,
        };
        let (scored, measure) = method.boost(&self.graph, lp, Ties::Free)?;
        let predictor = method.predictor(&scored, measure, Demand::Rows(users.len()))?;
        let (graph, workshop) = (&self.graph, Workshop::default());
        let record = |&user: &Node| {
            let (list, _) = workshop.with(|scratch| {
                let (row, is_eligible) =
                    (predictor.row(user, scratch), |other| graph.may_suggest(user, other));
                let best = best::nodes(user, row, length, method.seed, is_eligible);
                with_reasons(
                    graph,
                    user,
                    best,
                    via,
                    |it| graph.may_name(user, it),
                    &mut scratch.marks[0],
                )
            });
            self.record(Body::User(user_list(self.names.ids(), user, method.ranking, &list)))
        };
        let chunks = users.chunks(LISTS_AT_ONCE);
        Ok(take(&mut chunks.flat_map(|users| users.par_iter().map(record).collect::<Vec<_>>())))
    }

    /// A `score` record for each pair, from its first user to its second. Phase one is for a list of `lp`.
    ///
    /// A pair has no scores if it is one user, if either has no link or is hidden, or if one blocks
    /// the other.
    pub fn score(
        &self,
        methods: &[Method],
        pairs: &[[Id; 2]],
        lp: usize,
    ) -> Result<Vec<Record>, Error> {
        let may_show =
            |&[a, b]: &[Node; 2]| a != b && self.graph.may_name(a, b) && self.graph.may_name(b, a);
        let ends = pairs
            .iter()
            .map(|[a, b]| Some([self.find(a)?, self.find(b)?]).filter(may_show))
            .collect_vec();
        let known = ends.iter().flatten().copied().collect_vec();
        let rows = known.iter().map(|ends| ends[0]).unique().count();
        let mut columns = Vec::new();
        for method in methods {
            let (scored, measure) = method.boost(&self.graph, lp, Ties::Free)?;
            let predictor = method.predictor(&scored, measure, Demand::Rows(rows))?;
            let blank = (!measure.is_negated()).then_some(0.0);
            let scores = score_all(&*predictor, &known).into_iter();
            columns.push((method.ranking, scores.map(move |score| score.or(blank))));
        }
        let records = pairs.iter().zip(ends).map(|([a, b], ends)| {
            let scores = columns.iter_mut().map(|(ranking, scores)| {
                (*ranking, ends.and_then(|_| scores.next()?).map(|score| ranking.round(score)))
            });
            self.record(Body::Score(PairScores {
                a: a.clone(),
                b: b.clone(),
                scores: scores.collect(),
            }))
        });
        Ok(records.collect())
    }
}
