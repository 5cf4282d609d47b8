//! Rows a second in each format, on one thread, and as a share of plain text's rate.
//!
//! `cargo bench --bench reading -- [ROWS [FORMAT]]`

mod common;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/command/formats.rs"]
mod formats;

use std::hint::black_box;
use std::io::Write;
use std::time::Instant;

use anyhow::{Result, ensure};
use flate2::{Compression, write::GzEncoder};
use itertools::Itertools;
use linkcast::input::{Decoded, Decoder, Deserializer, Log, Mapping, Message};
use linkcast::{Event, Time};
use serde_json::{Value, json};

/// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DECODER: Decoder = Decoder { time_unit: None, clock: Time::MAX };

fn main() -> Result<()> {
    let rows = common::arguments().next().map_or(Ok(1_000_000), |rows| rows.parse())?;
    let (events, folder) = (formats::events(rows), tempfile::tempdir()?);
    let text = formats::table(&events, " ");
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&text)?;
    let quoted = |it: &Event| {
        format!("\"{}\",\"{}\",\"{}\",{}\r\n", it.src, it.dst, it.time.unwrap(), it.op.name())
    };
    let files = [
        ("text", text.clone()),
        ("text, gzip", gzip.finish()?),
        ("text, zstd", zstd::encode_all(&text[..], 0)?),
        (
            "CSV, quoted, RFC 3339",
            format!("from,to,date,op\r\n{}", events.iter().map(quoted).join("")).into(),
        ),
        ("JSON Lines", formats::lines(events.iter().map(formats::plain))),
        ("Parquet", formats::parquet(&events)),
    ];
    let mut plain = None;
    let mut report = |name: &str, read: &mut dyn FnMut() -> Result<usize>| {
        if common::arguments().nth(1).is_some_and(|only| only != name) {
            return Ok(());
        }
        let mut rates = Vec::new();
        for _ in 0..5 {
            let start = Instant::now();
            ensure!(read()? == rows, "{name} lost rows");
            rates.push(rows as f64 / start.elapsed().as_secs_f64() / 1e6);
        }
        let rate = common::quantile(&mut rates, 0.5);
        println!("| {name} | {rate:.1} | {:.1} |", *plain.get_or_insert(rate) / rate);
        Ok(())
    };

    println!("| Format | Million rows a second | Times slower than text |\n|---|---|---|");
    let path = folder.path().join("log");
    for (name, bytes) in &files {
        std::fs::write(&path, bytes)?;
        report(name, &mut || Ok(Log::as_written(&path, DECODER)?.flat_map(black_box).count()))?;
    }
    std::fs::write(&path, text)?;
    report("text, checked first as by replay", &mut || {
        Ok(Log::open(&[&path], DECODER)?.flat_map(black_box).count())
    })?;

    std::fs::write(&path, formats::SCHEMA)?;
    let json = |write: fn(&Event) -> Value| {
        events.iter().map(|it| write(it).to_string().into_bytes()).collect_vec()
    };
    let debezium = format!("format = 'debezium'\n{}", formats::DEBEZIUM);
    for (name, mapping, messages) in [
        ("messages, JSON", String::new(), json(formats::plain)),
        ("messages, nested JSON", formats::NESTED.into(), json(formats::nested)),
        ("messages, Debezium", debezium, json(|event| json!(formats::debezium(event)))),
        (
            "messages, Avro",
            format!("format = 'avro'\nschema = {path:?}\n{}", formats::NESTED),
            events.iter().map(|event| formats::avro(event, 1)).collect(),
        ),
    ] {
        let mut deserializer = Deserializer::new(&toml::from_str::<Mapping>(&mapping)?, name)?;
        let mut is_event = |bytes: &&Vec<u8>| {
            let decoded = deserializer
                .read(Message { key: br#"{"id":17}"#, value: bytes, recorded: None }, &DECODER);
            matches!(black_box(decoded), Ok(Decoded::Event(_) | Decoded::Row(_)))
        };
        report(name, &mut || Ok(messages.iter().filter(&mut is_event).count()))?;
    }
    Ok(())
}
