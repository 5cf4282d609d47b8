//! The layout of a table in text: its separator, its header, and where its rows begin.

use itertools::Itertools;

use super::contents::{self, Look};
use super::declared::Declared;
use super::roles::Sample;
use super::{Ambiguity, Form, Layout, SAMPLE_ROWS, is_blank, is_filler, names};
use crate::input::file::cells::{BLANKS, Cells, Splitter};
use crate::input::file::dialect::Reading;
use crate::input::file::error::Fault;
use crate::input::value::Value;

/// A header is looked for in so many rows.
const TITLE_ROWS: usize = 30;
/// So many rows below a line show whether it is one.
const TELLING_ROWS: usize = 50;
/// NetworkX ends each row with its attributes, as in `1 2 {'weight': 3}`.
const ATTRIBUTES: &str = " {";

pub struct TextTable {
    splitter: Splitter,
    /// The number of the last line that comes before the rows.
    preamble: u64,
    /// Files that were joined have it again.
    header: Option<String>,
    has_attributes: bool,
    /// A row has at least `needed` cells, and none with text past `width`.
    needed: usize,
    width: usize,
}

impl TextTable {
    #[inline]
    pub fn passes_over(&self, number: u64, line: &[u8]) -> bool {
        number <= self.preamble
            || match &self.header {
                // Under a header, `#rust` is an id.
                Some(header) => {
                    is_blank(line)
                        || line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
                            == header.as_bytes()
                }
                None => is_filler(line),
            }
    }

    #[inline]
    pub fn split<'a>(&mut self, line: &'a str, cells: &mut Cells<'a>) -> Result<(), Fault> {
        self.splitter.split_into(if self.has_attributes { bare(line) } else { line }, cells)?;
        if cells.len() < self.needed || cells.iter().skip(self.width).any(|cell| !cell.is_empty()) {
            return Err(Fault::Columns { found: cells.len(), expected: self.width });
        }
        Ok(())
    }
}

/// A line that is no filler, with its index.
type Line<'a> = (usize, &'a str);

pub fn layout(lines: &[&str], reading: &Reading) -> Result<(Form, Layout), Ambiguity> {
    let is_row = |(_, line): &Line| !is_filler(line.as_bytes()) && !line.starts_with("sep=");
    let mut body = lines.iter().copied().enumerate().filter(is_row).take(SAMPLE_ROWS).collect_vec();
    let (start, first) = *body.first().ok_or(Ambiguity::Empty)?;
    let declared = Declared::read(&lines[..start], first)?;
    let has_attributes =
        body.iter().all(|(_, line)| line.contains(ATTRIBUTES) && line.trim_end().ends_with('}'))
            && separator(bare(first)) == BLANKS;
    if has_attributes {
        body.iter_mut().for_each(|line| line.1 = bare(line.1));
    }

    let header = if declared.format.is_some() { None } else { find_header(&body, reading) };
    let skipped = header.map_or(usize::from(declared.has_size_line), |at| at + 1);
    let preamble = body[..skipped].last().map_or(start, |line| line.0 + 1);
    let (header, body) = (header.map(|at| body[at].1), &body[skipped..]);
    let mut splitter = Splitter::new(header.map_or_else(|| usual_separator(body), separator));
    let mut rows = rows(&mut splitter, body);
    if header.is_some() {
        // Rows that begin like comments, or that go on in the next line, are rows too.
        let unseen = lines[preamble..].iter().find(|line| !is_blank(line.as_bytes()));
        rows.extend(unseen.filter(|_| rows.is_empty()).map(|_| vec![]));
    }
    let usual_width = usual(rows.iter().map(|row| filled(row))).unwrap_or(0);
    let mut names = header.map(|line| cells(&mut splitter, line)).unwrap_or_default();
    if header.is_none() && declared.format.is_none() {
        names = names_in_comment(&lines[..start], usual_width, reading);
    }
    let sample = Sample { names: &names, rows: &rows, width: usual_width };
    // Between blanks, a date and its time of day are two cells under one name.
    if header.is_some() && usual_width == names.len() + 1 {
        if let Some(at) = (1..usual_width)
            .find(|&at| sample.look(at) == Look::Clock && splitter.separator == BLANKS)
        {
            names.insert(at, String::new());
        } else if sample.numbers_its_rows() {
            // R leaves out the name of its row names.
            names.insert(0, String::new());
        }
    }
    let width = if names.is_empty() { usual_width } else { names.len() };
    if let (Some((at, _)), ..2) = (body.first(), width) {
        return Err(Ambiguity::NoPair(at + 1));
    }
    rows.retain(|row| filled(row) <= width || usual_width > width);

    let form = match splitter.separator {
        b',' => "commas",
        b';' => "semicolons",
        b'\t' => "tabs",
        b'|' => "bars",
        _ => "blanks",
    };
    let form =
        format!("a table with {form} and {} header", if header.is_some() { "a" } else { "no" });
    let sample = Sample { names: &names, rows: &rows, width };
    let layout = Layout::new(declared.format.unwrap_or(&form), sample, &declared, reading)?;
    let last_needed = layout.columns[..3].iter().flatten().chain(&layout.clock).max();
    // Without names, a missing cell would shift the others unseen.
    let is_strict =
        header.is_none() && reading.dialect.columns.is_none() && declared.format.is_none();
    let table = TextTable {
        splitter,
        preamble: preamble as u64,
        header: header.map(String::from),
        has_attributes,
        needed: if is_strict { width } else { last_needed.map_or(0, |at| at + 1) },
        width,
    };
    Ok((Form::TextTable(table), layout))
}

/// The index in `body` of its header. What stands above that is a title.
fn find_header(body: &[Line], reading: &Reading) -> Option<usize> {
    let candidate = |at: usize| {
        let (line, below) = (body[at].1, &body[at + 1..body.len().min(at + TELLING_ROWS)]);
        let splitter = &mut Splitter::new(separator(line));
        let (names, rows) = (cells(splitter, line), rows(splitter, below));
        let count = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count();
        // A title may be a sentence with `from` and `to` in it.
        let width = usual(rows.iter().map(Vec::len)).unwrap_or(names.len());
        let fits_below = match splitter.separator {
            BLANKS => usual_separator(below) == BLANKS && width >= names.len(),
            _ => width > 1,
        };
        let is_like_a_row = |(_, above): &Line| {
            let cells = cells(splitter, above);
            let sample = Sample { names: &[], rows: &rows, width: names.len() };
            let is_alike = |(at, cell): (usize, &String)| Look::of_text(cell) == sample.look(at);
            let is_data = |cell: &String| {
                Look::of_text(cell).is_data()
                    || rows.iter().flatten().any(|it| it.spelling() == Some(cell))
            };
            cells.len() == names.len()
                && cells.iter().enumerate().all(is_alike)
                && cells.iter().any(is_data)
        };
        let may_be = count(&names) >= 2 && fits_below && !body[..at].iter().any(is_like_a_row);
        may_be.then_some((at, names, rows))
    };
    let candidates = (0..body.len().min(TITLE_ROWS)).filter_map(candidate).collect_vec();
    let sure = candidates.iter().find(|(_, names, _)| names_the_ends(names, reading));
    let likely = || candidates.iter().find(|(_, names, rows)| looks_like_a_header(names, rows));
    sure.or_else(likely).map(|header| header.0)
}

fn names_the_ends(names: &[String], reading: &Reading) -> bool {
    let is_given = reading.dialect.columns.as_ref().is_some_and(|given| given.are_named_in(names));
    is_given || names::ends(names).iter().all(|end| !end.is_empty())
}

fn looks_like_a_header(names: &[String], rows: &[Vec<Value>]) -> bool {
    let sample = Sample { names, rows, width: names.len() };
    let texts = || {
        rows.iter()
            .filter(|row| !row.iter().map(Value::spelling).eq(names.iter().map(|it| Some(&**it))))
            .flatten()
            .filter_map(Value::spelling)
    };
    // As `user1` is among `user2` and `user3`.
    let is_a_user = |name: &String| {
        let stem = |id: &'_ str| id.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
        !name.is_empty()
            && texts().any(|cell| cell == name || stem(name) != *name && stem(cell) == stem(name))
    };
    let stands_out = || {
        let is_as_wide = usual(rows.iter().map(|row| filled(row)))
            .is_some_and(|width| width.abs_diff(names.len()) <= 1 && width >= names.len());
        let is_known = |name: &String| {
            names::is_other(name) || !names::times(std::slice::from_ref(name)).is_empty()
        };
        let is_telling = rows.len() >= 2 || names.iter().any(is_known);
        is_as_wide
            && is_telling
            && (0..names.len()).any(|at| !names[at].is_empty() && sample.look(at).is_data())
    };
    // pandas numbers the columns that have no names, and leaves that of its index empty.
    let numbers = names.strip_prefix(&[String::new()]).unwrap_or(names);
    let is_numbered = numbers.iter().enumerate().all(|(at, name)| *name == at.to_string())
        && (0..names.len()).any(|at| {
            names[at].is_empty()
                || matches!(sample.look(at), Look::Word | Look::Date)
                || at > 1 && sample.look(at) == Look::Epoch
        })
        && sample.look(0) != Look::Blank;
    is_numbered
        || !names.iter().any(|name| Look::of_text(name).is_data() || contents::is_null(name))
            && (names::pair(names).is_some() || stands_out())
            && !names.iter().any(is_a_user)
}

/// The names in the last comment above the rows, as SNAP gives them.
fn names_in_comment(comments: &[&str], width: usize, reading: &Reading) -> Vec<String> {
    let last = comments.iter().rfind(|line| !line.trim().is_empty());
    let line = last.unwrap_or(&"").trim_start_matches(['#', '%', ' ']);
    let names = cells(&mut Splitter::new(separator(line)), line);
    if names.len() == width && (names_the_ends(&names, reading) || looks_like_a_header(&names, &[]))
    {
        names
    } else {
        Vec::new()
    }
}

fn bare(line: &str) -> &str {
    line.split_once(ATTRIBUTES).map_or(line, |(row, _)| row)
}

fn separator(line: &str) -> u8 {
    let unquoted: String = line.trim_matches(' ').split('"').step_by(2).collect();
    let found = b"\t;,".iter().copied().find(|&byte| unquoted.trim().contains(char::from(byte)));
    // Ids such as `auth0|17` have a bar of their own.
    let words = unquoted.split_whitespace().collect_vec();
    let has_bars = words.contains(&"|")
        || words.first().is_some_and(|it| it.matches('|').count() >= words.len().min(2));
    // Between numbers, blanks and tabs are mixed freely.
    let is_numeric = line.split_ascii_whitespace().all(|word| word.parse::<f64>().is_ok());
    found.filter(|_| !is_numeric).unwrap_or(if has_bars { b'|' } else { BLANKS })
}

fn usual_separator(body: &[Line]) -> u8 {
    usual(body.iter().take(TITLE_ROWS).map(|line| separator(line.1))).unwrap_or(BLANKS)
}

/// The commonest value, and of several the first.
fn usual<T: Copy + Eq + std::hash::Hash>(values: impl Iterator<Item = T> + Clone) -> Option<T> {
    let counts = values.clone().counts();
    values.min_by_key(|value| std::cmp::Reverse(counts[value]))
}

fn cells(splitter: &mut Splitter, line: &str) -> Vec<String> {
    splitter.split(line).into_iter().flatten().map(String::from).collect()
}

fn rows(splitter: &mut Splitter, body: &[Line]) -> Vec<Vec<Value>> {
    let rows = body.iter().filter_map(|line| splitter.split(line.1).ok());
    rows.map(|cells| cells.iter().map(|cell| Value::Text((**cell).into())).collect()).collect()
}

/// A row's width, without empty cells at its end.
fn filled(row: &[Value]) -> usize {
    row.iter().rposition(|cell| !cell.is_blank()).map_or(0, |last| last + 1)
}
