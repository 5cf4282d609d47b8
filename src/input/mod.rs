//! Files and message bytes to events, or to a named rejection.

mod cells;
mod layout;
mod lines;
mod log;
mod message;
mod rejection;
mod source;

pub use log::Log;
pub use rejection::Rejection;
pub use source::LogError;

use std::time::Duration;

use crate::event::{Event, Id, Op, Time, TimeUnit};

/// The longest id, in bytes.
pub const MAX_ID_BYTES: usize = 256;
/// The longest message or line, in bytes.
pub const MAX_EVENT_BYTES: usize = 1 << 20;
/// The deepest nesting of a JSON event, which is serde_json's own limit.
pub const MAX_JSON_DEPTH: usize = 127;
/// How far ahead of the clock an event may be.
const CLOCK_TOLERANCE: Duration = Duration::from_hours(24);

/// The rules by which text becomes an event, the same for files and messages.
#[derive(Clone, Copy, Debug)]
pub struct Decoder {
    /// The unit of epoch numbers. Without one, their size decides.
    pub time_unit: Option<TimeUnit>,
    /// The wall clock.
    pub clock: Time,
}

/// An event as it was written.
struct Fields<'a> {
    src: &'a str,
    dst: &'a str,
    time: Option<&'a str>,
    op: Option<&'a str>,
}

impl Decoder {
    fn event(&self, fields: Fields, recorded: Option<Time>) -> Result<Event, Rejection> {
        let op = fields.op.map_or(Some(Op::Add), Op::named).ok_or(Rejection::UnknownOp)?;
        let src = id(fields.src)?;
        let dst = if op.has_dst() { id(fields.dst)? } else { Id::default() };
        let stated = fields.time.map(|text| Time::parse(text, self.time_unit)).transpose();
        // A wrong clock must not expire the graph, nor outlast the events that follow.
        let time = stated.map_err(|_| Rejection::BadTime)?.into_iter().chain(recorded).min();
        match (time > Some(self.clock + CLOCK_TOLERANCE), op) {
            (false, _) => Ok(Event { src, dst, time, op }),
            (true, Op::Add) => Err(Rejection::FutureTime),
            // It may be a user's wish, so it is honoured as of the stream's own now.
            (true, _) => Ok(Event { src, dst, time: None, op }),
        }
    }
}

fn id(text: &str) -> Result<Id, Rejection> {
    match text {
        "" => Err(Rejection::MissingId),
        _ if text.len() > MAX_ID_BYTES => Err(Rejection::LongId),
        _ => Ok(text.into()),
    }
}
