//! Where a file is written to.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicBool;

use crate::source::{CHUNK, check, sought};
use crate::{Error, Result, disk};

pub enum Target<'a> {
    /// An empty regular file. If the caller `will_sync` it, the disk is kept busy from the start.
    File {
        file: &'a File,
        will_sync: bool,
    },
    Stream(&'a mut dyn Write),
}

/// Writes to a target until that first fails, and then pretends to. Encoders try to finish their file as they are
/// dropped, and would either make half a file look whole or complain on standard error.
pub struct Sink<'a> {
    target: Target<'a>,
    cancelled: &'a AtomicBool,
    failure: Option<io::Error>,
    position: u64,
    len: u64,
}

impl<'a> Sink<'a> {
    pub fn new(target: Target<'a>, cancelled: &'a AtomicBool) -> Sink<'a> {
        Sink { target, cancelled, failure: None, position: 0, len: 0 }
    }

    /// A failure of the target takes the place of whatever the encoder made of it.
    pub fn finish(self, outcome: Result<()>) -> Result<()> {
        self.failure.map_or(outcome, |failure| Err(Error::System(failure)))
    }

    fn pass_on(&mut self, bytes: &[u8]) -> io::Result<()> {
        check(self.cancelled)?;
        match &mut self.target {
            Target::File { file, will_sync } => file.write_all_at(bytes, self.position).inspect(|()| {
                let end = self.position + bytes.len() as u64;
                if *will_sync && end > 0 && end.is_multiple_of(CHUNK as u64) {
                    disk::send(file, end - CHUNK as u64, CHUNK);
                }
            }),
            Target::Stream(stream) => stream.write_all(bytes),
        }
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Writes that end on a chunk's border fill the kernel's largest pages whole.
        let bytes = &bytes[..bytes.len().min(CHUNK - (self.position % CHUNK as u64) as usize)];
        if self.failure.is_none()
            && let Err(failure) = self.pass_on(bytes)
        {
            self.failure = Some(failure);
            return Err(io::Error::other("writing failed"));
        }
        self.position += bytes.len() as u64;
        self.len = self.len.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// For files alone.
impl Seek for Sink<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = sought(to, self.position, self.len)?;
        Ok(self.position)
    }
}
