//! A thread that turns each request into one input for the replica.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use crate::kafka::{self, Outputs};
use crate::replica::{Input, Reply};
use crate::service::{Config, Error};

/// Where inputs for the replica go. An error is a fatal one, and stops it.
pub struct Inbox(pub Sender<Result<Input, Error>>);

impl Inbox {
    /// Once the replica has ended, nothing needs to be heard.
    pub fn send(&self, input: Result<Input, Error>) {
        let _ = self.0.send(input);
    }
}

/// What all drivers know.
pub struct Context {
    pub config: Config,
    /// The replica's name in the group.
    pub name: String,
    pub topics: Vec<String>,
    pub outputs: Outputs,
    pub inbox: Inbox,
}

impl Context {
    /// Starts a thread that takes requests until the returned channel is dropped.
    pub fn driver<Request: Send + 'static>(
        self: &Arc<Self>,
        name: &str,
        run: impl FnOnce(&Arc<Context>, Receiver<Request>) -> Result<(), Error> + Send + 'static,
    ) -> Sender<Request> {
        let ((sender, requests), context) = (mpsc::channel(), Arc::clone(self));
        spawn(name, move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| run(&context, requests)));
            if let Err(error) = outcome.unwrap_or(Err(Error::Panicked)) {
                context.inbox.send(Err(error));
            }
        });
        sender
    }

    /// A driver that answers each request in turn.
    pub fn worker<Request: Send + 'static>(
        self: &Arc<Self>,
        name: &str,
        mut answer: impl FnMut(&Context, Request) -> Result<Input, Error> + Send + 'static,
    ) -> Sender<Request> {
        self.driver(name, move |context, requests| {
            requests.into_iter().for_each(|request| context.inbox.send(answer(context, request)));
            Ok(())
        })
    }

    /// The reply to a request. A fatal error also stops the replica.
    pub fn reply<T>(&self, outcome: Result<T, kafka::Error>) -> Reply<T> {
        outcome.map_err(|error| {
            let cause = error.to_string();
            if !error.is_transient() {
                self.inbox.send(Err(error.into()));
            }
            cause
        })
    }
}

pub fn spawn(name: &str, job: impl FnOnce() + Send + 'static) {
    thread::Builder::new().name(name.into()).spawn(job).expect("a thread starts");
}
