//! The thread that hands the cycles' output to Kafka.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::status::Status;
use crate::kafka::{Error, Front, Pen, Publisher, Rejects, Snapshot};
use crate::record::Record;
use crate::roster::Revision;

pub const QUEUED_OUTPUTS: usize = 8;
/// A transaction is dear, so refreshed lists gather for this long, or until none has come for a while.
const GATHERING: Duration = Duration::from_millis(500);
const LULL: Duration = Duration::from_millis(50);

pub enum Output {
    Rejects(Vec<Record>),
    /// What follows may be written to these shards.
    Pens(Vec<Pen>),
    /// Refreshed lists.
    Slice(Vec<Revision>, Front),
    /// With its corrections, and whether the replica has just come to hold all the shards that it was dealt.
    Cycle {
        corrections: Vec<Revision>,
        snapshot: Snapshot,
        is_settled: bool,
    },
}

pub fn publish(
    mut publisher: Publisher,
    mut rejects: Rejects,
    outputs: Receiver<Output>,
    status: &Status,
) -> Result<(), Error> {
    loop {
        let first = outputs.recv_timeout(LULL);
        let (is_idle, is_over) =
            (first.is_err(), matches!(first, Err(RecvTimeoutError::Disconnected)));
        status.update(|progress| progress.publishing_since = Some(Instant::now()));
        let (mut slices, mut latest, mut settles) = (0, None, false);
        for output in first.into_iter().chain(outputs.try_iter().take(QUEUED_OUTPUTS)) {
            match output {
                Output::Rejects(records) => rejects.hold(records),
                Output::Pens(pens) => {
                    pens.into_iter().for_each(|pen| publisher.take(pen));
                    publisher.leads().into_iter().for_each(|front| rejects.covered.join(front));
                }
                Output::Slice(revisions, front) => {
                    status.metrics.observe_revisions(&revisions);
                    publisher.revise(&revisions, &front, GATHERING)?;
                    slices += 1;
                }
                Output::Cycle { corrections, snapshot, is_settled } => {
                    status.metrics.observe_revisions(&corrections);
                    publisher.revise(&corrections, &snapshot.front, Duration::ZERO)?;
                    // A cycle that has been overtaken while Kafka was slow need not be sent.
                    (latest, settles) = (Some(snapshot), settles || is_settled);
                }
            }
        }
        // These go first, since nobody sends the rejects before a cycle that is out.
        rejects.covered.join(&status.progress().announced);
        let delivered = rejects.release(publisher.leads().is_some() || status.is_stopping())?;
        status.update(|progress| {
            progress.rejects_delivered += delivered;
            progress.unsent_slices -= slices;
        });
        let sent = latest.as_ref().map_or(Ok(0), |snapshot| publisher.predict(snapshot))?;
        publisher.commit(is_idle)?;
        let led = publisher.leads().cloned();
        status.metrics.published.inc_by(if led.is_some() { sent as u64 } else { 0 });
        if let Some(snapshot) = latest.filter(|_| settles || status.progress().is_live) {
            status.published.send_replace(snapshot.records);
            status.update(|it| (it.is_live, it.is_adrift) = (true, it.is_adrift && !settles));
        }
        status.update(|progress| (progress.publishing_since, progress.led) = (None, led));
        if is_over {
            return Ok(());
        }
    }
}
