//! Scores, top lists and users' lists are what each measure's definition gives.

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use linkcast::record::{Body, Ranking, Record};
use linkcast::study::{Dataset, Error, Lengths, Method};
use linkcast::{
    Engine, Event, Id, Measure, Op, Phases, Reach, Sampling, Settings, SuggestBy, Time,
};

use crate::twin::{Matrix, Twin, close, dataset, links};

const USERS: usize = 34;

/// Louvain is a heuristic, and has tests of its own.
pub fn defined() -> impl Iterator<Item = Measure> + Clone {
    Measure::ALL.iter().copied().filter(|&it| it != Measure::Community)
}

fn method(ranking: Ranking, rng: &mut Rng) -> Method {
    let mut method = Method::new(ranking);
    let with = &mut method.parameters;
    (with.markov_p, with.la_c, with.blend) = (0.4 + rng.f64() / 2.0, 2.0 * rng.f64(), rng.f64());
    (with.prior_alpha, with.prior_sigma) = (1.0 + 3.0 * rng.f64(), 2.0 * rng.f64());
    (with.katz_beta, with.restart) = (0.01 + 0.03 * rng.f64(), 0.1 + rng.f64() / 2.0);
    method
}

/// SimRank's is its stated error.
fn tolerance(measure: Measure) -> f64 {
    if measure == Measure::SimRank { 1e-5 } else { 1e-7 }
}

fn number(id: &Id) -> usize {
    id.parse().unwrap()
}

fn pairs(records: &[Record]) -> Vec<([usize; 2], f64)> {
    let pages = records
        .iter()
        .map(|it| if let Body::Top(page) = &it.body { page } else { panic!("no page") });
    pages.flat_map(|page| &page.pairs).map(|it| ([&it.a, &it.b].map(number), it.score)).collect()
}

fn scores(dataset: &Dataset, method: Method, pairs: &[[usize; 2]]) -> Vec<Option<f64>> {
    let pairs = pairs.iter().map(|pair| pair.map(|it| it.to_string().into())).collect_vec();
    let records = dataset.score(&[method], &pairs, 10).unwrap().into_iter();
    records
        .map(
            |it| {
                if let Body::Score(pair) = it.body { pair.scores[0].1 } else { panic!("no score") }
            },
        )
        .collect()
}

/// `list` is the best `length` of `all`, with each entry's own score.
fn assert_is_best<K: PartialEq + std::fmt::Debug>(
    list: &[(K, f64)],
    all: &[(K, f64)],
    length: usize,
    measure: Measure,
    tolerance: f64,
) {
    let listable = all.iter().map(|it| it.1).filter(|it| it.is_normal());
    let best = listable.k_largest_by(length, f64::total_cmp).collect_vec();
    assert_eq!(list.len(), best.len(), "{measure}");
    for (at, ((key, score), wanted)) in list.iter().zip(best).enumerate() {
        let own = all
            .iter()
            .find(|it| it.0 == *key)
            .unwrap_or_else(|| panic!("{measure} lists {key:?}"))
            .1;
        assert!(
            close(*score, wanted, tolerance) && close(*score, own, tolerance),
            "{measure}: {score}, {own}, {wanted}"
        );
        assert!(list[..at].iter().all(|it| it.0 != *key));
    }
}

fn assert_is_top(
    list: &[([usize; 2], f64)],
    real: &Twin,
    truth: &Matrix,
    length: usize,
    measure: Measure,
    tolerance: f64,
) {
    let unlinked =
        real.users().into_iter().array_combinations().filter(|&[a, b]| !real.is_linked(a, b));
    let all = unlinked.map(|[a, b]| ([a, b], truth[a][b].max(truth[b][a]))).collect_vec();
    let list = list.iter().map(|&([a, b], score)| ([a.min(b), a.max(b)], score)).collect_vec();
    assert_is_best(&list, &all, length, measure, tolerance);
}

#[test]
fn every_measure_matches_its_definition_in_scores_top_lists_and_users_lists() {
    for (seed, measure) in iproduct!(0..3, defined()) {
        let rng = &mut Rng::with_seed(seed);
        let links = links(rng, USERS, 30 + 25 * seed as usize);
        let (twin, dataset, method) =
            (Twin::new(USERS, &links), dataset(&links), method(Ranking::By(measure), rng));
        let (truth, tolerance) = (twin.scores(measure, method.parameters), tolerance(measure));

        let all = iproduct!(twin.users(), twin.users())
            .filter(|(a, b)| a != b)
            .map(<[_; 2]>::from)
            .collect_vec();
        for (&[a, b], found) in all.iter().zip(scores(&dataset, method, &all)) {
            let found = found.unwrap_or(f64::NEG_INFINITY);
            assert!(
                close(found, truth[a][b], tolerance),
                "{measure} of {a}, {b}: {found}, not {}",
                truth[a][b]
            );
        }
        for length in [1, 12, 70, 5000] {
            assert_is_top(
                &pairs(&dataset.predict(&method, length).unwrap()),
                &twin,
                &truth,
                length,
                measure,
                tolerance,
            );
        }
        let mut lists = dataset
            .suggest(&method, &[], Lengths { suggestions: 4, via: 3, top: 10 }, |records| {
                records.collect_vec()
            })
            .unwrap();
        assert_eq!(lists.len(), twin.users().len());
        if measure.reach() >= Reach::Live {
            let mut settings = Settings::default();
            settings.parameters = method.parameters;
            let mut engine = Engine::new(settings).unwrap();
            engine
                .apply(
                    &links
                        .iter()
                        .map(|[a, b]| Event::add(a.to_string(), b.to_string(), Time::MIN))
                        .collect_vec(),
                )
                .unwrap();
            let query = engine.query();
            let all = query.all_suggestions(SuggestBy::Measure(measure), 4).unwrap();
            lists.extend(all.map(|list| query.record(Body::User(list))));
            let [a, b] = links[0];
            let pair = query.scores(&a.to_string(), &b.to_string()).unwrap();
            let found = pair.scores.iter().find(|it| it.0 == method.ranking).unwrap().1;
            assert!(close(found.unwrap(), truth[a][b], tolerance), "{measure}");
        }
        for record in lists {
            let Body::User(list) = record.body else { panic!("no list") };
            let user = number(&list.user);
            let others =
                twin.users().into_iter().filter(|&it| it != user && !twin.is_linked(user, it));
            let found = list.suggestions.iter().map(|it| (number(&it.id), it.score)).collect_vec();
            assert_is_best(
                &found,
                &others.map(|it| (it, truth[user][it])).collect_vec(),
                4,
                measure,
                tolerance,
            );
        }
    }
}

#[test]
fn any_two_measures_make_two_phases() {
    let rng = &mut Rng::with_seed(5);
    let links = links(rng, USERS, 45);
    let (twin, dataset) = (Twin::new(USERS, &links), dataset(&links));
    for second in defined() {
        let first = rng.choice(Measure::ALL).copied().unwrap();
        let both = method(Ranking::TwoPhase(Phases { first, second }), rng);
        let mut alone = both;
        alone.ranking = Ranking::By(first);
        let guesses = pairs(&dataset.predict(&alone, 15).unwrap()).into_iter().map(|it| it.0);
        let boosted = Twin::new(USERS, &links.iter().copied().chain(guesses).collect_vec());
        let list = pairs(&dataset.predict(&both, 30).unwrap());
        assert_is_top(
            &list,
            &twin,
            &boosted.scores(second, both.parameters),
            30,
            second,
            tolerance(second),
        );
    }
}

/// Lone links add no candidate, but make the graph too large to invert.
#[test]
fn on_a_large_graph_katz_and_pagerank_stay_within_their_stated_bounds() {
    for (seed, measure) in
        iproduct!(0..4, [Measure::Katz, Measure::KatzWeighted, Measure::PageRank])
    {
        let rng = &mut Rng::with_seed(seed);
        let mut links = links(rng, USERS, 60);
        let (twin, method) = (Twin::new(USERS, &links), method(Ranking::By(measure), rng));
        links.extend((0..1600).map(|it| [100 + 2 * it, 101 + 2 * it]));
        let (truth, dataset) = (twin.scores(measure, method.parameters), dataset(&links));
        let bound = |a, b| match measure {
            Measure::PageRank => 1e-5 * (twin.degree(a) + twin.degree(b)),
            _ => 4e-5 * method.parameters.katz_beta.powi(2) * 5.0,
        };
        for length in [1, 20, 100] {
            let list = pairs(&dataset.predict(&method, length).unwrap());
            assert!(list.iter().all(|&([a, b], score)| (-1e-11..=bound(a, b)).contains(&(truth[a][b] - score))), "{measure}");
            assert_is_top(&list, &twin, &truth, length, measure, 1e-2);
        }
        let few = twin.users().into_iter().array_combinations().collect_vec();
        for (&[a, b], found) in few.iter().zip(scores(&dataset, method, &few)) {
            assert!((found.unwrap() - truth[a][b]).abs() < 1e-10, "{measure}");
        }
    }
}

#[test]
fn propflow_ties_at_a_hub_are_scored_by_the_row() {
    let star = dataset(&(1..=2000).map(|leaf| [0, leaf]).collect_vec());
    let list = pairs(&star.predict(&Method::new(Ranking::By(Measure::PropFlow)), 3).unwrap());
    assert_eq!(list.iter().map(|it| it.1).collect_vec(), [0.0005; 3]);
}

#[test]
fn what_cannot_fit_or_converge_is_refused_with_what_would() {
    let star = dataset(&(1..10_002).map(|leaf| [0, leaf]).collect_vec());
    for measure in [Measure::SimRank, Measure::Commute] {
        let refusal = star.predict(&Method::new(Ranking::By(measure)), 1).unwrap_err();
        assert!(
            refusal.to_string().contains("limited to 10000 users, and this graph has 10002"),
            "{refusal}"
        );
    }
    for graph in [star, dataset(&[[0, 1], [1, 2]].repeat(50))] {
        let mut method = Method::new(Ranking::By(Measure::KatzWeighted));
        method.parameters.katz_beta = 0.02;
        let Err(Error::Diverges { works, .. }) = graph.score(&[method], &[], 1) else {
            panic!("it converges")
        };
        method.parameters.katz_beta = works;
        assert!(scores(&graph, method, &[[1, 2]])[0].unwrap() > 0.0);
    }
}

#[test]
fn louvain_finds_planted_communities() {
    let mut rng = Rng::with_seed(1);
    let all = (0..120).array_combinations().collect_vec();
    let links =
        all.iter().copied().filter(|[a, b]| rng.f64() < if a / 20 == b / 20 { 0.5 } else { 0.01 });
    let found =
        scores(&dataset(&links.collect_vec()), Method::new(Ranking::By(Measure::Community)), &all);
    assert_eq!(found, all.iter().map(|[a, b]| Some(f64::from(a / 20 == b / 20))).collect_vec());
}

#[test]
fn a_log_with_removals_and_exclusions_gives_the_graph_that_an_engine_ends_with() {
    let mut rng = Rng::with_seed(2);
    let ops =
        [[Op::Add; 12].as_slice(), &[Op::Remove, Op::Remove, Op::Block, Op::Dismiss]].concat();
    let mut events = (0..400)
        .map(|_| {
            let [src, dst] = [(); 2].map(|()| rng.u8(..30).to_string());
            Event {
                op: *rng.choice(&ops).unwrap(),
                ..Event::add(src, dst, Time::from_seconds(rng.i64(0..100)))
            }
        })
        .collect_vec();
    events.extend(
        [("1", Op::Hide), ("2", Op::Erase)]
            .map(|(user, op)| Event { op, ..Event::add(user, "", Time::from_seconds(200)) }),
    );
    let mut settings = Settings::default();
    (settings.measures, settings.boost, settings.judge) =
        (vec![Measure::Cn], None, Sampling::Share(0.0));
    let mut engine = Engine::new(settings).unwrap();
    engine.apply(&events).unwrap();
    let (wanted, dataset) = (pairs(&engine.cycle()[..1]), Dataset::from_iter(events));
    let listed =
        |measure| pairs(&dataset.predict(&Method::new(Ranking::By(measure)), 1000).unwrap());
    assert_eq!(listed(Measure::Cn), wanted);
    assert_eq!(
        listed(Measure::Jaccard).iter().map(|it| it.0).sorted().collect_vec(),
        wanted.iter().map(|it| it.0).sorted().collect_vec()
    );
}

#[test]
fn the_manual_defines_every_measure() {
    let manual = include_str!("../../docs/reference/measures.md");
    for measure in Measure::ALL {
        assert!(manual.contains(&format!("\n| `{measure}` |")), "{measure}");
    }
}
