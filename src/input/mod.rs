//! Files and message bytes to events, or to a named rejection.
//!
//! Each format only picks values out of a row or a message. One set of rules makes them an event.

mod calendar;
mod decoder;
mod file;
mod json;
mod rejection;
mod topic;
mod value;
mod vocabulary;

pub use calendar::TimeFormat;
pub use decoder::Decoder;
pub use file::{Columns, Dialect, Log, LogError, Reading};
pub use rejection::Rejection;
pub use topic::{Condition, Format, Halt, InvalidMapping, Mapping, Meaning, RowRule, Translator};
pub use vocabulary::Vocabulary;

/// The longest id, in bytes.
pub const MAX_ID_BYTES: usize = 256;
/// The longest message or line, in bytes.
pub const MAX_EVENT_BYTES: usize = 1 << 20;
/// The deepest nesting of a JSON event, which is serde_json's own limit.
pub const MAX_JSON_DEPTH: usize = 127;
