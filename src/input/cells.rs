//! A table's line, split into cells.

use std::borrow::Cow;

use itertools::Itertools;
use smallvec::SmallVec;

/// Stands for any run of blanks and tabs.
const BLANKS: u8 = b' ';

pub type Cells<'a> = SmallVec<[Cow<'a, str>; 6]>;

#[derive(Debug, thiserror::Error)]
#[error("a quote is not closed on this line")]
pub struct OpenQuote;

pub struct Splitter {
    separator: u8,
    csv: csv_core::Reader,
}

impl Splitter {
    pub fn suited_to(line: &str) -> Splitter {
        let unquoted: String = line.trim().split('"').step_by(2).collect();
        let found = b"\t;,".iter().copied().find(|&byte| unquoted.contains(char::from(byte)));
        // Between numbers, blanks and tabs are mixed freely.
        let is_numeric = line.split_ascii_whitespace().all(|word| word.parse::<f64>().is_ok());
        let separator = found.filter(|_| !is_numeric).unwrap_or(BLANKS);
        Splitter { separator, csv: csv_core::ReaderBuilder::new().delimiter(separator).build() }
    }

    pub fn split<'a>(&mut self, line: &'a str) -> Result<Cells<'a>, OpenQuote> {
        Ok(match self.separator {
            _ if line.contains('"') => self.split_quoted(line)?,
            BLANKS => line.split_ascii_whitespace().map(Cow::from).collect(),
            byte => line.split(char::from(byte)).map(|cell| cell.trim().into()).collect(),
        })
    }

    fn split_quoted<'a>(&mut self, line: &str) -> Result<Cells<'a>, OpenQuote> {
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
            return Err(OpenQuote);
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
