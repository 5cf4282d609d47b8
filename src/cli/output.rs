//! Standard output, and progress on a terminal.

use std::io::{self, BufWriter, Stdout, Write};

use comfy_table::{CellAlignment, Table, presets};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    People,
    Json,
    Csv,
}

pub fn stdout() -> BufWriter<Stdout> {
    BufWriter::with_capacity(1 << 18, io::stdout())
}

/// Writes one value a line, and flushes.
pub fn json_lines<T: Serialize>(
    out: &mut impl Write,
    values: impl IntoIterator<Item = T>,
) -> io::Result<()> {
    for value in values {
        serde_json::to_writer(&mut *out, &value)?;
        out.write_all(b"\n")?;
    }
    out.flush()
}

/// A bar on standard error, drawn only where that is a terminal.
pub fn progress(events: Option<u64>) -> ProgressBar {
    let (bar, template) = match events {
        Some(events) => {
            (ProgressBar::new(events), "{wide_bar} {human_pos}/{human_len} events, {eta} left")
        }
        None => (ProgressBar::no_length(), "{human_pos} events"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

/// The columns after the first `text_columns` are aligned right.
pub fn table(rows: Vec<Vec<String>>, text_columns: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    let numbers = table.column_iter_mut().skip(text_columns);
    numbers.for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}
