//! An event written as JSON.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Decoder, Fields, MAX_EVENT_BYTES, MAX_JSON_DEPTH, Rejection};
use crate::event::{Event, Time};

/// Values stay as they were written, so that a number keeps every digit.
#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    src: Option<&'a RawValue>,
    #[serde(borrow)]
    dst: Option<&'a RawValue>,
    #[serde(borrow)]
    ts: Option<&'a RawValue>,
    #[serde(borrow)]
    op: Option<&'a RawValue>,
}

impl Decoder {
    /// Reads one JSON event. Its time is capped at `recorded`, which also stands in for none.
    pub fn decode(&self, bytes: &[u8], recorded: Option<Time>) -> Result<Event, Rejection> {
        match bytes.trim_ascii_start() {
            [] => return Err(Rejection::Empty),
            _ if bytes.len() > MAX_EVENT_BYTES => return Err(Rejection::TooLarge),
            [b'{', ..] => {}
            _ => return Err(Rejection::Malformed),
        }
        let json = str::from_utf8(bytes).map_err(|_| Rejection::Malformed)?;
        if is_too_deep(json) {
            return Err(Rejection::TooDeep);
        }
        let message: Message = serde_json::from_str(json).map_err(|_| Rejection::Malformed)?;
        let (src, dst) = (id(message.src)?, id(message.dst)?);
        let (time, op) = (message.ts.map(text).transpose()?, message.op.map(text).transpose()?);
        let fields = Fields { src: &src, dst: &dst, time: time.as_deref(), op: op.as_deref() };
        self.event(fields, recorded)
    }
}

/// Fields that are skipped escape serde_json's limit, so a suspect is parsed in full.
fn is_too_deep(json: &str) -> bool {
    let is_past_limit = |error: serde_json::Error| error.to_string().starts_with("recursion limit");
    memchr::memchr2_iter(b'[', b'{', json.as_bytes()).nth(MAX_JSON_DEPTH).is_some()
        && serde_json::from_str::<serde_json::Value>(json).is_err_and(is_past_limit)
}

/// A string's contents, or any other value's spelling.
fn text(value: &RawValue) -> Result<Cow<'_, str>, Rejection> {
    let json = value.get();
    match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(plain) if !plain.contains('\\') => Ok(plain.into()),
        Some(_) => serde_json::from_str(json).map(Cow::Owned).map_err(|_| Rejection::Malformed),
        None => Ok(json.into()),
    }
}

fn id(value: Option<&RawValue>) -> Result<Cow<'_, str>, Rejection> {
    let Some(value) = value else { return Ok("".into()) };
    // A fraction or an exponent means that the id went through a float, and may have lost digits.
    let is_whole = |json: &str| json.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    if value.get().starts_with('"') || is_whole(value.get()) {
        text(value)
    } else {
        Err(Rejection::BadId)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Time = Time::from_seconds(1_700_000_000);

    fn decode(json: &str, recorded: Option<Time>) -> Result<Event, Rejection> {
        Decoder { time_unit: None, clock: NOW }.decode(json.as_bytes(), recorded)
    }

    #[test]
    fn ids_are_text_and_keep_every_digit() {
        let event = decode(r#"{"src":1795292668348461056,"dst":"00\u0037","x":[]}"#, Some(NOW));
        assert_eq!(event, Ok(Event::add("1795292668348461056", "007", NOW)));
    }

    #[test]
    fn a_wrong_clock_cannot_run_ahead() {
        let (add, remove) = (
            r#"{"src":"a","dst":"b","ts":"2200-01-01"}"#,
            r#"{"src":"a","dst":"b","ts":"2200-01-01","op":"remove"}"#,
        );
        let recorded = Time::from_seconds(1_600_000_000);
        assert_eq!(decode(add, Some(recorded)), Ok(Event::add("a", "b", recorded)));
        assert_eq!(decode(add, None), Err(Rejection::FutureTime));
        assert_eq!(decode(remove, None), Ok(Event { time: None, ..Event::remove("a", "b", NOW) }));
    }

    #[test]
    fn nesting_is_taken_up_to_the_stated_limit() {
        let nested = |depth: usize| {
            let (open, close) = ("[".repeat(depth - 1), "]".repeat(depth - 1));
            decode(&format!(r#"{{"src":"[","dst":"b","x":{open}{close}}}"#), None)
        };
        assert!(nested(MAX_JSON_DEPTH).is_ok());
        assert_eq!(nested(MAX_JSON_DEPTH + 1), Err(Rejection::TooDeep));
    }

    #[test]
    fn each_fault_has_its_reason() {
        let long_id = format!(r#"{{"src":"{}","dst":"b"}}"#, "a".repeat(257));
        let deep = format!(r#"{{"src":{}"#, "[".repeat(500_000));
        for (json, reason) in [
            ("", Rejection::Empty),
            (&"x".repeat(MAX_EVENT_BYTES + 1), Rejection::TooLarge),
            (r#"["a","b",1,"add"]"#, Rejection::Malformed),
            (r#"{"src":"a","src":"c","dst":"b"}"#, Rejection::Malformed),
            (&deep, Rejection::TooDeep),
            (r#"{"src":"a","dst":null}"#, Rejection::MissingId),
            (r#"{"src":"a","dst":""}"#, Rejection::MissingId),
            (r#"{"src":1.8e18,"dst":"b"}"#, Rejection::BadId),
            (r#"{"src":{"id":1},"dst":"b"}"#, Rejection::BadId),
            (&long_id, Rejection::LongId),
            (r#"{"src":"a","dst":"b","ts":true}"#, Rejection::BadTime),
            (r#"{"src":"a","dst":"b","op":"poke"}"#, Rejection::UnknownOp),
        ] {
            assert_eq!(decode(json, None), Err(reason), "{json:.60}");
        }
    }
}
