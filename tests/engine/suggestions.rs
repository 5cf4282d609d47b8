//! A user's list by a measure is exact, and no list names the wrong person.

use std::time::Duration;

use crate::checks::{assert_gives_its_reasons, assert_is_exact, user};
use fastrand::Rng;
use itertools::Itertools;
use linkcast::{Engine, Event, Measure, Sampling, Settings, SuggestBy, Time};

use crate::lists::seeds;
use crate::streams::{ERASING, Shape, stream};
use crate::twin::{Graph, Pair, close, pair};

#[test]
fn lists_and_pair_scores_match_recomputation() {
    let shapes = [Shape::Uniform, Shape::Skewed, Shape::Clustered, Shape::Giants(3)];
    for (seed, shape) in seeds().zip(shapes.into_iter().cycle()) {
        let rng = &mut Rng::with_seed(seed);
        let mut settings = Settings::default();
        (settings.strangers, settings.via) = (rng.bool(), rng.usize(..5));
        settings.cool_down = Duration::from_secs(100);
        settings.parameters.markov_p = 0.6;
        let (mut engine, events) =
            (Engine::new(settings.clone()).unwrap(), stream(rng, shape, ERASING, 900));
        for done in (150..=events.len()).step_by(150) {
            engine.apply(&events[done - 150..done]).unwrap();
            let graph = Graph::after(&events[..done], engine.time().unwrap(), &settings);
            let scores = graph.scores(settings.parameters);
            let learned =
                engine.query().all_suggestions(SuggestBy::Learned, 10).unwrap().collect_vec();
            assert_eq!(learned.len(), graph.neighbours.len());
            for list in learned.iter() {
                assert_gives_its_reasons(list, &graph, &settings);
                let exclude = list
                    .suggestions
                    .iter()
                    .take(rng.usize(..3))
                    .map(|it| it.id.clone())
                    .collect_vec();
                let order = (Measure::TRACKED[rng.usize(..5)], rng.usize(1..12));
                let record = engine
                    .query()
                    .suggestions(&list.user, SuggestBy::Measure(order.0), order.1, &exclude)
                    .unwrap();
                assert_eq!(engine.query().position().0, done as u64);
                assert_gives_its_reasons(&record, &graph, &settings);
                assert_is_exact(
                    &record,
                    (&graph, &scores),
                    order,
                    &exclude.iter().map(user).collect(),
                );
            }
            for Event { src, dst, .. } in
                events[..done].iter().filter(|it| it.op.has_dst() && it.src != it.dst)
            {
                let (a, b) = pair(src, dst);
                assert_eq!(
                    engine.query().suggestions(src, SuggestBy::Learned, 0, &[]).is_err(),
                    graph.is_gone(user(src))
                );
                let Ok(found) = engine.query().scores(src, dst) else {
                    assert!(!graph.may_name(a, b) || !graph.may_name(b, a));
                    continue;
                };
                assert!(graph.may_name(a, b) && graph.may_name(b, a));
                let wanted = scores.get(&(a, b)).copied().unwrap_or_default();
                assert!(
                    found
                        .scores
                        .iter()
                        .zip(wanted)
                        .all(|(found, wanted)| close(found.1.unwrap(), wanted))
                );
            }
        }
    }
}

/// With hubs this large, most lists are found without a scan of the row.
#[test]
fn lists_behind_hubs_match_a_scan_of_the_whole_row() {
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let mut links = Vec::new();
        for (hub, share) in [(0, 1.0), (1, rng.f64()), (2, rng.f64().powi(3))] {
            links.extend((3..3000).filter(|_| rng.f64() < share).map(|leaf| (leaf, hub)));
        }
        links.extend((0..1000).map(|_| (rng.u32(3..1500), rng.u32(1500..3000))));
        let add = |(a, b): &Pair| Event::add(a.to_string(), b.to_string(), Time::from_seconds(0));
        let mut settings = Settings::default();
        (settings.judge, settings.parameters.markov_p) =
            (Sampling::Share(0.0), [0.1, 0.001][rng.usize(..2)]);
        let mut engine = Engine::new(settings).unwrap();
        engine.apply(&links.iter().map(add).collect_vec()).unwrap();
        for (leaf, measure) in (3..3000).step_by(7).zip(Measure::TRACKED.into_iter().cycle()) {
            // No hub is large enough to pass over for a list of 400.
            let [short, long] = [3, 400].map(|length| {
                let record = engine.query().suggestions(
                    &leaf.to_string(),
                    SuggestBy::Measure(measure),
                    length,
                    &[],
                );
                record.unwrap().suggestions.iter().take(3).map(|it| it.score).collect_vec()
            });
            assert_eq!(short, long, "seed {seed}: {measure} of {leaf}");
        }
    }
}
