//! The charts that both the reports and the service's page show.

use itertools::Itertools;

use super::chart::Scale::{Fitted, FromZero, Log};
use super::chart::{Chart, Mark, Series};
use super::glossary::{self, Term};
use crate::event::GraphKind;
use crate::measure::Measure;
use crate::record::{PowerLaw, Quality, Ranking, Stats};

/// These have the same style in every chart.
const STYLED: &str = "learned cn aa ra midt la ra+ra degree recency published aged newcomers";

/// A style for each of `rankings`, no two alike. One without a style of its own takes a free one.
pub fn styles(rankings: &[Ranking]) -> Vec<usize> {
    let own = |ranking: &Ranking| STYLED.split(' ').position(|it| it == ranking.to_string());
    let taken = rankings.iter().filter_map(own).collect_vec();
    let mut free = (0..).filter(|style| !taken.contains(style));
    let styles = rankings.iter().enumerate().flat_map(|(at, ranking)| {
        own(ranking).filter(|_| !rankings[..at].contains(ranking)).or_else(|| free.next())
    });
    styles.collect()
}

/// One `figure` of each ranking, against the number of events. It ends where the figure last changed.
pub fn quality(figure: Term, history: &[(u64, &Quality)]) -> Chart {
    let last = history.last().map(|it| it.1);
    let rankings = last.iter().flat_map(|it| &it.measures).map(|it| it.0).collect_vec();
    // The first figures rest on so few links that their noise would set the scale.
    let sound = history.iter().filter(|it| 10 * it.1.judged >= last.map_or(0, |it| it.judged));
    let rows = sound.map(|&(events, quality)| {
        let values = rankings.iter().map(|&ranking| quality.figure(ranking, figure.name));
        (events, quality.judged, values.collect_vec())
    });
    let rows = rows.dedup_by(|a, b| (a.1, &a.2) == (b.1, &b.2)).collect_vec();
    let series =
        rankings.iter().zip(styles(&rankings)).enumerate().filter_map(|(at, (&ranking, style))| {
            let end = rows.last()?.2[at]?;
            let is_baseline =
                matches!(ranking, Ranking::Degree | Ranking::Recency | Ranking::By(Measure::Pa));
            Some(Series {
                name: format!("{}: {end:.3}", glossary::label(ranking, ranking)),
                style,
                mark: if is_baseline { Mark::Dashed } else { Mark::Line },
                points: rows
                    .iter()
                    .map(|row| [row.0 as f64, row.2[at].unwrap_or(f64::NAN)])
                    .collect(),
            })
        });
    let scale = if figure.name.ends_with("auc") { Fitted } else { FromZero };
    // That puts `learned` first, and so on top.
    let series = series.sorted_by_key(|it| it.style).collect();
    Chart::new([("Events read", Fitted), (figure.title, scale)], series)
}

/// How many nodes have each degree, and how many would under a power law.
pub fn degrees(stats: &Stats, fit: Option<PowerLaw>) -> Chart {
    let nodes = if stats.graph == GraphKind::Bipartite { "Users and items" } else { "Users" };
    let highest = stats.degrees.last().map_or(1, |it| it.0);
    let line = |name, style, mark, first, expected: &dyn Fn(f64) -> f64| {
        let points = geometric(first, highest).map(|it| [it.into(), expected(it.into())]);
        Series { name, style, mark, points: points.filter(|point| point[1] >= 1.0).collect() }
    };
    let estimate = stats.alpha_g.map(|alpha| {
        let expected = |degree: f64| stats.nodes as f64 * (alpha - 1.0) * degree.powf(-alpha);
        line(format!("Power law with α_g = {alpha:.3}"), 3, Mark::Dashed, 1, &expected)
    });
    let fit = fit.map(|fit| {
        let name = format!("Best fit from degree {}, α = {:.3}", fit.x_min, fit.alpha);
        line(name, 4, Mark::Line, fit.x_min, &|degree| fit.expected(degree))
    });
    let points = stats.degrees.iter().map(|&(degree, count)| [degree.into(), count.into()]);
    let counted =
        Series { name: "Counted".into(), style: 0, mark: Mark::Dots, points: points.collect() };
    let series = estimate.into_iter().chain(fit).chain([counted]).collect();
    Chart::new([("Degree (number of links)", Log), (nodes, Log)], series)
}

/// From `first` to `last` in small equal ratios.
pub fn geometric(first: u32, last: u32) -> impl Iterator<Item = u32> {
    let degrees = std::iter::successors(Some(first), |&degree| degree.checked_add(1 + degree / 30));
    degrees.take_while(move |&degree| degree <= last)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Figures;

    #[test]
    fn a_ranking_keeps_its_style_among_any_others() {
        let styles =
            |names: &str| styles(&names.split(' ').map(|it| it.parse().unwrap()).collect_vec());
        assert_eq!(styles("ra cn"), [3, 1]);
        assert_eq!(styles("katz ra ra learned cn"), [2, 3, 4, 0, 1]);
    }

    #[test]
    fn quality_is_not_drawn_on_while_nothing_is_judged() {
        let record = |hits: &[(Ranking, f64)]| {
            let figures = |it| Figures { hits_at_10: Some(it), ..Figures::default() };
            let measures = hits.iter().map(|it| (it.0, figures(it.1))).collect();
            Quality { judged: 10, reachable: None, cold: None, measures, arms: Vec::new() }
        };
        let early = record(&[(Ranking::Learned, 0.1)]);
        let late = record(&[(Ranking::Published, 0.3), (Ranking::Learned, 0.2)]);
        let chart =
            quality(glossary::QUALITY[0], &[(5, &early), (6, &late), (7, &late), (8, &late)]);
        assert_eq!(chart.series[0].points, [[5.0, 0.1], [6.0, 0.2]]);
        assert_eq!(chart.series[0].name, "Learned model (learned): 0.200");
    }
}
