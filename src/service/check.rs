//! A look at what a service would find, which changes nothing.

use rdkafka::Message;

use super::start::Start;
use super::{Config, Error, bootstrap, verifier};
use crate::checkpoint::Store;
use crate::engine::Engine;
use crate::event::OldRow;
use crate::input::{Halt, Meaning};
use crate::kafka::{self, Catalog, Evidence, Offsets, Outputs, Scanner};

/// What a service would find at its start.
pub struct Checkup {
    /// The output topics that would be created.
    pub missing_outputs: Vec<String>,
    /// Each input topic, with its newest messages.
    pub topics: Vec<(String, Vec<Sighting>)>,
    /// What would stop it, apart from those messages.
    pub obstacle: Option<Error>,
}

/// A message, and how it would be read.
pub struct Sighting {
    /// Its partition.
    pub partition: i32,
    /// Its offset.
    pub offset: i64,
    /// Its value, as text.
    pub text: String,
    /// What it comes to.
    pub meaning: Result<Meaning, Halt>,
}

impl Checkup {
    /// Connects, and reads each topic's newest `count` messages. `engine` must be new.
    pub fn take(config: &Config, mut engine: Engine, count: usize) -> Result<Checkup, Error> {
        let (translators, decoder) = (config.translators()?, config.decoder());
        let (catalog, mut topics) = (Catalog::new(&config.cluster)?, Vec::new());
        let scanner = Scanner::new(&config.cluster, &config.group)?;
        for mut translator in translators {
            let topic = translator.topic().to_owned();
            let mut sightings: Vec<Sighting> = Vec::new();
            for message in kafka::newest(&scanner, &catalog, &topic, count)? {
                let bytes = message.payload().unwrap_or_default();
                let meaning = translator.read(kafka::parts(&message), &decoder);
                let is_paused = matches!(meaning, Err(Halt::NoSchema { .. }));
                let text = if is_paused { String::new() } else { translator.show(bytes) };
                sightings.push(Sighting {
                    partition: message.partition(),
                    offset: message.offset(),
                    text,
                    meaning,
                });
                if is_paused {
                    break;
                }
            }
            topics.push((topic, sightings));
        }
        let suggests = engine.settings().suggest > 0;
        let missing_outputs = Outputs::with_prefix(&config.output).inspect(&catalog, suggests)?;
        let obstacle = rehearse(config, &catalog, &scanner, &topics, &mut engine).err();
        Ok(Checkup { missing_outputs, topics, obstacle })
    }
}

/// Does what a start would, as far as that can find a fault that the newest messages do not show.
fn rehearse(
    config: &Config,
    catalog: &Catalog,
    scanner: &Scanner,
    topics: &[(String, Vec<Sighting>)],
    engine: &mut Engine,
) -> Result<(), Error> {
    let mut translators = config.translators()?;
    // Without tables the checkpoint decides nothing, and it may be too large to load beside a service.
    let state = config.state.as_deref().filter(|_| translators.iter().any(|it| it.is_table()));
    let found = state.map(Store::peek).transpose()?.flatten();
    if state.is_none() || found.is_none() && config.remote_state.is_some() {
        let mut plain = translators.iter().filter(|it| !it.is_table() && !config.accept_partial);
        plain.try_for_each(|it| verifier::check_not_compacted(catalog, it.topic()))?;
        return bootstrap::load(config, engine, &mut false).map(drop);
    }
    let start = Start::prepare(config, catalog, &mut translators, found, engine)?;
    for ((translator, input), (topic, newest)) in
        translators.iter_mut().zip(&start.places).zip(topics)
    {
        let is_in_doubt = |it: &Sighting| matches!(&it.meaning, Ok(Meaning::Row(change)) if change.old == OldRow::Unknown);
        if engine.lacks_keys(topic) == Some(true) || newest.iter().any(is_in_doubt) {
            let (from, until) = (Offsets::from(&input.partitions[..]), catalog.ends(topic)?);
            let evidence = Evidence { scanner, topic, beginnings: catalog.beginnings(topic)? };
            evidence.read_between(&from, &until, translator, &config.decoder(), |meaning| {
                match meaning {
                    Meaning::Row(mut change) => {
                        change.mark_as_old();
                        engine.apply_row(&change).map(drop)
                    }
                    _ => Ok(()),
                }
            })?;
        }
    }
    Ok(())
}
