//! Works out what a log's lines hold, from the first few of them.

use std::borrow::Cow;
use std::fmt;

use itertools::Itertools;

use super::cells::{Cells, OpenQuote, Splitter};
use super::{Decoder, Fields, Rejection};
use crate::event::{Event, Op};

/// Column names, in lower case and without punctuation. A trailing `id` is allowed on the ends.
const SRC: &[&str] =
    &["src", "source", "from", "u", "sender", "fromnode", "node1", "user1", "follower"];
const DST: &[&str] =
    &["dst", "target", "to", "v", "recipient", "tonode", "node2", "user2", "followee"];
const TIME: &[&str] = &["ts", "time", "timestamp", "date", "datetime", "eventdate", "createdat"];
const OP: &[&str] = &["op"];
/// Columns that are known to be no time.
const IGNORED: &[&str] = &["", "weight", "rating", "count", "value", "label"];

/// What is wrong with a line.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error("it has {found} columns where the first row has {expected}")]
    Columns { found: usize, expected: usize },
    #[error("a row needs two ids, with blanks, tabs, commas or semicolons between them")]
    NoPair,
    #[error(transparent)]
    OpenQuote(#[from] OpenQuote),
    #[error("this looks like a header, but its names are unknown; call them src, dst and ts")]
    UnknownHeader,
    #[error("it is unclear which column is the time; call it ts in a header, or drop the others")]
    NoTimeColumn,
    #[error(
        "column {0} holds an op, but is not read as one; give the file a header that calls it op"
    )]
    StrayOp(usize),
    #[error("two columns are named as the {0}; rename one")]
    TwoColumns(&'static str),
    #[error("it is not UTF-8 text; save the file as UTF-8")]
    NotText,
}

pub enum Layout {
    JsonLines,
    Table(Box<Table>),
}

pub struct Table {
    splitter: Splitter,
    has_header: bool,
    width: usize,
    src: usize,
    dst: usize,
    time: Option<usize>,
    op: Option<usize>,
}

/// Whether a line is empty or a comment, as far as can be told without a layout.
pub fn is_filler(line: &str) -> bool {
    is_blank(line) || line.starts_with(['#', '%'])
}

/// Spreadsheets save an empty row as its separators.
fn is_blank(line: &str) -> bool {
    line.bytes().all(|byte| b" \t,;".contains(&byte))
}

impl Layout {
    /// The layout, and how many of `lines` precede the data. None of them is filler.
    ///
    /// `comment` is the last one above them. A fault comes with the index of its line.
    pub fn detect(comment: &str, lines: &[&str]) -> Result<(Layout, usize), (usize, Fault)> {
        if lines[0].trim_start().starts_with('{') {
            return Ok((Layout::JsonLines, 0));
        }
        for (at, line) in lines.iter().enumerate() {
            if let Some(mut table) = Table::headed_by(line).map_err(|fault| (at, fault))? {
                // Lines above a header are a title, unless they are rows like those below it.
                let fits = |row: &&str| table.splitter.split(row).is_ok_and(|c| table.fills(&c));
                if !lines[..at].iter().any(fits) {
                    return Ok((Layout::Table(table.into()), at + 1));
                }
            }
        }
        let first_row = Splitter::suited_to(lines[0]);
        if let Ok(Some(named)) = Table::headed_by(comment.trim_start_matches(['#', '%'])) {
            let mut table = Table { splitter: first_row, has_header: false, ..named };
            if table.splitter.split(lines[0]).is_ok_and(|cells| table.fills(&cells)) {
                return Ok((Layout::Table(table.into()), 0));
            }
        }
        Table::headless(lines)
            .map(|table| (Layout::Table(table.into()), 0))
            .map_err(|fault| (0, fault))
    }

    /// The line's event, or None if it is meant to hold none.
    pub fn read(&mut self, line: &str, decoder: &Decoder) -> Result<Option<Event>, Fault> {
        match self {
            // Under a header, `#rust` is an id.
            Layout::Table(table) if table.has_header && is_blank(line) => Ok(None),
            Layout::Table(table) if table.has_header => table.read(line, decoder).map(Some),
            _ if is_filler(line) => Ok(None),
            Layout::Table(table) => table.read(line, decoder).map(Some),
            Layout::JsonLines => Ok(Some(decoder.decode(line.as_bytes(), None)?)),
        }
    }
}

impl Table {
    fn headed_by(line: &str) -> Result<Option<Table>, Fault> {
        let mut splitter = Splitter::suited_to(line);
        let plain =
            |cell: &Cow<str>| cell.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let names: Vec<String> = splitter.split(line).iter().flatten().map(plain).collect();
        let find = |role, known: &[&str]| {
            let is_known = |name: &String| known.contains(&name.trim_end_matches("id"));
            names.iter().positions(is_known).at_most_one().map_err(|_| Fault::TwoColumns(role))
        };
        let (src, dst) = match (find("source", SRC), find("target", DST)) {
            (Ok(None), _) | (_, Ok(None)) => return Ok(None),
            (src, dst) => (src?.unwrap_or_default(), dst?.unwrap_or_default()),
        };
        let (time, op) = (find("time", TIME)?, find("op", OP)?);
        let ignored = names.iter().filter(|name| IGNORED.contains(&name.as_str())).count();
        if time.is_none() && names.len() > 2 + ignored + usize::from(op.is_some()) {
            return Err(Fault::NoTimeColumn);
        }
        Ok(Some(Table { splitter, has_header: true, width: names.len(), src, dst, time, op }))
    }

    /// Two ids, and after them the time in the last column that is not the op.
    fn headless(lines: &[&str]) -> Result<Table, Fault> {
        let mut splitter = Splitter::suited_to(lines[0]);
        let first = splitter.split(lines[0])?;
        let width = first.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        if width < 2 {
            return Err(Fault::NoPair);
        }
        let is_number = |cell: &Cow<str>| cell.parse::<f64>().is_ok();
        let is_numeric = |line: &&str| splitter.split(line).is_ok_and(|c| c.iter().all(is_number));
        if lines.len() > 2 && !first.iter().any(is_number) && lines[1..].iter().all(is_numeric) {
            return Err(Fault::UnknownHeader);
        }
        let op = (2..width).find(|&at| Op::named(&first[at]).is_some());
        let time = (2..width).rfind(|&at| Some(at) != op);
        let is_epoch = |at: usize| first[at].parse().is_ok_and(|number: f64| number >= 1e8);
        if time.is_some_and(|time| {
            is_number(&first[time]) && !is_epoch(time) && (2..time).any(is_epoch)
        }) {
            return Err(Fault::NoTimeColumn);
        }
        Ok(Table { splitter, has_header: false, width, src: 0, dst: 1, time, op })
    }

    fn fills(&self, cells: &Cells) -> bool {
        cells.len() == self.width && !cells[self.src].is_empty() && !cells[self.dst].is_empty()
    }

    fn read(&mut self, line: &str, decoder: &Decoder) -> Result<Event, Fault> {
        let cells = self.splitter.split(line)?;
        let needed = [self.src, self.dst, self.time.unwrap_or(0)].into_iter().fold(0, usize::max);
        let needed = if self.has_header { needed + 1 } else { self.width };
        if cells.len() < needed || cells.iter().skip(self.width).any(|cell| !cell.is_empty()) {
            return Err(Fault::Columns { found: cells.len(), expected: self.width });
        }
        let is_ignored = |&at: &usize| at != self.src && at != self.dst && Some(at) != self.op;
        let undoes = |&at: &usize| Op::named(&cells[at]).is_some_and(|op| op != Op::Add);
        if let Some(at) =
            (0..cells.len()).filter(|&at| Some(at) != self.time).filter(is_ignored).find(undoes)
        {
            return Err(Fault::StrayOp(at + 1));
        }
        let op = self.op.and_then(|at| cells.get(at)).map(|op| &**op).filter(|op| !op.is_empty());
        let time = self.time.map(|at| &*cells[at]);
        Ok(decoder
            .event(Fields { src: &cells[self.src], dst: &cells[self.dst], time, op }, None)?)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Layout::Table(table) = self else { return out.write_str("JSON Lines") };
        let roles = [
            (Some(table.src), "src"),
            (Some(table.dst), "dst"),
            (table.time, "ts"),
            (table.op, "op"),
        ];
        let role =
            |at| roles.iter().find(|role| role.0 == Some(at)).map_or("(ignored)", |role| role.1);
        write!(out, "columns {}", (0..table.width).map(role).format(", "))
    }
}
