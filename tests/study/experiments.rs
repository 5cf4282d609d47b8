//! An experiment's figures are what comparing every pair gives.

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use linkcast::generate::Network;
use linkcast::record::{Evaluation, Ranking, Split};
use linkcast::study::{Dataset, Error, Experiment, Method};
use linkcast::{Event, Measure, Time};

use crate::measures::defined;
use crate::twin::{Twin, close, dataset, links};

pub fn experiment(ranking: Ranking, split: Split, train: f64) -> Experiment {
    let mut experiment = Experiment::default();
    (experiment.methods, experiment.split, experiment.train) =
        (vec![Method::new(ranking)], split, train);
    experiment
}

pub fn evaluate(dataset: &Dataset, experiment: &Experiment) -> Evaluation {
    dataset.evaluate(experiment, || {}).unwrap().remove(0).evaluation
}

pub fn auc(winners: &[f64], losers: &[f64]) -> f64 {
    let wins = iproduct!(winners, losers).map(|(&a, &b)| {
        if (a - b).abs() <= 1e-9 * a.abs().min(b.abs()) || a == b { 0.5 } else { f64::from(a > b) }
    });
    wins.sum::<f64>() / (winners.len() * losers.len()) as f64
}

#[test]
fn a_split_by_time_gives_the_figures_of_comparing_every_pair() {
    let untied: usize = (5..9).map(check_split_by_time).sum();
    assert!(untied > 50, "{untied}");
}

/// Returns how many lists had no tie at their cut, and so could be compared.
fn check_split_by_time(seed: u64) -> usize {
    const USERS: usize = 34;
    let rng = &mut Rng::with_seed(seed);
    let mut links = links(rng, USERS, 110);
    rng.shuffle(&mut links);
    let firsts = (0..links.len())
        .unique_by(|&at| links[at].into_iter().sorted().collect_vec())
        .collect_vec();
    let cut = firsts[(0.6 * firsts.len() as f64).round() as usize - 1];
    let (train, whole) = (Twin::new(USERS, &links[..=cut]), Twin::new(USERS, &links));
    let seen = train.users();
    let later = whole
        .users()
        .into_iter()
        .array_combinations()
        .filter(|&[a, b]| !train.is_linked(a, b))
        .collect_vec();
    let (new, no_links): (Vec<[usize; 2]>, Vec<_>) =
        later.iter().partition(|&&[a, b]| whole.is_linked(a, b));
    let (held_out, dropped): (Vec<[usize; 2]>, Vec<_>) =
        new.iter().partition(|pair| pair.iter().all(|end| seen.contains(end)));
    assert!(!dropped.is_empty());

    let mut untied = 0;
    for measure in defined() {
        let experiment = experiment(Ranking::By(measure), Split::Time, 0.6);
        let (found, truth) = (
            evaluate(&dataset(&links), &experiment),
            train.scores(measure, experiment.methods[0].parameters),
        );
        let score = |&[a, b]: &[usize; 2]| truth[a][b].max(truth[b][a]);
        let scores = |pairs: &[[usize; 2]]| pairs.iter().map(score).collect_vec();
        assert_eq!(
            (found.held_out, found.dropped, found.repeats, found.auc_se),
            (held_out.len(), dropped.len(), 1, None)
        );
        assert!(
            close(found.auc.unwrap(), auc(&scores(&held_out), &scores(&no_links)), 1e-9),
            "{measure}"
        );

        let (ranked, lp) = (
            later.iter().copied().sorted_by(|a, b| score(b).total_cmp(&score(a))).collect_vec(),
            held_out.len(),
        );
        if !close(score(&ranked[lp - 1]), score(&ranked[lp]), 1e-9) {
            let (right, wrong): (Vec<_>, Vec<_>) =
                ranked[..lp].iter().partition(|pair| held_out.contains(pair));
            let guesses =
                seen.iter().array_combinations().filter(|&[&a, &b]| !train.is_linked(a, b)).count();
            assert_eq!(found.precision, Some(right.len() as f64 / lp as f64), "{measure}");
            assert!(close(
                found.lift.unwrap(),
                found.precision.unwrap() * guesses as f64 / lp as f64,
                1e-9
            ));
            assert!(
                found.top_auc.map_or(right.is_empty(), |it| close(
                    it,
                    auc(&scores(&right), &scores(&wrong)),
                    1e-9
                )),
                "{measure}"
            );
            untied += 1;
        }
    }
    untied
}

#[test]
fn ties_are_drawn_by_the_seed_and_never_by_id() {
    // Of a star's 190 equal pairs, the ten among its first five leaves come true.
    let later = (1..6).array_combinations();
    let dataset = dataset(&(1..21).map(|leaf| [0, leaf]).chain(later).collect_vec());
    let precisions = (0..300).map(|seed| {
        let mut experiment = experiment(Ranking::By(Measure::Cn), Split::Time, 2.0 / 3.0);
        experiment.seed = seed;
        evaluate(&dataset, &experiment).precision.unwrap()
    });
    assert!((precisions.sum::<f64>() / 300.0 - 10.0 / 190.0).abs() < 0.012);
}

#[test]
fn equal_times_stay_on_one_side_and_a_log_without_times_is_refused() {
    let events = |time: fn(usize) -> Option<Time>| {
        let links = (0..9).array_combinations().filter(|[a, b]| (a + b) % 4 > 0).enumerate();
        links
            .map(|(at, [a, b])| Event {
                time: time(at),
                ..Event::add(a.to_string(), b.to_string(), Time::MIN)
            })
            .collect()
    };
    let experiment = experiment(Ranking::By(Measure::Ra), Split::Time, 0.5);
    assert_eq!(
        evaluate(&events(|at| Some(Time::from_seconds(at as i64 / 10))), &experiment).held_out,
        28 - 20
    );
    assert!(matches!(events(|_| None).evaluate(&experiment, || {}), Err(Error::NoTimes)));
}

#[test]
fn random_splits_are_seeded_and_the_same_at_any_number_of_threads() {
    let dataset: Dataset = Network::new(1, 0.0).take(1500).collect();
    let findings = |seed, threads| {
        let mut experiment = experiment("cn+katz".parse().unwrap(), Split::Random, 0.2);
        (experiment.seed, experiment.repeats) = (seed, 3);
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| evaluate(&dataset, &experiment))
    };
    let found = findings(1, 1);
    assert!(found.held_out == 1200 && found.auc_sd.unwrap() > 0.0);
    assert_eq!(found, findings(1, 3));
    assert_ne!(found.auc, findings(2, 1).auc);
}

#[test]
fn a_sampled_auc_is_within_its_standard_errors_of_the_exact_one() {
    let mut rng = Rng::with_seed(3);
    let links = links(&mut rng, 24_000, 60_000)
        .into_iter()
        .unique_by(|&[a, b]| [a.min(b), a.max(b)])
        .collect_vec();
    let found = evaluate(&dataset(&links), &experiment(Ranking::By(Measure::Pa), Split::Time, 0.9));

    let (train, later) = links.split_at((0.9 * links.len() as f64).round() as usize);
    let degrees = train.iter().flatten().counts();
    let degree = |user: &usize| degrees.get(user).copied().unwrap_or(0);
    let histogram = links.iter().flatten().unique().map(degree).counts();
    let mut no_links = std::collections::BTreeMap::<usize, f64>::new();
    for ((a, of_a), (b, of_b)) in iproduct!(&histogram, &histogram) {
        *no_links.entry(a * b).or_default() += (of_a * (of_b - usize::from(a == b))) as f64 / 2.0;
    }
    let score = |[a, b]: &[usize; 2]| degree(a) * degree(b);
    links.iter().for_each(|link| *no_links.entry(score(link)).or_default() -= 1.0);
    let beaten = |own| no_links.range(..own).map(|it| it.1).sum::<f64>() + no_links[&own] / 2.0;
    let held_out = later.iter().map(score).filter(|&it| it > 0).collect_vec();
    let exact = held_out.iter().map(|&it| beaten(it)).sum::<f64>()
        / held_out.len() as f64
        / no_links.values().sum::<f64>();
    let error = found.auc_se.unwrap();
    assert!(
        error < 0.001 && (found.auc.unwrap() - exact).abs() < 3.0 * error,
        "{found:?}, {exact}"
    );
}

#[test]
fn learned_is_evaluated_only_by_time_and_finds_a_generated_networks_links() {
    let dataset: Dataset = Network::new(1, 0.0).take(3000).collect();
    let found = evaluate(&dataset, &experiment(Ranking::Learned, Split::Time, 0.8));
    assert!(found.auc.unwrap() > 0.7 && found.lift.unwrap() > 5.0, "{found:?}");
    let refusal = dataset.evaluate(&experiment(Ranking::Learned, Split::Random, 0.8), || {});
    assert!(matches!(refusal, Err(Error::Invalid(_))));
}

#[test]
fn the_curves_agree_with_the_figures_even_where_the_list_runs_short() {
    let dataset = dataset(&links(&mut Rng::with_seed(1), 200, 600));
    for (measure, train) in iproduct!([Measure::Cn, Measure::Ra, Measure::Pa], [0.2, 0.8]) {
        let mut experiment = experiment(Ranking::By(measure), Split::Random, train);
        experiment.repeats = 3;
        let finding = dataset.evaluate(&experiment, || {}).unwrap().remove(0);
        let (figures, [places, precision]) =
            (&finding.evaluation, *finding.precision.last().unwrap());
        assert_eq!((places, Some(precision)), (figures.held_out as f64, figures.precision));
        assert_eq!(figures.listed < figures.held_out, train == 0.2 && measure != Measure::Pa);
        let strips = finding.roc.array_windows().map(|[a, b]| (b[0] - a[0]) * (a[1] + b[1]) / 2.0);
        let area: f64 = strips.sum();
        assert!(
            (area - figures.auc.unwrap()).abs() < 0.003,
            "{measure} {train}: {area} {figures:?}"
        );
    }
}
