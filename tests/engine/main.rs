//! The engine against a slow and obvious twin, on seeded streams.

mod checkpoints;
mod erasure;
mod learned;
mod lists;
mod quality;
mod roster;
mod streams;
mod suggestions;
mod twin;
