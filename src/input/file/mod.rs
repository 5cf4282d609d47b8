//! Logs in files, in the forms in which people have them.

mod cells;
mod error;
mod extent;
mod layout;
mod lines;
mod log;
mod parquet;
mod source;
mod text;

pub use error::LogError;
pub use layout::Columns;
pub use log::Log;
pub(super) use log::read_rows;

use super::{Condition, Decoder, TimeFormat, Vocabulary};
use crate::event::Op;

/// What files cannot be trusted to show by themselves. Start from the default, and change fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Dialect {
    /// Which columns hold what. Without it, their names and contents decide.
    pub columns: Option<Columns>,
    /// How times are written.
    pub time_format: Option<TimeFormat>,
    /// The words for ops.
    pub words: Vocabulary,
    /// Whether a bad row is counted and passed over, and does not end the log.
    pub skip_bad: bool,
    /// Whether only the two ids of a row matter.
    pub ends_only: bool,
    /// Only the rows that meet this are read.
    pub filter: Option<Condition>,
    /// The op of a row that names none. By default `add`.
    pub default_op: Option<Op>,
    /// Whether a mapping has named the columns, which says nothing of what the rows are.
    pub(super) is_mapping: bool,
    /// The columns whose values are handed over beside each event.
    pub(super) extra_columns: Vec<String>,
}

/// How logs are read. A [`Decoder`] alone leaves everything else to the files.
#[derive(Clone, Debug)]
pub struct Reading {
    /// The clock, and the unit of times.
    pub decoder: Decoder,
    /// The rest.
    pub dialect: Dialect,
}

impl From<Decoder> for Reading {
    fn from(decoder: Decoder) -> Reading {
        Reading { decoder, dialect: Dialect::default() }
    }
}
