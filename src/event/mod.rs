//! The vocabulary: users, time, and what can happen between two users.

mod detail;
mod kind;
mod node;
mod offsets;
mod op;
mod row;
mod span;
mod time;
mod timers;

pub use detail::{Attrs, Detail, InvalidDetail, MAX_ATTRIBUTES, MAX_NAME_BYTES, MAX_VALUE_BYTES};
pub(crate) use detail::{check_attrs, is_name};
pub use kind::GraphKind;
pub(crate) use kind::Side;
pub(crate) use node::{Direction, End, Fact, Node, Pair};
pub use offsets::{Frontier, Offsets, PartitionTimes};
pub use op::{Op, UnknownOp};
pub(crate) use op::{RULES, Until, Visibility};
pub use row::{ChangeKind, NO_EFFECT, OldRow, Row, RowChange, RowOps, TOMBSTONE, Table};
pub(crate) use row::{Derived, MAX_ROW_OPS};
pub(crate) use span::Position;
pub use span::Span;
pub use time::{InvalidTime, Time, TimeUnit};
pub(crate) use timers::Timers;

use serde::Serialize;

/// A user's id. Ids are text, so `"7"` and `"007"` are two users.
pub type Id = compact_str::CompactString;

/// One thing that happened between two users.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Event {
    /// The user who acted. Empty if the op concerns only an item.
    #[serde(skip_serializing_if = "Id::is_empty")]
    pub src: Id,
    /// The user or item that was acted on. Empty if the op has none.
    #[serde(skip_serializing_if = "Id::is_empty")]
    pub dst: Id,
    /// When. An event without a time counts as later than all before it.
    #[serde(rename = "ts", skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    /// What happened.
    pub op: Op,
    /// The attributes of a `set`, or the kind of a `signal`.
    #[serde(flatten)]
    pub detail: Option<Box<Detail>>,
}

impl Event {
    /// Whether none of the ids that its op needs is empty.
    #[inline]
    pub(crate) fn has_ids(&self, kind: GraphKind) -> bool {
        let [src, dst] = [&self.src, &self.dst].map(|id| !id.is_empty());
        if self.op.has_dst() { src && dst } else { src || dst && kind.is_bipartite() }
    }

    /// `src` linked to `dst` at `time`.
    pub fn add(src: impl Into<Id>, dst: impl Into<Id>, time: Time) -> Event {
        Event { src: src.into(), dst: dst.into(), time: Some(time), op: Op::Add, detail: None }
    }

    /// `src` unlinked from `dst` at `time`.
    pub fn remove(src: impl Into<Id>, dst: impl Into<Id>, time: Time) -> Event {
        Event { op: Op::Remove, ..Event::add(src, dst, time) }
    }

    /// `src` has these attributes from `time` on. An empty value unsets one.
    pub fn set(
        src: impl Into<Id>,
        attrs: impl IntoIterator<Item = (impl Into<Id>, impl Into<Id>)>,
        time: Time,
    ) -> Event {
        let attrs = attrs.into_iter().map(|(name, value)| (name.into(), Some(value.into())));
        let detail = Some(Detail::Attrs(attrs.collect()).into());
        Event { op: Op::Set, detail, ..Event::add(src, "", time) }
    }

    /// `src` interacted with `dst` at `time`, in a way that is no link.
    pub fn signal(
        kind: impl Into<Id>,
        src: impl Into<Id>,
        dst: impl Into<Id>,
        time: Time,
    ) -> Event {
        let detail = Some(Detail::Kind(kind.into()).into());
        Event { op: Op::Signal, detail, ..Event::add(src, dst, time) }
    }

    /// The kind, if it is a signal that has one.
    #[inline]
    pub(crate) fn signal_kind(&self) -> Option<&Id> {
        match self.detail.as_deref() {
            Some(Detail::Kind(kind)) if self.op == Op::Signal => Some(kind),
            _ => None,
        }
    }
}

/// A decoded message of a topic.
#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    /// What it says.
    pub content: Content,
    /// The index of its topic among the inputs.
    pub input: u32,
    /// Its partition.
    pub partition: i32,
    /// Its offset.
    pub offset: i64,
}

/// What an [`Update`] says.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// With its precedence: the time as of which it competes with erasures and exclusions.
    Event(Event, Time),
    /// A change to a table's row.
    Row(Box<RowChange>),
}

impl Update {
    /// The ids that it is about, if it shows them.
    pub(crate) fn ends(&self) -> Option<[&Id; 2]> {
        match &self.content {
            Content::Event(event, _) => Some([&event.src, &event.dst]),
            Content::Row(change) => change.ends(),
        }
    }
}
