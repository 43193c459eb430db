//! The model file: a fixed header, then a payload. `docs/model-files.md` describes both.
//!
//! Live models cannot be serialised. Files hold the types in `stored`, and each older version has a
//! migration to those.

mod decoder;
mod header;
mod payload;
mod shards;
mod stored;
mod v1;

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;

pub use self::header::FORMAT_VERSION;
use self::header::{HEADER_BYTES, Header};
use self::payload::Buffer;
use self::stored::Contents;
use crate::error::ensure;
use crate::runtime::{memory, replace_file};
use crate::{Control, Model, Result};

/// Ends the message for a file that names something which this build does not know.
const REMEDY: &str = if cfg!(feature = "algebra") {
    ": try upgrading sapwood"
} else {
    ": try building sapwood with its feature `algebra`, or upgrading it"
};

impl Model {
    /// The bytes of a model file. `note` is any text that the caller wants back on loading.
    pub fn to_bytes(&self, note: &str) -> Result<Vec<u8>> {
        self.to_bytes_with(note, &Control::new())
    }

    /// As [`Self::to_bytes`], with cancellation.
    pub fn to_bytes_with(&self, note: &str, control: &Control) -> Result<Vec<u8>> {
        let mut buffer = Buffer(vec![0; HEADER_BYTES]);
        let header = payload::write(&Contents::new(self, note), &mut buffer, control)?;
        buffer.0[..HEADER_BYTES].copy_from_slice(&header.to_bytes());
        Ok(buffer.0)
    }

    /// The model and the note in the bytes of a model file. Checks the checksum and the structure.
    pub fn from_bytes(bytes: &[u8]) -> Result<(Self, String)> {
        let header = Header::parse(bytes, bytes.len() as u64)?;
        let payload = &bytes[HEADER_BYTES..];
        ensure!(
            crc32fast::hash(payload) == header.checksum,
            ModelFile,
            "the model file is damaged: its checksum does not match"
        );
        // Compact integers and links take more room once they are loaded.
        memory::reserve(3.0 * payload.len() as f64, || "loading this model".to_owned())?;
        let contents: Contents<'_> = match header.version {
            1 => v1::migrate(payload)?,
            _ => decoder::read(payload)?,
        };
        let note = contents.note.to_owned();
        Ok((contents.restore()?, note))
    }

    /// Writes a model file. If that fails or is interrupted, any old file is left whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with_note(path, "")
    }

    /// As [`Self::save`], with text that [`Self::load_with_note`] gives back.
    pub fn save_with_note(&self, path: impl AsRef<Path>, note: &str) -> Result<()> {
        self.save_with(path, note, &Control::new())
    }

    /// As [`Self::save_with_note`], with cancellation.
    pub fn save_with(&self, path: impl AsRef<Path>, note: &str, control: &Control) -> Result<()> {
        replace_file(path.as_ref(), |mut file, _| {
            file.write_all(&[0; HEADER_BYTES])?;
            let header = payload::write(&Contents::new(self, note), &mut file, control)?;
            file.rewind()?;
            Ok(file.write_all(&header.to_bytes())?)
        })
    }

    /// Reads a model file, written from Rust or from Python.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::load_with_note(path)?.0)
    }

    /// As [`Self::load`], with the note that was saved.
    pub fn load_with_note(path: impl AsRef<Path>) -> Result<(Self, String)> {
        let file = File::open(path)?;
        let mut bytes = Vec::new();
        // The header first, so that a huge foreign file is refused unread.
        (&file).take(HEADER_BYTES as u64).read_to_end(&mut bytes)?;
        let header = Header::parse(&bytes, file.metadata()?.len())?;
        memory::reserve(header.payload_bytes as f64, || "reading this file".to_owned())?;
        bytes.reserve_exact(header.payload_bytes as usize);
        file.take(header.payload_bytes).read_to_end(&mut bytes)?;
        Self::from_bytes(&bytes)
    }
}
