//! What the page needs besides the records: the service's state and settings, and the words for them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::extract::State;
use itertools::{Itertools, chain};
use serde::Serialize;

use super::Page;
use crate::event::GraphKind;
use crate::recommend::SuggestBy;
use crate::record::Ranking;
use crate::report::glossary::{self, Term};
use crate::service::history::Sample;

#[derive(Serialize)]
pub struct Overview {
    /// Why the service is not ready, if it is not.
    unready: Option<String>,
    /// The messages that are waiting, if that is known.
    lag: Option<i64>,
    graph: GraphKind,
    /// What ranks users' lists, unless a request or an arm says otherwise.
    suggest_by: Ranking,
    /// What a request may ask for instead.
    choices: Vec<Ranking>,
    top_lists: Vec<Ranking>,
    trend: Option<Trend>,
    /// For how many seconds the figures of quality have been the same.
    unchanged_for: u64,
    /// Each ranking's title and meaning.
    rankings: BTreeMap<String, [&'static str; 2]>,
    quality_terms: &'static [Term],
    graph_terms: &'static [Term],
}

/// How `hits_at_10` has moved.
#[derive(Debug, PartialEq, Serialize)]
struct Trend {
    /// `rising` or `falling` if it has moved by more than chance would, and else `steady`.
    direction: &'static str,
    /// Its value halfway through its changes, and when that was.
    earlier: f64,
    earlier_at: i64,
}

pub async fn overview(State(page): State<Arc<Page>>) -> Json<Overview> {
    let (status, settings, now) = (page.shared.status(), &page.shared.settings, Instant::now());
    let (history, suggest_by) = (page.shared.history.lock(), settings.suggest_by.into());
    let choices = SuggestBy::choices(settings.graph).map(Ranking::from).collect_vec();
    let top_lists =
        chain(settings.listed().map(Ranking::By), settings.boost.map(Ranking::TwoPhase));
    let top_lists = top_lists.collect_vec();
    let others = [Ranking::Aged, Ranking::Published, Ranking::Newcomers, Ranking::Off];
    let rankings = chain!(&choices, &top_lists, &others);
    Json(Overview {
        unready: status.why_unready(now),
        lag: status.lag(now),
        graph: settings.graph,
        suggest_by,
        trend: trend(history.samples(), suggest_by),
        unchanged_for: history.unchanged_for(now).as_secs(),
        rankings: rankings.map(|&it| (it.to_string(), glossary::of_ranking(it))).collect(),
        choices,
        top_lists,
        quality_terms: glossary::QUALITY,
        graph_terms: glossary::GRAPH,
    })
}

/// None before a link has been judged.
fn trend(samples: &[Sample], ranking: Ranking) -> Option<Trend> {
    let figures = samples.iter().filter_map(|sample| {
        let quality = sample.quality.as_ref()?;
        Some((sample.at, quality.figure(ranking, "hits_at_10")?, quality))
    });
    let changes =
        figures.dedup_by(|a, b| (a.2.judged, &a.2.measures) == (b.2.judged, &b.2.measures));
    let changes =
        changes.map(|(at, hits, quality)| (at, hits, quality.judged as f64)).collect_vec();
    let (last, earlier) = (*changes.last()?, changes[(changes.len() - 1) / 2]);
    let variance = |(_, hits, links): (i64, f64, f64)| hits * (1.0 - hits) / links;
    let noise = 2.0 * (variance(last) + variance(earlier)).sqrt();
    let direction = match last.1 - earlier.1 {
        change if change > noise => "rising",
        change if change < -noise => "falling",
        _ => "steady",
    };
    Some(Trend { direction, earlier: earlier.1, earlier_at: earlier.0 })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Figures, Quality};

    fn trend_of(judged: usize, hits: &[f64]) -> Option<Trend> {
        let samples = (0..).zip(hits).map(|(at, &hits)| {
            let measures =
                vec![(Ranking::Learned, Figures { hits_at_10: Some(hits), ..Figures::default() })];
            let quality =
                Quality { judged, reachable: None, cold: None, measures, arms: Vec::new() };
            Sample { at, events: 0, lag: None, quality: Some(quality) }
        });
        trend(&samples.collect_vec(), Ranking::Learned)
    }

    #[test]
    fn a_trend_needs_more_change_than_chance_gives() {
        let rising = Trend { direction: "rising", earlier: 0.2, earlier_at: 1 };
        assert_eq!(trend_of(10_000, &[0.1, 0.2, 0.25, 0.25, 0.25]), Some(rising));
        assert_eq!(trend_of(10_000, &[0.25, 0.2]).unwrap().direction, "falling");
        assert_eq!(trend_of(100, &[0.1, 0.2, 0.25]).unwrap().direction, "steady");
        assert_eq!(trend_of(0, &[]), None);
    }
}
