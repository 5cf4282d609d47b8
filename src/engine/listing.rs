//! Users' lists: who has one, what ranks it, and how a request may differ from the published one.

use itertools::Itertools;
use rayon::prelude::*;

use super::{Query, QueryError};
use crate::event::{Id, Node, Side};
use crate::graph::Topology;
use crate::recommend::{Arms, BATCH_USERS, Request, SuggestBy, Suggested, user_list};
use crate::record::UserList;

/// So many lists are made at once, in parallel.
const LISTS_AT_ONCE: usize = 1024;
/// The reasons in a list take a pass over its user's links, which is quick up to so many.
const QUICK_DEGREE: u32 = 5000;

/// Which list is wanted of whom. Start from [`ListRequest::new`], and change fields.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ListRequest {
    /// Whose it is.
    pub user: Id,
    /// What ranks it. By default, the user's arm or the settings say. A holdout's lists stay empty.
    pub by: Option<SuggestBy>,
    /// The most suggestions.
    pub length: usize,
    /// How many of the best are passed over.
    pub offset: usize,
    /// Those who are left out before the list is cut.
    pub exclude: Vec<Id>,
    /// Those who count as the user's friends, followees or items for this list. Any who is unknown,
    /// or must not be named to the user, is passed over.
    pub seeds: Vec<Id>,
}

impl ListRequest {
    /// The best `length` suggestions for `user`.
    pub fn new(user: impl Into<Id>, length: usize) -> ListRequest {
        ListRequest { user: user.into(), length, ..ListRequest::default() }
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
        let (by, exclude) = (Some(self.check(by.into())?), exclude.to_vec());
        self.check_user(user)?.list(&ListRequest { by, exclude, ..ListRequest::new(user, length) })
    }

    /// A list for anyone. That of an unknown user comes from the seeds, and is `popular` where that
    /// is allowed. That of an erased or suspended one is empty.
    pub fn list(self, request: &ListRequest) -> Result<UserList, QueryError> {
        let ListRequest { user: id, length, offset, .. } = request;
        let by = self.ranking_for(id, request.by.map(|by| self.check(by)).transpose()?);
        let list = by.map(|by| {
            self.with_seeds(id, &request.seeds, |query, user, seeds| {
                let exclude = request.exclude.iter().filter_map(|id| query.graph.find_target(id));
                let exclude = &exclude.sorted().collect_vec();
                let request = Request {
                    offset: *offset,
                    exclude,
                    seeds,
                    ..Request::new(by, self.shown, *length)
                };
                query.user_list(user, Some(by), &query.lists(&[user], request)[0].0)
            })
        });
        let arm = self.arms().label(id).cloned();
        let empty =
            || UserList { user: id.clone(), measure: by.into(), arm, suggestions: Vec::new() };
        Ok(list.flatten().unwrap_or_else(empty))
    }

    /// Whether the work for this list has a small bound, however large the graph is.
    pub(crate) fn is_quick(self, ListRequest { user, by, .. }: &ListRequest) -> bool {
        self.ranking_for(user, *by) == Some(SuggestBy::Learned)
            && !self.graph.kind().is_bipartite()
            && self.graph.find(user).is_some_and(|it| self.graph.degree(it) <= QUICK_DEGREE)
    }

    /// The score that each of `candidates` has for `user`, who need not be known. It is None for one
    /// who is unknown or could not be in the list. By `learned` it is the probability of the next
    /// link, among these and the candidates that `learned` finds itself.
    pub fn score_candidates(
        self,
        user: &str,
        by: Option<SuggestBy>,
        candidates: &[Id],
    ) -> Result<Vec<Option<f64>>, QueryError> {
        let by = self.ranking_for(user, by.map(|by| self.check(by)).transpose()?);
        let scores = by.and_then(|by| {
            self.with_seeds(&user.into(), &[], |query @ Query { graph, learned, .. }, user, _| {
                let find =
                    |id: &Id| graph.find_target(id).filter(|&it| query.may_list(by, user, it));
                let nodes = candidates.iter().map(find).collect_vec();
                let (request, given) = (
                    Request::new(by, self.shown, 0),
                    nodes.iter().flatten().copied().collect_vec(),
                );
                let mut scores =
                    self.recommender.score_given(graph, learned, request, user, &given).into_iter();
                nodes.iter().map(|node| node.and_then(|_| scores.next())).collect()
            })
        });
        Ok(scores.unwrap_or_else(|| vec![None; candidates.len()]))
    }

    /// The list of each user who has a link or, where `learned` can serve them, attributes or signals.
    /// They are made in parallel, as they are asked for.
    pub fn all_suggestions(
        self,
        by: SuggestBy,
        length: usize,
    ) -> Result<impl Iterator<Item = UserList> + use<'a>, QueryError> {
        Ok(self.all_lists_by(Some(self.check(by)?), length))
    }

    /// The same, each ranked as its user's arm or the settings say.
    pub fn all_lists(self, length: usize) -> impl Iterator<Item = UserList> + use<'a> {
        self.all_lists_by(None, length)
    }

    fn all_lists_by(
        self,
        by: Option<SuggestBy>,
        length: usize,
    ) -> impl Iterator<Item = UserList> + use<'a> {
        let (graph, nodes) = (self.graph, self.graph.node_bound());
        let listed = (0..nodes).step_by(LISTS_AT_ONCE).flat_map(move |first| {
            let users = (first..nodes.min(first + LISTS_AT_ONCE)).map(|it| it as Node);
            let users = users.filter(|&user| self.has_list(user)).collect_vec();
            self.map_lists(&users, by, length, |user, list, _| {
                self.user_list(user, self.ranking_for(graph.id(user), by), &list)
            })
        });
        let others = self.known_only_by_signals();
        let others =
            others.map(move |id| ListRequest { by, ..ListRequest::new(id.clone(), length) });
        listed.chain(others.flat_map(move |request| self.list(&request)))
    }

    /// Those whose lists [`Query::all_lists`] gives, in its order.
    pub fn users(self) -> impl Iterator<Item = &'a Id> {
        let listed = (0..self.graph.node_bound() as Node).filter(move |&user| self.has_list(user));
        listed.map(|user| self.graph.id(user)).chain(self.known_only_by_signals())
    }

    fn known_only_by_signals(self) -> impl Iterator<Item = &'a Id> {
        let graph = self.graph;
        graph.signals().users(graph.now()).filter(move |id| {
            !graph.is_suspended_id(id, Side::User)
                && !graph.find(id).is_some_and(|it| self.has_list(it))
        })
    }

    /// Fails unless an event has named `user`, and they are neither erased nor suspended.
    pub(crate) fn check_user(self, user: &str) -> Result<Query<'a>, QueryError> {
        let graph = self.graph;
        let has_signals = || graph.signals().of(user, graph.now()).next().is_some();
        let is_known =
            graph.find(user).is_some() || has_signals() && !graph.is_suspended_id(user, Side::User);
        is_known.then_some(self).ok_or(QueryError::NoSuchUser)
    }

    /// Runs `ask` on a graph in which `user` has a node, and is linked to those of the `seeds` who
    /// may be named to them. None if the user is erased or suspended.
    pub(super) fn with_seeds<T>(
        self,
        user: &Id,
        seeds: &[Id],
        ask: impl FnOnce(Query, Node, &[Node]) -> T,
    ) -> Option<T> {
        if let (Some(user), []) = (self.graph.find(user), seeds) {
            return Some(ask(self, user, &[]));
        }
        let mut graph = self.graph.snapshot();
        let user = Some(graph.node(user, Side::User)).filter(|&it| !graph.is_inactive(it))?;
        let seeds = seeds.iter().filter_map(|id| graph.find_target(id)).unique();
        let is_usable = |&seed: &Node| {
            seed != user && !graph.has_neighbour(user, seed) && graph.policy().may_name(user, seed)
        };
        let seeds = seeds.filter(is_usable).collect_vec();
        let (now, stamp) = (graph.now(), self.learned.observer.activity().now());
        seeds.iter().for_each(|&seed| _ = graph.link([user, seed], now, stamp));
        Some(ask(Query { graph: &graph, ..self }, user, &seeds))
    }

    /// Whether a list is published for this node.
    #[inline]
    pub(crate) fn has_list(self, user: Node) -> bool {
        self.graph.has_list(user)
            || self.learned.observer.task().serves_newcomers()
                && self.graph.is_newcomer(user)
                && self.graph.side(user) == Side::User
    }

    pub(crate) fn arms(self) -> &'a Arms {
        &self.recommender.arms
    }

    /// What ranks a user's list, if a caller has `asked` for one way or not. None in a holdout.
    #[inline]
    pub(crate) fn ranking_for(self, user: &str, asked: Option<SuggestBy>) -> Option<SuggestBy> {
        self.arms().of(user).suggest_by.map(|own| asked.unwrap_or(own))
    }

    /// Whether `other` may be in a list of `user` that is ranked `by` this.
    pub(crate) fn may_list(self, by: SuggestBy, user: Node, other: Node) -> bool {
        match by {
            SuggestBy::Learned => self.learned.observer.is_eligible(self.graph, user, other),
            _ => self.graph.may_suggest(user, other),
        }
    }

    /// Whether such a list leaves `other` out as spam.
    pub(crate) fn leaves_out(self, by: SuggestBy, other: Node) -> bool {
        by.leaves_out(&self.learned.observer, other)
    }

    /// Makes the lists of `users` in parallel, and hands each to `map` with the steps that it took.
    pub(crate) fn map_lists<T: Send>(
        self,
        users: &[Node],
        asked: Option<SuggestBy>,
        length: usize,
        map: impl Fn(Node, Vec<Suggested>, u64) -> T + Sync,
    ) -> Vec<T> {
        let most = if self.arms().is_experiment() { 1 } else { BATCH_USERS };
        let size = most.min(users.len() / rayon::current_num_threads()).max(1);
        let batches = users.par_chunks(size).flat_map_iter(|users| {
            let lists = match self.ranking_for(self.graph.id(users[0]), asked) {
                Some(by) => self.lists(users, Request::new(by, self.shown, length)),
                None => vec![(Vec::new(), 1)],
            };
            users.iter().zip(lists).map(|(&user, (list, steps))| map(user, list, steps))
        });
        batches.collect()
    }

    pub(super) fn lists(self, users: &[Node], request: Request) -> Vec<(Vec<Suggested>, u64)> {
        self.recommender.lists(self.graph, self.learned, users, request)
    }

    pub(crate) fn user_list(
        self,
        user: Node,
        by: Option<SuggestBy>,
        list: &[Suggested],
    ) -> UserList {
        let arm = self.arms().label(self.graph.id(user)).cloned();
        UserList { arm, ..user_list(self.graph.ids(), user, by.into(), list) }
    }
}
