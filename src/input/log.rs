//! Archived events, in time order.
//!
//! A file is first read through, so that a bad row stops a command before it has had any effect.
//! One that is in order is then streamed. Only one that is not, or a pipe, is held in memory.

use std::fs::File;
use std::path::Path;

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

    /// Opens standard input, to be taken as it comes.
    pub fn stdin(decoder: Decoder) -> Result<Log, LogError> {
        let source = Source::open("standard input".into(), Ok(std::io::stdin()), 1, decoder)?;
        let descriptions = vec![source.describe()];
        Ok(Log { events: Box::new(placed(source)), length: None, descriptions })
    }

    /// How many events it holds. Unknown for standard input.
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
        let ordered_length = if path.is_file() { length_if_ordered(open()?)? } else { None };
        let source = open()?;
        let layout = source.describe();
        let (events, length, how): (Box<dyn Iterator<Item = _> + Send>, _, _) = match ordered_length
        {
            Some(length) => (Box::new(placed(source).take(length)), length, "already in order"),
            None => {
                let mut events: Vec<_> = placed(source).try_collect()?;
                events.par_sort_by_key(|(time, _)| *time);
                let length = events.len();
                (Box::new(events.into_iter().map(Ok)), length, "sorted by time in memory")
            }
        };
        if length == 0 {
            return Err(LogError::Empty(name));
        }
        let descriptions = vec![format!("{layout}; {length} events, {how}")];
        Ok(Log { events, length: Some(length as u64), descriptions })
    }
}

fn placed(source: Source) -> impl Iterator<Item = Placed> {
    let mut time = Time::MIN;
    source.map_ok(move |event| {
        time = event.time.unwrap_or(time);
        (time, event)
    })
}

fn length_if_ordered(source: Source) -> Result<Option<usize>, LogError> {
    let (mut latest, mut length) = (Time::MIN, 0);
    for event in placed(source) {
        let (time, _) = event?;
        if time < latest {
            return Ok(None);
        }
        (latest, length) = (time, length + 1);
    }
    Ok(Some(length))
}

impl Iterator for Log {
    type Item = Result<Event, LogError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.events.next()?.map(|(_, event)| event))
    }
}
