//! One file's events, in row order.

use std::collections::VecDeque;
use std::io::{self, Read};

use super::layout::{Fault, Layout, is_filler};
use super::lines::Lines;
use super::{Decoder, MAX_EVENT_BYTES, Rejection};
use crate::event::{Event, Time};

/// How much of a bad line is quoted.
const QUOTED_CHARS: usize = 100;

/// Why a log cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LogError {
    /// The file cannot be opened or read.
    #[error("cannot read {file}: {cause}")]
    Unreadable {
        /// The file's name.
        file: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A line is not an event.
    #[error("{file}, line {line}: {cause}: {text:?}")]
    BadLine {
        /// The file's name.
        file: String,
        /// The line's number, from 1.
        line: u64,
        /// What is wrong with it.
        cause: String,
        /// How it begins.
        text: String,
    },
    /// The numbers in the time column are probably something else.
    #[error(
        "{file}: the times look like {resemble}; drop that column, write it as YYYY-MM-DD, or \
         confirm that it holds seconds with --time-unit s"
    )]
    DoubtfulTimes {
        /// The file's name.
        file: String,
        /// What they look like.
        resemble: &'static str,
    },
    /// No line is an event.
    #[error("{0} holds no events")]
    Empty(String),
}

pub struct Source {
    file: String,
    decoder: Decoder,
    layout: Layout,
    lines: Lines,
    /// Rows that were read to find the layout, with their line numbers.
    peeked: VecDeque<(u64, String)>,
    line: Vec<u8>,
    line_number: u64,
}

impl Source {
    /// Reads as far as `peek` rows to find the layout.
    pub fn open(
        file: String,
        bytes: io::Result<impl Read + Send + 'static>,
        peek: usize,
        decoder: Decoder,
    ) -> Result<Source, LogError> {
        let lines = match bytes.and_then(Lines::new) {
            Ok(lines) => lines,
            Err(cause) => return Err(LogError::Unreadable { file, cause }),
        };
        let (layout, peeked, line) = (Layout::JsonLines, VecDeque::new(), Vec::new());
        let mut source = Source { file, decoder, layout, lines, peeked, line, line_number: 0 };
        let (mut rows, mut comment) = (Vec::new(), String::new());
        while rows.len() < peek && source.advance()? {
            let line = text(&source.line).map_err(|fault| source.fault_here(fault))?.to_owned();
            rows.extend((!is_filler(&line)).then_some(source.peeked.len()));
            if rows.is_empty() && !line.trim().is_empty() {
                comment.clone_from(&line);
            }
            // Whether later comments are rows depends on the layout.
            source.peeked.extend((!rows.is_empty()).then_some((source.line_number, line)));
        }
        if rows.is_empty() {
            return Err(LogError::Empty(source.file));
        }
        let texts: Vec<&str> = rows.iter().map(|&at| source.peeked[at].1.as_str()).collect();
        let (layout, preamble) = Layout::detect(&comment, &texts)
            .map_err(|(at, fault)| source.fault(source.peeked[rows[at]].0, texts[at], fault))?;
        source.layout = layout;
        source.peeked.drain(..rows[..preamble].last().map_or(0, |header| header + 1));
        Ok(source)
    }

    pub fn set_clock(&mut self, clock: Time) {
        self.decoder.clock = clock;
    }

    pub fn describe(&self) -> String {
        format!("{}: {}", self.file, self.layout)
    }

    fn advance(&mut self) -> Result<bool, LogError> {
        self.line_number += 1;
        let unreadable = |cause| LogError::Unreadable { file: self.file.clone(), cause };
        self.lines.read(&mut self.line).map_err(unreadable)
    }

    fn next_event(&mut self) -> Result<Option<Event>, LogError> {
        while let Some((number, line)) = self.peeked.pop_front() {
            let event = self.layout.read(&line, &self.decoder);
            if let Some(event) = event.map_err(|fault| self.fault(number, &line, fault))? {
                return Ok(Some(event));
            }
        }
        while self.advance()? {
            let event = text(&self.line).and_then(|line| self.layout.read(line, &self.decoder));
            if let Some(event) = event.map_err(|fault| self.fault_here(fault))? {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    fn fault_here(&self, fault: Fault) -> LogError {
        self.fault(self.line_number, &String::from_utf8_lossy(&self.line), fault)
    }

    fn fault(&self, line: u64, text: &str, fault: Fault) -> LogError {
        let text = text.chars().take(QUOTED_CHARS).collect();
        LogError::BadLine { file: self.file.clone(), line, cause: fault.to_string(), text }
    }
}

fn text(line: &[u8]) -> Result<&str, Fault> {
    if line.len() > MAX_EVENT_BYTES {
        return Err(Rejection::TooLarge.into());
    }
    str::from_utf8(line).ok().filter(|line| !line.contains('\0')).ok_or(Fault::NotText)
}

impl Iterator for Source {
    type Item = Result<Event, LogError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_event().transpose()
    }
}
