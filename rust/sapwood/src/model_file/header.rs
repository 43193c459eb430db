//! The fixed start of a model file, which is the same in every version.

use crate::Result;
use crate::error::ensure;

/// The version of the model file format that this release writes.
pub const FORMAT_VERSION: u32 = 3;

pub(super) const HEADER_BYTES: usize = 24;
const MAGIC: &[u8; 8] = b"SAPWOOD\0";

pub(super) struct Header {
    pub(super) version: u32,
    pub(super) checksum: u32,
    pub(super) payload_bytes: u64,
}

impl Header {
    /// Checks the start of a file whose whole length is `file_bytes`.
    pub(super) fn parse(start: &[u8], file_bytes: u64) -> Result<Self> {
        ensure!(start.starts_with(MAGIC), ModelFile, "this is not a sapwood model file");
        ensure!(
            start.len() >= HEADER_BYTES,
            ModelFile,
            "the model file is truncated within its header"
        );
        let number = |at: std::ops::Range<usize>| {
            start[at].iter().rev().fold(0, |n, &byte| n << 8 | u64::from(byte))
        };
        let header = Self {
            version: number(8..12) as u32,
            checksum: number(12..16) as u32,
            payload_bytes: number(16..24),
        };
        let Self { version, payload_bytes, .. } = header;
        ensure!(version != 0, ModelFile, "the model file is damaged: it has no format version");
        ensure!(
            version <= FORMAT_VERSION,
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
        Ok(header)
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let numbers = [self.version.to_le_bytes(), self.checksum.to_le_bytes()];
        [MAGIC, numbers.as_flattened(), &self.payload_bytes.to_le_bytes()].concat()
    }
}
