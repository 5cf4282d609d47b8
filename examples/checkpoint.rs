//! Saves an engine as bytes, and goes on from them.

use linkcast::checkpoint::Checkpoint;
use linkcast::generate::Network;
use linkcast::{Engine, Event, Settings};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let events: Vec<Event> = Network::new(0, 0.1).take(10_000).collect();
    let (earlier, later) = events.split_at(6000);

    let mut engine = Engine::new(Settings::default())?;
    engine.apply(earlier)?;
    let bytes = Checkpoint { snapshot: engine.snapshot(), ..Checkpoint::default() }.to_bytes();
    println!("{} links take {} bytes", engine.stats().edges, bytes.len());

    let (checkpoint, _sections) = Checkpoint::from_bytes(&bytes)?;
    let mut engine = Engine::restore(Settings::default(), checkpoint.snapshot)?;
    engine.apply(later)?;
    println!("After {} events there are {} links", engine.events(), engine.stats().edges);
    Ok(())
}
