//! What an engine computes.

use std::time::Duration;

use itertools::Itertools;

use crate::event::{GraphKind, Id, Span, Time, is_name};
use crate::graph::{Graph, Indexed, Signals};
use crate::measure::{InvalidSetting, Measure, Parameters, PerMeasure, Reach};
use crate::policy::Fatigue;
use crate::recommend::{Arm, Arms, SuggestBy, Task};
use crate::sampler::Sampling;
use crate::topk::Phases;

/// The longest list.
pub const MAX_TOP: usize = 10_000_000;

/// The longest list that is published for, or served to, one user.
pub const MAX_SUGGESTIONS: usize = 100;

/// The last place in a user's ranking that can be asked for.
pub const MAX_RANK: usize = 1000;

/// The most attributes that one setting may name, and the most kinds of signal and arms.
const MAX_NAMES: usize = 8;

/// The most users. Links have no limit.
pub const MAX_SIZE: u64 = 4_000_000_000;

/// An [`Engine`](super::Engine)'s settings. Start from the default or from
/// [`Settings::for_graph`], and change fields.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// What a link means.
    pub graph: GraphKind,
    /// lp: the length of each top list.
    pub top: usize,
    /// The measures that have a top list. One that is only [live](Reach::Live) is judged, but has none.
    pub measures: Vec<Measure>,
    /// The two-phase list's measures, if there is one.
    pub boost: Option<Phases>,
    /// The boost graph gains `floor(lp_factor * top)` links.
    pub lp_factor: f64,
    /// A link that is not renewed for this long, in event time, expires.
    pub keep: Option<Duration>,
    /// How long a removed or dismissed pair stays unpredicted.
    pub cool_down: Duration,
    /// The share of new links that are judged.
    pub judge: Sampling,
    /// The share of new links that the model trains on. Without one, it trains on those that are
    /// judged and on an automatic sample, or not at all if none is judged.
    pub learn: Option<Sampling>,
    /// How many judged links the rolling figures cover.
    pub quality_window: usize,
    /// How long a published list has to come true.
    pub horizon: Span,
    /// The length of the list that a service publishes for each user. With 0 it publishes none.
    pub suggest: usize,
    /// What orders those lists.
    pub suggest_by: SuggestBy,
    /// Whether `learned` may suggest users without a mutual friend, which tells who is active.
    pub strangers: bool,
    /// Whether `learned` predicts the next interaction: linked nodes are candidates too, and every
    /// `add` is judged and trained on.
    pub include_linked: bool,
    /// Whether an `add`'s `src` may not be who acted. That is then drawn at random.
    pub symmetric: bool,
    /// How many mutual friends are named with a suggestion.
    pub via: usize,
    /// Two users are suggested or named to each other only if each of these attributes is set and
    /// equal for both.
    pub within: Vec<Id>,
    /// Sharing one of these attributes makes a user a candidate for `learned`, and is a feature.
    pub match_on: Vec<Id>,
    /// The kinds of signal. One of another kind is refused.
    pub signals: Vec<Id>,
    /// Those of them that may change other lists than their `src`'s.
    pub reveal_signals: Vec<Id>,
    /// When a suggestion that is ignored rests. With none, impressions change no list.
    pub fatigue: Option<Fatigue>,
    /// The arms of an experiment. Users whom the shares leave over are in the arm `default`.
    pub arms: Vec<Arm>,
    /// The arms' figures leave out the events before this time.
    pub experiment_since: Option<Time>,
    /// The measures' own settings.
    pub parameters: Parameters,
    /// With more users than this, [`Engine::apply`](super::Engine::apply) fails.
    pub max_users: u64,
    /// Seeds the choice of links to judge, and the model's first weights.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            graph: GraphKind::Undirected,
            top: 1000,
            measures: Measure::TRACKED.to_vec(),
            boost: Some(Phases { first: Measure::Ra, second: Measure::Ra }),
            lp_factor: 0.5,
            keep: None,
            cool_down: Duration::from_hours(90 * 24),
            judge: Sampling::Auto,
            learn: None,
            quality_window: 10_000,
            horizon: Span::Events(100_000),
            suggest: 10,
            suggest_by: SuggestBy::Learned,
            strangers: false,
            include_linked: false,
            symmetric: false,
            via: 3,
            within: Vec::new(),
            match_on: Vec::new(),
            signals: Vec::new(),
            reveal_signals: Vec::new(),
            fatigue: Some(Fatigue::default()),
            arms: Vec::new(),
            experiment_since: None,
            parameters: Parameters::default(),
            max_users: MAX_SIZE,
            seed: 0,
        }
    }
}

impl Settings {
    /// The defaults for a kind of graph. A bipartite one has no top lists.
    pub fn for_graph(graph: GraphKind) -> Settings {
        let mut settings = Settings { graph, ..Settings::default() };
        if graph.is_bipartite() {
            (settings.measures, settings.boost) = (Vec::new(), None);
        }
        settings
    }

    /// Checks that every setting is in range, and has a meaning in the kind of graph.
    pub fn validate(&self) -> Result<(), InvalidSetting> {
        let kind = self.graph;
        let boost_fits = self.lp_factor >= 0.0 && self.boost_links() <= MAX_TOP;
        let names = "at most 8 different names of 1 to 64 bytes";
        let are_names = |all: &[Id]| {
            all.len() <= MAX_NAMES && all.iter().all(|it| is_name(it)) && all.iter().all_unique()
        };
        let rules = [
            ("top", "from 1 to 10,000,000", (1..=MAX_TOP).contains(&self.top)),
            ("lp-factor", "0 or more, for at most 10,000,000 links", boost_fits),
            ("keep", "above zero", self.keep != Some(Duration::ZERO)),
            ("judge", "auto, or from 0 to 1", self.judge.is_valid()),
            ("learn", "auto, or from 0 to 1", self.learn.is_none_or(Sampling::is_valid)),
            ("horizon", "above zero", !self.horizon.is_zero()),
            ("suggest", "at most 100", self.suggest <= MAX_SUGGESTIONS),
            ("via", "at most 20", self.via <= 20),
            ("max-users", "at most 4,000,000,000", self.max_users <= MAX_SIZE),
            ("within", names, are_names(&self.within)),
            ("match-on", names, are_names(&self.match_on)),
            ("signals", names, are_names(&self.signals)),
            (
                "reveal-signals",
                "among the kinds under `signals`",
                self.reveal_signals.iter().all(|it| self.signals.contains(it)),
            ),
            (
                "fatigue",
                "off, or a count and a duration above zero",
                self.fatigue.is_none_or(|it| it.limit > 0 && !it.rest.is_zero()),
            ),
            (
                "arm",
                "given at most 8 times, with different names of 1 to 64 bytes, and shares above 0 that add up to at most 1",
                self.arms.len() <= MAX_NAMES && Arms::are_valid(&self.arms),
            ),
            (
                "symmetric",
                "off unless the graph is undirected",
                !self.symmetric || kind.is_undirected(),
            ),
            (
                "boost",
                "off in a bipartite graph, which has no top lists",
                self.boost.is_none() || !kind.is_bipartite(),
            ),
        ];
        InvalidSetting::check(rules)?;
        self.measures.iter().try_for_each(|it| it.check("measures", kind, Reach::Live))?;
        for by in self.arms.iter().filter_map(|arm| arm.suggest_by).chain([self.suggest_by]) {
            if let SuggestBy::Measure(measure) = by {
                measure.check("suggest-by", kind, Reach::Live)?;
            }
        }
        let phases = self.boost.iter().flat_map(|it| [it.first, it.second]);
        phases.into_iter().try_for_each(|it| it.check("boost", kind, Reach::Tracked))?;
        self.parameters.validate()
    }

    pub(crate) fn task(&self) -> Task {
        let Settings { graph: kind, include_linked, symmetric, .. } = *self;
        let strangers = self.strangers;
        Task {
            kind,
            strangers,
            include_linked,
            symmetric,
            by_recency: self.all_arms().use_ranking(SuggestBy::Recency),
            has_boundaries: !self.within.is_empty(),
            matches_attributes: !self.match_on.is_empty(),
            signal_kinds: self.signals.len(),
        }
    }

    pub(crate) fn all_arms(&self) -> Arms {
        Arms::new(&self.arms, self.suggest_by)
    }

    pub(crate) fn empty_graph(&self) -> Graph {
        let (within, match_on) = (self.within.clone(), self.match_on.clone());
        let indexed = Indexed { within, match_on, lists_boundaries: self.task().has_trending() };
        let signals = Signals::new(&self.signals, &self.reveal_signals);
        Graph::new(self.graph, self.keep, self.cool_down).with_context(
            indexed,
            signals,
            self.fatigue,
        )
    }

    /// The sample that a model trains on, besides any links that are judged.
    pub(super) fn training(&self) -> Sampling {
        let is_frozen = self.judge == Sampling::Share(0.0);
        self.learn.unwrap_or(if is_frozen { self.judge } else { Sampling::Auto })
    }

    /// Whether `learned` lists are kept for later, so that a model for those is worth training.
    pub(super) fn keeps_learned_lists(&self) -> bool {
        self.suggest > 0 && self.all_arms().use_ranking(SuggestBy::Learned)
    }

    /// The measures that have a top list.
    pub(crate) fn listed(&self) -> impl Iterator<Item = Measure> {
        self.measures.iter().copied().filter(|measure| measure.reach() == Reach::Tracked)
    }

    /// The measures that are judged besides the tracked ones.
    pub(super) fn also_evaluated(&self) -> Vec<Measure> {
        let is_used =
            |it: &Measure| self.measures.contains(it) || self.all_arms().use_ranking((*it).into());
        Measure::reaching(Reach::Live)
            .filter(|it| it.reach() == Reach::Live)
            .filter(is_used)
            .collect()
    }

    pub(super) fn boost_links(&self) -> usize {
        Phases::link_count(self.lp_factor, self.top)
    }

    /// How many pairs each measure must rank, for its own list and for phase one.
    pub(super) fn lengths(&self) -> PerMeasure<usize> {
        let mut lengths = PerMeasure::default();
        self.listed().for_each(|measure| lengths[measure] = self.top);
        if let Some(Phases { first, .. }) = self.boost {
            lengths[first] = self.boost_links().max(lengths[first]);
        }
        lengths
    }
}
