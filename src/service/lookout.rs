//! Keeps asking how far the input topics go, and says when the answer is worth an operator's eye.

use std::time::{Duration, Instant};

use super::status::Status;
use crate::kafka::{Catalog, Error, Outputs};

const ROUND: Duration = Duration::from_millis(500);
/// After so long without a new message, say so.
const QUIET: Duration = Duration::from_secs(10);
/// A topic that is unknown for so long has been deleted.
const GONE: Duration = Duration::from_secs(30);

pub fn keep(
    catalog: &Catalog,
    topics: &[String],
    outputs: &Outputs,
    status: &Status,
) -> Result<(), Error> {
    let topic = topics.join(", ");
    let mut quiet_since = Some(Instant::now());
    let (mut missing_since, mut was_stuck) = (None, false);
    if status.progress().lag() == 0 {
        tracing::info!(topic, "no new data: there is nothing to read; waiting for events");
        quiet_since = None;
    }
    while status.rest(ROUND) {
        let before = status.progress();
        if !std::mem::replace(&mut was_stuck, before.output_is_stuck()) && was_stuck {
            tracing::warn!("Kafka is not taking the output; still trying");
        }
        if outputs.shards > 0
            && catalog.partitions(&outputs.suggestions).is_ok_and(|it| it as usize > outputs.shards)
        {
            return Err(Error::Repartitioned { topic: outputs.suggestions.clone() });
        }
        match catalog.front(topics) {
            Ok(ends) => {
                if before.trouble.is_some() {
                    tracing::info!(topic, "the topic can be read again");
                }
                if ends != before.ends || !before.applied.reach(&ends) {
                    quiet_since = Some(Instant::now());
                } else if quiet_since.take_if(|since| since.elapsed() >= QUIET).is_some() {
                    tracing::info!(
                        topic,
                        "no new data: the topic is read to its end; waiting for events"
                    );
                }
                missing_since = None;
                status.update(|progress| (progress.ends, progress.trouble) = (ends, None));
            }
            Err(error @ Error::NoSuchTopic { .. })
                if missing_since.get_or_insert_with(Instant::now).elapsed() >= GONE =>
            {
                return Err(error);
            }
            Err(error) => {
                if before.trouble.is_none() {
                    tracing::warn!("{error}; still trying");
                }
                status.update(|progress| progress.trouble = Some(error.to_string()));
            }
        }
    }
    Ok(())
}
