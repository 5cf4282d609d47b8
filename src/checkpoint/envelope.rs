//! The file around the sections, and the only place that knows of bincode.
//!
//! The magic and the closing checksum are the same in every format, present and future. So a
//! damaged file is never mistaken for a newer one.

use std::io::{self, BufWriter, Write};

use bincode::config::{Configuration, Fixint, LittleEndian, legacy};
use bincode::enc::write::SizeWriter;
use bincode::error::EncodeError;
use serde::{Deserialize, Serialize, Serializer};

const MAGIC: &[u8; 8] = b"LINKCAST";
const FORMAT: u32 = 1;
const ENCODING: Configuration<LittleEndian, Fixint> = legacy();

/// Why bytes are not a checkpoint that this release can use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// They were cut short or changed.
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    /// They are sound, but hold something that this release does not know.
    #[error("a newer linkcast wrote it ({0}); run that release or a later one")]
    Newer(String),
}

/// What a file says of one of its sections.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Section {
    /// Its name.
    pub name: String,
    /// The version of its own layout.
    pub version: u32,
    /// Its size.
    pub bytes: usize,
}

/// Writes an iterator as a sequence, without collecting it.
pub struct Each<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Each<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// Writes a file section by section, without holding any of it in memory.
pub struct EnvelopeWriter<W: Write>(BufWriter<Checksummed<W>>);

struct Checksummed<W>(W, crc32fast::Hasher);

impl<W: Write> EnvelopeWriter<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let out = Checksummed(out, crc32fast::Hasher::new());
        let mut file = EnvelopeWriter(BufWriter::with_capacity(1 << 18, out));
        file.put(&(MAGIC, FORMAT)).map(|()| file)
    }

    /// It goes through the contents twice, since their length comes first.
    pub fn add(&mut self, name: &str, version: u32, contents: &impl Serialize) -> io::Result<()> {
        let mut size = SizeWriter::default();
        bincode::serde::encode_into_writer(contents, &mut size, ENCODING)
            .map_err(io::Error::other)?;
        self.put(&(name, version, size.bytes_written as u64, contents))
    }

    pub fn seal(self) -> io::Result<()> {
        let Checksummed(mut out, checksum) = self.0.into_inner()?;
        out.write_all(&checksum.finalize().to_le_bytes())
    }

    fn put(&mut self, value: &impl Serialize) -> io::Result<()> {
        match bincode::serde::encode_into_std_write(value, &mut self.0, ENCODING) {
            Err(EncodeError::Io { inner, .. }) => Err(inner),
            outcome => outcome.map(drop).map_err(io::Error::other),
        }
    }
}

impl<W: Write> Write for Checksummed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&written| self.1.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Checks a file, and returns each section with its contents.
pub fn open(file: &[u8]) -> Result<Vec<(Section, &[u8])>, Unreadable> {
    let (sealed, checksum) =
        file.split_last_chunk().ok_or(Unreadable::Damaged("it is cut short"))?;
    let mut rest = sealed.strip_prefix(MAGIC).ok_or(Unreadable::Damaged("it has no header"))?;
    if crc32fast::hash(sealed) != u32::from_le_bytes(*checksum) {
        return Err(Unreadable::Damaged("its checksum is wrong"));
    }
    let format: u32 = take(&mut rest)?;
    if format != FORMAT {
        return Err(Unreadable::Newer(format!("format {format}")));
    }
    let mut sections = Vec::new();
    while !rest.is_empty() {
        let (name, version, contents): (&str, u32, &[u8]) = take(&mut rest)?;
        sections.push((Section { name: name.into(), version, bytes: contents.len() }, contents));
    }
    Ok(sections)
}

/// Decodes a section's contents. Text must be borrowed: bincode would allocate whatever length a
/// `String` claims to have.
pub fn contents<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> Result<T, Unreadable> {
    let value = take(&mut bytes)?;
    bytes.is_empty().then_some(value).ok_or(Unreadable::Damaged("a section is too long"))
}

fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T, Unreadable> {
    let (value, used) = bincode::serde::borrow_decode_from_slice(bytes, ENCODING)
        .map_err(|_| Unreadable::Damaged("a section does not parse"))?;
    *bytes = &bytes[used..];
    Ok(value)
}
