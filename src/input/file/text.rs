//! The rows of a text file: a table, or JSON Lines.

use smallvec::{SmallVec, smallvec};

use super::cells::Cells;
use super::dialect::Reading;
use super::error::Fault;
use super::layout::{self, Ambiguity, Form, Layout, RowKind, TextTable};
use super::lines::{self, Lines};
use crate::input::decoder::Draft;
use crate::input::value::{Picked, Value};
use crate::input::{Decoder, MAX_EVENT_BYTES};

/// The layout is worked out from this much of a file, or more if that holds no row.
const SAMPLE_BYTES: usize = 1 << 16;
const MOST_SAMPLE_BYTES: usize = 4 * MAX_EVENT_BYTES;
/// The most lines that a row with quoted line ends may span.
const MOST_ROW_LINES: usize = 1000;

pub struct Text {
    pub lines: Lines,
    form: Form,
}

impl Text {
    pub fn open(
        mut lines: Lines,
        reading: &Reading,
        is_live: bool,
    ) -> Result<(Text, Layout), Ambiguity> {
        let mut wanted = if is_live { 1 } else { SAMPLE_BYTES };
        let (form, layout) = loop {
            let mut is_whole = false;
            while !is_whole && lines.ahead().len() < wanted {
                is_whole = !lines.read_ahead()?;
            }
            let ahead = lines.ahead();
            // Comments can be long, and the bytes must not decide by how they happened to arrive.
            let ahead = if is_live || is_whole { ahead } else { &ahead[..wanted] };
            if ahead.iter().take(1024).any(|&byte| byte == 0) {
                return Err(Ambiguity::Binary);
            }
            let end = memchr::memrchr2(b'\n', b'\r', ahead).unwrap_or(0);
            let sample = String::from_utf8_lossy(if is_whole { ahead } else { &ahead[..end] });
            match layout::of_text(&lines::split(&sample).collect::<Vec<_>>(), reading) {
                Err(Ambiguity::Empty | Ambiguity::HeaderAlone)
                    if !is_whole && ahead.len() >= MOST_SAMPLE_BYTES =>
                {
                    return Err(Ambiguity::NoRows);
                }
                Err(Ambiguity::Empty | Ambiguity::HeaderAlone) if !is_whole => {
                    wanted = if is_live { ahead.len() + 1 } else { 2 * wanted }
                }
                found => break found?,
            }
        };
        Ok((Text { lines, form }, layout))
    }

    #[inline]
    pub fn read(
        &mut self,
        layout: &Layout,
        decoder: &Decoder,
        take: &mut impl FnMut(Draft, &[Picked]),
    ) -> Result<RowKind, Fault> {
        while self.lines.advance()? {
            let line = self.lines.line();
            match &mut self.form {
                Form::TextTable(table) if table.passes_over(self.lines.number(), line) => {}
                Form::TextTable(table) => {
                    return match read_row(table, line, layout, decoder, take) {
                        Err(Fault::OpenQuote) => {
                            read_long_row(table, &mut self.lines, layout, decoder, take)
                        }
                        row => row,
                    };
                }
                Form::JsonLines(_) if layout::is_filler(line) => {}
                Form::JsonLines(paths) => {
                    let mut slots: SmallVec<[Picked; 4]> =
                        smallvec![Value::Absent; 4 + layout.selection.columns.len()];
                    paths.pick(line, &mut slots)?;
                    let (fields, values) = slots.split_first_chunk_mut().expect("these come first");
                    // Exports leave out the fields that are null.
                    values.iter_mut().filter(|it| it.is_missing()).for_each(|it| *it = Value::Null);
                    if !layout.admits(values)? {
                        return Ok(RowKind::Ignored);
                    }
                    return layout.read(fields, values, decoder, take);
                }
            }
        }
        Ok(RowKind::End)
    }
}

#[inline]
fn read_row(
    table: &mut TextTable,
    line: &[u8],
    layout: &Layout,
    decoder: &Decoder,
    take: &mut impl FnMut(Draft, &[Picked]),
) -> Result<RowKind, Fault> {
    let mut cells = Cells::new();
    table.split(str::from_utf8(line).map_err(|_| Fault::NotText)?, &mut cells)?;
    layout.read_cells(&cells, decoder, take)
}

/// Reads a row whose quoted text has line ends. If that fails, only its first line is at fault.
fn read_long_row(
    table: &mut TextTable,
    lines: &mut Lines,
    layout: &Layout,
    decoder: &Decoder,
    take: &mut impl FnMut(Draft, &[Picked]),
) -> Result<RowKind, Fault> {
    let (first, mut row) = (lines.mark(), Err(Fault::OpenQuote));
    for _ in 1..MOST_ROW_LINES {
        let (known, mut is_stray) = (lines.line().len(), false);
        // An id with a line end means that two stray quotes have swallowed the rows between them.
        let take = &mut |event: Draft, values: &[Picked]| {
            is_stray = [event.src, event.dst].iter().any(|id| id.contains(['\n', '\r']));
            if !is_stray {
                take(event, values);
            }
        };
        match lines.extend() {
            Ok(true) if !lines.line()[known..].contains(&b'"') => continue,
            Ok(true) => row = read_row(table, lines.line(), layout, decoder, take),
            Err(fault @ Fault::Io(_)) => return Err(fault),
            _ => break,
        }
        match row {
            _ if is_stray => {
                row = Err(Fault::OpenQuote);
                break;
            }
            Err(Fault::OpenQuote) => {}
            // Even if it is no event, its further lines are no rows.
            Ok(_) | Err(Fault::Rejected(_) | Fault::NoLink { .. } | Fault::NoNumber(..)) => {
                return row;
            }
            Err(_) => break,
        }
    }
    lines.shorten_to(first);
    row
}
