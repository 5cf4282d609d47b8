//! The `linkcast` command, as users call it.

mod broker;
mod faults;
mod files;
mod harness;
mod http;
mod mock;
mod predict;
mod real;
mod replay;
mod service;
mod settings;
mod state;
mod suggestions;
mod topics;
