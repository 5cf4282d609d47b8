//! Studies of whole graphs against a slow and obvious twin, on seeded graphs.

mod experiments;
mod measures;
mod shape;
mod twin;
