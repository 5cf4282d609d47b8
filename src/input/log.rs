//! Archived events, in time order.
//!
//! A file is first read through, so that a bad row stops a command before it has had any effect.
//! One that is in order is then streamed. Only one that is not, or a pipe, is held in memory.

use std::fs::File;
use std::path::Path;
use std::time::Instant;

use itertools::Itertools;
use rayon::slice::ParallelSliceMut;

use super::Decoder;
use super::source::{LogError, Source};
use crate::event::{Event, Time};

/// A header is looked for in so many rows.
const PEEKED_ROWS: usize = 12;

/// An event and its place in the order: its own time, or else that of the row above.
type Placed = Result<(Time, Event), LogError>;

/// The events of one or more files, or of standard input.
pub struct Log {
    events: Box<dyn Iterator<Item = Placed> + Send>,
    length: Option<u64>,
    descriptions: Vec<String>,
}

impl Log {
    /// Opens files, to be read in time order. Equal times keep the order of files and rows.
    pub fn open(paths: &[impl AsRef<Path>], decoder: Decoder) -> Result<Log, LogError> {
        let logs = paths.iter().map(|path| Log::in_order(path.as_ref(), decoder));
        let mut logs: Vec<Log> = logs.try_collect()?;
        if logs.len() == 1 {
            return Ok(logs.remove(0));
        }
        let length = logs.iter().map(|log| log.length).sum();
        let descriptions = logs.iter().flat_map(|log| log.descriptions.clone()).collect();
        let place = |(file, event): &(usize, Placed)| (event.as_ref().ok().map(|e| e.0), *file);
        let files = logs.into_iter().enumerate().map(|(at, log)| log.events.map(move |e| (at, e)));
        let merged = files.kmerge_by(move |a, b| place(a) < place(b)).map(|(_, event)| event);
        Ok(Log { events: Box::new(merged), length, descriptions })
    }

    /// Opens a file to be read once, in row order. A fault shows only when it is reached.
    pub fn as_written(path: &Path, decoder: Decoder) -> Result<Log, LogError> {
        let name = path.display().to_string();
        let source = Source::open(name.clone(), File::open(path), PEEKED_ROWS, decoder)?;
        let descriptions = vec![source.describe()];
        let (mut rows, mut extent) = (placed(source), Some(Extent::EMPTY));
        let events = std::iter::from_fn(move || match rows.next() {
            Some(row) => Some(row.inspect(|(time, _)| extent = extent.map(|it| it.with(*time)))),
            None => extent.take()?.check(&name, decoder).err().map(Err),
        });
        Ok(Log { events: Box::new(events), length: None, descriptions })
    }

    /// Opens standard input, to be taken as it comes.
    pub fn stdin(decoder: Decoder) -> Result<Log, LogError> {
        let mut source = Source::open("standard input".into(), Ok(std::io::stdin()), 1, decoder)?;
        let descriptions = vec![source.describe()];
        // It may flow for days.
        let opened = Instant::now();
        let events = std::iter::from_fn(move || {
            source.set_clock(decoder.clock + opened.elapsed());
            source.next()
        });
        Ok(Log { events: Box::new(placed(events)), length: None, descriptions })
    }

    /// How many events it holds. Known only if it was read through first.
    pub fn length(&self) -> Option<u64> {
        self.length
    }

    /// How each file is read, in one line.
    pub fn descriptions(&self) -> &[String] {
        &self.descriptions
    }

    fn in_order(path: &Path, decoder: Decoder) -> Result<Log, LogError> {
        let name = path.display().to_string();
        let open = || Source::open(name.clone(), File::open(path), PEEKED_ROWS, decoder);
        let ordered = if path.is_file() { Extent::if_ordered(placed(open()?))? } else { None };
        let source = open()?;
        let layout = source.describe();
        let (events, extent, how): (Box<dyn Iterator<Item = _> + Send>, _, _) = match ordered {
            Some(extent) => {
                (Box::new(placed(source).take(extent.rows)), extent, "already in order")
            }
            None => {
                let mut events: Vec<_> = placed(source).try_collect()?;
                events.par_sort_by_key(|(time, _)| *time);
                let extent =
                    events.iter().fold(Extent::EMPTY, |extent, (time, _)| extent.with(*time));
                (Box::new(events.into_iter().map(Ok)), extent, "sorted by time in memory")
            }
        };
        extent.check(&name, decoder)?;
        let descriptions = vec![format!("{layout}; {} events, {how}", extent.rows)];
        Ok(Log { events, length: Some(extent.rows as u64), descriptions })
    }
}

fn placed(source: impl Iterator<Item = Result<Event, LogError>>) -> impl Iterator<Item = Placed> {
    let mut time = Time::MIN;
    source.map_ok(move |event| {
        time = event.time.unwrap_or(time);
        (time, event)
    })
}

/// How many rows a file has, and the times that they span.
#[derive(Clone, Copy)]
struct Extent {
    rows: usize,
    first: Time,
    last: Time,
}

impl Extent {
    const EMPTY: Extent = Extent { rows: 0, first: Time::MAX, last: Time::MIN };

    fn with(self, time: Time) -> Extent {
        Extent { rows: self.rows + 1, first: self.first.min(time), last: self.last.max(time) }
    }

    fn if_ordered(events: impl Iterator<Item = Placed>) -> Result<Option<Extent>, LogError> {
        let mut extent = Extent::EMPTY;
        for event in events {
            let (time, _) = event?;
            if time < extent.last {
                return Ok(None);
            }
            extent = extent.with(time);
        }
        Ok(Some(extent))
    }

    fn check(self, file: &str, decoder: Decoder) -> Result<(), LogError> {
        match self.resembles().filter(|_| decoder.time_unit.is_none()) {
            _ if self.rows == 0 => Err(LogError::Empty(file.into())),
            Some(resemble) => Err(LogError::DoubtfulTimes { file: file.into(), resemble }),
            None => Ok(()),
        }
    }

    /// What else the numbers that were taken for seconds are likely to be.
    fn resembles(self) -> Option<&'static str> {
        let lie_within = |low, high| self.first.seconds() >= low && self.last.seconds() <= high;
        let likenesses = [
            (lie_within(-100.0, 100.0) && self.rows > 500, "weights or ratings"),
            (lie_within(1900.0, 2100.0), "years"),
            (lie_within(30_000.0, 55_000.0), "a spreadsheet's day numbers"),
            (lie_within(19_000_101.0, 21_001_231.0), "dates written as YYYYMMDD"),
        ];
        likenesses.into_iter().find_map(|(holds, likeness)| holds.then_some(likeness))
    }
}

impl Iterator for Log {
    type Item = Result<Event, LogError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.events.next()?.map(|(_, event)| event))
    }
}
