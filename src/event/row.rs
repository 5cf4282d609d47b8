//! Changes to the rows of a database's table.
//!
//! A change stream describes rows, and timestamps do not give their order: one transaction's changes
//! share a time, and a snapshot's rows carry the time at which they were read. So a message's key
//! names a row, a row's changes apply in offset order, and a fact holds while any row holds it.

use std::sync::Arc;

use super::{Attrs, Detail, Event, Id, Op, Time};

/// The kind under which a tombstone is counted that deletes nothing.
pub const TOMBSTONE: &str = "tombstone";
/// The kind under which a change is counted that makes no row enter or leave.
pub const NO_EFFECT: &str = "no_effect";

/// The most distinct [`RowOps`] that a table may have.
pub(crate) const MAX_ROW_OPS: usize = u32::BITS as usize;

/// The ops for a row that comes to meet a condition, and for one that ceases to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowOps {
    /// For a row that is inserted, or updated, so that it meets the condition.
    pub enter: Option<Op>,
    /// For such a row that is deleted, or updated so that it no longer does.
    pub leave: Option<Op>,
}

/// A fact that follows from a table's current rows, and so does not depend on their history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Derived {
    /// It holds while any row meets the condition, as a friendship does.
    WhileAny(Op),
    /// It holds once no row does, as the erasure of a deleted user does.
    WhileNone(Op),
}

impl Derived {
    pub fn op(self) -> Op {
        let (Derived::WhileAny(op) | Derived::WhileNone(op)) = self;
        op
    }
}

impl RowOps {
    /// Those of a table whose columns are attributes. A row that leaves unsets them.
    pub const SET: RowOps = RowOps { enter: Some(Op::Set), leave: Some(Op::Set) };

    /// None if the two ops do not undo each other. They are then plain events.
    pub(crate) fn derived(self) -> Option<Derived> {
        match (self.enter, self.leave) {
            (Some(Op::Erase), None) => Some(Derived::WhileAny(Op::Erase)),
            (None, Some(Op::Erase)) => Some(Derived::WhileNone(Op::Erase)),
            (Some(enter), Some(_)) if enter.undo() == self.leave => Some(Derived::WhileAny(enter)),
            (Some(_), Some(leave)) if leave.is_protective() && leave.undo() == self.enter => {
                Some(Derived::WhileNone(leave))
            }
            _ => None,
        }
    }

    /// Whether either op concerns a second user.
    pub(crate) fn has_dst(self) -> bool {
        self.enter.into_iter().chain(self.leave).any(Op::has_dst)
    }
}

/// A table, and what its rows stand for.
#[derive(Debug, PartialEq)]
pub struct Table {
    /// Its topic.
    pub name: Id,
    /// Each is distinct.
    pub ops: Vec<RowOps>,
    /// The names of the attributes that its columns give, if `ops` has [`RowOps::SET`].
    pub attrs: Vec<Id>,
}

impl Table {
    /// The attributes of a `row`. Without one, each is unset.
    pub(crate) fn attrs_of(&self, row: Option<&Row>) -> Attrs {
        let value = |at: usize| row?.values.get(at)?.clone();
        self.attrs.iter().enumerate().map(|(at, name)| (name.clone(), value(at))).collect()
    }
}

/// What matters of a row.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// Its `src` and `dst`. One is empty if the table has no such column.
    pub ends: [Id; 2],
    /// A bit for each of the table's ops whose condition it meets.
    pub meets: u32,
    /// One for each of the table's attributes. An old row needs none.
    pub values: Vec<Option<Id>>,
}

/// What a change tells of the row before it. That matters only if the row's key is not known.
#[derive(Clone, Debug, PartialEq)]
pub enum OldRow {
    /// There was none, or none that concerned any user.
    Absent,
    /// It is shown in full.
    Whole(Row),
    /// Only its ends can be trusted. Its other columns may be the database's defaults.
    Partial(Row),
    /// The change does not say whom it concerned.
    Unknown,
}

/// How a row came to be reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    /// It was just inserted, updated or deleted.
    Live,
    /// The table had it before. It is not counted, judged or learned from.
    Snapshot,
    /// A message without a value, which follows a delete and outlives it on a compacted topic.
    Tombstone,
}

/// An insert, update or delete.
#[derive(Clone, Debug, PartialEq)]
pub struct RowChange {
    /// Whose row it is.
    pub table: Arc<Table>,
    /// The values of the row's key. Without a key, the change's ops are ordered by time.
    pub key: Option<Id>,
    /// The row before.
    pub old: OldRow,
    /// The row after, unless it is deleted or concerns no user.
    pub new: Option<Row>,
    /// When. Without a time, it counts as later than all before it.
    pub time: Option<Time>,
    /// How it was reported.
    pub kind: ChangeKind,
}

impl RowChange {
    /// The `src` and `dst` of the row after it.
    pub(crate) fn ends(&self) -> Option<[&Id; 2]> {
        self.new.as_ref().map(|row| row.ends.each_ref())
    }

    /// Keeps it from being counted, judged or learned from.
    pub(crate) fn mark_as_old(&mut self) {
        if self.kind == ChangeKind::Live {
            self.kind = ChangeKind::Snapshot;
        }
    }

    /// The ops that the change itself shows, without regard to other rows or earlier changes.
    pub fn events(&self) -> Vec<Event> {
        let old = match &self.old {
            OldRow::Whole(row) | OldRow::Partial(row) => Some(row),
            OldRow::Absent | OldRow::Unknown => None,
        };
        let is_insert_or_whole = !matches!(self.old, OldRow::Partial(_));
        let (mut left, mut entered) = (Vec::new(), Vec::new());
        for (bit, ops) in self.table.ops.iter().enumerate() {
            let [was, is] = [old, self.new.as_ref()]
                .map(|row| row.filter(|row| row.meets >> bit & 1 == 1).map(|row| &row.ends));
            let event = |(op, [src, dst]): (Op, &[Id; 2]), row: Option<&Row>| {
                // An item's row has no `src`.
                let dst = if op.has_dst() || src.is_empty() { dst.clone() } else { Id::default() };
                let detail =
                    (op == Op::Set).then(|| Detail::Attrs(self.table.attrs_of(row)).into());
                Event { src: src.clone(), dst, time: self.time, op, detail }
            };
            let enters = was != is || !is_insert_or_whole || *ops == RowOps::SET;
            left.extend(ops.leave.zip(was).filter(|_| was != is).map(|it| event(it, None)));
            entered.extend(
                ops.enter.zip(is).filter(|_| enters).map(|it| event(it, self.new.as_ref())),
            );
        }
        left.append(&mut entered);
        left
    }
}
