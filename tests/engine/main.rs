//! The engine against a slow and obvious twin, on seeded streams.

mod checkpoints;
mod lists;
mod quality;
mod streams;
mod twin;
