//! Experiments: hold links out, predict them from the rest, and see how well that went.

mod auc;
mod curves;
mod judge;
mod levels;
mod split;

use std::borrow::Cow;

use itertools::{Itertools, izip};

use super::best::TieBreak;
use super::predictors::{Demand, Learned, TwoHopRows, check_fit};
use super::{Dataset, Error, Method, shape};
use crate::engine::{Engine, Settings};
use crate::evaluate::outcome;
use crate::event::Event;
use crate::measure::{InvalidSetting, Measure};
use crate::record::{Body, Evaluation, Ranking, Record, Split};
use crate::sampler::Sampling;
use judge::{Attempt, Judge};
use split::Parts;

/// What to evaluate, and how. Start from the default, and change fields.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Experiment {
    /// All are tried on the same splits. Their own seeds give way to those of the repeats.
    pub methods: Vec<Method>,
    /// How links are held out.
    pub split: Split,
    /// The share of links that are kept.
    pub train: f64,
    /// How many random splits. There is only one split by time.
    pub repeats: u32,
    /// Seeds the splits, and every draw within them.
    pub seed: u64,
}

impl Default for Experiment {
    /// The book's 80-20 table.
    fn default() -> Experiment {
        let measures = [Measure::Pa].into_iter().chain(Measure::TRACKED);
        let methods = measures.map(|measure| Method::new(Ranking::By(measure))).collect();
        Experiment { methods, split: Split::Random, train: 0.8, repeats: 10, seed: 0 }
    }
}

impl Experiment {
    /// Checks that its settings are in range, and fit together.
    pub fn validate(&self) -> Result<(), InvalidSetting> {
        let learns = self.methods.iter().any(|method| method.ranking == Ranking::Learned);
        InvalidSetting::check([
            ("train", "between 0 and 1", 0.0 < self.train && self.train < 1.0),
            ("repeats", "1 or more", self.repeats > 0),
            (
                "split",
                "time for learned, which needs the order of events",
                !learns || self.split == Split::Time,
            ),
        ])?;
        self.methods.iter().try_for_each(Method::validate)
    }

    /// How many splits it makes.
    pub fn rounds(&self) -> u32 {
        if self.split == Split::Time { 1 } else { self.repeats }
    }

    /// The same for every share, so that a repeat does not depend on what else is swept.
    fn seeds(&self) -> impl Iterator<Item = u64> + use<> {
        let mut rng = fastrand::Rng::with_seed(self.seed);
        (0..self.rounds()).map(move |_| rng.u64(..))
    }
}

/// How one method did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The method.
    pub method: Method,
    /// Its figures over all repeats.
    pub evaluation: Evaluation,
    /// False positive rates, each with the mean true positive rate of the repeats.
    pub roc: Vec<[f64; 2]>,
    /// Lengths of the list, each with the mean share of those places that is right. It ends at the
    /// evaluation's `precision`.
    pub precision: Vec<[f64; 2]>,
}

/// What phase one does to a graph, as the book measures it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoostEffect {
    /// Of the training graph, the boost graph and the whole graph.
    pub clustering: [f64; 3],
    /// Of the first two's degrees from the whole graph's.
    pub divergence: [f64; 2],
}

impl Dataset {
    /// One finding a method. `progress` is called as each has been tried on a split.
    pub fn evaluate(
        &self,
        experiment: &Experiment,
        mut progress: impl FnMut(),
    ) -> Result<Vec<Finding>, Error> {
        experiment.validate()?;
        experiment.methods.iter().try_for_each(|method| method.check_meaning(self.kind()))?;
        let Experiment { methods, split, train, .. } = experiment;
        let (mut findings, mut figures) = (Vec::new(), vec![Vec::new(); methods.len()]);
        for (round, seed) in experiment.seeds().enumerate() {
            let parts = self.split(*split, *train, seed)?;
            let measures = methods.iter().flat_map(Method::measures).unique();
            measures
                .filter(|_| round == 0)
                .try_for_each(|measure| check_fit(&parts.train, measure))?;
            let mut figures = figures.iter_mut();
            for methods in methods.chunk_by(share_a_scan) {
                // What a predictor has to say of itself, it said in the first round.
                let _quiet = (round > 0).then(|| {
                    tracing::subscriber::set_default(tracing::subscriber::NoSubscriber::new())
                });
                let attempts = self.attempts(methods, &parts, seed)?;
                for (method, attempt, figures) in izip!(methods, attempts, &mut figures) {
                    let precision = curves::precision(&attempt.list, parts.held_out.len());
                    figures.push((attempt.figures(&parts), [curves::roc(&attempt.roc), precision]));
                    findings
                        .extend((round == 0).then(|| Finding::blank(method, experiment, &parts)));
                    progress();
                }
            }
        }
        for (finding, figures) in findings.iter_mut().zip(figures) {
            [finding.roc, finding.precision] =
                [0, 1].map(|at| curves::mean(&figures.iter().map(|it| &it.1[at]).collect_vec()));
            let it = &mut finding.evaluation;
            let [auc, top_auc, precision, lift, listed, errors] = std::array::from_fn(|at| {
                figures.iter().filter_map(|round| round.0[at]).collect_vec()
            });
            [
                (it.auc, it.auc_sd),
                (it.top_auc, it.top_auc_sd),
                (it.precision, it.precision_sd),
                (it.lift, it.lift_sd),
            ] = [auc, top_auc, precision, lift].map(|values| mean_and_deviation(&values));
            it.listed = mean_and_deviation(&listed).0.unwrap_or(0.0).round() as usize;
            it.auc_se =
                mean_and_deviation(&errors).0.map(|error| error / (errors.len() as f64).sqrt());
        }
        Ok(findings)
    }

    /// The `evaluation` record of a finding.
    pub fn record_of(&self, finding: &Finding) -> Record {
        self.record(Body::Evaluation(finding.evaluation.clone().into()))
    }

    /// What a two-phase `method` does to the first split of `experiment`.
    pub fn boost_effect(
        &self,
        experiment: &Experiment,
        method: &Method,
    ) -> Result<BoostEffect, Error> {
        let seed = experiment.seeds().next().unwrap_or_default();
        let Parts { train, held_out, .. } = self.split(experiment.split, experiment.train, seed)?;
        let (Cow::Owned(boosted), _) =
            Method { seed, ..*method }.boost(&train, held_out.len(), TieBreak::Random(seed))?
        else {
            return Err(Error::Unsupported(method.ranking));
        };
        Ok(BoostEffect {
            clustering: [&train, &boosted, &self.graph]
                .map(|it| shape::clustering(&it.undirected()).unwrap_or(0.0)),
            divergence: [&train, &boosted]
                .map(|it| shape::divergence(it, &self.graph).unwrap_or(0.0)),
        })
    }

    /// The `methods` are one, or [share a scan](share_a_scan).
    fn attempts(
        &self,
        methods: &[Method],
        parts: &Parts,
        seed: u64,
    ) -> Result<Vec<Attempt>, Error> {
        let (method, held_out) = (Method { seed, ..methods[0] }, &parts.held_out[..]);
        let judge = Judge { whole: &self.graph, scored: &parts.train, held_out, seed };
        if method.ranking == Ranking::Learned {
            return Ok(judge.one(&Learned::new(&self.trained(&method, parts)?, &self.numbering)));
        }
        let (graph, measure) =
            method.boost(&parts.train, held_out.len(), TieBreak::Random(seed))?;
        let judge = Judge { scored: &graph, ..judge };
        if !TwoHopRows::serves(measure) {
            return Ok(judge.one(&*method.predictor(&graph, measure, Demand::Best)?));
        }
        check_fit(&graph, measure)?;
        let measures = methods.iter().filter_map(|it| it.measures().pop()).collect_vec();
        Ok(judge.together(&TwoHopRows::new(&graph, &measures, method.parameters)))
    }

    /// An engine that has seen the events up to the split.
    fn trained(&self, method: &Method, parts: &Parts) -> Result<Engine, Error> {
        let adds = self.adds().filter(|add| add.time <= parts.until).sorted_by_key(|add| add.time);
        let Method { strangers, symmetric, seed, .. } = *method;
        let mut engine = Engine::new(Settings {
            judge: Sampling::Share(0.0),
            learn: Some(Sampling::Auto),
            strangers,
            symmetric,
            seed,
            ..Settings::for_graph(self.kind())
        })?;
        for add in adds {
            let [src, dst] = add.ends.map(|end| self.numbering.ids()[end as usize].clone());
            engine.apply([&Event::add(src, dst, add.time)])?;
        }
        engine.flush();
        Ok(engine)
    }
}

fn share_a_scan(a: &Method, b: &Method) -> bool {
    let is_served = |it: &Method| matches!(it.ranking, Ranking::By(it) if TwoHopRows::serves(it));
    is_served(a) && is_served(b) && a.parameters == b.parameters
}

impl Attempt {
    /// `auc`, `top_auc`, `precision`, `lift`, the list's length and the AUC's standard error.
    fn figures(&self, parts: &Parts) -> [Option<f64>; 6] {
        let lp = parts.held_out.len() as f64;
        let precision = self.list.iter().filter(|it| it.1).count() as f64 / lp;
        let unlinked = parts.possible_links - parts.train.link_count();
        let lift = precision / (lp / unlinked as f64);
        let (top_auc, listed) = (outcome(&self.list).top_auc, self.list.len() as f64);
        [
            self.roc.auc(),
            top_auc,
            Some(precision),
            Some(lift),
            Some(listed),
            self.roc.standard_error(),
        ]
    }
}

impl Finding {
    /// With its figures and curves still to be filled in.
    fn blank(method: &Method, experiment: &Experiment, parts: &Parts) -> Finding {
        let evaluation = Evaluation {
            measure: method.ranking,
            split: experiment.split,
            train: experiment.train,
            repeats: experiment.rounds(),
            seed: experiment.seed,
            settings: method
                .settings()
                .into_iter()
                .map(|(name, it)| (name.replace('-', "_"), it))
                .collect(),
            held_out: parts.held_out.len(),
            dropped: parts.dropped,
            listed: 0,
            auc: None,
            auc_sd: None,
            auc_se: None,
            top_auc: None,
            top_auc_sd: None,
            precision: None,
            precision_sd: None,
            lift: None,
            lift_sd: None,
        };
        Finding { method: *method, evaluation, roc: Vec::new(), precision: Vec::new() }
    }
}

/// The deviation is that of a sample, and so needs two values.
fn mean_and_deviation(values: &[f64]) -> (Option<f64>, Option<f64>) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    ((count > 0.0).then_some(mean), (count > 1.0).then(|| (squares / (count - 1.0)).sqrt()))
}
