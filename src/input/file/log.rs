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

use super::source::Source;
use super::{LogError, Reading};
use crate::event::{Event, Time};

/// A live stream has no end to wait for, so its times are judged after so many rows.
const TELLING_ROWS: u64 = 1000;

/// An event and its place in the order: its own time, or else that of the row above.
type Placed = Result<(Time, Event), LogError>;

/// The events of one or more files, or of standard input.
pub struct Log {
    events: Box<dyn Iterator<Item = Placed> + Send>,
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
        let place = |(file, event): &(usize, Placed)| (event.as_ref().ok().map(|e| e.0), *file);
        let files = logs.into_iter().enumerate().map(|(at, log)| log.events.map(move |e| (at, e)));
        let merged = files.kmerge_by(move |a, b| place(a) < place(b)).map(|(_, event)| event);
        Ok(Log { events: Box::new(merged), length, descriptions, skipped })
    }

    /// Opens a file to be read once, in row order. A fault shows only when it is reached.
    ///
    /// `-` is standard input.
    pub fn as_written(path: &Path, reading: impl Into<Reading>) -> Result<Log, LogError> {
        let source = match path == Path::new("-") {
            true => Source::stdin(&reading.into(), false)?,
            false => Source::file(path, &reading.into())?,
        };
        Ok(Log::once(source, |_| Ok(())))
    }

    /// Opens standard input, to be taken as it comes.
    pub fn stdin(reading: impl Into<Reading>) -> Result<Log, LogError> {
        let (reading, opened) = (reading.into(), Instant::now());
        Ok(Log::once(Source::stdin(&reading, true)?, move |source| {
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

    fn once(
        source: Source,
        mut before_each: impl FnMut(&mut Source) -> Result<(), LogError> + Send + 'static,
    ) -> Log {
        let (descriptions, skipped) = (vec![source.describe()], vec![source.skipped.clone()]);
        let mut open = Some(source);
        let events = std::iter::from_fn(move || {
            let source = open.as_mut()?;
            let row = before_each(source).err().map(Err).or_else(|| placed(source));
            row.or_else(|| open.take()?.conclude().err().map(Err))
        });
        Log { events: Box::new(events), length: None, descriptions, skipped }
    }

    fn in_order(path: &Path, reading: &Reading) -> Result<Log, LogError> {
        let mut source = Source::file(path, reading)?;
        let is_ordered = path.is_file() && {
            while source.read()?.is_some() && source.extent.falls == 0 {}
            source.extent.falls == 0
        };
        let (events, how): (Box<dyn Iterator<Item = _> + Send>, _) = if is_ordered {
            let mut again = Source::file(path, reading)?;
            let events = std::iter::from_fn(move || placed(&mut again));
            // What is appended meanwhile has not been checked.
            (Box::new(events.take(source.extent.rows as usize)), "already in order")
        } else {
            if path.is_file() {
                source = Source::file(path, reading)?;
            }
            let mut events: Vec<_> = std::iter::from_fn(|| placed(&mut source)).try_collect()?;
            events.par_sort_by_key(|(time, _)| *time);
            (Box::new(events.into_iter().map(Ok)), "sorted by time in memory")
        };
        source.conclude()?;
        let length = source.extent.rows;
        let descriptions = vec![format!("{}; {length} events, {how}", source.describe())];
        Ok(Log { events, length: Some(length), descriptions, skipped: vec![source.skipped] })
    }
}

#[inline]
fn placed(source: &mut Source) -> Option<Placed> {
    source.read().transpose().map(|event| Ok((source.extent.place(), event?)))
}

impl Iterator for Log {
    type Item = Result<Event, LogError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.events.next()?.map(|(_, event)| event))
    }
}
