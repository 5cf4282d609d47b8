//! What judging has to remember across a restart.

use super::forecasts::{Forecast, Outcome};
use crate::graph::Node;
use crate::record::Ranking;

/// The rolling windows, and the order of users' last activity.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Experience {
    /// Each window's shares, oldest first, by a name such as `cold` or `ra/auc`.
    pub windows: Vec<(String, Vec<Option<f64>>)>,
    /// For each node, a number that is higher the later it was active, and 0 if never.
    pub activity: Vec<u32>,
}

/// The lists that wait to come true, and how the last ones did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outlook {
    pub waiting: Vec<Forecast>,
    pub outcomes: Vec<(Ranking, Outcome)>,
}

fn is_share(share: &f64) -> bool {
    (0.0..=1.0).contains(share)
}

impl Experience {
    pub fn is_sound(&self, users: usize) -> bool {
        let mut shares = self.windows.iter().flat_map(|(_, shares)| shares).flatten();
        self.activity.len() <= users && shares.all(is_share)
    }
}

impl Outlook {
    pub fn is_sound(&self, events: u64, is_pair: impl Fn([Node; 2]) -> bool) -> bool {
        let outcomes = self.outcomes.iter().flat_map(|(_, it)| [it.precision, it.top_auc]);
        outcomes.flatten().all(|share| is_share(&share))
            && self.waiting.iter().all(|forecast| {
                forecast.made.events <= events && forecast.pairs().all(|pair| is_pair(pair.ends()))
            })
    }
}
