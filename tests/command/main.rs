//! The `linkcast` command, as users call it.

mod broker;
mod faults;
mod files;
mod harness;
mod http;
mod mock;
mod real;
mod replay;
mod service;
mod settings;
mod state;
mod study;
mod suggestions;
mod topics;
