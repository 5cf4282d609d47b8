//! A user's list by a measure is exact, and no list names the wrong person.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use itertools::Itertools;
use linkcast::record::{Body, Record, UserList};
use linkcast::{Engine, Event, Id, Judging, Measure, Settings, SuggestBy, Time};

use crate::lists::seeds;
use crate::streams::{ERASING, Shape, stream};
use crate::twin::{Graph, Pair, User, close, pair};

pub fn list_of(record: &Record) -> &UserList {
    let Body::User(list) = &record.body else { panic!("not a user's list") };
    list
}

pub fn user(id: &Id) -> User {
    id.parse().unwrap()
}

/// Holds for a list however stale.
pub fn assert_names_nobody_wrong(list: &UserList, graph: &Graph) {
    let owner = user(&list.user);
    assert!(graph.neighbours.contains_key(&owner), "{list:?}");
    for (other, via) in list.suggestions.iter().map(|it| (user(&it.id), &it.via)) {
        assert!(
            graph.may_suggest(owner, other) && graph.neighbours.contains_key(&other),
            "{list:?}"
        );
        let mutual = graph.mutual(owner, other);
        assert!(
            via.iter().map(user).all(|z| mutual.contains(&z) && graph.may_name(owner, z)),
            "{list:?}"
        );
    }
}

/// Holds for a list that is current.
pub fn assert_gives_its_reasons(list: &UserList, graph: &Graph, settings: &Settings) {
    assert_names_nobody_wrong(list, graph);
    assert!(list.suggestions.iter().map(|it| &it.id).all_unique());
    assert!(list.suggestions.is_sorted_by(|a, b| a.score >= b.score && b.score > 0.0));
    for it in &list.suggestions {
        let mutual = graph.mutual(user(&list.user), user(&it.id));
        let nameable = mutual.iter().filter(|&&z| graph.may_name(user(&list.user), z)).count();
        assert_eq!(
            (it.mutual as usize, it.via.iter().unique().count()),
            (mutual.len(), nameable.min(settings.via))
        );
        assert!(it.mutual > 0 || settings.strangers, "{list:?}");
    }
}

pub fn assert_is_exact(
    list: &UserList,
    (graph, scores): (&Graph, &BTreeMap<Pair, [f64; 5]>),
    (measure, length): (Measure, usize),
    exclude: &BTreeSet<User>,
) {
    let owner = user(&list.user);
    let score = |other: User| {
        scores.get(&(owner.min(other), owner.max(other))).map_or(0.0, |it| it[measure as usize])
    };
    let others = graph
        .neighbours
        .keys()
        .filter(|&&it| graph.may_suggest(owner, it) && !exclude.contains(&it));
    let best =
        others.map(|&it| score(it)).filter(|&it| it > 0.0).k_largest_by(length, f64::total_cmp);
    assert_eq!(list.suggestions.len(), best.len(), "{list:?}");
    for (it, wanted) in list.suggestions.iter().zip(best) {
        assert!(
            close(it.score, wanted) && close(it.score, score(user(&it.id))),
            "{wanted} {list:?}"
        );
        assert!(!exclude.contains(&user(&it.id)));
    }
}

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
            engine.apply(&events[done - 150..done]);
            engine.settle();
            let graph = Graph::after(&events[..done], engine.time().unwrap(), &settings);
            let scores = graph.scores(settings.parameters);
            let learned = engine.all_suggestions(SuggestBy::Learned, 10).collect_vec();
            assert_eq!(learned.len(), graph.neighbours.len());
            for list in learned.iter().map(list_of) {
                assert_gives_its_reasons(list, &graph, &settings);
                let exclude = list
                    .suggestions
                    .iter()
                    .take(rng.usize(..3))
                    .map(|it| it.id.clone())
                    .collect_vec();
                let order = (Measure::TRACKED[rng.usize(..5)], rng.usize(1..12));
                let record = engine
                    .suggestions(&list.user, SuggestBy::Measure(order.0), order.1, &exclude)
                    .unwrap();
                assert_eq!(record.events, done as u64);
                assert_gives_its_reasons(list_of(&record), &graph, &settings);
                assert_is_exact(
                    list_of(&record),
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
                    engine.suggestions(src, SuggestBy::Learned, 0, &[]).is_none(),
                    graph.is_gone(user(src))
                );
                let Some(Record { body: Body::Score(found), .. }) = engine.scores(src, dst) else {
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
            (Judging::Share(0.0), [0.1, 0.001][rng.usize(..2)]);
        let mut engine = Engine::new(settings).unwrap();
        engine.apply(&links.iter().map(add).collect_vec());
        engine.settle();
        for (leaf, measure) in (3..3000).step_by(7).zip(Measure::TRACKED.into_iter().cycle()) {
            // No hub is large enough to pass over for a list of 400.
            let [short, long] = [3, 400].map(|length| {
                let record =
                    engine.suggestions(&leaf.to_string(), SuggestBy::Measure(measure), length, &[]);
                list_of(&record.unwrap())
                    .suggestions
                    .iter()
                    .take(3)
                    .map(|it| it.score)
                    .collect_vec()
            });
            assert_eq!(short, long, "seed {seed}: {measure} of {leaf}");
        }
    }
}
