//! Which of a file's rows are read, and the signs that they are not all links.
//!
//! An export of a friendships table has pending and deleted rows too, and one of a blocks table has
//! no links at all. Read as links, those would show people to each other who must not be shown.

use std::sync::OnceLock;

use super::roles::Sample;
use super::{Ambiguity, contents, names};
use crate::event::Id;
use crate::input::Condition;
use crate::input::file::dialect::Dialect;
use crate::input::file::error::Fault;
use crate::input::value::{Picked, Value};

/// What the name of an end has in it if the rows are some other relation, with that one's op.
const RELATIONS: [(&str, &str); 9] = [
    ("block", "block"),
    ("banned", "block"),
    ("muter", "mute"),
    ("muted", "mute"),
    ("mutee", "mute"),
    ("ignored", "mute"),
    ("hidden", "mute"),
    ("dismiss", "dismiss"),
    ("reported", "block"),
];
/// Columns that say what a row is, if their values do.
const KINDS: &[&str] = &["relation", "relationship", "type", "kind"];
/// Values for a row that is no link.
const NO_LINK: &[&str] = &[
    "pending",
    "requested",
    "invited",
    "sent",
    "waiting",
    "declined",
    "rejected",
    "denied",
    "ignored",
    "cancelled",
    "canceled",
    "withdrawn",
    "expired",
    "blocked",
    "muted",
    "deleted",
    "removed",
    "unfriended",
    "discarded",
    "blocking",
    "muting",
    "inactive",
    "ended",
];
/// Flags and times that are set in a row that is a link, besides those for one that is none.
const LINK: &[&str] = &["accepted", "approved", "confirmed", "active"];

/// What may stand before or after such a word in a column's name.
const AFFIXES: &[&str] = &["is", "date", "time", "flag", "code", "at", "on", "id"];

/// How a column shows that a row is no link.
#[derive(Debug)]
enum Sign {
    /// It has a word such as `pending`, or another value than the first row has.
    Status(OnceLock<Id>),
    /// The same if its values are numbers. Other text may be a part of an address.
    State(OnceLock<Id>),
    /// It has such a word.
    Kind,
    /// It is set, as `deleted_at` is.
    Set,
    /// It is not set, as `accepted_at` is not.
    Unset,
}

/// The columns that are read besides an event's fields.
#[derive(Default)]
pub struct Selection {
    /// Those that the caller asks for, then those of the filter, and then those with a sign.
    pub columns: Vec<usize>,
    names: Vec<String>,
    filter: Condition,
    signs: Vec<(usize, Sign)>,
}

impl Selection {
    /// `fields` are the columns of the event. Naming them in a flag takes every row for a link.
    pub fn new(
        sample: &Sample,
        fields: [Option<usize>; 4],
        dialect: &Dialect,
    ) -> Result<Selection, Ambiguity> {
        let filter = dialect.filter.clone().unwrap_or_default();
        let mut selection = Selection::default();
        for name in dialect.extra_columns.iter().map(|it| &**it).chain(filter.columns()) {
            let missing = || Ambiguity::NoTestedColumn(name.into(), sample.list(0..sample.width));
            selection.columns.push(
                crate::input::file::columns::find(name, sample.names, sample.width)
                    .ok_or_else(missing)?,
            );
            selection.names.push(name.into());
        }
        selection.filter = filter;
        let says_what_rows_are = fields[3].is_some() || dialect.default_op.is_some();
        if dialect.columns.is_some() && !dialect.is_mapping
            || dialect.ends_only
            || says_what_rows_are
        {
            return Ok(selection);
        }
        for (at, name) in sample.names.iter().enumerate() {
            if fields[..2].contains(&Some(at)) {
                if let Some((_, op)) =
                    RELATIONS.iter().find(|it| name.to_lowercase().contains(it.0))
                {
                    return Err(Ambiguity::OtherRelation(sample.name(at), op));
                }
            } else if let Some(sign) = Sign::of(name)
                .filter(|_| !selection.columns.contains(&at) && !fields.contains(&Some(at)))
            {
                selection.signs.push((selection.columns.len(), sign));
                selection.columns.push(at);
                selection.names.push(sample.name(at));
            }
        }
        Ok(selection)
    }

    /// Whether the row with these `values` of the columns is to be read.
    pub fn admits(&self, values: &[Picked]) -> Result<bool, Fault> {
        let slot = |name: &str| self.names.iter().position(|it| it == name).expect("it has a slot");
        if let Some((column, text)) = self.filter.finds_no_number(|name| &values[slot(name)]) {
            return Err(Fault::NoNumber(column.into(), text.into()));
        }
        if !self.filter.holds(|name| &values[slot(name)]) {
            return Ok(false);
        }
        match self.signs.iter().find(|(slot, sign)| sign.shows_in(&values[*slot])) {
            Some((slot, sign)) => {
                let column = &self.names[*slot];
                Err(Fault::NoLink {
                    column: column.clone(),
                    test: sign.test(column, &values[*slot]),
                })
            }
            None => Ok(true),
        }
    }

    /// Whether the column is asked for, and not only watched.
    pub fn reads(&self, column: usize) -> bool {
        self.columns[..self.columns.len() - self.signs.len()].contains(&column)
    }

    /// Whether a column of this name may say that a row is no link.
    pub fn is_watched(name: &str) -> bool {
        Sign::of(name).is_some()
    }

    /// Whether a column of this name is set only in rows that are no links, as `deleted_at` is.
    pub fn marks_no_link(name: &str) -> bool {
        matches!(Sign::of(name), Some(Sign::Set))
    }

    /// A table's cell as a value. Exports have several ways to write null.
    pub fn value(cell: Option<&str>) -> Picked<'_> {
        let cell = cell.filter(|cell| !cell.is_empty() && !contents::is_null(cell));
        cell.map_or(Value::Null, |cell| Value::Text(cell.into()))
    }
}

impl Sign {
    /// That of a column with this name. Of a path, the last key counts.
    fn of(name: &str) -> Option<Sign> {
        let name = names::plain(name.rsplit('.').next()?);
        let stem = AFFIXES.iter().fold(&*name, |stem, affix| {
            let shorter = stem.strip_prefix(affix).or(stem.strip_suffix(affix));
            shorter.filter(|it| it.len() > 3).unwrap_or(stem)
        });
        let is_among = |words: &[&str]| words.contains(&stem) || words.contains(&&*name);
        // Every row was requested or sent at some time.
        let is_a_start = is_among(&["requested", "invited", "sent"]);
        match &*name {
            name if name.ends_with("status")
                || stem.ends_with("status") && !name.ends_with("at") =>
            {
                Some(Sign::Status(OnceLock::new()))
            }
            name if name.ends_with("state") => Some(Sign::State(OnceLock::new())),
            name if KINDS.iter().any(|kind| name.ends_with(kind)) => Some(Sign::Kind),
            _ if is_among(NO_LINK) && !is_a_start => Some(Sign::Set),
            _ => is_among(LINK).then_some(Sign::Unset),
        }
    }

    fn shows_in(&self, value: &Picked) -> bool {
        let text = value.spelling().unwrap_or_default();
        let is_set = !value.is_blank() && value.truth() != Some(false);
        match self {
            Sign::Status(first) => {
                says_no_link(text) || !first.get_or_init(|| text.into()).eq_ignore_ascii_case(text)
            }
            Sign::State(first) if text.parse::<i64>().is_ok() => {
                first.get_or_init(|| text.into()) != text
            }
            Sign::State(_) | Sign::Kind => says_no_link(text),
            Sign::Set => is_set,
            Sign::Unset => !is_set,
        }
    }

    /// A condition that would leave out the row with this `value`.
    fn test(&self, column: &str, value: &Picked) -> String {
        let text = value.spelling().unwrap_or_default();
        match self {
            Sign::Status(_) | Sign::State(_) | Sign::Kind if says_no_link(text) => {
                format!("{column} not in ({text}, …)")
            }
            Sign::Status(_) | Sign::State(_) | Sign::Kind => format!("{column} = VALUE"),
            Sign::Set if value.is_true() => format!("{column} != true"),
            Sign::Set => format!("{column} is null"),
            Sign::Unset if value.is_blank() => format!("{column} is not null"),
            Sign::Unset => format!("{column} = true"),
        }
    }
}

fn says_no_link(value: &str) -> bool {
    let mut words = value.split(|c: char| !c.is_alphabetic());
    words.any(|it| NO_LINK.iter().any(|word| it.eq_ignore_ascii_case(word))) || names::undoes(value)
}
