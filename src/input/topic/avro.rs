//! Avro in the Confluent wire format: a zero, a schema's id in four bytes, and the data.

use std::collections::hash_map::{Entry, HashMap};
use std::time::{Duration, Instant};

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value as Avro;

use super::registry::Registry;
use super::{Halt, Mapping};
use crate::event::{Time, TimeUnit};
use crate::input::json::Paths;
use crate::input::value::{Picked, Value};
use crate::input::{MAX_EVENT_BYTES, Rejection};

/// A schema that the registry lacks is not asked for again for so long.
const UNKNOWN_FOR: Duration = Duration::from_secs(10);

self_cell::self_cell!(
    /// A schema, after those that it refers to, and its reader.
    struct Reader {
        owner: Vec<Schema>,
        #[covariant]
        dependent: GenericDatumReader,
    }
);

enum Origin {
    File(Reader),
    Registry(Registry),
}

pub struct Schemas {
    origin: Origin,
    /// An id never changes its schema, so none is ever dropped.
    known: HashMap<u32, Reader>,
    unknown: HashMap<u32, Instant>,
}

impl Schemas {
    pub fn new(mapping: &Mapping) -> Result<Schemas, String> {
        // A few bytes can claim a list of any length.
        apache_avro::util::max_allocation_bytes(16 * MAX_EVENT_BYTES);
        let origin = match (&mapping.schema, &mapping.registry) {
            (Some(path), _) => {
                let text = std::fs::read_to_string(path).map_err(|cause| cause.to_string());
                let reader = text.and_then(|text| reader(text.trim_start_matches('\u{feff}'), &[]));
                Origin::File(reader.map_err(|cause| format!("{}: {cause}", path.display()))?)
            }
            (_, address) => {
                let address = address.as_deref().expect("the mapping was checked");
                Origin::Registry(Registry::new(address, mapping.registry_login_file.as_deref())?)
            }
        };
        Ok(Schemas { origin, known: HashMap::new(), unknown: HashMap::new() })
    }

    pub fn decode(&mut self, bytes: &[u8]) -> Result<Result<Avro, Rejection>, Halt> {
        let (id, mut data) = match bytes.split_first_chunk() {
            _ if bytes.is_empty() => return Ok(Err(Rejection::Empty)),
            _ if bytes.len() > MAX_EVENT_BYTES => return Ok(Err(Rejection::TooLarge)),
            Some((&[0, a, b, c, d], data)) => (u32::from_be_bytes([a, b, c, d]), data),
            _ => return Ok(Err(Rejection::BadAvro)),
        };
        let Some(reader) = self.reader(id)? else { return Ok(Err(Rejection::UnknownSchema)) };
        let value = reader.borrow_dependent().read_value(&mut data).ok();
        // Bytes that are left over mean that it was written by another schema.
        Ok(value.filter(|_| data.is_empty()).ok_or(Rejection::BadAvro))
    }

    fn reader(&mut self, id: u32) -> Result<Option<&Reader>, Halt> {
        let registry = match &self.origin {
            Origin::File(reader) => return Ok(Some(reader)),
            Origin::Registry(registry) => registry,
        };
        if !self.known.contains_key(&id) {
            self.unknown.retain(|_, since| since.elapsed() < UNKNOWN_FOR);
            if let Entry::Vacant(unknown) = self.unknown.entry(id) {
                match registry.schema(id)? {
                    Some((text, references)) => {
                        // The message may be sound, so it must not be lost.
                        let unusable =
                            |cause| registry.outage(format!("schema {id} cannot be used: {cause}"));
                        self.known.insert(id, reader(&text, &references).map_err(unusable)?);
                    }
                    None => _ = unknown.insert(Instant::now()),
                }
            }
        }
        Ok(self.known.get(&id))
    }
}

fn reader(text: &str, references: &[String]) -> Result<Reader, String> {
    let parsed = Schema::parse_str_with_list(text, references).and_then(|(schema, mut all)| {
        all.push(schema);
        Reader::try_new(all, |all| {
            let builder = GenericDatumReader::builder(all.last().expect("it was pushed"));
            builder.writer_schemata(all.iter().collect())?.build()
        })
    });
    parsed.map_err(|cause| cause.to_string())
}

/// Fills the `slots` of the paths that `avro` has.
pub fn pick<'a>(paths: &Paths, avro: &'a Avro, slots: &mut [Picked<'a>]) {
    let mut go_on =
        |key: &str, inner| paths.step(key).into_iter().for_each(|it| pick(it, inner, slots));
    match avro {
        Avro::Union(_, inner) => return pick(paths, inner, slots),
        _ if paths.steps.is_empty() => {}
        Avro::Record(fields) => fields.iter().for_each(|(key, inner)| go_on(key, inner)),
        Avro::Map(fields) => fields.iter().for_each(|(key, inner)| go_on(key, inner)),
        Avro::Array(items) => {
            items.iter().enumerate().for_each(|(at, inner)| go_on(&at.to_string(), inner))
        }
        _ => {}
    }
    if let Some(slot) = paths.slot {
        slots[slot] = value(avro);
    }
}

fn value(avro: &Avro) -> Picked<'_> {
    let time = |count, unit| Value::Time(Time::from_count(count, unit));
    match *avro {
        Avro::Null => Value::Null,
        Avro::Boolean(truth) => Value::Literal(truth.to_string().into()),
        Avro::Int(number) => Value::whole(number),
        Avro::Long(number) => Value::whole(number),
        Avro::Float(number) => Value::float(number.into()),
        Avro::Double(number) => Value::float(number),
        Avro::String(ref text) | Avro::Enum(_, ref text) => Value::Text(text.into()),
        Avro::Uuid(id) => Value::whole(id),
        Avro::Date(day) => Value::day(day.into()),
        Avro::TimestampMillis(it) | Avro::LocalTimestampMillis(it) => time(it, TimeUnit::Millis),
        Avro::TimestampMicros(it) | Avro::LocalTimestampMicros(it) => time(it, TimeUnit::Micros),
        Avro::TimestampNanos(it) | Avro::LocalTimestampNanos(it) => time(it, TimeUnit::Nanos),
        _ => Value::Other,
    }
}
