//! Pairs and suggestions as rows: tables for people, or CSV.

use std::io::{self, Write};

use itertools::Itertools;
use linkcast::record::{Body, Record};

use super::output::{self, Format};

/// A table is laid out so many rows at a time, so that a long one need not be held.
const ROWS_AT_ONCE: usize = 10_000;
const PAIR_COLUMNS: Columns = Columns { names: &["measure", "a", "b", "score"], text: 3 };
const USER_COLUMNS: Columns = Columns { names: &["user", "id", "via", "mutual", "score"], text: 3 };

#[derive(Clone, Copy)]
struct Columns {
    names: &'static [&'static str],
    /// So many come first and hold text. The others hold numbers.
    text: usize,
}

/// Prints `top` records.
pub fn print_pairs(records: Vec<Record>, format: Format) -> io::Result<()> {
    print(records.into_iter(), PAIR_COLUMNS, format)
}

/// Prints `user` records.
pub fn print_users(records: impl Iterator<Item = Record>, format: Format) -> io::Result<()> {
    print(records, USER_COLUMNS, format)
}

/// The first `most` pairs of each of these `top` records.
pub fn pairs_table(records: &[&Record], most: usize) -> String {
    table(
        PAIR_COLUMNS,
        records.iter().flat_map(|it| rows(it, Format::People).into_iter().take(most)),
    )
}

fn print(
    records: impl Iterator<Item = Record>,
    columns: Columns,
    format: Format,
) -> io::Result<()> {
    let out = &mut output::stdout();
    if format == Format::Json {
        return output::json_lines(out, records);
    }
    let rows = records.flat_map(|record| rows(&record, format));
    if format == Format::Csv {
        let mut csv = csv::Writer::from_writer(&mut *out);
        csv.write_record(columns.names)?;
        for mut row in rows {
            // A spreadsheet would run such a cell as a formula.
            let is_risky = |cell: &&mut String| cell.trim_start().starts_with(['=', '+', '-', '@']);
            row[..columns.text].iter_mut().filter(is_risky).for_each(|cell| cell.insert(0, '\''));
            csv.write_record(row)?;
        }
        return csv.flush();
    }
    let mut rows = rows.peekable();
    loop {
        writeln!(out, "{}", table(columns, rows.by_ref().take(ROWS_AT_ONCE)))?;
        if rows.peek().is_none() {
            return out.flush();
        }
    }
}

fn rows(record: &Record, format: Format) -> Vec<Vec<String>> {
    let score =
        |score: f64| if format == Format::Csv { score.to_string() } else { format!("{score:.4}") };
    match &record.body {
        Body::Top(page) => {
            let pairs = page.pairs.iter();
            pairs
                .map(|it| {
                    vec![
                        page.measure.to_string(),
                        it.a.to_string(),
                        it.b.to_string(),
                        score(it.score),
                    ]
                })
                .collect()
        }
        Body::User(list) => {
            let rows = list.suggestions.iter().map(|it| {
                let via = it.via.iter().join(" | ");
                vec![
                    list.user.to_string(),
                    it.id.to_string(),
                    via,
                    it.mutual.to_string(),
                    score(it.score),
                ]
            });
            rows.collect()
        }
        _ => Vec::new(),
    }
}

fn table(columns: Columns, rows: impl Iterator<Item = Vec<String>>) -> String {
    // An id may hold a terminal's control codes.
    let rows = rows.map(|row| row.iter().map(|cell| cell.escape_debug().to_string()).collect());
    let header = columns.names.iter().map(|name| name.to_string()).collect();
    output::table([header].into_iter().chain(rows).collect(), columns.text)
}
