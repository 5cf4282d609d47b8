//! Positions in a stream, and distances between them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::Time;

/// A position in a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    /// Events so far.
    pub events: u64,
    pub time: Time,
}

/// A stretch of a stream, written as a count (`10000`) or with a unit (`90s`, `1h`, `7d`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    /// So many events.
    Events(u64),
    /// So much time.
    Time(Duration),
}

impl Span {
    pub(crate) fn has_passed(self, since: Position, now: Position) -> bool {
        match self {
            Span::Events(count) => now.events - since.events >= count,
            Span::Time(duration) => now.time >= since.time + duration,
        }
    }

    /// Whether it has no length.
    pub fn is_zero(self) -> bool {
        matches!(self, Span::Events(0) | Span::Time(Duration::ZERO))
    }

    /// This span, `count` times over.
    pub fn times(self, count: u32) -> Span {
        match self {
            Span::Events(events) => Span::Events(events.saturating_mul(count.into())),
            Span::Time(duration) => Span::Time(duration.saturating_mul(count)),
        }
    }

    /// One of so many equal `parts`.
    pub(crate) fn share(self, parts: u32) -> Span {
        match self {
            Span::Events(events) => Span::Events(events.div_ceil(parts.into())),
            Span::Time(duration) => Span::Time(duration / parts),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const DAY: u128 = Duration::from_hours(24).as_nanos();
        match *self {
            Span::Events(count) => count.fmt(out),
            // humantime would make 90 days into months, days, hours and minutes.
            Span::Time(time) if time.as_nanos().is_multiple_of(DAY) => {
                write!(out, "{}d", time.as_nanos() / DAY)
            }
            Span::Time(time) => humantime::format_duration(time).fmt(out),
        }
    }
}

impl FromStr for Span {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Span, Self::Err> {
        let span = match text.parse() {
            Ok(count) => Some(Span::Events(count)),
            Err(_) => humantime::parse_duration(text).ok().map(Span::Time),
        };
        span.filter(|span| !span.is_zero())
            .ok_or("expected a number of events or a duration above zero, as 10000, 30s or 7d")
    }
}
