//! The HTML pages of `--report`, which need no other file and no script.

use itertools::{Itertools, izip};
use maud::{DOCTYPE, Html, html};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::chart::Scale::{FromZero, Log};
use super::chart::{Chart, Mark, Series};
use super::glossary::{self, Term};
use super::plots;
use super::tables::{self, Rows, shown};
use crate::graph::Totals;
use crate::measure::Scorer;
use crate::record::{Body, PowerLaw, Profile, Ranking, Record, Stats};
use crate::study::{BoostEffect, Finding, Method};

const CHART_SIZE: [u32; 2] = [560, 250];
/// What has a meaning of its own in a data URL.
const RESERVED: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b' ');
/// A ROC curve is drawn from where it has found this share of the held-out links.
const LEAST_FOUND: f64 = 0.002;

/// A finding, with the name and the style that it has in every table and chart.
struct Shown<'a> {
    finding: &'a Finding,
    label: String,
    style: usize,
}

impl Shown<'_> {
    fn series(&self, figure: Option<f64>, points: Vec<[f64; 2]>) -> Series {
        let name = figure.map_or(self.label.clone(), |it| format!("{}: {it:.3}", self.label));
        Series { name, style: self.style, mark: Mark::Line, points }
    }
}

/// The page of an evaluation. Each of `boosts` is a two-phase method's effect at one share.
pub fn evaluation(
    title: &str,
    profile: &Profile,
    findings: &[Finding],
    boosts: &[(Method, f64, BoostEffect)],
) -> String {
    let evaluations = findings.iter().map(|it| &it.evaluation).collect_vec();
    let labels = izip!(&evaluations, tables::labels(&evaluations));
    let labels = labels.map(|(it, code)| glossary::label(it.measure, code)).collect_vec();
    let rankings = evaluations.iter().map(|it| it.measure).collect_vec();
    // Each training share has the same methods, in the same order.
    let methods = evaluations.iter().take_while(|it| it.train == evaluations[0].train).count();
    let styles = plots::styles(&rankings[..methods]).into_iter().cycle();
    let all = izip!(findings, labels.clone(), styles);
    let all = all.map(|(finding, label, style)| Shown { finding, label, style }).collect_vec();
    let body = html! {
        p { "Some of the graph's links were held out, and each measure tried to find them from the rest." }
        p { (tables::caption(&evaluations)) " A figure after ± is the standard deviation over the repeats." }
        (table("Results", titled(tables::evaluations(&evaluations), glossary::EVALUATION, labels)))
        (definitions(glossary::EVALUATION, &rankings))
        @for group in all.chunks(methods.max(1)) { (curves(group)) }
        h2 { "Degrees" }
        .charts {
            (degrees(&profile.stats, profile.power_law))
            (figure(
                "Weight against degree",
                "What one common neighbour adds to a pair's score. Most measures count a hub for less.",
                &weights(&profile.stats, &all[..methods]),
            ))
        }
        @if !boosts.is_empty() { (boost_effects(boosts)) }
        h2 { "The graph" }
        (graph(profile))
    };
    page(title, body)
}

/// The page of a replay, from its cycles' `quality` records and its last `stats`.
pub fn replay(title: &str, records: &[Record]) -> String {
    let (mut cycles, mut stats) = (Vec::new(), None);
    for record in records {
        match &record.body {
            Body::Quality(quality) => cycles.push((record.events, quality)),
            Body::Stats(last) => stats = Some(last),
            _ => {}
        }
    }
    let Some(&(events, last)) = cycles.last() else { return page(title, html! {}) };
    let rankings = last.measures.iter().map(|it| it.0).collect_vec();
    let has_values = |term: &Term| rankings.iter().any(|&it| last.figure(it, term.name).is_some());
    let terms = glossary::QUALITY.iter().copied().filter(has_values).collect_vec();
    let has_top_lists = stats.is_some_and(|it| !it.graph.is_bipartite());
    let header = ["Ranking"].into_iter().chain(terms.iter().map(|it| it.title)).map(String::from);
    let rows = rankings.iter().map(|&ranking| {
        let figures = terms.iter().map(|term| shown(last.figure(ranking, term.name), 4));
        [glossary::label(ranking, ranking)].into_iter().chain(figures).collect()
    });
    let body = html! {
        p {
            "The log was played in time order. Before a new link was added, each ranking was judged by "
            "how high it had put that link. The log has " (events) " events."
        }
        @if terms.is_empty() {
            p { "No link was judged, so there are no figures of quality." }
        } @else {
            p { "The table covers the last " (last.judged) " judged links." }
            (table("Results", [header.collect()].into_iter().chain(rows).collect()))
            (definitions(&terms, &rankings))
        }
        @if has_top_lists && glossary::find(&terms, "precision").is_none() {
            p { "No top list was judged. That takes a log which is longer than " code { "--horizon" } "." }
        }
        h2 { "Charts" }
        @if cycles.len() == 1 {
            p { "The log fills only one cycle. To see quality over time, pass a smaller " code { "--every" } "." }
        }
        .charts {
            @for &term in terms.iter().filter(|_| cycles.len() > 1) {
                (figure(term.title, "Over time. Each line ends at its figure in the table.", &plots::quality(term, &cycles)))
            }
            @if let Some(stats) = stats { (degrees(stats, None)) }
        }
    };
    page(title, body)
}

/// The precision and ROC curves at one training share.
fn curves(group: &[Shown]) -> Html {
    let train = group[0].finding.evaluation.train;
    let precision = group
        .iter()
        .map(|it| it.series(it.finding.evaluation.precision, it.finding.precision.clone()));
    let roc = group.iter().map(|it| {
        let points = it.finding.roc.iter().copied().skip_while(|point| point[1] < LEAST_FOUND);
        it.series(it.finding.evaluation.auc, points.collect())
    });
    html! {
        h2 { "Curves at a training share of " (train) }
        .charts {
            (figure(
                &format!("Precision, training share {train}"),
                "The share of the first places in the list that are right, as the mean of the repeats. \
                 Each line ends at its precision in the table.",
                &Chart::new([("Places in the list", FromZero), ("Precision", FromZero)], precision.collect()),
            ))
            (figure(
                &format!("ROC, training share {train}"),
                "How many held-out links are found at the cost of how many wrong pairs, as the mean of the \
                 repeats. The logarithmic axis spreads out the best scores. The legend gives the AUC.",
                &Chart::new([("False positive rate", Log), ("True positive rate", FromZero)], roc.collect()),
            ))
        }
    }
}

fn degrees(stats: &Stats, fit: Option<PowerLaw>) -> Html {
    let caption = "How many nodes have each number of links. A power law is a straight line here.";
    figure("Degree distribution", caption, &plots::degrees(stats, fit))
}

/// Of the measures that are sums over the common neighbours.
fn weights(stats: &Stats, methods: &[Shown]) -> Chart {
    let mut totals = Totals::default();
    for &(degree, users) in &stats.degrees {
        (0..users).for_each(|_| totals.shift(0, degree));
    }
    let series = methods.iter().filter_map(|it| {
        let Method { ranking: Ranking::By(measure), parameters, .. } = it.finding.method else {
            return None;
        };
        let scorer = Scorer::new(totals, parameters);
        let weight = |degree: u32| [degree.into(), scorer.score(measure, &[degree])];
        measure.is_sum().then(|| {
            it.series(None, plots::geometric(2, totals.max_degree()).map(weight).collect())
        })
    });
    Chart::new([("Degree of the common neighbour", Log), ("Weight", Log)], series.collect())
}

fn boost_effects(boosts: &[(Method, f64, BoostEffect)]) -> Html {
    let header = [
        "Two phases",
        "Training share",
        "Clustering before",
        "after",
        "of the whole graph",
        "Divergence before",
        "after",
    ];
    let rows = boosts.iter().map(|(method, train, BoostEffect { clustering, divergence })| {
        let settings = method.settings().into_iter();
        let settings = settings.map(|(name, value)| format!(" {}={value}", name.replace('-', "_")));
        let name = format!("{}{}", method.ranking, settings.format(""));
        let figures = clustering.iter().chain(divergence).map(|&it| shown(Some(it), 4));
        [name, train.to_string()].into_iter().chain(figures).collect()
    });
    html! {
        h2 { "What the first of two phases does" }
        p {
            "A ranking in two phases first adds its likeliest pairs to the training graph. This shows whether that "
            "makes the graph more like the whole one, in the first repeat. The divergence is Kullback and Leibler's, "
            "of its degrees from the whole graph's, so lower is closer."
        }
        (table("Two phases", [header.map(String::from).to_vec()].into_iter().chain(rows).collect()))
    }
}

fn graph(profile: &Profile) -> Html {
    html! {
        dl {
            @for row in tables::profile(profile, |it| shown(it, 4)) {
                @if let Some(term) = glossary::find(glossary::GRAPH, &row[0]) {
                    dt { (term.title) ": " (row[1]) }
                    dd { (term.meaning) }
                }
            }
        }
    }
}

/// Gives the columns their titles, and the rows their `labels`.
fn titled(mut rows: Rows, terms: &[Term], labels: Vec<String>) -> Rows {
    for name in &mut rows[0] {
        *name = glossary::find(terms, name).map_or("Measure", |term| term.title).into();
    }
    rows[1..].iter_mut().zip(labels).for_each(|(row, label)| row[0] = label);
    rows
}

fn definitions(figures: &[Term], rankings: &[Ranking]) -> Html {
    html! {
        .columns {
            dl { @for term in figures { dt { (term.title) } dd { (term.meaning) } } }
            dl {
                @for &ranking in rankings.iter().unique() {
                    dt { (glossary::label(ranking, ranking)) }
                    dd.clause { (glossary::of_ranking(ranking)[1]) "." }
                }
            }
        }
    }
}

/// Nothing, if the chart has no points.
fn figure(title: &str, caption: &str, chart: &Chart) -> Html {
    let url = chart
        .svg(CHART_SIZE)
        .map(|svg| format!("data:image/svg+xml,{}", utf8_percent_encode(&svg, RESERVED)));
    let legend = chart.series.iter().map(|it| &it.name).join("; ");
    html! {
        @if let Some(url) = url {
            figure {
                figcaption {
                    h3 { (title) }
                    p { (caption) " " a href=(url) download={ (title) ".svg" } { "Save as SVG" } }
                }
                img src=(url) alt={ (title) ". " (legend) };
            }
        }
    }
}

fn table(name: &str, rows: Rows) -> Html {
    html! {
        // It scrolls on a phone, so the keyboard must be able to reach it.
        section.table tabindex="0" aria-label=(name) { table {
            @for (at, row) in rows.iter().enumerate() {
                tr { @for cell in row { @if at == 0 { th { (cell) } } @else { td { (cell) } } } }
            }
        } }
    }
}

fn page(title: &str, body: Html) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (Html::from_already_escaped(include_str!("style.css").into())) }
            }
            body { main { h1 { (title) } (body) } }
        }
    };
    page.into_string()
}
