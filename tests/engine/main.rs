//! The engine against a slow and obvious twin, on seeded streams.

mod checkpoints;
mod erasure;
mod learned;
mod library;
mod lists;
mod quality;
mod roster;
mod spam;
mod streams;
mod suggestions;
mod tables;
mod twin;
