//! Results for people: tables, charts, the words that explain them, and whole HTML reports.

pub mod chart;
pub mod glossary;
pub mod plots;
pub mod tables;

#[cfg(feature = "commands")]
mod pages;

#[cfg(feature = "commands")]
pub use pages::{evaluation, replay};
