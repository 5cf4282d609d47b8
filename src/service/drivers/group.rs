//! The drivers of the consumer group.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use super::worker::Context;
use crate::event::Frontier;
use crate::kafka::{self, GroupReader, Member};
use crate::replica::{GroupOffsets, Input};
use crate::service::Error;

const POLL: Duration = Duration::from_millis(10);

pub enum GroupCommand {
    Join,
    Leave,
    Commit(u64, GroupOffsets),
}

pub fn member(context: &Arc<Context>) -> Sender<GroupCommand> {
    context.driver("member", |context, commands| {
        let generation = Arc::<AtomicU64>::default();
        while let Ok(command) = commands.recv() {
            match command {
                GroupCommand::Join => match attend(context, &generation, &commands) {
                    Err(kafka::Error::DuplicateName { .. }) => {
                        context.inbox.send(Ok(Input::InstanceFenced))
                    }
                    outcome => outcome?,
                },
                GroupCommand::Commit(..) => context.inbox.send(Ok(Input::Committed(false))),
                GroupCommand::Leave => {}
            }
        }
        Ok(())
    })
}

/// One membership, until it is to leave.
fn attend(
    context: &Arc<Context>,
    generation: &Arc<AtomicU64>,
    commands: &Receiver<GroupCommand>,
) -> Result<(), kafka::Error> {
    let (Context { config, name, outputs, .. }, listening) = (&**context, Arc::clone(context));
    let listener = Box::new(move |generation, shards| {
        listening.inbox.send(Ok(Input::Assigned { generation, shards }))
    });
    let member = &Member::join(
        &config.cluster,
        [&config.group, name],
        outputs,
        Arc::clone(generation),
        listener,
    )?;
    thread::scope(|scope| {
        let (mut outcome, mut is_member, mut commit) = (Ok(()), true, None);
        // A commit blocks, and the group must be answered meanwhile.
        while is_member
            || commit.as_ref().is_some_and(|it: &thread::ScopedJoinHandle<()>| !it.is_finished())
        {
            outcome = outcome.and(member.poll(if is_member { Duration::ZERO } else { POLL }));
            is_member &= outcome.is_ok();
            match is_member.then(|| commands.recv_timeout(POLL)) {
                Some(Ok(GroupCommand::Commit(generation, offsets))) => {
                    commit = Some(scope.spawn(move || {
                        let is_taken = context.reply(member.commit(generation, &offsets));
                        context.inbox.send(Ok(Input::Committed(is_taken == Ok(true))));
                    }));
                }
                Some(Ok(GroupCommand::Leave) | Err(RecvTimeoutError::Disconnected)) => {
                    is_member = false
                }
                _ => {}
            }
        }
        outcome
    })
}

/// Takes the input's partitions.
pub fn fetcher(context: &Arc<Context>) -> Result<Sender<Frontier>, Error> {
    let reader = GroupReader::new(&context.config.cluster, &context.config.group)?;
    Ok(context.worker("fetcher", move |context, input| {
        Ok(Input::Fetched(reader.fetch(&input, &context.outputs)))
    }))
}
