//! The vocabulary: users, time, and what can happen between two users.

mod span;
mod time;

pub(crate) use span::Position;
pub use span::Span;
pub use time::{InvalidTime, Time, TimeUnit};

use serde::Serialize;

/// A user's id. Ids are text, so `"7"` and `"007"` are two users.
pub type Id = compact_str::CompactString;

/// What an event does to its pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Op {
    /// Link the two, or renew their link.
    #[default]
    Add,
    /// Unlink the two, and start their cool-down.
    Remove,
}

impl Op {
    /// Its name in events.
    pub fn name(self) -> &'static str {
        match self {
            Op::Add => "add",
            Op::Remove => "remove",
        }
    }

    /// The op with this name, in any letter case.
    pub fn named(name: &str) -> Option<Op> {
        [Op::Add, Op::Remove].into_iter().find(|op| name.eq_ignore_ascii_case(op.name()))
    }
}

/// One thing that happened between two users.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Event {
    /// The user who acted.
    pub src: Id,
    /// The user who was acted on.
    pub dst: Id,
    /// When. An event without a time counts as later than all before it.
    #[serde(rename = "ts", skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    /// What happened.
    pub op: Op,
}

impl Event {
    /// `src` linked to `dst` at `time`.
    pub fn add(src: impl Into<Id>, dst: impl Into<Id>, time: Time) -> Event {
        Event { src: src.into(), dst: dst.into(), time: Some(time), op: Op::Add }
    }

    /// `src` unlinked from `dst` at `time`.
    pub fn remove(src: impl Into<Id>, dst: impl Into<Id>, time: Time) -> Event {
        Event { op: Op::Remove, ..Event::add(src, dst, time) }
    }
}
