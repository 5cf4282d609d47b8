//! Streaming link prediction: edge events in, exact top lists and their rolling quality out.
//!
//! An [`Engine`] takes [`Event`]s. Each cycle it returns [records](record): the likeliest new links
//! by each [`Measure`], just as a computation from scratch would rank them, and how well each
//! measure foresaw the links that came.
//!
//! ```
//! use linkcast::record::Body;
//! use linkcast::{Engine, Event, Measure, Settings, Time};
//!
//! let mut settings = Settings::default();
//! settings.top = 1;
//! settings.measures = vec![Measure::Cn];
//! let mut engine = Engine::new(settings)?;
//!
//! let links = [("a", "b"), ("a", "c"), ("d", "b"), ("d", "c"), ("b", "c")];
//! for (second, (src, dst)) in (0..).zip(links) {
//!     engine.apply(&[Event::add(src, dst, Time::from_seconds(second))]);
//! }
//!
//! let records = engine.cycle();
//! let Body::Top(list) = &records[0].body else { unreachable!("lists come first") };
//! let best = &list.pairs[0];
//! assert_eq!((best.a.as_str(), best.b.as_str(), best.score), ("a", "d", 2.0));
//! # Ok::<(), linkcast::InvalidSetting>(())
//! ```
//!
//! The engine knows nothing of clocks, files or Kafka. [`Replay`] drives it through a
//! [log](input::Log), and a [`Service`](service::Service) runs it between Kafka topics. A
//! [`Dataset`](study::Dataset) is a whole graph at rest, for predictions by every measure and for
//! experiments.

// The core. Each module imports only those above it.
mod event;

mod graph;

mod measure;

mod rank;

pub mod record;

mod learn;

mod suggest;

mod processor;
mod quality;

mod engine;

mod roster;

pub mod generate;

pub mod study;

pub mod report;

// The shell.
pub mod input;

pub mod checkpoint;

pub mod kafka;

pub mod service;

pub use engine::{
    Engine, Facts, MAX_SIZE, MAX_SUGGESTIONS, MAX_TOP, Replay, RowError, Settings, TooLarge,
};
pub use event::{
    ChangeKind, Event, Id, InvalidTime, OldRow, Op, Row, RowChange, RowOps, Span, Table, Time,
    TimeUnit, UnknownOp,
};
pub use measure::{InvalidSetting, Measure, Parameter, Parameters, Reach, UnknownMeasure};
pub use quality::Judging;
pub use rank::{Phases, RankingWork};
pub use roster::{Backlog, Budget, Recalled, Revision, Roster};
pub use suggest::SuggestBy;
