//! `linkcast replay`: reading, ranking and printing each run on their own thread.

use std::io::{self, Write};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, Scope};
use std::time::SystemTime;

use clap::Args;
use indicatif::ProgressBar;
use itertools::{Either, Itertools};
use linkcast::input::{Log, LogError};
use linkcast::record::Record;
use linkcast::{Event, Settings, Span, Time};

use super::flags::{EngineFlags, LogFlags};
use super::output::{self, Format};
use super::{Common, WrongCall, lists, summary};

const EVERY: Span = Span::Events(10_000);
/// The default for `--boost-every` and `--horizon`.
const CYCLES: u32 = 10;
const BATCH_EVENTS: usize = 4096;
const QUEUED: usize = 8;
const SHOWN_USERS: usize = 3;

#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    log: LogFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

impl Replay {
    pub fn run(self, common: &Common) -> anyhow::Result<()> {
        let every = self.engine.every.unwrap_or(EVERY);
        let boost_every = self.engine.boost_every.unwrap_or(every.times(CYCLES));
        let engine = self.engine.engine(every.times(CYCLES), 0, common.seed)?;
        let mut replay = linkcast::Replay::new(engine, every, boost_every);
        let log = self.log.open()?;
        let progress = output::progress(log.length());

        let last = thread::scope(|scope| {
            let (sender, cycles) = mpsc::sync_channel::<Vec<Record>>(QUEUED);
            let printer = scope.spawn(|| {
                let out = &mut output::stdout();
                let mut printed = cycles.into_iter().filter(|_| common.format() == Format::Json);
                printed.try_for_each(|records| output::json_lines(out, records))
            });
            let events = read_ahead(log, scope);
            // From inside the pool, parallel work starts without waking a thread first.
            let last = rayon::scope(|_| self.drive(&mut replay, events, sender, &progress));
            printer.join().expect("printing does not panic")?;
            last
        })?;
        progress.finish_and_clear();
        tracing::debug!("{:?}", replay.engine().ranking_work());
        summary::print(&last, common.format())?;
        let Settings { suggest, suggest_by, .. } = *replay.engine().settings();
        let lists = replay.engine().all_suggestions(suggest_by, suggest);
        match common.format() {
            Format::Json if suggest > 0 => lists::print_users(lists, Format::Json)?,
            Format::People if suggest > 0 => {
                writeln!(
                    io::stdout(),
                    "\nSuggestions for the first users (--json has everyone's)"
                )?;
                lists::print_users(lists.take(SHOWN_USERS), Format::People)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Sends each cycle but the last, which it returns.
    fn drive(
        &self,
        replay: &mut linkcast::Replay,
        events: impl Iterator<Item = Result<Event, LogError>>,
        cycles: SyncSender<Vec<Record>>,
        progress: &ProgressBar,
    ) -> anyhow::Result<Vec<Record>> {
        let needing_times = self.engine.needing_times();
        let mut clock = Time::MIN;
        for event in events {
            let event = event?;
            if let (Some(flag), None) = (needing_times, event.time.or(replay.engine().time())) {
                Err(WrongCall(format!("{flag} is a duration, but the log has no times")))?;
            }
            if event.time > Some(clock) {
                clock = SystemTime::now().into();
                replay.engine_mut().set_clock(clock);
            }
            if let Some(records) = replay.push(&event) {
                cycles.send(records)?;
                progress.set_position(replay.engine().events());
            }
            replay.engine().check_size()?;
        }
        Ok(replay.finish())
    }
}

/// Reads files on another thread. Standard input is not batched, so that no event is held back.
fn read_ahead<'scope>(
    mut log: Log,
    scope: &'scope Scope<'scope, '_>,
) -> impl Iterator<Item = Result<Event, LogError>> + use<> {
    if log.length().is_none() {
        return Either::Left(log);
    }
    let (sender, batches) = mpsc::sync_channel(QUEUED);
    scope.spawn(move || {
        let batches = std::iter::repeat_with(|| log.by_ref().take(BATCH_EVENTS).try_collect());
        let is_more = |batch: &Result<Vec<Event>, _>| !batch.as_ref().is_ok_and(Vec::is_empty);
        batches.take_while(is_more).try_for_each(|batch| sender.send(batch))
    });
    Either::Right(batches.into_iter().flatten_ok())
}
