//! A topic's messages, as the platform writes them.

mod avro;
mod condition;
mod debezium;
mod mapping;
mod registry;

pub use condition::Condition;
pub use mapping::{Format, InvalidMapping, Mapping, RowRule};

use smallvec::SmallVec;

use super::calendar::Calendar;
use super::decoder::Idiom;
use super::json::Paths;
use super::value::{Picked, Value};
use super::{Decoder, Rejection, Vocabulary};
use crate::event::{Event, Id, Time, TimeUnit};
use avro::Schemas;
use debezium::Debezium;

/// What a message comes to.
#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// One event; or for a changed row, perhaps several.
    Events {
        /// In the order in which they apply.
        events: SmallVec<[Event; 1]>,
        /// Whether they are rows that a database had before, and nothing that just happened.
        is_snapshot: bool,
    },
    /// It is sound, and of a kind that does not matter.
    Ignored(Id),
    /// It is not sound.
    Rejected(Rejection),
}

/// Why reading cannot go past a message.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields are")]
pub enum Halt {
    /// It may pass.
    #[error("cannot get a schema from the registry at {registry}: {cause}")]
    NoSchema { registry: String, cause: String },

    #[error(
        "the table was truncated, which does not tell what to undo; start an empty --state from a \
         fresh snapshot in a new topic, or keep the rows' links with ignore = [\"t\"]"
    )]
    Truncated,
}

/// Reads one topic's messages by its [`Mapping`].
pub struct Translator {
    topic: String,
    /// None for JSON.
    schemas: Option<Schemas>,
    shape: Shape,
}

enum Shape {
    Events(Events),
    Changes(Debezium),
}

struct Events {
    paths: Paths,
    idiom: Idiom,
    time_unit: Option<TimeUnit>,
    /// A path that the user gave and a message lacks is a mistake, and no call for the default.
    needs_time: bool,
    needs_op: bool,
}

impl Translator {
    /// `topic` is the one that is meant if the mapping names none. Nothing is connected to yet.
    pub fn new(mapping: &Mapping, topic: &str) -> Result<Translator, InvalidMapping> {
        let topic = mapping.topic.as_deref().unwrap_or(topic);
        let invalid = |problem: String| InvalidMapping { topic: topic.into(), problem };
        mapping.check().map_err(|problem| invalid(problem.into()))?;
        let schemas =
            mapping.is_avro().then(|| Schemas::new(mapping)).transpose().map_err(invalid)?;
        let words = Vocabulary {
            ops: mapping.ops.clone().into_iter().collect(),
            ignored: mapping.ignore.clone(),
        };
        let shape = if mapping.is_debezium() {
            Shape::Changes(Debezium::new(mapping, words))
        } else {
            let calendar = Calendar::new(mapping.time_format.clone());
            Shape::Events(Events {
                paths: Paths::new(mapping.paths(), false),
                time_unit: mapping.time_unit,
                needs_time: mapping.ts.is_some(),
                needs_op: (mapping.op.is_some() || !mapping.ops.is_empty())
                    && mapping.default_op.is_none(),
                idiom: Idiom { words, op: mapping.default_op.unwrap_or_default(), calendar },
            })
        };
        Ok(Translator { topic: topic.into(), schemas, shape })
    }

    /// The topic's name.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// Reads a message's value. Its time is capped at `recorded`, which also stands in for none.
    ///
    /// The first Avro message of each schema waits for the registry.
    pub fn read(
        &mut self,
        bytes: &[u8],
        recorded: Option<Time>,
        decoder: &Decoder,
    ) -> Result<Meaning, Halt> {
        if bytes.is_empty() && matches!(self.shape, Shape::Changes(_)) {
            return Ok(Debezium::tombstone());
        }
        let avro = self.schemas.as_mut().map(|schemas| schemas.decode(bytes)).transpose()?;
        let pick = |paths, slots: &mut _| match &avro {
            Some(decoded) => {
                decoded.as_ref().map(|it| avro::pick(paths, it, slots)).map_err(|it| *it)
            }
            None => Paths::pick(paths, bytes, slots),
        };
        let meaning = match &self.shape {
            Shape::Events(events) => {
                let mut fields = <[Picked; 4]>::default();
                pick(&events.paths, &mut fields[..])
                    .and_then(|()| events.read(&fields, decoder, recorded))
                    .map(Ok)
            }
            Shape::Changes(debezium) => {
                let mut slots = debezium.slots();
                pick(&debezium.paths, &mut slots[..])
                    .and_then(|()| debezium.read(&slots, decoder, recorded))
            }
        };
        meaning.unwrap_or_else(|reason| Ok(Meaning::Rejected(reason)))
    }

    /// A message's value as text, for people to look at.
    pub fn show(&mut self, bytes: &[u8]) -> String {
        let avro = self.schemas.as_mut().and_then(|schemas| schemas.decode(bytes).ok()?.ok());
        let json = avro.and_then(|avro| serde_json::Value::try_from(avro).ok());
        json.map_or_else(|| String::from_utf8_lossy(bytes).into(), |json| json.to_string())
    }
}

impl Events {
    fn read(
        &self,
        fields: &[Picked; 4],
        decoder: &Decoder,
        recorded: Option<Time>,
    ) -> Result<Meaning, Rejection> {
        let lacks_time = self.needs_time && fields[2] == Value::Absent;
        if self.needs_op && fields[3].is_missing() {
            return Err(Rejection::UnknownOp);
        }
        let decoder = Decoder { time_unit: self.time_unit.or(decoder.time_unit), ..*decoder };
        match decoder.read(&self.idiom, fields, recorded)? {
            Ok(_) if lacks_time => Err(Rejection::BadTime),
            Ok(event) => Ok(Meaning::Events { events: [event.into()].into(), is_snapshot: false }),
            Err(kind) => Ok(Meaning::Ignored(kind.clone())),
        }
    }
}
