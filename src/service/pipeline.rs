//! Checks the topics, then runs the service's threads until one of them ends.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, SystemTime};

use super::cycles::{Cycles, Output};
use super::status::Status;
use super::{Config, lookout};
use crate::engine::Engine;
use crate::event::Span;
use crate::input::Decoder;
use crate::kafka::{Batch, Catalog, Error, Offsets, Outputs, Publisher, Reader};

const BATCH_EVENTS: u64 = 4096;
const QUEUED_BATCHES: usize = 32;
const QUEUED_OUTPUTS: usize = 4;
/// An idle producer still has its news to take in.
const IDLE: Duration = Duration::from_secs(1);

type Job<'a> = Box<dyn FnOnce() -> Result<(), Error> + Send + 'a>;

pub fn run(config: &Config, engine: Engine, status: &Status) -> Result<(), Error> {
    let Config { cluster, topic, group, .. } = config;
    let catalog = Catalog::new(cluster)?;
    let start = catalog.beginnings(topic)?;
    if let Some((partition, first)) = start.iter().find(|&(_, first)| first > 0) {
        if !config.accept_partial {
            return Err(Error::BeginningDeleted { topic: topic.clone(), partition, first });
        }
        tracing::warn!(topic, "Kafka has deleted the topic's beginning; the graph is partial");
    }
    let outputs = Outputs::with_prefix(&config.output);
    if config.prepare_outputs {
        outputs.prepare(&catalog)?;
    }
    let predictions = outputs.predictions.clone();
    let publisher = Publisher::start(cluster, &catalog, group, topic, outputs)?;
    let ends = catalog.ends(topic)?;
    status.update(|progress| (progress.ends, progress.applied) = (ends, start.clone()));
    let backlog: i64 = status.progress().lags().map(|(_, lag)| lag).sum();
    tracing::info!(topic, partitions = start.0.len(), backlog, predictions, "reading");

    let (batch_sender, batches) = mpsc::sync_channel(QUEUED_BATCHES);
    let (output_sender, outputs) = mpsc::sync_channel(QUEUED_OUTPUTS);
    thread::scope(|scope| {
        let jobs: [(&str, Job); 3] = [
            ("lookout", Box::new(|| lookout::keep(&catalog, topic, status))),
            ("reader", Box::new(|| read(config, &start, batch_sender, status))),
            ("publisher", Box::new(|| publish(publisher, outputs, status))),
        ];
        let threads = jobs.map(|(name, job)| {
            let thread = thread::Builder::new().name(name.into()).spawn_scoped(scope, || {
                let _stop = status.stop_on_drop();
                job()
            });
            thread.expect("a thread starts")
        });
        let stop = status.stop_on_drop();
        Cycles::new(config, engine, status).run(batches, output_sender);
        drop(stop);
        threads.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
    })
}

fn read(
    config: &Config,
    start: &Offsets,
    batches: SyncSender<Batch>,
    status: &Status,
) -> Result<(), Error> {
    let Config { cluster, group, topic, time_unit, quote_rejected, .. } = config;
    let mut reader = Reader::new(cluster, group, topic, start, *quote_rejected)?;
    // Declared last, so dropped first: closing a consumer can hang on a broker that is frozen.
    let batches = batches;
    let mut events = 0;
    while !status.is_stopping() {
        let decoder = Decoder { time_unit: *time_unit, clock: SystemTime::now().into() };
        // A cycle can only close between batches.
        let most = match config.every {
            Span::Events(cycle) => BATCH_EVENTS.min(cycle - events % cycle),
            Span::Time(_) => BATCH_EVENTS,
        };
        let batch = reader.read(&decoder, &status.progress().ends, most as usize)?;
        events += batch.events.len() as u64;
        if batches.send(batch).is_err() {
            break;
        }
    }
    Ok(())
}

fn publish(
    mut publisher: Publisher,
    outputs: Receiver<Output>,
    status: &Status,
) -> Result<(), Error> {
    loop {
        let first = match outputs.recv_timeout(IDLE) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            received => received.ok(),
        };
        // A cycle that has been overtaken while Kafka was slow need not be sent.
        let (mut rejects, mut latest) = (Vec::new(), None);
        for output in first.into_iter().chain(outputs.try_iter().take(QUEUED_OUTPUTS)) {
            match output {
                Output::Rejects(records) => rejects.extend(records),
                Output::Cycle { snapshot, is_live } => latest = Some((snapshot, is_live)),
            }
        }
        // Rejects go first: once a header is past them, no later run will send them.
        publisher.reject(&rejects)?;
        if let Some((snapshot, is_live)) = latest
            && let Some(sent) = publisher.publish(&snapshot)?
        {
            status.metrics.published.inc_by(sent as u64);
            status.update(|progress| progress.is_live = is_live);
            status.published.send_replace(snapshot.records);
        }
    }
}
