//! The measures' own settings, and the one table that names, bounds and explains them.

use std::ops::RangeInclusive;

use super::Measure::{self, *};

/// The measures' own settings. Start from the default, and change fields.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Parameters {
    /// p: the threshold T is the mean degree over p.
    pub markov_p: f64,
    /// c, which scales the exponent of LA and its variants.
    pub la_c: f64,
    /// α₁, where the priors of LA's variants lie.
    pub prior_alpha: f64,
    /// σ, the deviation of the normal prior.
    pub prior_sigma: f64,
    /// β, CN's share in the blend with RA.
    pub blend: f64,
    /// β, by which Katz damps each link of a walk.
    pub katz_beta: f64,
    /// The chance that rooted PageRank's walk starts over at each step.
    pub restart: f64,
}

impl Default for Parameters {
    fn default() -> Parameters {
        Parameters {
            markov_p: 0.1,
            la_c: 1.0,
            prior_alpha: 2.5,
            prior_sigma: 1.0,
            blend: 0.25,
            katz_beta: 0.005,
            restart: 0.15,
        }
    }
}

/// Describes one of the [`Parameters`].
pub struct Parameter {
    /// As its flag spells it.
    pub name: &'static str,
    /// What it does.
    pub help: &'static str,
    /// The values that it may take.
    pub range: RangeInclusive<f64>,
    /// The measures that depend on it.
    pub readers: &'static [Measure],
    /// Where it is kept.
    pub field: fn(&mut Parameters) -> &mut f64,
}

impl Parameter {
    /// Every one.
    pub const ALL: &[Parameter] = &[
        Parameter {
            name: "markov-p",
            help: "The threshold T of midt and the clique measures is the mean degree over this",
            range: 1e-6..=1.0,
            readers: &[Midt, CnCliques, AaCliques, RaCliques],
            field: |it| &mut it.markov_p,
        },
        Parameter {
            name: "la-c",
            help: "Scales the exponent of la and its variants",
            range: 0.0..=10.0,
            readers: &[La, LaExponential, LaPoisson, LaNormal],
            field: |it| &mut it.la_c,
        },
        Parameter {
            name: "prior-alpha",
            help: "Where the priors of la_e, la_p and la_n lie",
            range: 0.0..=100.0,
            readers: &[LaExponential, LaPoisson, LaNormal],
            field: |it| &mut it.prior_alpha,
        },
        Parameter {
            name: "prior-sigma",
            help: "The deviation of la_n's prior",
            range: 0.0..=100.0,
            readers: &[LaNormal],
            field: |it| &mut it.prior_sigma,
        },
        Parameter {
            name: "blend",
            help: "cn's share in beta, its blend with ra",
            range: 0.0..=1.0,
            readers: &[Beta],
            field: |it| &mut it.blend,
        },
        Parameter {
            name: "katz-beta",
            help: "By how much katz damps each link of a walk",
            range: 1e-9..=1.0,
            readers: &[Katz, KatzWeighted],
            field: |it| &mut it.katz_beta,
        },
        Parameter {
            name: "restart",
            help: "The chance that pagerank's walk starts over at each step",
            range: 0.001..=1.0,
            readers: &[PageRank],
            field: |it| &mut it.restart,
        },
    ];

    /// Its value in `parameters`.
    pub fn of(&self, mut parameters: Parameters) -> f64 {
        *(self.field)(&mut parameters)
    }
}

/// A setting that is out of range.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{}` must be {expected}", name.replace('-', "_"))]
pub struct InvalidSetting {
    /// The setting, as the config file spells it.
    pub name: &'static str,
    /// The values that it may take.
    pub expected: String,
}

impl InvalidSetting {
    /// Fails for the first rule, given as name, expectation and whether it holds, that does not.
    pub(crate) fn check<'a>(
        rules: impl IntoIterator<Item = (&'static str, &'a str, bool)>,
    ) -> Result<(), InvalidSetting> {
        let broken = rules.into_iter().find(|&(_, _, holds)| !holds);
        broken.map_or(Ok(()), |(name, it, _)| Err(InvalidSetting { name, expected: it.into() }))
    }
}

impl Parameters {
    /// Checks that each is in range.
    pub fn validate(self) -> Result<(), InvalidSetting> {
        Parameter::ALL.iter().try_for_each(|it @ Parameter { name, range, .. }| {
            let expected = format!("from {} to {}", range.start(), range.end());
            InvalidSetting::check([(*name, &*expected, range.contains(&it.of(self)))])
        })
    }
}
