//! The file around the sections, and the only place that knows of bincode.
//!
//! The magic and the closing checksum are the same in every format, present and future. So a
//! damaged file is never mistaken for a newer one.

use bincode::config::{Configuration, Fixint, LittleEndian, legacy};
use serde::{Deserialize, Serialize};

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

/// Builds a file, section by section.
pub struct EnvelopeWriter(Vec<u8>);

impl EnvelopeWriter {
    pub fn new(capacity: usize) -> EnvelopeWriter {
        let mut sealer = EnvelopeWriter(Vec::with_capacity(capacity));
        sealer.put(&(MAGIC, FORMAT));
        sealer
    }

    pub fn add(&mut self, name: &str, version: u32, contents: &impl Serialize) {
        self.put(&(name, version, 0u64));
        let start = self.0.len();
        self.put(contents);
        let length = (self.0.len() - start) as u64;
        self.0[start - size_of::<u64>()..start].copy_from_slice(&length.to_le_bytes());
    }

    pub fn seal(mut self) -> Vec<u8> {
        self.put(&crc32fast::hash(&self.0));
        self.0
    }

    fn put(&mut self, value: &impl Serialize) {
        bincode::serde::encode_into_std_write(value, &mut self.0, ENCODING)
            .expect("memory takes it");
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
