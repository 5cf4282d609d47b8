//! A cycle's records as tables.

use std::io::{self, Write};

use indicatif::HumanCount;
use linkcast::record::{Body, Quality, Record, Stats};
use linkcast::report::tables::{self, shown};

use super::lists;
use super::output::{self, Format, table};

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
            output::csv(out, tables::quality(quality, output::in_full))?
        }
        (Format::People, Some(quality)) => {
            writeln!(out, "{}\n", headline(records))?;
            writeln!(out, "Likeliest new links\n{}\n", best_pairs(records))?;
            writeln!(out, "{}", quality_caption(quality))?;
            writeln!(out, "{}", table(tables::quality(quality, |figure| shown(figure, 4)), 1))?;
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

fn best_pairs(records: &[Record]) -> String {
    let is_first_page = |it: &&Record| matches!(&it.body, Body::Top(page) if page.page == 0);
    let pages: Vec<&Record> = records.iter().filter(is_first_page).collect();
    lists::pairs_table(&pages, SHOWN_PAIRS.div_ceil(pages.len().max(1)))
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
