//! `learned`: a two-stage ranker.
//!
//! A bounded walk around the user generates [candidates](super::candidates). Each is described by
//! [features](super::features), and the [model](super::model) gives each the probability that the
//! user's next link goes there. Evaluation, training and serving all call [`LearnedRanker::rank`].

use super::activity::{Activity, UserFeatures, stamp_at};
use super::candidates::CandidateGenerator;
use super::features::{FeatureExtractor, OF_CANDIDATE, OF_USER};
use super::model::{Example, Model};
use super::spam::{Context, SpamFilter};
use super::trending::Trending;
use crate::event::Node;
use crate::graph::{Graph, Topology};
use crate::store::Stamp;
use crate::topk::best_nodes;

/// The most candidates, apart from the trending users.
const CANDIDATES: usize = 256;
/// What it costs to describe and score one, in steps of a row scan.
const STEPS_PER_CANDIDATE: usize = 16;

pub struct LearnedRanker {
    pub(super) model: Model,
    activity: Activity,
    /// None unless strangers may be suggested.
    trending: Option<Trending>,
    spam: SpamFilter,
}

/// The part of the ranker that a checkpoint stores.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelState {
    /// None before the first training step.
    pub model: Option<Model>,
    pub activity: Activity,
    /// The accounts that the spam filter has flagged, if that is known.
    pub flagged: Option<Vec<Node>>,
}

impl ModelState {
    pub fn is_valid(&self, users: usize) -> bool {
        let Activity { clock, user_features } = &self.activity;
        self.model.as_ref().is_none_or(Model::is_valid)
            && (0.0..1e18).contains(clock)
            && user_features.len() <= users
            && self.flagged.iter().flatten().all(|&user| (user as usize) < users)
            && user_features.iter().all(UserFeatures::is_valid)
    }
}

/// One user's candidates and their scores. It is reused from user to user.
#[derive(Default)]
pub struct ScoredCandidates {
    generator: CandidateGenerator,
    pub(super) candidates: Vec<Node>,
    user_features: [f32; OF_USER],
    features: Vec<[f32; OF_CANDIDATE]>,
    pub(super) probabilities: Vec<f32>,
}

impl ScoredCandidates {
    /// Each candidate, with the probability that the user's next link goes there.
    pub fn scores(&self) -> impl Iterator<Item = (Node, f64)> + Clone {
        self.candidates.iter().copied().zip(self.probabilities.iter().map(|&share| share.into()))
    }

    /// The work that it took.
    pub fn steps(&self) -> u64 {
        (self.generator.steps + STEPS_PER_CANDIDATE * self.candidates.len()) as u64
    }

    pub(super) fn example(&self) -> Example<'_> {
        Example { user: self.user_features, candidates: &self.features }
    }
}

impl LearnedRanker {
    pub fn new(seed: u64, strangers: bool, is_symmetric: bool) -> LearnedRanker {
        let trending = strangers.then(Trending::default);
        LearnedRanker {
            model: Model::new(seed),
            activity: Activity::default(),
            trending,
            spam: SpamFilter::new(is_symmetric),
        }
    }

    /// A copy to rank with, while this one goes on learning.
    pub fn snapshot(&self) -> LearnedRanker {
        LearnedRanker {
            model: self.model.clone(),
            activity: self.activity.clone(),
            trending: self.trending.clone(),
            spam: self.spam.snapshot(),
        }
    }

    /// Fills `scored` with those who may be suggested to `user` and whom the caller `wants`.
    pub fn rank(
        &self,
        graph: &Graph,
        user: Node,
        wants: impl Fn(Node) -> bool,
        scored: &mut ScoredCandidates,
    ) {
        let ScoredCandidates { generator, candidates, features, .. } = scored;
        let now = self.activity.now();
        let is_eligible =
            |other| wants(other) && !self.spam.is_flagged(other) && graph.may_suggest(user, other);
        candidates.clear();
        candidates.extend(
            self.trending.iter().flat_map(Trending::members).filter(|&&it| is_eligible(it)),
        );
        generator.walk(graph, user, candidates, now, |other| !self.spam.is_flagged(other));

        let near = generator
            .reached()
            .filter(|(_, paths)| self.trending.is_some() || paths.mutual() > 0.0);
        let near: Vec<_> = near.inspect(|&(other, _)| self.activity.prefetch(other)).collect();
        let priority = near.into_iter().map(|(other, paths)| {
            let count = self.activity.of(other).rough_count(now);
            (other, f64::from(paths.closeness() * (0.5 + count).sqrt()))
        });
        candidates.extend(best_nodes(priority, CANDIDATES, is_eligible).iter().map(|it| it.0));

        let extractor = FeatureExtractor::of(user, graph, &self.activity);
        features.clear();
        features.extend(
            candidates.iter().map(|&other| extractor.candidate(other, generator.to(other))),
        );
        scored.user_features = extractor.user();
        scored.probabilities = self.model.predict(&scored.example());
    }

    /// The stamp that the next `add` gives its link, and the clock to pass to [`Self::note_add`].
    #[inline]
    pub fn next_stamp(&self, graph: &Graph) -> (Stamp, f64) {
        let clock = self.activity.next_clock(graph.totals().nodes());
        (stamp_at(clock), clock)
    }

    /// To be called for each `add` that was applied.
    pub fn note_add(&mut self, graph: &Graph, ends: [Node; 2], clock: f64) {
        // A link from a flagged account does not count as activity of its target.
        let sides = if self.spam.is_flagged(ends[0]) { 1 } else { 2 };
        self.activity.clock = clock;
        for (side, user) in ends.into_iter().enumerate().take(sides) {
            self.activity.touch(user, side, graph.now(), graph.degree(user) == 1);
            self.trending.iter_mut().for_each(|trending| trending.admit(user, &self.activity));
        }
    }

    pub fn spam(&self) -> &SpamFilter {
        &self.spam
    }

    /// Screens the ends of a link that an `add` has just made and stamped.
    #[inline]
    pub fn screen_link(&mut self, graph: &Graph, ends: [Node; 2]) {
        self.spam.note_add(Context { graph, activity: &self.activity }, ends);
    }

    /// Notes a loaded link, whose ends [`screen_loaded`](Self::screen_loaded) will screen.
    pub fn note_loaded(&mut self, graph: &Graph, ends: [Node; 2]) {
        self.spam.note_row(graph, ends);
    }

    #[inline]
    pub fn screen_loaded(&mut self, graph: &Graph) {
        self.spam.screen_loaded(Context { graph, activity: &self.activity });
    }

    /// Reviews some flags, and returns those who were flagged since the last cycle.
    pub fn close_cycle(&mut self, graph: &Graph) -> Vec<Node> {
        self.spam.close_cycle(Context { graph, activity: &self.activity })
    }

    /// Prefetches what an `add` of `user` touches.
    pub fn prefetch(&self, user: Node) {
        self.activity.prefetch(user);
    }

    /// To be called when a user is erased or loses their last link.
    pub fn forget(&mut self, user: Node) {
        self.activity.forget(user);
        self.spam.forget(user);
    }

    /// A user's `add`s, each counting less with age.
    pub fn activity(&self, user: Node) -> f64 {
        let [.., lately, long_run] =
            self.activity.of(user).decayed_counts(self.activity.now()).to_array();
        f64::from(lately + 0.05 * long_run)
    }

    /// How many links it has learned from.
    pub fn training_steps(&self) -> u64 {
        self.model.training_steps
    }

    pub fn state(&self) -> ModelState {
        let model = (self.training_steps() > 0).then(|| self.model.clone());
        ModelState { model, activity: self.activity.clone(), flagged: Some(self.spam.flagged()) }
    }

    pub fn restore(&mut self, graph: &Graph, ModelState { model, activity, flagged }: ModelState) {
        self.spam.resume(Context { graph, activity: &activity }, flagged);
        if let Some(model) = model {
            self.model = model;
        }
        self.trending = self.trending.take().map(|_| Trending::from_activity(&activity));
        self.activity = activity;
    }
}
