//! A table's line, split into cells.

use std::borrow::Cow;

use itertools::Itertools;
use smallvec::SmallVec;

use super::error::Fault;

/// Stands for any run of blanks and tabs.
pub const BLANKS: u8 = b' ';

pub type Cells<'a> = SmallVec<[Cow<'a, str>; 6]>;

pub struct Splitter {
    pub separator: u8,
    csv: Box<csv_core::Reader>,
}

impl Splitter {
    pub fn new(separator: u8) -> Splitter {
        let csv = csv_core::ReaderBuilder::new().delimiter(separator).build().into();
        Splitter { separator, csv }
    }

    pub fn split<'a>(&mut self, line: &'a str) -> Result<Cells<'a>, Fault> {
        let mut cells = Cells::new();
        self.split_into(line, &mut cells).map(|()| cells)
    }

    /// `cells` is empty before.
    #[inline]
    pub fn split_into<'a>(&mut self, line: &'a str, cells: &mut Cells<'a>) -> Result<(), Fault> {
        let (separator, mut start, mut quotes) = (self.separator, 0, 0);
        let other = if separator == BLANKS { b'\t' } else { separator };
        for (at, byte) in line.bytes().chain([separator]).enumerate() {
            // A cell within its first two quotes is the only quoting that needs no parser.
            if (byte == separator || byte == other) && quotes != 1 {
                let cell = trim(&line[start..at]);
                match cell.as_bytes() {
                    [] if separator == BLANKS => {}
                    _ if quotes == 0 => cells.push(cell.into()),
                    [b'"', .., b'"'] if quotes == 2 => {
                        cells.push(trim(&cell[1..cell.len() - 1]).into())
                    }
                    _ => break,
                }
                (start, quotes) = (at + 1, 0);
            } else if byte == b'"' {
                quotes += 1;
            } else if byte == 0 {
                return Err(Fault::NotText);
            }
        }
        if quotes > 0 {
            *cells = self.parse(line)?;
        }
        Ok(())
    }

    fn parse<'a>(&mut self, line: &str) -> Result<Cells<'a>, Fault> {
        // CSV takes a quote after a blank for part of the text.
        let is_padded = |at: usize| at.is_multiple_of(2) && self.separator != BLANKS;
        let mut parts = line
            .split('"')
            .enumerate()
            .map(|(at, part)| if is_padded(at) { part.trim_end_matches(' ') } else { part });
        let line = parts.join("\"") + "\n";
        let (mut text, mut ends) = (vec![0; line.len()], vec![0; line.len()]);
        self.csv.reset();
        let (outcome, _, _, count) = self.csv.read_record(line.as_bytes(), &mut text, &mut ends);
        if outcome != csv_core::ReadRecordResult::Record {
            return Err(Fault::OpenQuote);
        }
        let spans = [0].into_iter().chain(ends).take(count + 1).tuple_windows();
        let cells =
            spans.map(|(from, to)| String::from_utf8_lossy(&text[from..to]).trim().to_owned());
        Ok(cells
            .filter(|cell| self.separator != BLANKS || !cell.is_empty())
            .map(Cow::from)
            .collect())
    }
}

/// Like `str::trim`, which is slow to find that there is nothing to do.
#[inline]
fn trim(cell: &str) -> &str {
    let is_tight = |end: Option<&u8>| end.is_some_and(u8::is_ascii_graphic);
    if is_tight(cell.as_bytes().first()) && is_tight(cell.as_bytes().last()) {
        cell
    } else {
        cell.trim()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_split_as_a_csv_writer_meant_them() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let letter = |rng: &mut fastrand::Rng| ['a', 'é', ',', '"', ';'][rng.usize(..5)];
            let cells: Vec<String> =
                (0..3).map(|_| (0..rng.u32(..4)).map(|_| letter(&mut rng)).collect()).collect();
            let style =
                if rng.bool() { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary };
            let mut writer = csv::WriterBuilder::new().quote_style(style).from_writer(Vec::new());
            writer.write_record(&cells).unwrap();
            let line = String::from_utf8(writer.into_inner().unwrap()).unwrap();
            assert_eq!(Splitter::new(b',').split(line.trim_end()).unwrap()[..], cells, "{line}");
        }
    }
}
