//! The drivers that read the input topics, their ends and their fingerprints.

use std::sync::Arc;
use std::sync::mpsc::{Sender, TryRecvError};

use super::worker::Context;
use crate::checkpoint::TopicState;
use crate::engine::Engine;
use crate::event::{Frontier, Span};
use crate::input::Deserializer;
use crate::kafka::{self, Admin, Reader, Scanner, TopicHistory};
use crate::replica::{Ends, Input, PollError};
use crate::service::start::check_not_compacted;
use crate::service::{Config, Error};

const BATCH_EVENTS: u64 = 4096;

/// Takes credits for batches, each time with the input's ends.
pub fn reader(
    context: &Arc<Context>,
    deserializers: Vec<Deserializer>,
    start: Vec<TopicState>,
    engine: &Engine,
) -> Sender<(usize, Arc<Frontier>)> {
    let (mut events, time) = (engine.events(), engine.time());
    context.driver("reader", move |context, grants| {
        let config @ Config { cluster, group, quote_rejected, every, .. } = &context.config;
        let mut last_sent = (start.clone(), None);
        let mut reader = Reader::new(cluster, group, deserializers, start, time, *quote_rejected)?;
        let Ok((window, mut ends)): Result<(usize, Arc<Frontier>), _> = grants.recv() else {
            return Ok(());
        };
        let (mut credits, mut error) = (window, None);
        // An error waits until the batches before it have been applied, and so their credits are back.
        while error.is_none() || credits < window {
            let must_wait = credits == 0 || error.is_some();
            match if must_wait {
                grants.recv().or(Err(TryRecvError::Disconnected))
            } else {
                grants.try_recv()
            } {
                Ok((more, newer)) => (credits, ends) = (credits + more, newer),
                Err(TryRecvError::Disconnected) => return Ok(()),
                Err(TryRecvError::Empty) => {
                    // A cycle can only close between batches.
                    let room = if let Span::Events(cycle) = every {
                        cycle - events % cycle
                    } else {
                        u64::MAX
                    };
                    match reader.read(&config.decoder(), &ends, room.min(BATCH_EVENTS) as usize) {
                        Ok(batch)
                            if (&batch.inputs, &batch.pause) == (&last_sent.0, &last_sent.1) => {}
                        Ok(batch) => {
                            (credits, events) = (credits - 1, events + batch.updates.len() as u64);
                            last_sent = (batch.inputs.clone(), batch.pause.clone());
                            context.inbox.send(Ok(Input::Read(batch)));
                        }
                        Err(cause) => error = Some(cause),
                    }
                }
            }
        }
        // Closing a consumer can hang on a broker that is frozen, so this goes first.
        error.into_iter().for_each(|error| context.inbox.send(Err(error.into())));
        Ok(())
    })
}

pub fn poller(context: &Arc<Context>) -> Result<Sender<()>, Error> {
    let (committed, uncommitted) =
        (Admin::new(&context.config.cluster)?, Admin::uncommitted(&context.config.cluster)?);
    Ok(context.worker("poller", move |Context { topics, outputs, .. }, ()| {
        let poll = || {
            let (stable, high) = (committed.frontier(topics)?, uncommitted.frontier(topics)?);
            Ok(Ends { stable, high, outputs: outputs.ends(&uncommitted)? })
        };
        Ok(Input::Polled(poll().map_err(|error: kafka::Error| PollError {
            cause: error.to_string(),
            missing_topic: if let kafka::Error::NoSuchTopic { topic } = error {
                Some(topic)
            } else {
                None
            },
        })))
    }))
}

/// Takes the fingerprints, and whether to read the topics' settings too.
pub fn verifier(context: &Arc<Context>) -> Result<Sender<(Vec<TopicState>, bool)>, Error> {
    let config = &context.config;
    let (admin, scanner) =
        (Admin::new(&config.cluster)?, Scanner::for_samples(&config.cluster, &config.group)?);
    let plain =
        config.deserializers()?.into_iter().filter(|it| !it.is_table() && !config.accept_partial);
    let plain: Vec<String> = plain.map(|it| it.topic().into()).collect();
    Ok(context.worker("verifier", move |_, (inputs, also_settings): (Vec<TopicState>, bool)| {
        let mut is_verified = true;
        for TopicState { topic, partitions } in &inputs {
            let holds = admin.beginnings(topic).and_then(|beginnings| {
                TopicHistory { scanner: &scanner, topic, beginnings }
                    .holds(partitions, &admin.ends(topic)?)
            });
            // A broker that does not answer is reported by the poller.
            is_verified &= holds.is_ok();
            if let Ok(false) = holds {
                Err(kafka::Error::Recreated { topic: topic.clone() })?;
            }
        }
        for topic in plain.iter().filter(|_| also_settings && is_verified) {
            match check_not_compacted(&admin, topic) {
                Err(Error::Kafka(error)) => tracing::warn!("{error}; still trying"),
                outcome => outcome?,
            }
        }
        Ok(Input::Verified(is_verified))
    }))
}
