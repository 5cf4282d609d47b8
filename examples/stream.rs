//! Feeds events to an engine, and asks it for the likeliest links and for one user's suggestions.

use linkcast::generate::Network;
use linkcast::{Engine, Event, Measure, Settings, SuggestBy};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut settings = Settings::default();
    settings.top = 3;
    let mut engine = Engine::new(settings)?;

    let events: Vec<Event> = Network::new(0, 0.1).take(20_000).collect();
    for batch in events.chunks(5000) {
        engine.apply(batch)?;
        println!("After {} events:", engine.events());
        for pair in engine.top(Measure::Ra)? {
            println!("  {} and {} score {:.2}", pair.a, pair.b, pair.score);
        }
    }

    let list = engine.query().suggestions("7", SuggestBy::Learned, 3, &[])?;
    for suggestion in list.suggestions {
        println!("7 may know {}, through {}", suggestion.id, suggestion.via.join(", "));
    }
    Ok(())
}
