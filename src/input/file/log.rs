//! Archived events, in time order.
//!
//! A file is first read through, so that a bad row stops a command before it has had any effect.
//! One that is in order is then streamed. Only one that is not, or a pipe, is held in memory.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use itertools::Itertools;
use rayon::slice::ParallelSliceMut;

use super::dialect::Reading;
use super::error::LogError;
use super::source::Source;
use crate::event::{Event, Op, Time};
use crate::input::value::Picked;

/// A live stream has no end to wait for, so its times are checked after so many rows.
const TELLING_ROWS: u64 = 1000;
const BATCH_ROWS: u64 = 512;

/// An event and its place in the order: its own time, or else that of the row above.
type Placed = (Time, Event);

/// Adds to a batch, and tells whether there may be more.
type Supply = Box<dyn FnMut(&mut Vec<Placed>) -> Result<bool, LogError> + Send>;

/// The events of one or more files, or of standard input.
pub struct Log {
    ready: std::vec::IntoIter<Placed>,
    rest: Option<Supply>,
    /// What ends the log, once the events before it are taken.
    fault: Option<LogError>,
    length: Option<u64>,
    descriptions: Vec<String>,
    skipped: Vec<Arc<AtomicU64>>,
}

impl Log {
    /// Opens files, to be read in time order. Equal times keep the order of files and rows.
    pub fn open(paths: &[impl AsRef<Path>], reading: impl Into<Reading>) -> Result<Log, LogError> {
        let reading = reading.into();
        let logs = paths.iter().map(|path| Log::in_order(path.as_ref(), &reading));
        let mut logs: Vec<Log> = logs.try_collect()?;
        if logs.len() == 1 {
            return Ok(logs.remove(0));
        }
        let length = logs.iter().map(|log| log.length).sum();
        let descriptions = logs.iter().flat_map(|log| log.descriptions.clone()).collect();
        let skipped = logs.iter().flat_map(|log| log.skipped.clone()).collect();
        let place =
            |(file, event): &(usize, Result<Placed, _>)| (event.as_ref().ok().map(|e| e.0), *file);
        let files = logs.into_iter().enumerate();
        let files =
            files.map(|(at, mut log)| std::iter::from_fn(move || Some((at, log.next_placed()?))));
        let mut merged = files.kmerge_by(move |a, b| place(a) < place(b));
        let rest = Box::new(move |batch: &mut Vec<_>| {
            merged
                .by_ref()
                .take(BATCH_ROWS as usize)
                .try_for_each(|(_, it)| it.map(|it| batch.push(it)))?;
            Ok(!batch.is_empty())
        });
        Ok(Log { length, descriptions, skipped, ..Log::new(Vec::new(), Some(rest)) })
    }

    /// Opens a file to be read once, in row order. A fault shows only when it is reached.
    ///
    /// `-` is standard input.
    pub fn as_written(path: &Path, reading: impl Into<Reading>) -> Result<Log, LogError> {
        Ok(Log::once(Source::open(path, &reading.into())?, BATCH_ROWS, |_| Ok(())))
    }

    /// Opens standard input, to be taken as it comes.
    pub fn stdin(reading: impl Into<Reading>) -> Result<Log, LogError> {
        let (reading, opened) = (reading.into(), Instant::now());
        let source = match Source::stdin(&reading, true) {
            // A stream may well have nothing new.
            Err(nothing @ LogError::HeaderAlone(_)) => {
                return Ok(Log {
                    descriptions: vec![nothing.to_string()],
                    ..Log::new(Vec::new(), None)
                });
            }
            source => source?,
        };
        Ok(Log::once(source, 1, move |source| {
            // It may flow for days.
            source.set_clock(reading.decoder.clock + opened.elapsed());
            if source.extent.rows == TELLING_ROWS { source.check_times() } else { Ok(()) }
        }))
    }

    /// How many events it holds. Known only if it was read through first.
    pub fn length(&self) -> Option<u64> {
        self.length
    }

    /// How each file is read, in one line.
    pub fn descriptions(&self) -> &[String] {
        &self.descriptions
    }

    /// Tells how many bad rows have been skipped, also once the log itself is used up.
    pub fn skipped(&self) -> impl Fn() -> u64 + use<> {
        let counts = self.skipped.clone();
        move || counts.iter().map(|count| count.load(Relaxed)).sum()
    }

    fn new(ready: Vec<Placed>, rest: Option<Supply>) -> Log {
        let (descriptions, skipped) = Default::default();
        Log { ready: ready.into_iter(), rest, fault: None, length: None, descriptions, skipped }
    }

    fn once(
        mut source: Source,
        batch_rows: u64,
        mut before_each: impl FnMut(&mut Source) -> Result<(), LogError> + Send + 'static,
    ) -> Log {
        let (descriptions, skipped) = (vec![source.describe()], vec![source.skipped.clone()]);
        let rest = Box::new(move |batch: &mut Vec<_>| {
            before_each(&mut source)?;
            Ok(fill(&mut source, batch_rows, batch)? || source.conclude().map(|()| false)?)
        });
        Log { descriptions, skipped, ..Log::new(Vec::new(), Some(rest)) }
    }

    fn in_order(path: &Path, reading: &Reading) -> Result<Log, LogError> {
        let mut source = Source::file(path, reading)?;
        let is_ordered = path.is_file() && {
            while source.read(BATCH_ROWS, |_, _, _| {})? && source.extent.falls == 0 {}
            source.extent.falls == 0
        };
        let (log, how) = if is_ordered {
            // What is appended meanwhile has not been checked.
            let (mut again, rows) = (Source::file(path, reading)?, source.extent.rows);
            let rest = Box::new(move |batch: &mut Vec<_>| {
                let left = rows - again.extent.rows;
                Ok(fill(&mut again, left.min(BATCH_ROWS), batch)? && left > BATCH_ROWS)
            });
            (Log::new(Vec::new(), Some(rest)), "already in order")
        } else {
            if path.is_file() {
                source = Source::file(path, reading)?;
            }
            let mut events = Vec::new();
            fill(&mut source, u64::MAX, &mut events)?;
            events.par_sort_by_key(|(time, _)| *time);
            (Log::new(events, None), "sorted by time in memory")
        };
        source.conclude()?;
        let length = source.extent.rows;
        let descriptions = vec![format!("{}; {length} events, {how}", source.describe())];
        Ok(Log { length: Some(length), descriptions, skipped: vec![source.skipped], ..log })
    }

    #[inline]
    fn next_placed(&mut self) -> Option<Result<Placed, LogError>> {
        if self.ready.len() == 0 {
            self.refill();
        }
        self.ready.next().map(Ok).or_else(|| self.fault.take().map(Err))
    }

    fn refill(&mut self) {
        let mut batch = Vec::new();
        match self.rest.as_mut().map(|rest| rest(&mut batch)) {
            Some(Ok(true)) | None => {}
            Some(end) => (self.rest, self.fault) = (None, end.err()),
        }
        self.ready = batch.into_iter();
    }
}

/// Hands each of a file's events to `take` in row order, with the values of its extra columns.
/// A table may well be empty, so a header alone is no fault.
pub fn read_rows<E: From<LogError>>(
    path: &Path,
    reading: &Reading,
    mut take: impl FnMut(Event, &[Picked]) -> Result<(), E>,
) -> Result<(), E> {
    let mut source = match Source::open(path, reading) {
        Err(empty @ LogError::HeaderAlone(_)) => {
            tracing::info!("{empty}");
            return Ok(());
        }
        source => source?,
    };
    tracing::info!("bootstrapping from {}", source.describe());
    let (mut outcome, mut has_more) = (Ok(()), true);
    while has_more && outcome.is_ok() {
        has_more = source.read(BATCH_ROWS, |_, event, values| {
            if outcome.is_ok() {
                outcome = take(event.into(), values);
            }
        })?;
    }
    outcome?;
    match source.conclude() {
        // There may be nobody to hide, but a graph without links is a mistake.
        Err(none @ LogError::NoneChosen { .. })
            if reading.dialect.default_op.is_some_and(|op| op != Op::Add) =>
        {
            tracing::warn!("{none}");
            Ok(())
        }
        outcome => Ok(outcome?),
    }
}

fn fill(source: &mut Source, most: u64, batch: &mut Vec<Placed>) -> Result<bool, LogError> {
    batch.reserve(most.min(BATCH_ROWS) as usize);
    source.read(most, |place, event, _| batch.push((place, event.into())))
}

impl Iterator for Log {
    type Item = Result<Event, LogError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_placed()?.map(|(_, event)| event))
    }
}
