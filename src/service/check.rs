//! A look at what a service would find, which changes nothing.

use rdkafka::Message;

use super::{Config, Error};
use crate::input::{Halt, Log, Meaning};
use crate::kafka::{self, Catalog, Outputs};

/// What a service would find at its start.
pub struct Checkup {
    /// How each bootstrap file would be read.
    pub bootstrap: Vec<String>,
    /// The output topics that would be created.
    pub missing_outputs: Vec<String>,
    /// Each input topic, with its newest messages.
    pub topics: Vec<(String, Vec<Sighting>)>,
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
    /// Connects, and reads each topic's newest `count` messages. It `suggests` if it keeps lists.
    pub fn take(config: &Config, suggests: bool, count: usize) -> Result<Checkup, Error> {
        let (translators, decoder) = (config.translators()?, config.decoder());
        let mut bootstrap = Vec::new();
        for file in config.bootstrap.iter().filter(|path| !path.is_dir()) {
            bootstrap.extend_from_slice(
                Log::as_written(file, config.bootstrap_reading())?.descriptions(),
            );
        }
        let (catalog, mut topics) = (Catalog::new(&config.cluster)?, Vec::new());
        for mut translator in translators {
            let topic = translator.topic().to_owned();
            let mut sightings: Vec<Sighting> = Vec::new();
            for (message, recorded) in
                kafka::newest(&config.cluster, &catalog, &config.group, &topic, count)?
            {
                let bytes = message.payload().unwrap_or_default();
                let meaning = translator.read(bytes, recorded, &decoder);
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
        let missing_outputs = Outputs::with_prefix(&config.output).inspect(&catalog, suggests)?;
        Ok(Checkup { bootstrap, missing_outputs, topics })
    }
}
