//! The drivers that write the output topics, and read them back.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use super::worker::Context;
use crate::kafka::{Admin, RejectProducer, Restorer, ShardProducer};
use crate::record::Record;
use crate::replica::{Input, Lease, Message, Shard};
use crate::service::Error;

/// Fences the lease's shard, and then takes its transactions.
pub fn producer(context: &Arc<Context>, lease: Lease) -> Sender<Vec<Message>> {
    context.driver("producer", move |context, transactions| {
        let started = context.reply(ShardProducer::start(
            &context.config.cluster,
            &context.outputs,
            lease.shard,
        ));
        context
            .inbox
            .send(Ok(Input::Fenced(lease, started.as_ref().map(drop).map_err(String::clone))));
        let Ok(producer) = started else { return Ok(()) };
        for messages in transactions {
            let messages: Vec<Message> = messages;
            context.inbox.send(Ok(Input::Written(lease, context.reply(producer.write(&messages)))));
        }
        Ok(())
    })
}

pub fn restorer(context: &Arc<Context>) -> Result<Sender<Vec<Shard>>, Error> {
    let admin = Admin::new(&context.config.cluster)?;
    Ok(context.worker("restorer", move |context, shards: Vec<Shard>| {
        let Context { config, topics: inputs, outputs, .. } = context;
        let restorer = Restorer {
            cluster: &config.cluster,
            admin: &admin,
            group: &config.group,
            inputs,
            outputs,
        };
        let published = restorer.restore(&shards).and_then(|published| {
            // The settings were checked at start, but an empty shard's topic may be a new one.
            let is_empty = |shard| published.output_ends.get(shard).is_none_or(|&end| end == 0);
            if config.prepare_outputs && shards.iter().any(is_empty) {
                restorer.check_settings()?;
            }
            Ok(published)
        });
        Ok(Input::Restored(context.reply(published)))
    }))
}

pub fn rejects(context: &Arc<Context>) -> Result<Sender<Vec<Record>>, Error> {
    let producer = RejectProducer::new(&context.config.cluster, &context.outputs)?;
    Ok(context.worker("rejects", move |_, records: Vec<Record>| {
        producer.write(&records)?;
        Ok(Input::RejectsWritten)
    }))
}
