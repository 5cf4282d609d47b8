//! Debezium's change events: a row before and after, to the ops for leaving and entering.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{Halt, Mapping, Meaning, RowRule};
use crate::event::{Event, Id, Op, Time};
use crate::input::json::Paths;
use crate::input::value::{Picked, Value};
use crate::input::{Decoder, Rejection, Vocabulary};

/// The slots for the change itself. Those of the row before, and then after, follow.
const ENVELOPE: [&str; 3] = ["op", "source.ts_ms", "payload"];
const TOMBSTONE: &str = "tombstone";
/// Why a change is ignored that makes no row enter or leave.
const NO_EFFECT: &str = "no_effect";

pub struct Debezium {
    pub paths: Paths,
    rules: Vec<RowRule>,
    /// Those of `src` and `dst`, and then those that are only tested.
    columns: Vec<String>,
    words: Vocabulary,
}

/// A row's slots: its own, which tells whether there is one, and then its columns'.
#[derive(Clone, Copy)]
struct Row<'a>(&'a [Picked<'a>]);

/// Ops, each with the row that has its ends.
type Changes<'a> = SmallVec<[(Op, Row<'a>); 2]>;

impl Debezium {
    pub fn new(mapping: &Mapping, words: Vocabulary) -> Debezium {
        let rules =
            if mapping.rows.is_empty() { vec![RowRule::default()] } else { mapping.rows.clone() };
        let tested = rules.iter().flat_map(|rule| &rule.condition.0).map(|test| &*test.column);
        let ends = &mapping.paths()[..2];
        let columns = ends.iter().copied().chain(tested).unique().map(String::from).collect_vec();
        let row = |row: &'static str| {
            [row.into()].into_iter().chain(columns.iter().map(move |it| format!("{row}.{it}")))
        };
        let all = ENVELOPE.map(String::from).into_iter().chain(row("before")).chain(row("after"));
        let mut paths = Paths::new(all.clone(), false);
        // JSON with its schema has the change one level down.
        for (slot, path) in all.enumerate().filter(|it| it.1 != "payload") {
            paths.add(&format!("payload.{path}"), slot);
        }
        Debezium { paths, rules, columns, words }
    }

    pub fn slots<'a>(&self) -> Vec<Picked<'a>> {
        vec![Value::Absent; ENVELOPE.len() + 2 * (1 + self.columns.len())]
    }

    pub fn tombstone() -> Meaning {
        Meaning::Ignored(TOMBSTONE.into())
    }

    pub fn read(
        &self,
        slots: &[Picked],
        decoder: &Decoder,
        recorded: Option<Time>,
    ) -> Result<Result<Meaning, Halt>, Rejection> {
        let ([op, time, payload], rows) = slots.split_first_chunk().expect("these come first");
        let (before, after) = rows.split_at(rows.len() / 2);
        let [before, after] = [before, after].map(|row| (!row[0].is_missing()).then_some(Row(row)));
        let op = op.spelling().unwrap_or_default();
        if let Some(kind) = self.words.ignoring(op) {
            return Ok(Ok(Meaning::Ignored(kind.clone())));
        }
        let changes = match (op, before, after) {
            ("", ..) if *payload == Value::Null => return Ok(Ok(Debezium::tombstone())),
            ("t", ..) => return Ok(Err(Halt::Truncated)),
            // A message that an application wrote to the database's log.
            ("m", ..) => Changes::new(),
            ("c" | "r", _, Some(after)) => self.changes(None, Some(after))?,
            ("u", before, Some(after)) => self.update(before, after)?,
            ("d", Some(before), _) if self.is_whole(before) => self.changes(Some(before), None)?,
            ("d", ..) => return Err(Rejection::NoOldRow),
            _ => return Err(Rejection::NoChange),
        };
        // Some connectors date a snapshot's rows with 0.
        let millis = time.spelling().and_then(|it| it.parse().ok()).filter(|&millis| millis > 0);
        let event = |(op, row): (Op, Row)| {
            decoder.event(op, row.ends(), millis.map(Time::from_millis), recorded).map(Event::from)
        };
        let events: SmallVec<_> = changes.into_iter().map(event).try_collect()?;
        Ok(Ok(match events.is_empty() {
            true => Meaning::Ignored(Id::const_new(NO_EFFECT)),
            false => Meaning::Events { events, is_snapshot: op == "r" },
        }))
    }

    fn update<'a>(
        &self,
        before: Option<Row<'a>>,
        after: Row<'a>,
    ) -> Result<Changes<'a>, Rejection> {
        let before = before.filter(|&before| self.is_whole(before));
        let changes = self.changes(before, Some(after))?;
        // Without the old row, one that fails a condition now may or may not have met it.
        let may_have_left = |rule: &RowRule| rule.leave.is_some() && !self.meets(after, rule);
        if before.is_none() && self.rules.iter().any(may_have_left) {
            return Err(Rejection::NoOldRow);
        }
        Ok(changes)
    }

    /// What is left comes first, so that what is entered at the same time stands.
    fn changes<'a>(
        &self,
        before: Option<Row<'a>>,
        after: Option<Row<'a>>,
    ) -> Result<Changes<'a>, Rejection> {
        if after.is_some_and(|row| row.0[3..].contains(&Value::Absent)) {
            return Err(Rejection::MissingColumn);
        }
        let (mut left, mut entered) = (Changes::new(), Changes::new());
        for rule in &self.rules {
            let [was, is] = [before, after].map(|row| row.filter(|&row| self.meets(row, rule)));
            if was.map(Row::ends) != is.map(Row::ends) {
                left.extend(rule.leave.zip(was));
                entered.extend(rule.enter.zip(is));
            }
        }
        left.append(&mut entered);
        Ok(left)
    }

    fn meets(&self, row: Row, rule: &RowRule) -> bool {
        rule.condition.0.iter().all(|test| test.holds(self.value(row, &test.column)))
    }

    /// Whether an old row is really told. Debezium fills what it was not told with null, 0 or "".
    fn is_whole(&self, row: Row) -> bool {
        let [_, src, dst, ..] = row.0 else { unreachable!("a row has slots for its ends") };
        let mut ops = self.rules.iter().flat_map(|rule| [rule.enter, rule.leave]).flatten();
        let mut tests = self.rules.iter().flat_map(|rule| &rule.condition.0);
        let lacks_dst = ops.any(Op::has_dst) && (dst.is_blank() || src == dst);
        !src.is_blank()
            && !lacks_dst
            && !tests.any(|test| test.lacks(self.value(row, &test.column)))
    }

    fn value<'a>(&self, row: Row<'a>, column: &str) -> &'a Picked<'a> {
        &row.0[1 + self.columns.iter().position(|it| it == column).expect("it has a slot")]
    }
}

impl<'a> Row<'a> {
    fn ends(self) -> [&'a Picked<'a>; 2] {
        [&self.0[1], &self.0[2]]
    }
}
