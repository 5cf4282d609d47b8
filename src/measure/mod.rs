//! The measures: each formula, once, and the two-hop row scan that evaluates them.

mod row;
mod scorer;
mod tally;

pub(crate) use row::Row;
pub(crate) use scorer::Scorer;
pub(crate) use tally::Tally;

use std::fmt;
use std::ops::{Index, IndexMut};
use std::str::FromStr;

/// A way to score an unlinked pair by the degrees d of its common neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Measure {
    /// Common neighbours: Σ 1.
    Cn,
    /// Adamic-Adar: Σ 1/ln d.
    Aa,
    /// Resource allocation: Σ 1/d.
    Ra,
    /// Markov inequality degree thresholding: Σ 1/√d, where d is below the threshold T.
    Midt,
    /// Local adaptive: Σ d^(−c·α_l/α_g), with α_l the exponent fitted to these degrees alone.
    La,
}

impl Measure {
    /// Every measure.
    pub const ALL: [Measure; 5] =
        [Measure::Cn, Measure::Aa, Measure::Ra, Measure::Midt, Measure::La];

    /// Its name in flags and records.
    pub fn name(self) -> &'static str {
        ["cn", "aa", "ra", "midt", "la"][self as usize]
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

/// A name that is no [`Measure`]'s.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a measure; choose from {known}", known = Measure::ALL.map(Measure::name).join(", "))]
pub struct UnknownMeasure(String);

impl FromStr for Measure {
    type Err = UnknownMeasure;

    fn from_str(name: &str) -> Result<Measure, UnknownMeasure> {
        let is_named = |measure: &Measure| measure.name().eq_ignore_ascii_case(name.trim());
        Measure::ALL.into_iter().find(is_named).ok_or_else(|| UnknownMeasure(name.into()))
    }
}

/// The measures' own settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    /// MIDT's p: the threshold T is the mean degree over p.
    pub markov_p: f64,
    /// LA's c, which scales its exponent.
    pub la_c: f64,
}

impl Default for Parameters {
    fn default() -> Parameters {
        Parameters { markov_p: 0.1, la_c: 1.0 }
    }
}

/// One value for each measure.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PerMeasure<T>(pub [T; Measure::ALL.len()]);

impl<T> PerMeasure<T> {
    pub fn from_fn(value: impl FnMut(Measure) -> T) -> PerMeasure<T> {
        PerMeasure(Measure::ALL.map(value))
    }
}

impl<T> Index<Measure> for PerMeasure<T> {
    type Output = T;

    fn index(&self, measure: Measure) -> &T {
        &self.0[measure as usize]
    }
}

impl<T> IndexMut<Measure> for PerMeasure<T> {
    fn index_mut(&mut self, measure: Measure) -> &mut T {
        &mut self.0[measure as usize]
    }
}
