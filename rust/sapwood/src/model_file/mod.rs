//! The model file: a fixed header, then the model in postcard's stable wire format.
//!
//! `docs/model-files.md` describes the layout. Any change to a serialised type is a change of
//! format: raise [`FORMAT_VERSION`], and migrate the older versions here.

mod any;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

pub use self::any::Model;
use crate::error::{damaged, ensure};
use crate::runtime::memory;
use crate::{Error, Result};

/// The version of the model file format that this release writes.
pub const FORMAT_VERSION: u32 = 1;

const MAGIC: &[u8; 8] = b"SAPWOOD\0";
const HEADER_BYTES: usize = 24;

struct Header {
    checksum: u32,
    payload_bytes: u64,
}

impl Header {
    /// Checks the start of a file whose whole length is `file_bytes`.
    fn parse(start: &[u8], file_bytes: u64) -> Result<Self> {
        ensure!(start.starts_with(MAGIC), ModelFile, "this is not a sapwood model file");
        ensure!(
            start.len() >= HEADER_BYTES,
            ModelFile,
            "the model file is truncated within its header"
        );
        let number = |at: std::ops::Range<usize>| {
            start[at].iter().rev().fold(0, |n, &byte| n << 8 | u64::from(byte))
        };
        let (version, checksum, payload_bytes) =
            (number(8..12), number(12..16) as u32, number(16..24));
        ensure!(version != 0, ModelFile, "the model file is damaged: it has no format version");
        ensure!(
            version <= u64::from(FORMAT_VERSION),
            ModelFile,
            "the model file has format version {version}, newer than this release reads ({FORMAT_VERSION}): upgrade sapwood"
        );
        let found = file_bytes.saturating_sub(HEADER_BYTES as u64);
        let fault = if found < payload_bytes { "truncated" } else { "damaged" };
        ensure!(
            found == payload_bytes,
            ModelFile,
            "the model file is {fault}: it has {found} of {payload_bytes} bytes"
        );
        // Compact integers and links take more room once they are loaded.
        memory::reserve(4.0 * payload_bytes as f64, || "loading this model".to_owned())?;
        Ok(Self { checksum, payload_bytes })
    }
}

impl Model {
    /// The bytes of a model file. `note` is any text that the caller wants back on loading.
    pub fn to_bytes(&self, note: &str) -> Result<Vec<u8>> {
        let mut bytes = postcard::to_extend(&(note, self), vec![0; HEADER_BYTES])
            .map_err(std::io::Error::other)?;
        let (header, payload) = bytes.split_at_mut(HEADER_BYTES);
        header[..8].copy_from_slice(MAGIC);
        header[8..12].copy_from_slice(&FORMAT_VERSION.to_le_bytes());
        header[12..16].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
        header[16..].copy_from_slice(&(payload.len() as u64).to_le_bytes());
        Ok(bytes)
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
        let Ok(((note, mut model), [])) = postcard::take_from_bytes::<(String, Self)>(payload)
        else {
            return Err(damaged("contents"));
        };
        model.validate()?;
        Ok((model, note))
    }

    /// Writes a model file. If that fails or is interrupted, any old file is left whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with_note(path, "")
    }

    /// As [`Self::save`], with text that [`Self::load_with_note`] gives back.
    pub fn save_with_note(&self, path: impl AsRef<Path>, note: &str) -> Result<()> {
        // Replace the file that a symbolic link points to, not the link.
        let path = fs::canonicalize(&path).or_else(|_| std::path::absolute(&path))?;
        let old = fs::metadata(&path).ok();
        ensure!(
            old.as_ref().is_none_or(fs::Metadata::is_file),
            Parameter,
            "{} is not a regular file",
            path.display()
        );
        let create = |path: &Path| File::create_new(path);
        let mut draft = tempfile::Builder::new()
            .prefix(".sapwood-")
            .make_in(path.parent().unwrap_or(&path), create)?;
        if let Some(old) = old {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file_mut().write_all(&self.to_bytes(note)?)?;
        draft.as_file().sync_all()?;
        draft.persist(&path).map(drop).map_err(|failure| Error::Io(failure.error))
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
        bytes.reserve_exact(header.payload_bytes as usize);
        file.take(header.payload_bytes).read_to_end(&mut bytes)?;
        Self::from_bytes(&bytes)
    }
}
