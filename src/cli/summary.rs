//! A cycle's records as tables.

use std::io::{self, Write};

use indicatif::HumanCount;
use linkcast::record::{Body, Quality, Ranking, Record, Stats};
use linkcast::report::tables::{self, shown};
use linkcast::{GraphKind, Settings, SuggestBy};

use super::lists;
use super::output::{self, Format, table};

/// About so many pairs are shown, shared among the lists.
const SHOWN_PAIRS: usize = 10;

pub fn print(records: &[Record], settings: &Settings, format: Format) -> io::Result<()> {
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
            if settings.graph != GraphKind::Bipartite {
                writeln!(out, "Likeliest new links\n{}\n", best_pairs(records))?;
            }
            writeln!(out, "{}", quality_caption(quality))?;
            writeln!(out, "{}", table(tables::quality(quality, |figure| shown(figure, 4)), 1))?;
            if !quality.arms.is_empty() {
                writeln!(
                    out,
                    "\nArms, with 95% confidence intervals\n{}",
                    table(tables::arms(&quality.arms), 2)
                )?;
            }
            advice(quality, settings).into_iter().try_for_each(|it| writeln!(out, "\n{it}"))?;
        }
    }
    out.flush()
}

/// The stream and the graph in one line.
pub fn headline(records: &[Record]) -> String {
    let lines = records.iter().filter_map(|record| match &record.body {
        Body::Stats(Stats { graph, nodes, edges, alpha_g, threshold, .. }) => Some(format!(
            "{} events: {} {}, {} links, α_g {}, T {}",
            HumanCount(record.events),
            HumanCount(*nodes),
            if *graph == GraphKind::Bipartite { "users and items" } else { "users" },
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
    let reachable =
        quality.reachable.map(|it| format!(" ({:.0}% had a common neighbour)", 100.0 * it));
    match quality.judged as u64 {
        0 => "Quality: no new link was judged".into(),
        judged => format!(
            "Quality on the last {} judged links{}",
            HumanCount(judged),
            reachable.unwrap_or_default()
        ),
    }
}

/// What to change if the users' lists do worse than simply naming whoever was active last.
fn advice(quality: &Quality, settings: &Settings) -> Option<String> {
    let hits = |ranking| quality.figure(ranking, "hits_at_10");
    let (by, recency) = (settings.suggest_by, hits(Ranking::Recency)?);
    let own = hits(by.into()).filter(|&own| own < recency)?;
    let has_strangers = settings.strangers || settings.graph == GraphKind::Bipartite;
    let remedy = match by {
        SuggestBy::Learned if has_strangers => "--suggest-by recency lists them",
        SuggestBy::Learned => {
            "--strangers lets learned suggest them, which tells users who is active"
        }
        _ => {
            "--suggest-by learned with --strangers can suggest them, which tells users who is active"
        }
    };
    Some(format!(
        "{by} loses to recency here, with a hits_at_10 of {own:.3} against {recency:.3}: links go to whoever is active.\n{remedy}."
    ))
}
