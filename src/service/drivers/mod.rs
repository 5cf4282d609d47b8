//! The threads around the replica. They carry out its effects, and make no decisions.
//!
//! Each request that can block has a thread of its own, so a frozen broker or a slow disk never
//! holds up the replica. All replies come back through one channel.

mod group;
mod input;
mod output;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Instant, SystemTime};

use super::shared::Shared;
use super::start::{Prepared, prepare};
use super::{Config, Error};
use crate::checkpoint::{Store, TopicState, UnfinishedCheckpoint};
use crate::engine::Engine;
use crate::event::Frontier;
use crate::kafka;
use crate::record::Record;
use crate::replica::{
    Effect, Fault, Input, Lease, Message, Now, Observation, RankingJob, Replica, Shard,
};
use group::GroupCommand;
use worker::{Context, Inbox};

/// Stops the replica when it is dropped.
pub struct Stopper(Inbox);

impl Drop for Stopper {
    fn drop(&mut self) {
        self.0.send(Ok(Input::Stop));
    }
}

/// Starts the replica's thread, which tells `finish` how it ended.
pub fn start(
    config: Config,
    engine: Engine,
    shared: Arc<Shared>,
    finish: impl FnOnce(Result<(), Error>) + Send + 'static,
) -> Stopper {
    let (sender, inputs) = mpsc::channel();
    let inbox = Inbox(sender.clone());
    // Not a tokio task, which the runtime would wait for even if a broker never answers it.
    worker::spawn("replica", move || finish(run(config, engine, &shared, inbox, &inputs)));
    Stopper(Inbox(sender))
}

fn run(
    config: Config,
    mut engine: Engine,
    shared: &Arc<Shared>,
    inbox: Inbox,
    inputs: &Receiver<Result<Input, Error>>,
) -> Result<(), Error> {
    let Prepared { start, store, deserializers, outputs } = prepare(&config, &mut engine)?;
    shared.metrics.observe_start(start.origin.is_partial, start.shards);
    let topics = start.inputs.iter().map(|input| input.topic.clone()).collect();
    let context = Arc::new(Context { name: config.replica(), config, topics, outputs, inbox });
    let reader = input::reader(&context, deserializers, start.inputs.clone(), &engine);
    let mut drivers = Drivers::new(&context, shared, store, reader)?;
    let mut replica = Replica::new(engine, context.config.timing(), start, Instant::now());
    shared.set_status(replica.status());

    let mut first_error = None;
    loop {
        let waiting = inputs.recv_timeout(replica.timeout(Instant::now())).into_iter();
        let query_time = std::mem::take(&mut *shared.query_time.lock());
        let queried = (!query_time.is_zero()).then_some(Ok(Input::Queried(query_time)));
        for input in waiting.chain(queried).chain(inputs.try_iter()).chain([Ok(Input::Tick)]) {
            let input = match input {
                Ok(input) => input,
                // The engine may be broken, so it must not be saved.
                Err(Error::Panicked) => return Err(Error::Panicked),
                Err(error) => {
                    first_error.get_or_insert(error);
                    Input::Stop
                }
            };
            let now = Now { instant: Instant::now(), wall: SystemTime::now().into() };
            for effect in replica.step(now, input) {
                if let Some(outcome) = drivers.carry_out(effect, replica.engine()) {
                    let outcome = outcome.map_err(|fault| error_of(fault, &context, shared));
                    return first_error.map_or(outcome, Err);
                }
            }
            let status = replica.status();
            shared.history.lock().offer(now, &status);
            shared.set_status(status);
        }
    }
}

/// The channels to the threads. Each thread ends when its channel is dropped.
struct Drivers {
    context: Arc<Context>,
    shared: Arc<Shared>,
    reader: Sender<(usize, Arc<Frontier>)>,
    poller: Sender<()>,
    verifier: Sender<(Vec<TopicState>, bool)>,
    group: Sender<GroupCommand>,
    fetcher: Sender<Frontier>,
    restorer: Sender<Vec<Shard>>,
    producers: BTreeMap<Lease, Sender<Vec<Message>>>,
    rejects: Sender<Vec<Record>>,
    ranker: Sender<Box<RankingJob>>,
    checkpointer: Sender<Box<UnfinishedCheckpoint>>,
}

impl Drivers {
    fn new(
        context: &Arc<Context>,
        shared: &Arc<Shared>,
        store: Option<Store>,
        reader: Sender<(usize, Arc<Frontier>)>,
    ) -> Result<Drivers, Error> {
        // In the replica's own pool, a long ranking would take the threads that events need.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
        let pool = pool.thread_name(|_| "ranker".into()).build().expect("threads start");
        let ranker = context.worker("ranker", move |_, job: Box<RankingJob>| {
            Ok(Input::Ranked(pool.install(|| job.run()).into()))
        });
        let for_saves = Arc::clone(shared);
        let checkpointer =
            context.worker("checkpointer", move |_, checkpoint: Box<UnfinishedCheckpoint>| {
                let (store, began) =
                    (store.as_ref().expect("there is a state folder"), Instant::now());
                let saved = store.save(checkpoint.finish());
                for_saves.metrics.observe_save(saved.as_ref().ok().copied(), began.elapsed());
                Ok(Input::Saved(saved.map(drop).map_err(|error| error.to_string())))
            });
        Ok(Drivers {
            reader,
            poller: input::poller(context)?,
            verifier: input::verifier(context)?,
            group: group::member(context),
            fetcher: group::fetcher(context)?,
            restorer: output::restorer(context)?,
            producers: BTreeMap::new(),
            rejects: output::rejects(context)?,
            ranker,
            checkpointer,
            context: Arc::clone(context),
            shared: Arc::clone(shared),
        })
    }

    /// Returns the outcome if the effect is the exit. A thread that is gone has reported why.
    fn carry_out(&mut self, effect: Effect, engine: &Engine) -> Option<Result<(), Fault>> {
        match effect {
            Effect::Read { credits, ends } => _ = self.reader.send((credits, ends)),
            Effect::Poll => _ = self.poller.send(()),
            Effect::Verify { inputs, also_settings } => {
                _ = self.verifier.send((inputs, also_settings))
            }
            Effect::Join => _ = self.group.send(GroupCommand::Join),
            Effect::Leave => _ = self.group.send(GroupCommand::Leave),
            Effect::Commit { generation, offsets } => {
                _ = self.group.send(GroupCommand::Commit(generation, offsets))
            }
            Effect::Fetch => _ = self.fetcher.send(self.shared.status().ends.clone()),
            Effect::Fence(lease) => {
                _ = self.producers.insert(lease, output::producer(&self.context, lease))
            }
            Effect::Restore(shards) => _ = self.restorer.send(shards),
            Effect::Write(lease, messages) => _ = self.producers[&lease].send(messages),
            Effect::Close(lease) => _ = self.producers.remove(&lease),
            Effect::WriteRejects(records) => _ = self.rejects.send(records),
            Effect::Rank(job) => _ = self.ranker.send(job),
            Effect::Save(checkpoint) => _ = self.checkpointer.send(checkpoint),
            Effect::Share(read_view) => self.shared.set_read_view(read_view),
            Effect::Serve(records) => _ = self.shared.published.send_replace(records),
            Effect::Observe(observation) => {
                if let Observation::Cycle(records) = &observation {
                    self.shared.history.lock().note(records);
                }
                self.shared.metrics.observe(observation, engine);
            }
            Effect::Exit(outcome) => return Some(outcome),
        }
        None
    }
}

fn error_of(
    fault: Fault,
    Context { config, name, outputs, .. }: &Context,
    shared: &Shared,
) -> Error {
    match fault {
        Fault::TooLarge(too_large) => too_large.into(),
        Fault::Halted { topic, partition, offset, cause } => {
            kafka::Error::Halted { topic, partition, offset, cause: cause.into() }.into()
        }
        Fault::DuplicateName => {
            kafka::Error::DuplicateName { group: config.group.clone(), name: name.clone() }.into()
        }
        Fault::Repartitioned => {
            kafka::Error::Repartitioned { topic: outputs.suggestions.clone() }.into()
        }
        Fault::MissingTopic(topic) => kafka::Error::NoSuchTopic { topic }.into(),
        Fault::Unsaved(Some(cause)) => Error::Unsaved(cause),
        Fault::Unsaved(None) => Error::Overdue { has_checkpoint: shared.status().has_checkpoint },
    }
}
