//! The engine against a slow and obvious twin, on seeded streams.

mod checkpoints;
mod checks;
mod erasure;
mod learned;
mod library;
mod lists;
mod quality;
mod spam;
mod streams;
mod suggestions;
#[cfg(feature = "service")]
mod tables;
mod twin;
