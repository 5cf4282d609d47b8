//! What cells look like.

use itertools::Itertools;

use super::Ambiguity;
use crate::input::TimeFormat;
use crate::input::calendar::Calendar;
use crate::input::file::extent::EPOCH;
use crate::input::value::Value;

/// So many cells show what a column looks like.
const TELLING_CELLS: usize = 25;
const TELLING_DATES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Look {
    Blank,
    Word,
    Number,
    /// A number that is large enough to be a time.
    Epoch,
    /// A time of day.
    Clock,
    Date,
}

impl Look {
    pub fn of_text(cell: &str) -> Look {
        let is_date = |order| Calendar::new(Some(order)).parse(cell, None).is_some();
        let is_clock_part = |part: &str| part.len() <= 2 && part.parse::<u8>().is_ok();
        match cell.parse::<f64>().ok().filter(|number| number.is_finite()) {
            Some(number) if number >= EPOCH => Look::Epoch,
            Some(_) => Look::Number,
            None if cell.is_empty() || is_null(cell) => Look::Blank,
            None if cell.contains(':') && cell.split([':', ' ']).take(2).all(is_clock_part) => {
                Look::Clock
            }
            None if cell.contains(['-', '/', '.', ' ', 'T'])
                && TimeFormat::ORDERS.into_iter().any(is_date) =>
            {
                Look::Date
            }
            None => Look::Word,
        }
    }

    /// How most of the cells look that are not blank.
    pub fn of_column<'a>(cells: impl Iterator<Item = &'a Value>) -> Look {
        let looks =
            cells.filter(|cell| !cell.is_blank()).take(TELLING_CELLS).map(|cell| match cell {
                Value::Time(_) => Look::Date,
                _ => cell.spelling().map_or(Look::Word, Look::of_text),
            });
        looks
            .counts()
            .into_iter()
            .max_by_key(|&(look, count)| (count, look))
            .map_or(Look::Blank, |it| it.0)
    }

    /// Whether no column would be named so.
    pub fn is_data(self) -> bool {
        self > Look::Word
    }

    pub fn is_time(self) -> bool {
        matches!(self, Look::Epoch | Look::Date)
    }
}

/// The order of day and month that fits the most of `dates`, if they need one.
pub fn date_order<'a>(
    dates: impl Iterator<Item = &'a str>,
) -> Result<Option<TimeFormat>, Ambiguity> {
    let plain = Calendar::default();
    let days = dates.unique_by(|date| date.split(' ').next()).take(TELLING_DATES);
    let unread = days.filter(|date| plain.parse(date, None).is_none()).collect_vec();
    let fits = TimeFormat::ORDERS.map(|order| {
        let calendar = Calendar::new(Some(order.clone()));
        (order, unread.iter().filter(|date| calendar.parse(date, None).is_some()).count())
    });
    match &fits.into_iter().max_set_by_key(|fit| fit.1)[..] {
        [(_, 0), ..] => Ok(None),
        [(order, _)] => Ok(Some(order.clone())),
        _ => Err(Ambiguity::DateOrder(unread[0].into())),
    }
}

/// The whole number that is written as `17.0`.
pub fn without_point(id: &str) -> Option<&str> {
    let (whole, zeros) = id.split_once('.')?;
    (whole.parse::<i64>().is_ok() && zeros.bytes().all(|digit| digit == b'0')).then_some(whole)
}

/// How databases, R, pandas and spreadsheets write a missing value.
#[inline]
pub fn is_null(cell: &str) -> bool {
    matches!(cell, "\\N" | "NULL" | "NA" | "NaN" | "<NA>" | "#N/A")
}

/// Whether an id is missing, or reads like `1.79529E+18`, as a spreadsheet saves a long number.
#[inline]
pub fn is_no_id(id: &str) -> bool {
    is_null(id)
        || matches!(id.as_bytes(), [b'1'..=b'9', b'.' | b',', .., b'E', b'+', b'0'..=b'2', _])
}
