//! Streams a stored type to a writer, so that saving needs no second copy of the model.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use super::header::{FORMAT_VERSION, Header};
use crate::runtime::memory;
use crate::{Control, Error, Result};

/// Writes `stored`, and returns the header that describes what was written.
pub(super) fn write(
    stored: &impl Serialize,
    writer: &mut dyn Write,
    control: &Control,
) -> Result<Header> {
    let hasher = crc32fast::Hasher::new();
    let mut tally = Tally { writer, control, hasher, n_bytes: 0, failure: None };
    let mut buffered = BufWriter::with_capacity(1 << 16, &mut tally);
    let is_written =
        rmp_serde::encode::write_named(&mut buffered, stored).is_ok() && buffered.flush().is_ok();
    drop(buffered.into_parts());
    if !is_written {
        // The stored types themselves fail only for want of memory.
        let shortage = || memory::shortage("encoding this model", None);
        return Err(tally.failure.unwrap_or_else(shortage));
    }
    let checksum = tally.hasher.finalize();
    Ok(Header { version: FORMAT_VERSION, checksum, payload_bytes: tally.n_bytes })
}

/// Counts and hashes what passes through, and keeps the error that the encoder would wrap.
struct Tally<'a> {
    writer: &'a mut dyn Write,
    control: &'a Control,
    hasher: crc32fast::Hasher,
    n_bytes: u64,
    failure: Option<Error>,
}

impl Write for Tally<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.control.check().and_then(|()| {
            self.writer.write_all(bytes).map_err(|error| match error.kind() {
                io::ErrorKind::OutOfMemory => memory::shortage("a copy of this model", None),
                _ => Error::Io(error),
            })
        });
        if let Err(failure) = written {
            self.failure = Some(failure);
            return Err(io::ErrorKind::Other.into());
        }
        self.hasher.update(bytes);
        self.n_bytes += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Bytes in memory, which fail to grow where a `Vec` would abort.
pub(super) struct Buffer(pub(super) Vec<u8>);

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Self(held) = self;
        if held.capacity() - held.len() < bytes.len() {
            let more = bytes.len().max(held.len() / 2);
            memory::reserve(more as f64, String::new).map_err(|_| io::ErrorKind::OutOfMemory)?;
            held.try_reserve_exact(more)?;
        }
        held.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
