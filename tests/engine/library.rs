//! Wrong calls of the library are errors, and harm nothing.

use linkcast::checkpoint::Checkpoint;
use linkcast::record::Body;
use linkcast::{Engine, Event, Op, Replay, Settings, Span, Time};

#[test]
fn an_empty_id_is_rejected_and_the_next_checkpoint_is_readable() {
    let (mut engine, time) = (Engine::new(Settings::default()).unwrap(), Time::from_seconds(1));
    let nameless = Event { op: Op::Hide, ..Event::add("", "", time) };
    engine.apply(&[Event::add("a", "", time), Event::add("a", "b", time), nameless]).unwrap();
    engine.load(&Event::add("", "b", time)).unwrap();
    let stats = engine.cycle().into_iter().find_map(|record| match record.body {
        Body::Stats(stats) => Some((record.events, stats.edges, stats.rejected)),
        _ => None,
    });
    assert_eq!(stats, Some((1, 1, 2)));
    let bytes = Checkpoint { snapshot: engine.snapshot(), ..Checkpoint::default() }.to_bytes();
    assert_eq!(Checkpoint::from_bytes(&bytes).unwrap().0.snapshot.edges(), 1);
}

#[test]
fn a_cycle_of_no_events_is_an_error() {
    let engine = Engine::new(Settings::default()).unwrap();
    let refusal = Replay::new(engine, Span::Events(0), Span::Events(1)).err().unwrap();
    assert_eq!(refusal.to_string(), "`every` must be above zero");
}
