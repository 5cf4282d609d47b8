//! The vocabulary: users, time, and what can happen between two users.

mod span;
mod time;

pub(crate) use span::Position;
pub use span::Span;
pub use time::{InvalidTime, Time, TimeUnit};

use std::str::FromStr;

use serde::{Serialize, Serializer};

/// A user's id. Ids are text, so `"7"` and `"007"` are two users.
pub type Id = compact_str::CompactString;

/// What an event does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Op {
    /// Link the two, or renew their link.
    #[default]
    Add,
    /// Unlink the two, and do not predict the pair during the cool-down.
    Remove,
    /// Neither suggest `dst` to `src` nor list the pair during the cool-down.
    Dismiss,
    /// Neither predict the pair nor name one to the other while `src` blocks `dst`.
    Block,
    /// Undo a block that `src` made.
    Unblock,
    /// Name `src` to nobody.
    Hide,
    /// Undo hiding.
    Unhide,
    /// Forget `src`, and its links up to this time.
    Erase,
}

impl Op {
    const ALL: [Op; 8] =
        [Op::Add, Op::Remove, Op::Dismiss, Op::Block, Op::Unblock, Op::Hide, Op::Unhide, Op::Erase];

    /// Its name in events.
    pub fn name(self) -> &'static str {
        ["add", "remove", "dismiss", "block", "unblock", "hide", "unhide", "erase"][self as usize]
    }

    /// The op with this name, in any letter case.
    #[inline]
    pub fn named(name: &str) -> Option<Op> {
        Op::ALL.into_iter().find(|op| name.eq_ignore_ascii_case(op.name()))
    }

    /// Whether it concerns a second user.
    pub fn has_dst(self) -> bool {
        !matches!(self, Op::Hide | Op::Unhide | Op::Erase)
    }
}

impl FromStr for Op {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Op, Self::Err> {
        Op::named(name)
            .ok_or("expected add, remove, dismiss, block, unblock, hide, unhide or erase")
    }
}

impl Serialize for Op {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// One thing that happened between two users.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Event {
    /// The user who acted.
    pub src: Id,
    /// The user who was acted on. Empty if the op has none.
    #[serde(skip_serializing_if = "Id::is_empty")]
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
