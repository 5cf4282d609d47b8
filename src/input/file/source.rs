//! One file's events, in row order.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use flate2::bufread::MultiGzDecoder;

use super::dialect::Reading;
use super::error::{Fault, LogError};
use super::extent::Extent;
use super::layout::{Ambiguity, Layout, RowKind};
use super::lines::Lines;
use super::parquet::Parquet;
use super::text::Text;
use crate::event::Time;
use crate::input::Decoder;
use crate::input::decoder::Draft;
use crate::input::value::Picked;

/// How much of a bad line is quoted.
const QUOTED_CHARS: usize = 100;
const BUFFER_BYTES: usize = 1 << 16;
const PARQUET: &[u8] = b"PAR1";

type Bytes = BufReader<Box<dyn Read + Send>>;

enum Rows {
    Text(Text),
    Parquet(Box<Parquet>),
}

pub struct Source {
    file: String,
    decoder: Decoder,
    skip_bad: bool,
    rows: Rows,
    layout: Layout,
    pub extent: Extent,
    ignored: u64,
    pub skipped: Arc<AtomicU64>,
    first_skipped: Option<LogError>,
}

impl Source {
    /// `-` is standard input.
    pub fn open(path: &Path, reading: &Reading) -> Result<Source, LogError> {
        if path == Path::new("-") {
            Source::stdin(reading, false)
        } else {
            Source::file(path, reading)
        }
    }

    pub fn file(path: &Path, reading: &Reading) -> Result<Source, LogError> {
        let open = || {
            let mut bytes = buffered(File::open(path)?);
            if path.is_file() && bytes.fill_buf()?.starts_with(PARQUET) {
                return Parquet::open(File::open(path)?, reading)
                    .map(|it| (Rows::Parquet(it.0.into()), it.1));
            }
            open_stream(bytes, reading, false)
        };
        Source::new(path.display().to_string(), open(), reading)
    }

    /// If it `is_live`, what has arrived with the first row decides the layout.
    pub fn stdin(reading: &Reading, is_live: bool) -> Result<Source, LogError> {
        let opened = open_stream(buffered(io::stdin()), reading, is_live);
        Source::new("standard input".into(), opened, reading)
    }

    fn new(
        file: String,
        opened: Result<(Rows, Layout), Ambiguity>,
        reading: &Reading,
    ) -> Result<Source, LogError> {
        let (rows, layout) = match opened {
            Ok(opened) => opened,
            Err(Ambiguity::Empty) => return Err(LogError::Empty(file)),
            Err(Ambiguity::HeaderAlone) => return Err(LogError::HeaderAlone(file)),
            Err(Ambiguity::Io(cause)) => return Err(LogError::Unreadable { file, cause }),
            Err(ambiguity) => return Err(LogError::Unclear { file, cause: ambiguity.to_string() }),
        };
        Ok(Source {
            file,
            decoder: reading.decoder,
            skip_bad: reading.dialect.skip_bad,
            rows,
            layout,
            extent: Extent::EMPTY,
            ignored: 0,
            skipped: Arc::default(),
            first_skipped: None,
        })
    }

    pub fn set_clock(&mut self, clock: Time) {
        self.decoder.clock = clock;
    }

    pub fn describe(&self) -> String {
        format!("{}: {}", self.file, self.layout)
    }

    /// Hands up to `most` events to `take`, each with its place in time order and its extra
    /// values. Returns false at the end.
    pub fn read(
        &mut self,
        most: u64,
        mut take: impl FnMut(Time, Draft, &[Picked]),
    ) -> Result<bool, LogError> {
        let until = self.extent.rows.saturating_add(most);
        while self.extent.rows < until {
            let take = &mut |event: Draft, values: &[Picked]| {
                self.extent.add(event.time);
                take(self.extent.place(), event, values);
            };
            let row = match &mut self.rows {
                Rows::Text(text) => text.read(&self.layout, &self.decoder, take),
                Rows::Parquet(parquet) => parquet.read(&self.layout, &self.decoder, take),
            };
            match row {
                Ok(RowKind::Event) => {}
                Ok(RowKind::Ignored) => self.ignored += 1,
                Ok(RowKind::End) => return Ok(false),
                Err(fault) if self.skip_bad && fault.is_of_one_row() => {
                    if self.skipped.fetch_add(1, Relaxed) == 0 {
                        self.first_skipped = Some(self.locate(fault));
                    }
                }
                Err(fault) => return Err(self.locate(fault)),
            }
        }
        Ok(true)
    }

    /// Fails if the times so far are probably none.
    pub fn check_times(&self) -> Result<(), LogError> {
        let ambiguity = |resemble| LogError::DoubtfulTimes { file: self.file.clone(), resemble };
        self.extent.resembles(self.layout.trust).map(ambiguity).map_or(Ok(()), Err)
    }

    /// Checks the whole file once it is read, and logs what was skipped.
    pub fn conclude(&mut self) -> Result<(), LogError> {
        if self.extent.rows == 0 && self.ignored > 0 && self.first_skipped.is_none() {
            return Err(LogError::NoneChosen { file: self.file.clone(), rows: self.ignored });
        } else if self.extent.rows == 0 {
            return Err(self.first_skipped.take().unwrap_or(LogError::Empty(self.file.clone())));
        }
        self.check_times()?;
        if self.ignored > 0 {
            tracing::info!(
                "{}: passed over {} rows of ignored kinds, or that fail the condition",
                self.file,
                self.ignored
            );
        }
        if let Some(first) = &self.first_skipped {
            tracing::warn!("skipped {} bad rows; the first: {first}", self.skipped.load(Relaxed));
        }
        Ok(())
    }

    fn locate(&self, fault: Fault) -> LogError {
        let hint = if fault.is_of_one_row() && !self.skip_bad {
            " (`skip_bad` passes over it)"
        } else {
            ""
        };
        let (file, cause) = (self.file.clone(), format!("{fault}{hint}"));
        match (fault, &self.rows) {
            (Fault::Io(cause), _) => LogError::Unreadable { file, cause },
            (_, Rows::Parquet(parquet)) => LogError::BadRow { file, row: parquet.row, cause },
            (_, Rows::Text(Text { lines, .. })) => {
                let text =
                    String::from_utf8_lossy(lines.line()).chars().take(QUOTED_CHARS).collect();
                LogError::BadLine { file, line: lines.number(), cause, text }
            }
        }
    }
}

fn buffered(bytes: impl Read + Send + 'static) -> Bytes {
    BufReader::with_capacity(BUFFER_BYTES, Box::new(bytes))
}

fn open_stream(
    mut bytes: Bytes,
    reading: &Reading,
    is_live: bool,
) -> Result<(Rows, Layout), Ambiguity> {
    let mut bytes = match bytes.fill_buf()? {
        [0x1f, 0x8b, ..] => buffered(MultiGzDecoder::new(bytes)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            buffered(zstd::Decoder::with_buffer(bytes)?)
        }
        _ => bytes,
    };
    if bytes.fill_buf()?.starts_with(PARQUET) {
        // Its table of contents is at its end.
        let mut whole = Vec::new();
        bytes.read_to_end(&mut whole)?;
        return Parquet::open(bytes::Bytes::from(whole), reading)
            .map(|it| (Rows::Parquet(it.0.into()), it.1));
    }
    Text::open(Lines::new(bytes), reading, is_live).map(|it| (Rows::Text(it.0), it.1))
}
