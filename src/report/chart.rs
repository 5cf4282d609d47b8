//! The one chart renderer, for the reports and the service's page.
//!
//! An SVG needs no style sheet and is black on white, so a saved one can go straight into a paper.

use std::f64::consts::GOLDEN_RATIO;
use std::sync::Arc;

use itertools::Itertools;
use kuva::plot::legend::{LegendEntry, LegendPosition, LegendShape};
use kuva::plot::scatter::MarkerShape;
use kuva::plot::{LinePlot, LineStyle, ScatterPlot};
use kuva::render::layout::{ComputedLayout, Layout, TickFormat};
use kuva::render::plots::Plot;
use kuva::render::theme::Theme;

const COLOURS: [&str; 12] = [
    "#7557ff", "#0a8fd8", "#0c9b81", "#d97400", "#d63c7e", "#6d9410", "#a2643c", "#858ca3",
    "#5f7585", "#d9352b", "#b84fd0", "#1aa3b8",
];
const MARKERS: [MarkerShape; 7] = {
    use MarkerShape::*;
    [Circle, Square, Triangle, Diamond, TriangleDown, Star, Pentagon]
};
const MARKERS_ON_A_LINE: usize = 4;
/// A logarithmic axis goes on by this factor, so that no dot is cut in half.
const LOG_MARGIN: f64 = 1.15;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Scale {
    /// It includes zero.
    #[default]
    FromZero,
    /// It covers only the values.
    Fitted,
    Log,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    Dashed,
    Area,
    Dots,
}

pub struct Series {
    /// For the legend, which leaves it out if this is empty.
    pub name: String,
    /// It picks a colour and a marker.
    pub style: usize,
    pub mark: Mark,
    /// A point that the axes cannot show, such as one with a NaN, leaves a gap.
    pub points: Vec<[f64; 2]>,
}

#[derive(Default)]
pub struct Chart {
    /// The labels and scales of x and y.
    pub axes: [(String, Scale); 2],
    /// The first is drawn on top.
    pub series: Vec<Series>,
}

impl Chart {
    pub fn new(axes: [(&str, Scale); 2], series: Vec<Series>) -> Chart {
        Chart { axes: axes.map(|it| (it.0.into(), it.1)), series }
    }

    /// None if it has no point to show. The x axis and the legend add to the `height`.
    pub fn svg(&self, [width, height]: [u32; 2]) -> Option<String> {
        let stretches = |series: &'_ Series| {
            let stretches = series.points.split(|point| !self.can_show(point));
            let stretches = stretches.filter(|it| !it.is_empty());
            stretches.map(|it| it.iter().map(|&[x, y]| (x, y)).collect_vec()).collect_vec()
        };
        let shown = self.series.iter().map(|it| (it, stretches(it)));
        let shown = shown.filter(|it| !it.1.is_empty()).collect_vec();
        let [x, y] = [self.range(0)?, self.range(1)?];
        // Beside dots, the markers of a line would be taken for more of those.
        let has_dots = self.series.iter().any(|it| it.mark == Mark::Dots);
        let plots = shown.iter().enumerate().rev().flat_map(|(at, (series, stretches))| {
            // The markers take turns along x, so that lines which coincide can all be seen.
            let turn = (0.3 + GOLDEN_RATIO * at as f64).fract();
            let turn = (!has_dots && !series.name.is_empty()).then_some(turn);
            let place = |value| self.share_of_x(value, x);
            stretches.iter().flat_map(move |points| series.plots(points, turn, place))
        });

        let mut layout = Layout::new(x, y)
            .with_theme(Theme { grid_color: "#9aa0b4".into(), ..Theme::light() })
            .with_font_family("Helvetica, Arial, sans-serif")
            .with_width(width.into())
            .with_x_label(&self.axes[0].0)
            .with_y_label(&self.axes[1].0)
            .with_label_size(13)
            .with_ticks(if width < 450 || height < 200 { 3 } else { 6 })
            .with_grid_line_width(0.3)
            .with_tick_format(TickFormat::Custom(Arc::new(tick_label)))
            .with_x_axis_min(x.0)
            .with_x_axis_max(x.1);
        layout.log_x = self.axes[0].1 == Scale::Log;
        if self.axes[1].1 == Scale::Log {
            layout = layout.with_log_y().with_y_axis_min(y.0).with_y_axis_max(y.1);
        }
        let named = shown.iter().filter(|it| !it.0.name.is_empty());
        let legend = named.map(|it| it.0.legend_entry(has_dots)).collect_vec();
        if !legend.is_empty() {
            layout = layout
                .with_legend_entry_limit(legend.len())
                .with_legend_entries(legend)
                .with_legend_position(LegendPosition::OutsideBottomColumns)
                .with_legend_box(false);
        }
        let height = f64::from(height) + ComputedLayout::from_layout(&layout).margin_bottom;
        Some(kuva::render_to_svg(plots.collect(), layout.with_height(height.ceil())))
    }

    fn can_show(&self, point: &[f64; 2]) -> bool {
        let fits = |(value, axis): (&f64, &(_, Scale))| {
            value.is_finite() && (axis.1 != Scale::Log || *value > 0.0)
        };
        point.iter().zip(&self.axes).all(fits)
    }

    /// The lowest and highest value on an axis, which differ.
    fn range(&self, axis: usize) -> Option<(f64, f64)> {
        let points = self.series.iter().flat_map(|it| &it.points).filter(|it| self.can_show(it));
        let (low, high) = points.map(|it| it[axis]).minmax().into_option()?;
        Some(match self.axes[axis].1 {
            Scale::Log => (low / LOG_MARGIN, high * LOG_MARGIN),
            _ if low == 0.0 && high == 0.0 => (0.0, 1.0),
            Scale::FromZero => (low.min(0.0), high.max(0.0)),
            Scale::Fitted if low == high => (low - 0.1 * low.abs(), high + 0.1 * high.abs()),
            Scale::Fitted => (low, high),
        })
    }

    fn share_of_x(&self, value: f64, (low, high): (f64, f64)) -> f64 {
        let scaled = |it: f64| if self.axes[0].1 == Scale::Log { it.ln() } else { it };
        (scaled(value) - scaled(low)) / (scaled(high) - scaled(low))
    }
}

impl Series {
    fn colour(&self) -> &'static str {
        COLOURS[self.style % COLOURS.len()]
    }

    fn marker(&self) -> MarkerShape {
        MARKERS[self.style % MARKERS.len()]
    }

    /// `place` gives the share of the x axis that lies before a value. A line's markers begin at
    /// `turn`, which is a share of the space between two.
    fn plots(
        &self,
        points: &[(f64, f64)],
        turn: Option<f64>,
        place: impl Fn(f64) -> f64,
    ) -> Vec<Plot> {
        let dots = ScatterPlot::new().with_color(self.colour()).with_marker(self.marker());
        if self.mark == Mark::Dots || points.len() == 1 {
            return vec![Plot::Scatter(dots.with_size(2.5).with_data(points.iter().copied()))];
        }
        let line = LinePlot::new().with_data(points.iter().copied());
        let line = line.with_color(self.colour()).with_stroke_width(1.6);
        let line = match self.mark {
            Mark::Dashed => line.with_line_style(LineStyle::Dashed),
            Mark::Area => line.with_fill().with_fill_opacity(0.15),
            _ => line,
        };
        let section = |x| turn.map(|turn| (place(x) * MARKERS_ON_A_LINE as f64 - turn).floor());
        let marked = points.array_windows().filter(|[a, b]| section(a.0) != section(b.0));
        vec![Plot::Line(line), Plot::Scatter(dots.with_size(3.5).with_data(marked.map(|it| it[1])))]
    }

    fn legend_entry(&self, is_beside_dots: bool) -> LegendEntry {
        let is_bare = is_beside_dots && self.mark != Mark::Dots;
        LegendEntry {
            label: self.name.clone(),
            color: self.colour().into(),
            shape: if is_bare { LegendShape::Line } else { LegendShape::Marker(self.marker()) },
            dasharray: LineStyle::Dashed.dasharray().filter(|_| self.mark == Mark::Dashed),
        }
    }
}

fn tick_label(value: f64) -> String {
    match value.abs() {
        1e9.. => format!("{}G", (value / 1e9) as f32),
        1e6.. => format!("{}M", (value / 1e6) as f32),
        1e3.. => format!("{}k", (value / 1e3) as f32),
        9e-4.. => (value as f32).to_string(),
        1e-15.. => format!("{:e}", value as f32),
        _ => "0".into(),
    }
}
