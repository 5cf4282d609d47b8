//! Wrong calls of the library are errors, and harm nothing.

use linkcast::checkpoint::Checkpoint;
use linkcast::{Engine, Event, Measure, Op, QueryError, Replay, Settings, Span, Time};

#[test]
fn an_empty_id_is_rejected_and_the_next_checkpoint_is_readable() {
    let (mut engine, time) = (Engine::new(Settings::default()).unwrap(), Time::from_seconds(1));
    let nameless = Event { op: Op::Hide, ..Event::add("", "", time) };
    engine.apply(&[Event::add("a", "", time), Event::add("a", "b", time), nameless]).unwrap();
    engine.load(&Event::add("", "b", time)).unwrap();
    let stats = engine.stats();
    assert_eq!((engine.events(), stats.edges, stats.rejected), (1, 1, 2));
    let bytes = Checkpoint { snapshot: engine.snapshot(), ..Checkpoint::default() }.to_bytes();
    assert_eq!(Checkpoint::from_bytes(&bytes).unwrap().0.snapshot.edges(), 1);
}

#[test]
fn a_cycle_of_no_events_is_an_error() {
    let engine = Engine::new(Settings::default()).unwrap();
    let refusal = Replay::new(engine, Span::Events(0), Span::Events(1)).err().unwrap();
    assert_eq!(refusal.to_string(), "`every` must be above zero");
}

/// A hub with three friends, who all link at the same time.
fn star(settings: Settings) -> (Engine, bool) {
    let mut engine = Engine::new(settings).unwrap();
    let events = ["a", "b", "c"].map(|user| Event::add(user, "hub", Time::from_seconds(1)));
    let fits = engine.apply(&events).is_ok();
    (engine, fits)
}

#[test]
fn queries_see_the_last_event_without_any_call_before_them() {
    let fresh = || star(Settings::default()).0;
    assert_eq!(fresh().top(Measure::Ra).unwrap().len(), 3);
    assert_eq!(fresh().stats().edges, 3);
    assert_eq!(fresh().query().suggestions("c", Measure::Cn, 9, &[]).unwrap().suggestions.len(), 2);
}

#[test]
fn a_query_without_an_answer_is_an_error() {
    let (mut engine, _) = star(Settings::default());
    assert_eq!(engine.top(Measure::Katz), Err(QueryError::NoTopList(Measure::Katz)));
    let query = engine.query();
    let not_live = QueryError::NotLive(Measure::Katz);
    assert_eq!(query.suggestions("a", Measure::Katz, 1, &[]), Err(not_live.clone()));
    assert_eq!(query.all_suggestions(Measure::Katz.into(), 1).err(), Some(not_live));
    assert_eq!(query.suggestions("z", Measure::Ra, 1, &[]), Err(QueryError::NoSuchUser));
    assert_eq!(query.scores("a", "a"), Err(QueryError::NoSuchPair));

    let mut settings = Settings::default();
    settings.suggest_by = Measure::Katz.into();
    assert!(Engine::new(settings).is_err());
}

#[test]
fn a_graph_past_its_limit_is_an_error_and_can_still_be_saved() {
    let mut settings = Settings::default();
    settings.max_users = 3;
    let (mut engine, fits) = star(settings);
    assert!(!fits);
    assert_eq!(engine.snapshot().edges(), 3);
}

#[test]
fn training_follows_evaluation_unless_it_has_a_share_of_its_own() {
    let [none, all] = [0.0, 1.0].map(linkcast::Sampling::Share);
    let events: Vec<_> = linkcast::generate::Network::new(0, 0.0).take(500).collect();
    let after = |judge, learn| {
        let mut settings = Settings::default();
        (settings.judge, settings.learn) = (judge, learn);
        let mut engine = Engine::new(settings).unwrap();
        engine.apply(&events).unwrap();
        (engine.quality().judged, engine.training_steps())
    };
    let (judged, steps) = after(all, None);
    assert!(judged > 100 && steps > 100);
    assert_eq!(after(none, None), (0, 0));
    assert_eq!(after(none, Some(all)), (0, steps));
    assert_eq!(after(all, Some(none)), (judged, 0));
}
