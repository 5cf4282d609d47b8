//! Event time, and the ways people write it.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use jiff::{Timestamp, civil, tz::Offset};
use serde::{Serialize, Serializer};

/// An instant, to the nanosecond. It prints as RFC 3339.
///
/// Instants after the year 2262 all count as [`Time::MAX`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, schemars::JsonSchema)]
#[schemars(with = "String", inline, extend("format" = "date-time"))]
pub struct Time(i64);

/// The unit of a time that is written as a number since the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    /// Seconds.
    Seconds = 1_000_000_000,
    /// Milliseconds.
    Millis = 1_000_000,
    /// Microseconds.
    Micros = 1_000,
    /// Nanoseconds.
    Nanos = 1,
}

/// Text that is not a time.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected an epoch number, RFC 3339 or YYYY-MM-DD [hh:mm:ss], from 1678 on")]
pub struct InvalidTime;

impl Time {
    /// Before every other time.
    pub const MIN: Time = Time(i64::MIN);
    /// After every other time.
    pub const MAX: Time = Time(i64::MAX);

    /// How far two clocks that are both right may differ.
    pub(crate) const SKEW: Duration = Duration::from_mins(1);

    /// So many seconds after the Unix epoch.
    pub const fn from_seconds(seconds: i64) -> Time {
        Time::from_count(seconds, TimeUnit::Seconds)
    }

    /// So many milliseconds after the Unix epoch.
    pub const fn from_millis(millis: i64) -> Time {
        Time::from_count(millis, TimeUnit::Millis)
    }

    /// So many nanoseconds after the Unix epoch.
    pub const fn from_nanos(nanos: i64) -> Time {
        Time(nanos)
    }

    /// Nanoseconds since the Unix epoch.
    pub const fn nanos(self) -> i64 {
        self.0
    }

    /// Seconds since the Unix epoch.
    pub fn seconds(self) -> f64 {
        (self.0 / 1_000_000_000) as f64 + (self.0 % 1_000_000_000) as f64 / 1e9
    }

    /// Whether a working clock can have shown it. One that is unset, or whose seconds are taken for
    /// milliseconds, shows 1970.
    pub(crate) fn is_plausible(self) -> bool {
        self >= Time::from_seconds(100_000_000)
    }

    /// The last instant of the second that it lies in.
    pub(crate) fn end_of_second(self) -> Time {
        const SECOND: i64 = TimeUnit::Seconds as i64;
        Time(self.0.saturating_add(SECOND - 1 - self.0.rem_euclid(SECOND)))
    }

    /// The latest instant that it may stand for: in whole seconds, the end of that second.
    pub(crate) fn covering(self) -> Time {
        if self.0 % TimeUnit::Seconds as i64 == 0 { self.end_of_second() } else { self }
    }

    /// The instant just after this one.
    pub(crate) fn next(self) -> Time {
        Time(self.0.saturating_add(1))
    }

    /// The latest of `origin`, `origin + step` and so on that is not after this time.
    pub(crate) fn floor(self, origin: Time, step: Duration) -> Time {
        let past_step = u128::from(self.0.abs_diff(origin.0)) % step.as_nanos();
        Time(self.0.saturating_sub_unsigned(past_step as u64))
    }

    /// Reads an epoch number, RFC 3339, or a date with or without a time of day, taken as UTC.
    ///
    /// Without a `unit`, a number's size decides: seconds below 1e11, then ms, µs and ns.
    #[inline]
    pub fn parse(text: &str, unit: Option<TimeUnit>) -> Result<Time, InvalidTime> {
        let nanos = epoch_nanos(text, unit).or_else(|| calendar_nanos(text));
        nanos.and_then(Time::in_range).ok_or(InvalidTime)
    }

    /// So many nanoseconds after the Unix epoch, unless that is before [`Time::MIN`].
    pub(crate) fn in_range(nanos: i128) -> Option<Time> {
        i64::try_from(nanos.min(i64::MAX.into())).map(Time).ok()
    }

    /// So many `unit`s after the Unix epoch.
    pub(crate) const fn from_count(count: i64, unit: TimeUnit) -> Time {
        Time(count.saturating_mul(unit as i64))
    }
}

#[inline]
fn epoch_nanos(text: &str, unit: Option<TimeUnit>) -> Option<i128> {
    let scale = |whole: i64| unit.unwrap_or(TimeUnit::implied_by(whole)) as i64;
    if let Ok(whole) = text.parse::<i64>() {
        return Some(i128::from(whole) * i128::from(scale(whole)));
    }
    // A float holds too few digits for seconds and their fraction together, so read them apart.
    let apart = |point: usize| {
        let is_plain = text.bytes().skip(point + 1).all(|byte| byte.is_ascii_digit());
        Some((text[..point].parse().ok()?, text[point..].parse().ok().filter(|_| is_plain)?))
    };
    let together = || {
        let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
        Some((number as i64, number.fract().abs()))
    };
    let (whole, fraction) =
        text.bytes().position(|it| it == b'.').and_then(apart).or_else(together)?;
    let part = (fraction * scale(whole) as f64 + 0.5) as i64;
    let part = if text.starts_with('-') { -part } else { part };
    Some(i128::from(whole) * i128::from(scale(whole)) + i128::from(part))
}

fn calendar_nanos(text: &str) -> Option<i128> {
    let in_utc = |_| Offset::UTC.to_timestamp(text.parse::<civil::DateTime>()?);
    text.parse::<Timestamp>().or_else(in_utc).ok().map(Timestamp::as_nanosecond)
}

impl TimeUnit {
    /// Its name in flags.
    pub fn name(self) -> &'static str {
        match self {
            TimeUnit::Seconds => "s",
            TimeUnit::Millis => "ms",
            TimeUnit::Micros => "us",
            TimeUnit::Nanos => "ns",
        }
    }

    fn implied_by(number: i64) -> TimeUnit {
        match number.unsigned_abs() {
            ..100_000_000_000 => TimeUnit::Seconds,
            100_000_000_000..100_000_000_000_000 => TimeUnit::Millis,
            100_000_000_000_000..100_000_000_000_000_000 => TimeUnit::Micros,
            _ => TimeUnit::Nanos,
        }
    }
}

impl FromStr for TimeUnit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<TimeUnit, Self::Err> {
        let units = [TimeUnit::Seconds, TimeUnit::Millis, TimeUnit::Micros, TimeUnit::Nanos];
        units.into_iter().find(|unit| unit.name() == text).ok_or("expected s, ms, us or ns")
    }
}

impl From<SystemTime> for Time {
    fn from(instant: SystemTime) -> Time {
        Time(0) + instant.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, span: Duration) -> Time {
        Time(self.0.saturating_add_unsigned(span.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

impl Sub<Duration> for Time {
    type Output = Time;

    fn sub(self, span: Duration) -> Time {
        Time(self.0.saturating_sub_unsigned(span.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Timestamp::from_nanosecond(self.0.into()).expect("every Time is a Timestamp").fmt(out)
    }
}

impl<'de> serde::Deserialize<'de> for Time {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
        Time::parse(&String::deserialize(deserializer)?, None).map_err(serde::de::Error::custom)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_instant_agrees() {
        for text in [
            "1700000000",
            "1700000000.0",
            "1.7e9",
            "1700000000000",
            "1700000000000000",
            "1700000000000000000",
            "2023-11-14T22:13:20Z",
            "2023-11-14T23:13:20+01:00",
            "2023-11-14 22:13:20",
        ] {
            assert_eq!(Time::parse(text, None), Ok(Time::from_seconds(1_700_000_000)), "{text}");
        }
        assert_eq!(Time::parse("1970-01-02", None), Ok(Time::from_seconds(86_400)));
    }

    #[test]
    fn a_fraction_keeps_every_digit() {
        assert_eq!(Time::parse("1289241911.728361234", None), Ok(Time(1_289_241_911_728_361_234)));
        assert_eq!(Time::parse("-0.5", None), Ok(Time::from_millis(-500)));
    }

    #[test]
    fn a_given_unit_overrides_the_size() {
        assert_eq!(Time::parse("5000", Some(TimeUnit::Millis)), Ok(Time::from_seconds(5)));
    }

    #[test]
    fn the_far_future_saturates_and_nonsense_is_refused() {
        assert_eq!(Time::parse("9000-01-01", None), Ok(Time::MAX));
        for text in ["", "soon", "NaN", "inf", "01/02/2024", "0001-01-01T00:00:00Z"] {
            assert_eq!(Time::parse(text, None), Err(InvalidTime), "{text}");
        }
    }
}
