//! Starts the service's threads, runs them until one ends, and winds them down.
//!
//! A thread that talks to Kafka can hang on a frozen broker, so none is waited for without limit.

use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use parking_lot::RwLock;

use super::cycles::Cycles;
use super::publishing::{QUEUED_OUTPUTS, publish};
use super::refresher::Refresher;
use super::saver::Saver;
use super::start::Start;
use super::status::{NAP, Status};
use super::{Config, Error, Refusal, lookout, membership, verifier};
use crate::checkpoint::{Input, Store};
use crate::engine::Engine;
use crate::event::{Span, Time};
use crate::input::Translator;
use crate::kafka::{self, Batch, Catalog, Front, Outputs, Publisher, Reader, Recall, Rejects};

const BATCH_EVENTS: u64 = 4096;
const QUEUED_BATCHES: usize = 32;

pub fn run(config: Arc<Config>, engine: &RwLock<Engine>, status: Arc<Status>) -> Result<(), Error> {
    let Config { cluster, group, .. } = &*config;
    let mut translators = config.translators()?;
    let topics: Vec<String> = translators.iter().map(|it| it.topic().into()).collect();
    let plain = translators.iter().filter(|it| !it.is_table());
    let plain: Vec<String> = plain.map(|it| it.topic().into()).collect();
    let open = |folder| {
        Store::open(folder)?.with_remote(config.remote_state.as_deref(), &config.replica())
    };
    let store = config.state.as_deref().map(open).transpose()?;
    let catalog = Catalog::new(cluster)?;
    let found = store.as_ref().map(|store| Start::find(store, &catalog)).transpose()?.flatten();
    let mut start =
        Start::prepare(&config, &catalog, &mut translators, found, &mut engine.write())?;
    let (mut outputs, suggests) =
        (Outputs::with_prefix(&config.output), engine.read().settings().suggest > 0);
    if config.prepare_outputs {
        outputs.prepare(&catalog, suggests)?;
    }
    outputs.shards = outputs.count_shards(&catalog, suggests)?;
    let recall = Recall { cluster, catalog: &catalog, group, inputs: &topics, outputs: &outputs };
    let (found, predictions) = (recall.predictions()?, outputs.predictions.clone());
    recall.check_lists()?;
    let has_bootstrap = start.origin.bootstrap.is_some();
    let publisher = Publisher::new(outputs.clone(), has_bootstrap);
    status.update(|progress| progress.has_predictions = !found.front.is_empty());
    let rejects = Rejects::new(cluster, &outputs.rejected, found.front)?;
    let refresher = Refresher::new(&config, outputs.shards);
    if found.had_bootstrap && !has_bootstrap && !start.origin.is_partial {
        start.accept(&config, Refusal::MissingBootstrap(predictions.clone()))?;
    }
    let Start { origin, places, is_unsaved } = start;
    status.metrics.observe_start(origin.is_partial, outputs.shards);
    if origin.is_partial {
        tracing::warn!("the graph is partial: --accept-partial let it go without some events");
    }

    let (ends, applied) = (recall.ends()?, Front::from(&places[..]));
    let (topic, partitions) =
        (ends.topics(), places.iter().map(|it| it.partitions.len()).sum::<usize>());
    status.update(|progress| (progress.ends, progress.applied) = (ends, applied));
    let backlog = status.progress().lag();
    tracing::info!(topic, partitions, backlog, predictions, "reading");

    let (batch_sender, batches) = mpsc::sync_channel(QUEUED_BATCHES);
    let (output_sender, queued) = mpsc::sync_channel(QUEUED_OUTPUTS);
    let (news_sender, news) = mpsc::sync_channel(0);
    let (inputs, shards) = (topics.clone(), outputs.clone());
    let (start, events) = (places.clone(), engine.read().events());
    let time = engine.read().time();
    status.landmarks.lock().advance(places.clone());
    let crew = Crew { config: &config, status: &status };
    let threads = [
        crew.spawn("reader", move |config, status| {
            Ok(read(config, translators, start, (events, time), batch_sender, status)?)
        }),
        crew.spawn("publisher", |_, status| {
            let outcome = publish(publisher, rejects, queued, status);
            status.update(|progress| progress.has_published_all = true);
            Ok(outcome?)
        }),
        crew.spawn("member", move |config, status| {
            Ok(membership::keep(config, &inputs, &shards, news_sender, status)?)
        }),
        crew.spawn("lookout", move |_, status| {
            Ok(lookout::keep(&catalog, &topics, &outputs, status)?)
        }),
        crew.spawn("verifier", move |config, status| verifier::keep(config, &plain, status)),
    ];
    let saved = (!is_unsaved).then(|| places.clone());
    let saver = store.map(|store| Saver::new(&config, store, origin, saved, Arc::clone(&status)));
    let cycles = Cycles::new(&config, &status, engine, refresher, places, news, output_sender);
    let outcome = cycles.run(batches, saver);

    while !threads.iter().all(JoinHandle::is_finished) && !status.has_waited_enough() {
        thread::sleep(NAP);
    }
    if status.progress().publishing_since.is_some() {
        tracing::warn!("Kafka did not take the last cycle; the next start will publish it");
    }
    for thread in threads.into_iter().filter(JoinHandle::is_finished) {
        thread.join().map_err(|_| Error::Panicked)??;
    }
    outcome
}

struct Crew<'a> {
    config: &'a Arc<Config>,
    status: &'a Arc<Status>,
}

impl Crew<'_> {
    /// Starts a thread whose end, however it comes, stops the service.
    fn spawn(
        &self,
        name: &str,
        job: impl FnOnce(&Config, &Status) -> Result<(), Error> + Send + 'static,
    ) -> JoinHandle<Result<(), Error>> {
        let (config, status) = (Arc::clone(self.config), Arc::clone(self.status));
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            let _stop = status.stop_on_drop();
            job(&config, &status)
        });
        thread.expect("a thread starts")
    }
}

fn read(
    config: &Config,
    translators: Vec<Translator>,
    start: Vec<Input>,
    (mut events, time): (u64, Option<Time>),
    batches: SyncSender<Batch>,
    status: &Status,
) -> Result<(), kafka::Error> {
    let Config { cluster, group, quote_rejected, .. } = config;
    let mut reader = Reader::new(cluster, group, translators, start, time, *quote_rejected)?;
    // Declared last, so dropped first: closing a consumer can hang on a broker that is frozen.
    let batches = batches;
    while !status.is_stopping() {
        let progress = status.progress();
        // A cycle can only close between batches.
        let most = match config.every {
            Span::Events(cycle) => BATCH_EVENTS.min(cycle - events % cycle),
            Span::Time(_) => BATCH_EVENTS,
        };
        let batch = reader.read(&config.decoder(), &progress.ends, most as usize)?;
        events += batch.updates.len() as u64;
        let hindrance = reader.hindrance().map(ToString::to_string);
        match (&progress.hindrance, &hindrance) {
            (None, Some(cause)) => tracing::warn!("{cause}; reading is paused until it answers"),
            (Some(_), None) => tracing::info!("reading goes on"),
            _ => {}
        }
        status.update(|progress| progress.hindrance = hindrance);
        if batches.send(batch).is_err() {
            return Ok(());
        }
    }
    Ok(())
}
