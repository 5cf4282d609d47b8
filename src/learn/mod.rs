//! `learned`: a ranker that takes each judged link as a lesson in who should have come first.
//!
//! A bounded [`survey`] around the user finds the candidates, [`features`] describes each, and a
//! small [`network`] shares its belief among them. Judging and serving both call [`Learner::rank`].

mod activity;
mod crowd;
mod features;
mod network;
mod spam;
mod survey;

pub use activity::{Activity, Habits};
pub use network::Network;

use crate::event::Time;
use crate::graph::{Graph, Node, Stamp, Topology};
use crate::rank::best_nodes;
use crowd::Crowd;
use features::{OF_CANDIDATE, OF_USER, Viewpoint};
use network::Question;
use spam::{Context, SpamFilter};
use survey::Survey;

/// The most candidates, apart from the crowd's.
const CANDIDATES: usize = 256;
/// What it costs to describe and score one, in steps of a row scan.
const STEPS_PER_CANDIDATE: usize = 16;

pub struct Learner {
    network: Network,
    activity: Activity,
    /// None unless strangers may be suggested.
    crowd: Option<Crowd>,
    spam: SpamFilter,
}

/// What a learner has to remember across a restart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Knowledge {
    /// None before the first lesson.
    pub network: Option<Network>,
    pub activity: Activity,
    /// The accounts that the spam filter has flagged, if that is known.
    pub flagged: Option<Vec<Node>>,
}

impl Knowledge {
    pub fn is_sound(&self, users: usize) -> bool {
        let Activity { clock, habits } = &self.activity;
        self.network.as_ref().is_none_or(Network::is_sound)
            && (0.0..1e18).contains(clock)
            && habits.len() <= users
            && self.flagged.iter().flatten().all(|&user| (user as usize) < users)
            && habits.iter().all(Habits::is_sound)
    }
}

/// One user's candidates and their scores. It is reused from user to user.
#[derive(Default)]
pub struct Ballot {
    survey: Survey,
    candidates: Vec<Node>,
    user_features: [f32; OF_USER],
    features: Vec<[f32; OF_CANDIDATE]>,
    shares: Vec<f32>,
}

impl Ballot {
    /// Each candidate, with its share of the belief that the user's next link goes there.
    pub fn scores(&self) -> impl Iterator<Item = (Node, f64)> + Clone {
        self.candidates.iter().copied().zip(self.shares.iter().map(|&share| share.into()))
    }

    /// The work that it took.
    pub fn steps(&self) -> u64 {
        (self.survey.steps + STEPS_PER_CANDIDATE * self.candidates.len()) as u64
    }

    fn question(&self) -> Question<'_> {
        Question { user: self.user_features, candidates: &self.features }
    }
}

impl Learner {
    pub fn new(seed: u64, strangers: bool, is_symmetric: bool) -> Learner {
        let crowd = strangers.then(Crowd::default);
        Learner {
            network: Network::new(seed),
            activity: Activity::default(),
            crowd,
            spam: SpamFilter::new(is_symmetric),
        }
    }

    /// Fills `ballot` with those who may be suggested to `user` and whom the caller `wants`.
    pub fn rank(
        &self,
        graph: &Graph,
        user: Node,
        wants: impl Fn(Node) -> bool,
        ballot: &mut Ballot,
    ) {
        let Ballot { survey, candidates, features, .. } = ballot;
        let now = self.activity.now();
        let is_eligible =
            |other| wants(other) && !self.spam.is_flagged(other) && graph.may_suggest(user, other);
        candidates.clear();
        candidates
            .extend(self.crowd.iter().flat_map(Crowd::members).filter(|&&it| is_eligible(it)));
        survey.walk(graph, user, candidates, now, |other| !self.spam.is_flagged(other));

        let near =
            survey.reached().filter(|(_, paths)| self.crowd.is_some() || paths.mutual() > 0.0);
        let near: Vec<_> = near.inspect(|&(other, _)| self.activity.foresee(other)).collect();
        let promise = near.into_iter().map(|(other, paths)| {
            let heat = self.activity.of(other).rough_heat(now);
            (other, f64::from(paths.closeness() * (0.5 + heat).sqrt()))
        });
        candidates.extend(best_nodes(promise, CANDIDATES, is_eligible).iter().map(|it| it.0));

        let viewpoint = Viewpoint::of(user, graph, &self.activity);
        features.clear();
        features
            .extend(candidates.iter().map(|&other| viewpoint.candidate(other, survey.to(other))));
        ballot.user_features = viewpoint.user();
        ballot.shares = self.network.answer(&ballot.question());
    }

    /// Learns that `user`, whose `ballot` it is, chose `chosen`. One who was no candidate teaches
    /// nothing, and neither does a flagged user.
    pub fn learn(&mut self, ballot: &Ballot, [user, chosen]: [Node; 2]) {
        let right = ballot.candidates.iter().position(|&other| other == chosen);
        if let Some(right) = right.filter(|_| !self.spam.is_flagged(user)) {
            self.network.learn(&ballot.question(), &ballot.shares, right);
        }
    }

    /// To be called for each `add` that was applied. Returns the stamp for its link.
    pub fn note_add(&mut self, graph: &Graph, ends: [Node; 2], time: Time) -> Stamp {
        // To be chosen by a flagged account is no sign of anything.
        let sides = if self.spam.is_flagged(ends[0]) { 1 } else { 2 };
        self.activity.tick(graph.totals().nodes());
        for (side, user) in ends.into_iter().enumerate().take(sides) {
            self.activity.touch(user, side, time, graph.degree(user) == 1);
            self.crowd.iter_mut().for_each(|crowd| crowd.admit(user, &self.activity));
        }
        self.activity.now()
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

    /// Brings into the cache what an `add` of `user` touches.
    pub fn foresee(&self, user: Node) {
        self.activity.foresee(user);
    }

    /// To be called when a user is erased or loses their last link.
    pub fn forget(&mut self, user: Node) {
        self.activity.forget(user);
        self.spam.forget(user);
    }

    /// A user's `add`s, each counting less with age.
    pub fn activity(&self, user: Node) -> f64 {
        let [.., lately, long_run] = self.activity.of(user).heat(self.activity.now()).to_array();
        f64::from(lately + 0.05 * long_run)
    }

    /// How many links it has learned from.
    pub fn lessons(&self) -> u64 {
        self.network.lessons
    }

    pub fn knowledge(&self) -> Knowledge {
        let network = (self.lessons() > 0).then(|| self.network.clone());
        Knowledge { network, activity: self.activity.clone(), flagged: Some(self.spam.flagged()) }
    }

    pub fn resume(&mut self, graph: &Graph, Knowledge { network, activity, flagged }: Knowledge) {
        self.spam.resume(Context { graph, activity: &activity }, flagged);
        if let Some(network) = network {
            self.network = network;
        }
        self.crowd = self.crowd.take().map(|_| Crowd::gather(&activity));
        self.activity = activity;
    }
}
