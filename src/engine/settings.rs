//! What an engine computes.

use std::time::Duration;

use crate::event::Span;
use crate::measure::{Measure, Parameters, PerMeasure};
use crate::quality::Judging;
use crate::rank::Phases;
use crate::suggest::SuggestBy;

/// The longest list.
pub const MAX_TOP: usize = 10_000_000;

/// The longest list that is published for, or served to, one user.
pub const MAX_SUGGESTIONS: usize = 100;

/// The most users, and the most links.
pub const MAX_SIZE: u64 = 4_000_000_000;

/// An [`Engine`](super::Engine)'s settings. Start from the default, and change fields.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// lp: the length of each top list.
    pub top: usize,
    /// The measures that have a top list.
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
    pub judge: Judging,
    /// How many judged links the rolling figures cover. With 0, those links are only lessons.
    pub quality_window: usize,
    /// How long a published list has to come true.
    pub horizon: Span,
    /// The length of each user's list in a [`Roster`](crate::Roster). With 0 it keeps none.
    pub suggest: usize,
    /// What orders those lists.
    pub suggest_by: SuggestBy,
    /// Whether `learned` may suggest users without a mutual friend, which tells who is active.
    pub strangers: bool,
    /// How many mutual friends are named with a suggestion.
    pub via: usize,
    /// The measures' own settings.
    pub parameters: Parameters,
    /// The most users that [`Engine::check_size`](super::Engine::check_size) allows.
    pub max_users: u64,
    /// Seeds the choice of links to judge, and the model's first weights.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            top: 1000,
            measures: Measure::ALL.to_vec(),
            boost: Some(Phases { first: Measure::Ra, second: Measure::Ra }),
            lp_factor: 0.5,
            keep: None,
            cool_down: Duration::from_hours(90 * 24),
            judge: Judging::Auto,
            quality_window: 10_000,
            horizon: Span::Events(100_000),
            suggest: 10,
            suggest_by: SuggestBy::Learned,
            strangers: false,
            via: 3,
            parameters: Parameters::default(),
            max_users: MAX_SIZE,
            seed: 0,
        }
    }
}

/// A setting that is out of range.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} must be {expected}")]
pub struct InvalidSetting {
    /// The setting, as its flag spells it.
    pub name: &'static str,
    /// The values that it may take.
    pub expected: &'static str,
}

impl Settings {
    /// Checks that every setting is in range.
    pub fn validate(&self) -> Result<(), InvalidSetting> {
        let Parameters { markov_p, la_c } = self.parameters;
        let share = if let Judging::Share(share) = self.judge { share } else { 1.0 };
        let boost_fits = self.lp_factor >= 0.0 && self.boost_links() <= MAX_TOP;
        let rules = [
            ("top", "from 1 to 10,000,000", (1..=MAX_TOP).contains(&self.top)),
            ("lp-factor", "0 or more, for at most 10,000,000 links", boost_fits),
            ("keep", "above zero", self.keep != Some(Duration::ZERO)),
            ("judge", "auto, or from 0 to 1", (0.0..=1.0).contains(&share)),
            ("horizon", "above zero", !self.horizon.is_zero()),
            ("suggest", "at most 100", self.suggest <= MAX_SUGGESTIONS),
            ("via", "at most 20", self.via <= 20),
            ("max-users", "at most 4,000,000,000", self.max_users <= MAX_SIZE),
            ("markov-p", "from 0.000001 to 1", (1e-6..=1.0).contains(&markov_p)),
            ("la-c", "from 0 to 10", (0.0..=10.0).contains(&la_c)),
        ];
        let broken = rules.into_iter().find(|&(_, _, holds)| !holds);
        broken.map_or(Ok(()), |(name, expected, _)| Err(InvalidSetting { name, expected }))
    }

    pub(super) fn boost_links(&self) -> usize {
        (self.lp_factor * self.top as f64) as usize
    }

    /// How many pairs each measure must rank, for its own list and for phase one.
    pub(super) fn lengths(&self) -> PerMeasure<usize> {
        let mut lengths = PerMeasure::default();
        self.measures.iter().for_each(|&measure| lengths[measure] = self.top);
        if let Some(Phases { first, .. }) = self.boost {
            lengths[first] = self.boost_links().max(lengths[first]);
        }
        lengths
    }
}
