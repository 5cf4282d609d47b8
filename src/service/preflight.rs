//! A look at what a service would find, which changes nothing.

use rdkafka::Message;

use super::start::check_not_compacted;
use super::{Config, Error, bootstrap};
use crate::checkpoint::Store;
use crate::engine::{Engine, Settings};
use crate::event::{Offsets, OldRow};
use crate::input::{Decoded, Halt};
use crate::kafka::{self, Admin, Outputs, Scanner, TopicHistory};
use crate::replica::Start;

/// What a service would find at its start.
pub struct Preflight {
    /// The output topics that would be created.
    pub missing_outputs: Vec<String>,
    /// Each input topic, with its newest messages.
    pub topics: Vec<(String, Vec<SampledMessage>)>,
    /// What would stop it, apart from those messages.
    pub obstacle: Option<Error>,
}

/// A message, and how it would be read.
pub struct SampledMessage {
    /// Its partition.
    pub partition: i32,
    /// Its offset.
    pub offset: i64,
    /// Its value, as text.
    pub text: String,
    /// What it is decoded to.
    pub decoded: Result<Decoded, Halt>,
}

impl Preflight {
    /// Connects, and reads each topic's newest `count` messages.
    pub fn take(config: &Config, settings: Settings, count: usize) -> Result<Preflight, Error> {
        let mut engine = Engine::new(settings)?;
        config.cluster.warn_of_ignored_properties();
        let (deserializers, decoder) = (config.deserializers()?, config.decoder());
        let (admin, mut topics) = (Admin::new(&config.cluster)?, Vec::new());
        let scanner = Scanner::new(&config.cluster, &config.group)?;
        for mut deserializer in deserializers {
            let topic = deserializer.topic().to_owned();
            let mut samples: Vec<SampledMessage> = Vec::new();
            for message in kafka::newest(&scanner, &admin, &topic, count)? {
                let bytes = message.payload().unwrap_or_default();
                let decoded = deserializer.read(kafka::parts(&message), &decoder);
                let is_paused = matches!(decoded, Err(Halt::NoSchema { .. }));
                let text = if is_paused { String::new() } else { deserializer.show(bytes) };
                samples.push(SampledMessage {
                    partition: message.partition(),
                    offset: message.offset(),
                    text,
                    decoded,
                });
                if is_paused {
                    break;
                }
            }
            topics.push((topic, samples));
        }
        let suggests = engine.settings().suggest > 0;
        let missing_outputs = Outputs::with_prefix(&config.output).inspect(&admin, suggests)?;
        let obstacle = dry_run(config, &admin, &scanner, &topics, &mut engine).err();
        Ok(Preflight { missing_outputs, topics, obstacle })
    }
}

/// Does what a start would, as far as that can find a fault that the newest messages do not show.
fn dry_run(
    config: &Config,
    admin: &Admin,
    scanner: &Scanner,
    topics: &[(String, Vec<SampledMessage>)],
    engine: &mut Engine,
) -> Result<(), Error> {
    let mut deserializers = config.deserializers()?;
    // Without tables the checkpoint decides nothing, and it may be too large to load beside a service.
    let state = config.state.as_deref().filter(|_| deserializers.iter().any(|it| it.is_table()));
    let found = state.map(Store::peek).transpose()?.flatten();
    if state.is_none() || found.is_none() && config.remote_state.is_some() {
        let mut plain = deserializers.iter().filter(|it| !it.is_table() && !config.accept_partial);
        plain.try_for_each(|it| check_not_compacted(admin, it.topic()))?;
        return bootstrap::load(config, engine, &mut false).map(drop);
    }
    let start = Start::load(config, admin, &mut deserializers, found, engine)?;
    for ((deserializer, input), (topic, newest)) in
        deserializers.iter_mut().zip(&start.inputs).zip(topics)
    {
        let is_unclear = |it: &SampledMessage| matches!(&it.decoded, Ok(Decoded::Row(change)) if change.old == OldRow::Unknown);
        if engine.lacks_keys(topic) == Some(true) || newest.iter().any(is_unclear) {
            let (from, until) = (Offsets::from(&input.partitions[..]), admin.ends(topic)?);
            let history = TopicHistory { scanner, topic, beginnings: admin.beginnings(topic)? };
            history.read_between(&from, &until, deserializer, &config.decoder(), |decoded| {
                match decoded {
                    Decoded::Row(mut change) => {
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
