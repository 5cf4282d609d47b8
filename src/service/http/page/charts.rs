//! The page's charts, as SVG.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use serde::Deserialize;

use super::Page;
use crate::record::Body;
use crate::report::chart::{Chart, Mark, Scale, Series};
use crate::report::{glossary, plots};
use crate::service::history::Sample;
use crate::service::http::refused::Refused;
use crate::service::shared::Shared;

const WIDTHS: [u32; 2] = [260, 1200];

#[derive(Deserialize)]
pub struct Size {
    width: u32,
}

/// `name` is `degrees`, `throughput`, `lag` or a figure of quality. A chart without points is empty.
pub async fn chart(
    State(page): State<Arc<Page>>,
    Path(name): Path<String>,
    Query(Size { width }): Query<Size>,
) -> Result<Response, Refused> {
    let turn = Arc::clone(&page.drawing).lock_owned().await;
    let drawn = tokio::task::spawn_blocking(move || {
        let (_turn, (chart, height)) = (turn, named(&name, &page.shared)?);
        Some(chart.svg([width.clamp(WIDTHS[0], WIDTHS[1]), height]).unwrap_or_default())
    });
    let failed = |_| Refused(StatusCode::INTERNAL_SERVER_ERROR, "the chart failed".into());
    let unknown = || Refused(StatusCode::NOT_FOUND, "there is no such chart".into());
    let svg = drawn.await.map_err(failed)?.ok_or_else(unknown)?;
    Ok(([(header::CONTENT_TYPE, "image/svg+xml")], svg).into_response())
}

/// A chart and its height.
fn named(name: &str, shared: &Shared) -> Option<(Chart, u32)> {
    let samples = shared.history.lock().samples().to_vec();
    Some(match name {
        "degrees" => {
            let records = Arc::clone(&shared.published.borrow());
            let chart = records.iter().find_map(|record| match &record.body {
                Body::Stats(stats) => Some(plots::degrees(stats, None)),
                _ => None,
            });
            (chart.unwrap_or_default(), 200)
        }
        "throughput" => {
            let rate = |[a, b]: &[Sample; 2]| {
                Some(1e3 * (b.events - a.events) as f64 / (b.at - a.at) as f64)
            };
            (over_time("Events", 2, &samples, rate), 100)
        }
        "lag" => (over_time("Messages", 4, &samples, |[_, it]| Some(it.lag? as f64)), 100),
        figure => {
            let history = samples.iter().filter_map(|it| Some((it.events, it.quality.as_ref()?)));
            (
                plots::quality(glossary::find(glossary::QUALITY, figure)?, &history.collect_vec()),
                230,
            )
        }
    })
}

/// The `value` that each sample has beside the one before. An unknown one leaves a gap.
fn over_time(
    label: &str,
    style: usize,
    samples: &[Sample],
    value: impl Fn(&[Sample; 2]) -> Option<f64>,
) -> Chart {
    let [first, last] = [samples.first(), samples.last()].map(|it| it.map_or(0, |it| it.at));
    let (unit, millis) = match (last - first) / 60_000 {
        ..3 => ("Seconds from now", 1e3),
        3..180 => ("Minutes from now", 60e3),
        _ => ("Hours from now", 3600e3),
    };
    let point =
        |pair: &[Sample; 2]| [(pair[1].at - last) as f64 / millis, value(pair).unwrap_or(f64::NAN)];
    let points = samples.array_windows().map(point).collect();
    let series = Series { name: String::new(), style, mark: Mark::Area, points };
    Chart::new([(unit, Scale::FromZero), (label, Scale::FromZero)], vec![series])
}
