//! A cycle's records as tables.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};
use indicatif::HumanCount;
use linkcast::record::{Body, Figures, Page, Quality, Record, Stats};

use super::output::{self, Format};

/// About so many pairs are shown, shared among the lists.
const SHOWN_PAIRS: usize = 10;

pub fn print(records: &[Record], format: Format) -> io::Result<()> {
    let out = &mut output::stdout();
    let quality = records.iter().find_map(|record| match &record.body {
        Body::Quality(quality) => Some(quality),
        _ => None,
    });
    match (format, quality) {
        (Format::Json, _) | (_, None) => output::json_lines(out, records)?,
        (Format::Csv, Some(quality)) => {
            // No cell holds a comma, a quote or anything that a user wrote.
            for row in
                quality_rows(quality, |figure| figure.map_or(String::new(), |f| f.to_string()))
            {
                writeln!(out, "{}", row.join(","))?;
            }
        }
        (Format::People, Some(quality)) => {
            writeln!(out, "{}\n", headline(records))?;
            writeln!(out, "Likeliest new links\n{}\n", table(pair_rows(records), 3))?;
            writeln!(out, "{}", quality_caption(quality))?;
            writeln!(out, "{}", table(quality_rows(quality, |figure| shown(figure, 4)), 1))?;
        }
    }
    out.flush()
}

/// The stream and the graph in one line.
pub fn headline(records: &[Record]) -> String {
    let lines = records.iter().filter_map(|record| match &record.body {
        Body::Stats(Stats { nodes, edges, alpha_g, threshold, .. }) => Some(format!(
            "{} events: {} users, {} links, α_g {}, T {}",
            HumanCount(record.events),
            HumanCount(*nodes),
            HumanCount(*edges),
            shown(*alpha_g, 3),
            shown(*threshold, 1),
        )),
        _ => None,
    });
    lines.collect()
}

fn pair_rows(records: &[Record]) -> Vec<Vec<String>> {
    let mut rows = vec![["measure", "a", "b", "score"].map(String::from).to_vec()];
    let first_pages: Vec<&Page> = records
        .iter()
        .filter_map(|record| match &record.body {
            Body::Top(page) if page.page == 0 => Some(page),
            _ => None,
        })
        .collect();
    for page in &first_pages {
        for pair in page.pairs.iter().take(SHOWN_PAIRS.div_ceil(first_pages.len())) {
            // An id may hold a terminal's control codes.
            let [a, b] = [&pair.a, &pair.b].map(|id| id.escape_debug().to_string());
            rows.push(vec![page.measure.to_string(), a, b, shown(Some(pair.score), 4)]);
        }
    }
    rows
}

fn quality_caption(quality: &Quality) -> String {
    let percent = |share: Option<f64>| shown(share.map(|share| 100.0 * share), 0);
    match quality.judged {
        0 => "Quality: no new link was judged".into(),
        judged => format!(
            "Quality on the last {} judged links ({}% had a common neighbour)",
            HumanCount(judged as u64),
            percent(quality.reachable),
        ),
    }
}

fn quality_rows(quality: &Quality, show: impl Fn(Option<f64>) -> String) -> Vec<Vec<String>> {
    let header = ["measure"].into_iter().chain(Figures::NAMES).map(String::from).collect();
    let rows = quality.measures.iter().map(|(ranking, figures)| {
        [ranking.to_string()].into_iter().chain(figures.values().map(&show)).collect()
    });
    [header].into_iter().chain(rows).collect()
}

fn shown(figure: Option<f64>, decimals: usize) -> String {
    figure.map_or("-".into(), |figure| format!("{figure:.decimals$}"))
}

fn table(rows: Vec<Vec<String>>, text_columns: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    let numbers = table.column_iter_mut().skip(text_columns);
    numbers.for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}
