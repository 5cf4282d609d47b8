//! Starts the service's threads, runs them until one ends, and winds them down.
//!
//! A thread that talks to Kafka can hang on a frozen broker, so none is waited for without limit.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::RwLock;

use super::cycles::{Cycles, Output};
use super::refresher::Refresher;
use super::saver::Saver;
use super::start::Start;
use super::status::{NAP, Status};
use super::{Config, Error, Refusal, lookout};
use crate::checkpoint::{Input, Store};
use crate::engine::Engine;
use crate::event::Span;
use crate::input::Translator;
use crate::kafka::{self, Batch, Catalog, Front, Outputs, Publisher, Reader};
use crate::roster::Revision;

const BATCH_EVENTS: u64 = 4096;
const QUEUED_BATCHES: usize = 32;
const QUEUED_OUTPUTS: usize = 8;
/// An idle producer still has its news to take in.
const IDLE: Duration = Duration::from_secs(1);
const COMMIT_EVERY: Duration = Duration::from_secs(2);

pub fn run(config: Arc<Config>, engine: &RwLock<Engine>, status: Arc<Status>) -> Result<(), Error> {
    let Config { cluster, group, .. } = &*config;
    let mut translators = config.translators()?;
    let topics: Vec<String> = translators.iter().map(|it| it.topic().into()).collect();
    let store = config.state.as_deref().map(Store::open).transpose()?;
    let found = store.as_ref().map(Store::load).transpose()?.flatten();
    let catalog = Catalog::new(cluster)?;
    let mut start =
        Start::prepare(&config, &catalog, &mut translators, found, &mut engine.write())?;
    let outputs = Outputs::with_prefix(&config.output);
    if config.prepare_outputs {
        outputs.prepare(&catalog, engine.read().settings().suggest > 0)?;
    }
    let predictions = outputs.predictions.clone();
    let refresher = Refresher::start(&config, &topics, &outputs);
    let has_bootstrap = start.origin.bootstrap.is_some();
    let publisher = Publisher::start(cluster, &catalog, group, &topics, has_bootstrap, outputs)?;
    if publisher.found_bootstrap() && !has_bootstrap && !start.origin.is_partial {
        start.accept(&config, Refusal::MissingBootstrap(predictions.clone()))?;
    }
    let Start { origin, places, is_unsaved } = start;
    status.metrics.observe_start(origin.is_partial);
    if origin.is_partial {
        tracing::warn!("the graph is partial: --accept-partial let it go without some events");
    }

    let (ends, applied) = (catalog.front(topics.iter().map(|it| &**it))?, Front::from(&places[..]));
    let (topic, partitions) =
        (ends.topics(), places.iter().map(|it| it.partitions.len()).sum::<usize>());
    status.update(|progress| (progress.ends, progress.applied) = (ends, applied));
    let backlog = status.progress().lag();
    tracing::info!(topic, partitions, backlog, predictions, "reading");

    let (batch_sender, batches) = mpsc::sync_channel(QUEUED_BATCHES);
    let (output_sender, outputs) = mpsc::sync_channel(QUEUED_OUTPUTS);
    let (start, events) = (places.clone(), engine.read().events());
    let crew = Crew { config: &config, status: &status };
    let threads = [
        crew.spawn("reader", move |config, status| {
            read(config, translators, start, events, batch_sender, status)
        }),
        crew.spawn("publisher", |_, status| publish(publisher, outputs, status)),
        crew.spawn("lookout", move |_, status| lookout::keep(&catalog, &topics, status)),
    ];
    let saved = (!is_unsaved).then(|| places.clone());
    let saver = store.map(|store| Saver::new(&config, store, origin, saved, Arc::clone(&status)));
    let cycles = Cycles::new(&config, &status, engine, refresher, places, output_sender);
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
        job: impl FnOnce(&Config, &Status) -> Result<(), kafka::Error> + Send + 'static,
    ) -> JoinHandle<Result<(), kafka::Error>> {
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
    mut events: u64,
    batches: SyncSender<Batch>,
    status: &Status,
) -> Result<(), kafka::Error> {
    let Config { cluster, group, quote_rejected, .. } = config;
    let mut reader = Reader::new(cluster, group, translators, start, *quote_rejected)?;
    // Declared last, so dropped first: closing a consumer can hang on a broker that is frozen.
    let batches = batches;
    let mut last_commit = Instant::now();
    while !status.is_stopping() {
        let progress = status.progress();
        if last_commit.elapsed() >= COMMIT_EVERY && progress.trouble.is_none() {
            reader.commit(&progress.applied);
            last_commit = Instant::now();
        }
        // A cycle can only close between batches.
        let most = match config.every {
            Span::Events(cycle) => BATCH_EVENTS.min(cycle - events % cycle),
            Span::Time(_) => BATCH_EVENTS,
        };
        let batch = reader.read(&config.decoder(), &progress.ends, most as usize)?;
        events += if batch.is_snapshot { 0 } else { batch.events.len() as u64 };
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
    reader.commit(&Front::from(&reader.places()[..]));
    Ok(())
}

fn publish(
    mut publisher: Publisher,
    outputs: Receiver<Output>,
    status: &Status,
) -> Result<(), kafka::Error> {
    loop {
        let first = match outputs.recv_timeout(IDLE) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            received => received.ok(),
        };
        status.update(|progress| progress.publishing_since = Some(Instant::now()));
        let revise = |revisions: &[Revision], front: &Front| {
            status.metrics.observe_revisions(revisions);
            publisher.revise(revisions, front)
        };
        let (mut rejects, mut slices, mut latest) = (0, 0, None);
        for output in first.into_iter().chain(outputs.try_iter().take(QUEUED_OUTPUTS)) {
            match output {
                Output::Rejects(records) => {
                    publisher.reject(&records)?;
                    rejects += records.len() as u64;
                }
                Output::Slice(revisions, front) => {
                    revise(&revisions, &front)?;
                    slices += 1;
                }
                Output::Cycle(corrections, snapshot) => {
                    revise(&corrections, &snapshot.front)?;
                    // A cycle that has been overtaken while Kafka was slow need not be sent.
                    latest = Some(snapshot);
                }
            }
        }
        // These go first. Once a cycle is out its corrections are too, and no later run will send
        // the rejects before it.
        publisher.flush()?;
        status.update(|progress| {
            progress.rejects_delivered += rejects;
            progress.unsent_slices -= slices;
        });
        if let Some(snapshot) = latest
            && let Some(sent) = publisher.publish(&snapshot)?
        {
            status.metrics.published.inc_by(sent as u64);
            status.published.send_replace(snapshot.records);
            status.update(|progress| progress.is_live = true);
        }
        status.update(|progress| progress.publishing_since = None);
    }
}
