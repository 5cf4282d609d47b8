//! Cuts a log into cycles, and compares the rankings on the links that really came next.

use linkcast::generate::Network;
use linkcast::{Engine, Event, Replay, Settings, Span};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let events: Vec<Event> = Network::new(0, 0.0).take(20_000).collect();
    let engine = Engine::new(Settings::default())?;
    let mut replay = Replay::new(engine, Span::Events(2000), Span::Events(10_000))?;
    for records in replay.push_all(&events) {
        println!("A cycle gave {} records", records?.len());
    }
    replay.finish();

    for (ranking, figures) in replay.engine().quality().measures {
        println!("{ranking}: hits@10 {:.3}", figures.hits_at_10.unwrap_or(f64::NAN));
    }
    Ok(())
}
