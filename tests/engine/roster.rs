//! What a roster publishes: never a wrong list, the most urgent first, and only news.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use itertools::Itertools;
use linkcast::checkpoint::Checkpoint;
use linkcast::record::{Record, UserList};
use linkcast::{
    Budget, Engine, Event, Id, Measure, Op, Recalled, Revision, Roster, Settings, SuggestBy, Time,
};

use crate::checkpoints::restored;
use crate::lists::seeds;
use crate::streams::{ERASING, Shape, stream};
use crate::suggestions::{
    assert_gives_its_reasons, assert_is_exact, assert_names_nobody_wrong, list_of,
};
use crate::twin::Graph;

const PLENTY: Budget = Budget { steps: u64::MAX, lists: usize::MAX, sweep: usize::MAX };

/// A compacted topic, with all that it was ever sent.
#[derive(Default)]
struct Topic {
    log: Vec<Revision>,
    latest: BTreeMap<Id, UserList>,
}

impl Topic {
    fn take(&mut self, revisions: Vec<Revision>) {
        for revision in revisions {
            match &revision {
                Revision::List(record) => {
                    let list = list_of(record).clone();
                    self.latest.insert(list.user.clone(), list);
                }
                Revision::Withdrawal(user) => assert!(self.latest.remove(user).is_some()),
            }
            self.log.push(revision);
        }
    }

    fn read_back(&self, engine: &Engine) -> Roster {
        let mut roster = Roster::default();
        let records = self.log.iter().map(|revision| match revision {
            Revision::List(record) => {
                let UserList { user, measure, suggestions } = list_of(record).clone();
                Recalled { user, list: Some((measure.to_string().into(), suggestions)) }
            }
            Revision::Withdrawal(user) => Recalled { user: user.clone(), list: None },
        });
        roster.recall(engine, &records.collect_vec());
        roster
    }
}

fn lists(revisions: &[Revision]) -> impl Iterator<Item = &Record> {
    revisions
        .iter()
        .filter_map(|it| if let Revision::List(record) = it { Some(record) } else { None })
}

fn assert_is_current(record: &Record, events: &[Event], settings: &Settings) {
    let graph = Graph::after(&events[..record.events as usize], record.time.unwrap(), settings);
    assert_gives_its_reasons(list_of(record), &graph, settings);
    if let SuggestBy::Measure(measure) = settings.suggest_by {
        let truth = (&graph, &graph.scores(settings.parameters));
        assert_is_exact(list_of(record), truth, (measure, settings.suggest), &BTreeSet::new());
    }
}

/// Cycles, refreshes between them, saves and crashes at random, on budgets from none to plenty.
fn check(rng: &mut Rng, events: &[Event], settings: &Settings) {
    let (mut engine, mut roster) = (Engine::new(settings.clone()).unwrap(), Roster::default());
    let (mut topic, mut saved) = (Topic::default(), Checkpoint::default().to_bytes());
    let (mut done, mut withdrawn) = (0, 0);
    while done < events.len() {
        let batch = &events[done..events.len().min(done + rng.usize(1..12))];
        engine.apply(batch);
        done += batch.len();
        let closes = rng.u8(..3) > 0 || done == events.len();
        if closes {
            roster.cycle(&mut engine, false);
        }
        let steps = [0, 2000, 50_000, u64::MAX][rng.usize(..4)];
        let mut revisions =
            roster.refresh(&engine, &mut Budget { steps, lists: rng.usize(..40), sweep: 5 });
        // On a tight budget, `learned` makes do with what is left of a wrong list.
        if let Some(record) = rng.choice(lists(&revisions).collect_vec())
            && (steps == u64::MAX || settings.suggest_by != SuggestBy::Learned)
        {
            assert_is_current(record, events, settings);
        }
        assert!(
            lists(&revisions).map(list_of).all(|it| topic.latest.get(&it.user) != Some(it)),
            "no news"
        );
        withdrawn += revisions.len() - lists(&revisions).count();
        if rng.u8(..8) == 0 {
            saved = Checkpoint { facts: engine.facts(), ..Checkpoint::default() }.to_bytes();
        }
        if rng.u8(..25) == 0 {
            revisions.truncate(rng.usize(..=revisions.len()));
            topic.take(revisions);
            engine = restored(&saved, settings);
            // More may come while the topic is read back.
            let read_back_at = rng.usize(engine.events() as usize..=done);
            engine.apply(&events[engine.events() as usize..read_back_at]);
            engine.settle();
            roster = topic.read_back(&engine);
            engine.apply(&events[read_back_at..done]);
            roster.cycle(&mut engine, false);
            topic.take(roster.refresh(&engine, &mut Budget { steps, ..Budget::default() }));
        } else {
            topic.take(revisions);
            if !closes {
                continue;
            }
        }
        let graph = Graph::after(&events[..done], engine.time().unwrap(), settings);
        topic.latest.values().for_each(|list| assert_names_nobody_wrong(list, &graph));
    }
    assert!(withdrawn > 3);

    // Once the stream is quiet, every list comes to be right.
    topic.take(roster.refresh(&engine, &mut { PLENTY }));
    assert_eq!((roster.backlog().users, roster.backlog().since), (0, None));
    let current = engine.all_suggestions(settings.suggest_by, settings.suggest).collect_vec();
    assert_eq!(current.len(), topic.latest.len());
    for list in current.iter().map(list_of) {
        for (sent, now) in topic.latest[&list.user].suggestions.iter().zip_eq(&list.suggestions) {
            assert_eq!((&sent.id, sent.mutual, &sent.via), (&now.id, now.mutual, &now.via));
            assert!((now.score / sent.score - 1.0).abs() < 0.0501);
        }
    }
}

#[test]
fn no_published_list_names_the_wrong_person_once_the_cycle_is_out_even_across_crashes() {
    let shapes =
        [Shape::Uniform, Shape::Skewed, Shape::Clustered, Shape::Giants(2), Shape::Drifting];
    for (seed, shape) in itertools::iproduct!(seeds(), shapes) {
        let rng = &mut Rng::with_seed(seed * 10 + format!("{shape:?}").len() as u64);
        let mut settings = Settings::default();
        (settings.top, settings.suggest, settings.via) = (5, rng.usize(1..8), rng.usize(..4));
        settings.keep = rng.bool().then_some(Duration::from_secs(120));
        settings.cool_down = Duration::from_secs([0, 40, 5000][rng.usize(..3)]);
        match seed % 2 {
            0 => settings.strangers = rng.bool(),
            _ => settings.suggest_by = SuggestBy::Measure(Measure::TRACKED[rng.usize(..5)]),
        }
        println!("seed {seed}: {shape:?}, {settings:?}");
        let events = stream(rng, shape, ERASING, 800);
        check(rng, &events, &settings);
    }
}

/// A path from 0 to 20, with every list published.
fn path(by: SuggestBy) -> (Engine, Roster) {
    let mut settings = Settings::default();
    (settings.suggest_by, settings.parameters.markov_p) = (by, 0.9);
    let (mut engine, mut roster) = (Engine::new(settings).unwrap(), Roster::default());
    engine.apply(&(0..20).map(|user| event(Op::Add, user, user + 1)).collect_vec());
    roster.cycle(&mut engine, false);
    assert_eq!(roster.refresh(&engine, &mut { PLENTY }).len(), 21);
    (engine, roster)
}

fn event(op: Op, src: u32, dst: u32) -> Event {
    Event { op, ..Event::add(src.to_string(), dst.to_string(), Time::from_seconds(0)) }
}

fn owners(revisions: &[Revision]) -> Vec<u32> {
    lists(revisions).map(|record| list_of(record).user.parse().unwrap()).sorted().collect()
}

#[test]
fn corrections_come_first_then_own_changes_then_friends_and_last_everyone() {
    let (mut engine, mut roster) = path(SuggestBy::Measure(Measure::La));
    // The clique moves α_g, and with it every score.
    let clique = (100..108).array_combinations().map(|[a, b]| event(Op::Add, a, b));
    engine.apply(&clique.chain([event(Op::Add, 3, 15), event(Op::Dismiss, 8, 10)]).collect_vec());
    roster.cycle(&mut engine, false);
    let mut next =
        |lists, sweep| owners(&roster.refresh(&engine, &mut Budget { lists, sweep, ..PLENTY }));
    assert_eq!(next(0, 0), [8]);
    assert_eq!(next(11, 0), [3, 10, 15].into_iter().chain(100..108).collect_vec());
    assert_eq!(next(100, 0), [2, 4, 14, 16]);
    assert_eq!(next(100, 100), [0, 1, 5, 6, 7, 9, 11, 12, 13, 17, 18, 19, 20]);
    assert!(next(100, 100).is_empty());
}

#[test]
fn a_wrong_list_that_the_budget_cannot_replace_is_withdrawn_and_then_made_first() {
    let (mut engine, mut roster) = path(SuggestBy::Measure(Measure::Ra));
    engine.apply(&[event(Op::Add, 3, 15), event(Op::Dismiss, 8, 10)]);
    roster.cycle(&mut engine, false);
    assert_eq!(roster.refresh(&engine, &mut Budget::default()), [Revision::Withdrawal("8".into())]);
    assert_eq!(owners(&roster.refresh(&engine, &mut Budget { lists: 1, ..PLENTY })), [8]);
}

#[test]
fn a_wrong_learned_list_that_the_budget_cannot_replace_loses_only_the_wrong_names() {
    let (mut engine, mut roster) = path(SuggestBy::Learned);
    engine.apply(&[event(Op::Dismiss, 8, 10), event(Op::Block, 7, 8)]);
    roster.cycle(&mut engine, false);
    let revisions = roster.refresh(&engine, &mut Budget::default());
    let list = lists(&revisions).map(list_of).find(|list| list.user == "8").unwrap();
    assert_eq!(
        list.suggestions.iter().map(|it| (&*it.id, it.mutual, it.via.len())).collect_vec(),
        [("6", 1, 0)]
    );
}

#[test]
fn a_score_is_sent_again_only_once_it_has_moved_by_over_a_twentieth() {
    let mut settings = Settings::default();
    (settings.suggest, settings.suggest_by) = (1, SuggestBy::Measure(Measure::Ra));
    let (mut engine, mut roster) = (Engine::new(settings).unwrap(), Roster::default());
    engine.apply(&(1..50).map(|leaf| event(Op::Add, leaf, 0)).collect_vec());
    let is_sent = |leaf| {
        engine.apply(&[event(Op::Add, leaf, 0)]);
        roster.cycle(&mut engine, false);
        owners(&roster.refresh(&engine, &mut { PLENTY })).contains(&1).then_some(leaf)
    };
    // Its one score is 1 over the hub's degree.
    assert_eq!((50..60).filter_map(is_sent).collect_vec(), [50, 53, 56, 59]);
}
