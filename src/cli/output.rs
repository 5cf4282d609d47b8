//! Standard output, and progress on a terminal.

use std::fs::File;
use std::io::{self, BufWriter, Stdout, Write};
use std::path::Path;

use anyhow::{Context, ensure};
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
    let mut line = Vec::new();
    for value in values {
        line.clear();
        serde_json::to_writer(&mut line, &value)?;
        line.push(b'\n');
        out.write_all(&line)?;
    }
    out.flush()
}

pub fn csv(out: &mut impl Write, rows: impl IntoIterator<Item = Vec<String>>) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    for row in rows {
        csv.write_record(row).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => unreachable!("the rows are equally long: {other:?}"),
        })?;
    }
    csv.flush()
}

/// A figure as a CSV cell.
pub fn in_full(figure: Option<f64>) -> String {
    figure.map_or(String::new(), |figure| figure.to_string())
}

/// Where a page will go. It is tried before the work, and replaced only after.
pub struct Report<'a>(&'a Path);

impl Report<'_> {
    pub fn to(path: &Path) -> anyhow::Result<Report<'_>> {
        let is_page = path.extension().is_some_and(|it| it == "html" || it == "htm");
        // `--report a.txt b.txt` is a slip that would cost the first log.
        ensure!(
            is_page || !path.is_file(),
            "--report will not replace {}, which is no .html file",
            path.display()
        );
        let existed = path.exists();
        let tried = File::options().append(true).create(true).open(path);
        let tried = tried.and_then(|_| if existed { Ok(()) } else { std::fs::remove_file(path) });
        tried.map(|()| Report(path)).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn write(self, page: String) -> anyhow::Result<()> {
        std::fs::write(self.0, page)
            .with_context(|| format!("cannot write {}", self.0.display()))?;
        tracing::info!("wrote {}", self.0.display());
        Ok(())
    }
}

/// A bar on standard error, drawn only where that is a terminal.
pub fn progress(length: Option<u64>, unit: &'static str) -> ProgressBar {
    let (bar, template) = match length {
        Some(length) => {
            (ProgressBar::new(length), "{wide_bar} {human_pos}/{human_len} {msg}, {eta} left")
        }
        None => (ProgressBar::no_length(), "{human_pos} {msg}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_message(unit).with_finish(ProgressFinish::AndClear)
}

/// The columns after the first `text_columns` are aligned right.
pub fn table(rows: Vec<Vec<String>>, text_columns: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    let numbers = table.column_iter_mut().skip(text_columns);
    numbers.for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}
