//! An attempt's curves, at points that are the same in every repeat, so that they can be averaged.

use itertools::Itertools;

use super::auc::Roc;

const PRECISION_POINTS: usize = 200;
/// The false positive rates fall from 1 through so many powers of ten, each in so many steps.
const DECADES: i32 = 10;
const STEPS_PER_DECADE: i32 = 20;

pub type Curve = Vec<[f64; 2]>;

/// The share of right pairs in the first places of a `list` that has so many `places` in all. A
/// place that is empty counts as wrong.
pub fn precision(list: &[(f64, bool)], places: usize) -> Curve {
    let lengths = (1..=PRECISION_POINTS).map(|at| (at * places).div_ceil(PRECISION_POINTS)).dedup();
    let (mut rest, mut counted, mut right) = (list.iter(), 0, 0);
    let points = lengths.map(|length| {
        right += rest.by_ref().take(length - counted).filter(|it| it.1).count();
        counted = length;
        [length as f64, right as f64 / length as f64]
    });
    points.collect()
}

/// True against false positive rates. It is NaN at a rate that is less than one wrong pair.
pub fn roc(roc: &Roc) -> Curve {
    let (corners, least) = (roc.corners(), roc.least_rate());
    let rates = (-DECADES * STEPS_PER_DECADE..=0)
        .map(|step| 10f64.powf(f64::from(step) / f64::from(STEPS_PER_DECADE)));
    let found_at =
        |rate: f64| match corners[corners.partition_point(|it| it[0] <= rate).max(1) - 1..] {
            _ if rate < least => f64::NAN,
            // Tied pairs come in random order, which gives a straight line.
            [[x0, y0], [x1, y1], ..] => y0 + (y1 - y0) * (rate - x0) / (x1 - x0),
            _ => 1.0,
        };
    rates.map(|rate| [rate, found_at(rate)]).collect()
}

/// Leaves out the points that one of the `curves` lacks.
pub fn mean(curves: &[&Curve]) -> Curve {
    let mean = |at: usize| curves.iter().map(|it| it[at][1]).sum::<f64>() / curves.len() as f64;
    let points = curves[0].iter().enumerate().map(|(at, point)| [point[0], mean(at)]);
    points.filter(|point| point[1].is_finite()).collect()
}
