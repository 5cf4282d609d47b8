//! What a whole column of times says about itself.

use crate::event::Time;

/// A number from here on is an epoch time: 1973 in seconds. No weight is likely to be so large.
pub const EPOCH: f64 = 1e8;
/// A log that is mostly in order has this many steps forward for each step back.
const RISES_PER_FALL: u64 = 4;

/// How sure it is that a column holds times.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    /// Nothing calls it a time: it is only the last of a row's numbers.
    Guessed,
    /// It is a time, but its numbers may be other than seconds.
    Named,
    Certain,
}

/// How many rows a file has, and how their times run.
#[derive(Clone, Copy)]
pub struct Extent {
    pub rows: u64,
    first: Time,
    last: Time,
    previous: Option<Time>,
    rises: u64,
    pub falls: u64,
}

impl Extent {
    pub const EMPTY: Extent =
        Extent { rows: 0, first: Time::MAX, last: Time::MIN, previous: None, rises: 0, falls: 0 };

    #[inline]
    pub fn add(&mut self, time: Option<Time>) {
        self.rows += 1;
        let Some(time) = time else { return };
        let previous = self.previous.replace(time).unwrap_or(time);
        self.rises += u64::from(time > previous);
        self.falls += u64::from(time < previous);
        (self.first, self.last) = (self.first.min(time), self.last.max(time));
    }

    /// The latest row's place in time order: its own time, or else that of the row above.
    pub fn place(&self) -> Time {
        self.previous.unwrap_or(Time::MIN)
    }

    /// What else the numbers that were taken for seconds are likely to be.
    pub fn resembles(&self, trust: Trust) -> Option<&'static str> {
        let (first, last) = (self.first.seconds(), self.last.seconds());
        let lie_within = |low, high| first >= low && last <= high;
        let has_fractions = first.fract() != 0.0 || last.fract() != 0.0;
        let repeats = self.rows > 20 + 3 * self.rises;
        let is_small = lie_within(-100.0, 100.0)
            && (self.rows > 500 || repeats || has_fractions || first < 0.0);
        let runs_forward = self.rows == 1 || self.rises >= (RISES_PER_FALL * self.falls).max(1);
        let likenesses = [
            (lie_within(1900.0, 2100.0), "years; read them so with `time_format` %Y"),
            (
                lie_within(30_000.0, 55_000.0),
                "a spreadsheet's day numbers; read them so with `time_format` days",
            ),
            (lie_within(190_001.0, 210_012.0), "YYYYMM; read them so with `time_format` %Y%m"),
            (
                lie_within(19_000_101.0, 21_001_231.0),
                "YYYYMMDD; read them so with `time_format` %Y%m%d",
            ),
            (
                trust == Trust::Guessed && last < EPOCH && (is_small || !runs_forward),
                "weights or ids; name the columns that matter, as in `columns` src=1,dst=2",
            ),
        ];
        let is_open = trust != Trust::Certain && self.previous.is_some();
        likenesses.into_iter().find_map(|(holds, likeness)| (is_open && holds).then_some(likeness))
    }
}
