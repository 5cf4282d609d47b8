//! Streaming link prediction: edge events in, exact top lists and their rolling quality out.
//!
//! An [`Engine`] takes [`Event`]s. It keeps the likeliest new links by each [`Measure`], just as a
//! computation from scratch would rank them, and suggests friends to each user.
//!
//! ```
//! use linkcast::{Engine, Event, Measure, Settings, Time};
//!
//! let mut engine = Engine::new(Settings::default())?;
//! let links = [("a", "b"), ("a", "c"), ("d", "b"), ("d", "c"), ("b", "c")];
//! for (second, (src, dst)) in (0..).zip(links) {
//!     engine.apply(&[Event::add(src, dst, Time::from_seconds(second))])?;
//! }
//!
//! let best = &engine.top(Measure::Cn)?[0];
//! assert_eq!((best.a.as_str(), best.b.as_str(), best.score), ("a", "d", 2.0));
//!
//! let list = engine.query().suggestions("a", Measure::Ra, 10, &[])?;
//! assert_eq!(list.suggestions[0].via, ["b", "c"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The engine knows nothing of clocks, files or Kafka. [`Engine::cycle`] gives its results as the
//! [records](record) that the topics carry, and [`Replay`] cuts a log into such cycles. A
//! [`Dataset`](study::Dataset) is a whole graph at rest, for every measure and for experiments.
//! The folder `examples` has a program for each.
//!
//! | Feature | It adds |
//! |---|---|
//! | `files` | `input`, which reads logs in text and Parquet |
//! | `commands` | What the command and the Python package share. It is no stable interface |
//! | `service` | `service` and `kafka`, which run an engine between topics |
//! | `s3` | Checkpoints in object storage |
//! | `cli` | The `linkcast` command |
//!
//! All are on by default. Without them it builds no C library, and needs no async runtime.

#![cfg_attr(not(feature = "service"), allow(dead_code, reason = "the service is its only caller"))]

// The core. Each module imports only those above it.
mod event;
#[doc(hidden)]
pub mod interrupt;
mod processor;
mod sampler;

mod cow;

mod policy;
mod store;

mod graph;

mod measure;

mod topk;

pub mod record;

mod recommend;

mod evaluate;

mod engine;

pub mod checkpoint;
pub mod generate;
pub mod study;
mod view;

#[doc(hidden)]
pub mod replica;

// The shell.
#[cfg(any(feature = "commands", feature = "service"))]
#[doc(hidden)]
pub mod report;

#[cfg(feature = "files")]
pub mod input;

#[cfg(feature = "commands")]
#[doc(hidden)]
pub mod command;

#[cfg(feature = "service")]
pub mod kafka;

#[cfg(feature = "service")]
pub mod service;

pub use engine::{
    Engine, ListRequest, MAX_RANK, MAX_SIZE, MAX_SUGGESTIONS, MAX_TOP, Query, QueryError, Replay,
    RowError, Settings, Snapshot, TooLarge,
};
pub use event::{
    Attrs, ChangeKind, Detail, Event, GraphKind, Id, InvalidDetail, InvalidTime, MAX_ATTRIBUTES,
    MAX_NAME_BYTES, MAX_VALUE_BYTES, OldRow, Op, Row, RowChange, RowOps, Span, Table, Time,
    TimeUnit, UnknownOp,
};
pub use measure::{InvalidSetting, Measure, Parameter, Parameters, Reach, UnknownMeasure};
pub use policy::Fatigue;
pub use recommend::{Arm, SuggestBy};
pub use sampler::Sampling;
pub use topk::{Phases, RankingWork};
