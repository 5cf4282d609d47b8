//! The `linkcast` command, as users call it.

mod broker;
mod faults;
mod files;
mod harness;
mod mock;
mod real;
mod replay;
mod service;
mod settings;
mod state;
mod topics;
