//! A file's lines, unzipped and decoded, whichever way they end.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::MAX_EVENT_BYTES;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const BUFFER_BYTES: usize = 1 << 16;

pub struct Lines {
    reader: BufReader<Box<dyn Read + Send>>,
    after_return: bool,
}

impl Lines {
    pub fn new(bytes: impl Read + Send + 'static) -> io::Result<Lines> {
        let mut bytes = BufReader::with_capacity(BUFFER_BYTES, bytes);
        let is_zipped = bytes.fill_buf()?.starts_with(&GZIP_MAGIC);
        let bytes: Box<dyn Read + Send> =
            if is_zipped { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let reader = BufReader::with_capacity(BUFFER_BYTES, Box::new(text) as _);
        Ok(Lines { reader, after_return: false })
    }

    /// Replaces `line` with the next one, or returns false. An endless line is cut past the limit.
    pub fn read(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        line.clear();
        while line.len() <= MAX_EVENT_BYTES {
            let buffer = self.reader.fill_buf()?;
            let Some(&first) = buffer.first() else { return Ok(!line.is_empty()) };
            if std::mem::take(&mut self.after_return) && first == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            line.extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.reader.consume(used);
            if end.is_some() {
                break;
            }
        }
        Ok(true)
    }
}
