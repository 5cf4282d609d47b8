//! One log, written as each kind of platform and tool would write it.

use std::sync::{Arc, LazyLock};

use apache_avro::Schema;
use apache_avro::types::Value as Avro;
use apache_avro::writer::datum::GenericDatumWriter;
use itertools::Itertools;
use linkcast::generate::Network;
use linkcast::{Event, Op};
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use serde_json::{Value, json};

pub const NESTED: &str = "src = 'actor.id'\ndst = 'object.id'\nts = 'published'\nop = 'type'\n\
                          ops = { friend_added = 'add', unfriend = 'remove' }\nignore = ['like']\n";
pub const DEBEZIUM: &str =
    "src = 'user_id'\ndst = 'friend_id'\nrows = [{ where = 'status = accepted' }]\n";

/// Of [`nested`].
pub const SCHEMA: &str = r#"{"type": "record", "name": "Activity", "fields": [
    {"name": "type", "type": {"type": "enum", "name": "Kind", "symbols": ["friend_added", "unfriend"]}},
    {"name": "actor", "type": {"type": "record", "name": "User", "fields": [{"name": "id", "type": "string"}]}},
    {"name": "object", "type": ["null", "User"]},
    {"name": "published", "type": {"type": "long", "logicalType": "timestamp-millis"}}]}"#;

pub fn events(count: usize) -> Vec<Event> {
    Network::new(1, 0.1).take(count).collect()
}

fn millis(event: &Event) -> i64 {
    event.time.unwrap().nanos() / 1_000_000
}

fn kind(event: &Event) -> (u32, &'static str) {
    if event.op == Op::Add { (0, "friend_added") } else { (1, "unfriend") }
}

pub fn lines(values: impl Iterator<Item = Value>) -> Vec<u8> {
    values.flat_map(|value| format!("{value}\n").into_bytes()).collect()
}

pub fn table(events: &[Event], separator: &str) -> Vec<u8> {
    let row = |it: &Event| {
        [&*it.src, &it.dst, &millis(it).to_string(), it.op.name()].join(separator) + "\n"
    };
    events.iter().flat_map(|event| row(event).into_bytes()).collect()
}

pub fn plain(event: &Event) -> Value {
    json!({"src": event.src, "dst": event.dst, "ts": millis(event), "op": event.op})
}

pub fn nested(event: &Event) -> Value {
    json!({"type": kind(event).1, "actor": {"id": event.src}, "object": {"id": event.dst}, "published": event.time})
}

pub fn change(op: &str, before: Value, after: Value, millis: i64) -> Value {
    json!({"before": before, "after": after, "source": {"ts_ms": millis, "table": "t"}, "op": op, "ts_ms": 1})
}

pub fn debezium(event: &Event) -> Value {
    let row = |status| json!({"user_id": event.src, "friend_id": event.dst, "status": status});
    match event.op {
        Op::Add => change("u", row("pending"), row("accepted"), millis(event)),
        _ => change("d", row("accepted"), Value::Null, millis(event)),
    }
}

/// In the Confluent wire format.
pub fn framed(id: u32, schema: &Schema, value: Avro) -> Vec<u8> {
    let mut bytes = [&[0][..], &id.to_be_bytes()].concat();
    GenericDatumWriter::builder(schema).build().unwrap().write_value(&mut bytes, value).unwrap();
    bytes
}

pub fn avro(event: &Event, id: u32) -> Vec<u8> {
    static PARSED: LazyLock<Schema> = LazyLock::new(|| Schema::parse_str(SCHEMA).unwrap());
    let user = |id: &str| Avro::Record(vec![("id".into(), id.into())]);
    let fields = [
        ("type", Avro::Enum(kind(event).0, kind(event).1.into())),
        ("actor", user(&event.src)),
        ("object", Avro::Union(1, user(&event.dst).into())),
        ("published", Avro::TimestampMillis(millis(event))),
    ];
    framed(id, &PARSED, Avro::Record(fields.map(|(name, value)| (name.into(), value)).into()))
}

/// In several row groups, with each `add` left null.
pub fn parquet(events: &[Event]) -> Vec<u8> {
    let schema = "message log { required binary Source (STRING); required binary Target (STRING);
                  required int64 created_at (TIMESTAMP(MILLIS, true)); optional binary op (STRING); }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let settings =
        WriterProperties::builder().set_compression(parquet::basic::Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(Vec::new(), schema, settings.into()).unwrap();
    for events in events.chunks(events.len().div_ceil(3)) {
        let mut group = file.next_row_group().unwrap();
        let levels = events.iter().map(|it| i16::from(it.op != Op::Add)).collect_vec();
        for at in 0..4 {
            let mut column = group.next_column().unwrap().unwrap();
            let text = |it: &Event| match at {
                3 => (it.op != Op::Add).then(|| it.op.name().into()),
                _ => Some(ByteArray::from([&it.src, &it.dst][at].as_str())),
            };
            let written = match at {
                2 => column.typed::<Int64Type>().write_batch(
                    &events.iter().map(millis).collect_vec(),
                    None,
                    None,
                ),
                _ => column.typed::<ByteArrayType>().write_batch(
                    &events.iter().filter_map(text).collect_vec(),
                    (at == 3).then_some(&levels),
                    None,
                ),
            };
            written.and_then(|_| column.close()).unwrap();
        }
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}
