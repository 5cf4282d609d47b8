//! A message's key, which names a row.

use std::collections::BTreeMap;

use apache_avro::types::Value as Avro;
use compact_str::format_compact;
use serde_json::value::RawValue;

use super::avro;
use crate::event::Id;
use crate::input::json;
use crate::input::rows::Key;

/// The name under which a key is kept whose columns cannot be told apart.
const OPAQUE: &str = "(not JSON or Avro)";

/// A key in JSON, with or without its schema, or in plain text.
pub fn from_text(bytes: &[u8]) -> Key {
    match (serde_json::from_slice::<&RawValue>(bytes), str::from_utf8(bytes)) {
        (Ok(json), _) => from_json(json),
        // Kafka Connect's `StringConverter` writes a key with columns as `Struct{id=7}`.
        (_, Ok(text)) if !text.starts_with("Struct{") => Key::unnamed(text.into()),
        _ => opaque(bytes),
    }
}

pub fn from_avro(key: &Avro) -> Key {
    let text =
        |it: &Avro| avro::value(it).spelling().map_or_else(|| format_compact!("{it:?}"), Id::from);
    match key {
        Avro::Union(_, inner) => from_avro(inner),
        Avro::Record(fields) => fields.iter().map(|(name, it)| (name.clone(), text(it))).collect(),
        single => Key::unnamed(text(single)),
    }
}

/// A key that can only be compared with others of its kind.
pub fn opaque(bytes: &[u8]) -> Key {
    Key::from_iter([(OPAQUE.into(), format_compact!("{}", bytes.escape_ascii()))])
}

fn from_json(key: &RawValue) -> Key {
    let text = |it: &RawValue| {
        Id::from(json::value(it.get()).unwrap_or_default().spelling().unwrap_or(it.get()))
    };
    match serde_json::from_str::<BTreeMap<String, &RawValue>>(key.get()) {
        Ok(fields) if fields.keys().eq(["payload", "schema"]) => from_json(fields["payload"]),
        Ok(fields) => fields.into_iter().map(|(name, value)| (name, text(value))).collect(),
        Err(_) => Key::unnamed(text(key)),
    }
}
