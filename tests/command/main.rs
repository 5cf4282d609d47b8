//! The `linkcast` command, as users call it.

mod broker;
mod files;
mod harness;
mod replay;
mod service;
mod settings;
mod topics;
