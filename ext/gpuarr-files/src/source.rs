//! The bytes of a file, wherever they are.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use crate::error::refuse;
use crate::{Result, npy};

/// What is read or written between two looks at whether to stop. It is one huge page, so that no two threads wait for
/// the same page to be cleared.
pub const CHUNK: usize = 2 << 20;
/// A thread is started for each this many bytes.
const BYTES_PER_THREAD: usize = 4 * CHUNK;
/// These fill the memory bus.
const MOST_THREADS: usize = 8;

#[derive(Clone, Copy)]
enum Medium<'a> {
    File { file: &'a File, start: u64 },
    Memory(&'a [u8]),
}

/// A position in a file or in memory. A clone moves independently. Reading fails once `cancelled` is set.
#[derive(Clone)]
pub struct Source<'a> {
    medium: Medium<'a>,
    len: u64,
    position: u64,
    cancelled: &'a AtomicBool,
}

pub fn check(cancelled: &AtomicBool) -> io::Result<()> {
    if cancelled.load(Relaxed) { Err(io::Error::other("cancelled")) } else { Ok(()) }
}

impl<'a> Source<'a> {
    /// What a regular file holds from `start` on. The file's own position is not used.
    pub fn file(file: &'a File, start: u64, cancelled: &'a AtomicBool) -> Result<Source<'a>> {
        let len = file.metadata()?.len().saturating_sub(start);
        Ok(Source { medium: Medium::File { file, start }, len, position: 0, cancelled })
    }

    pub fn memory(bytes: &'a [u8], cancelled: &'a AtomicBool) -> Source<'a> {
        Source { medium: Medium::Memory(bytes), len: bytes.len() as u64, position: 0, cancelled }
    }

    pub(crate) fn size(&self) -> u64 {
        self.len
    }

    pub(crate) fn at(&self, position: u64) -> Source<'a> {
        Source { position, ..self.clone() }
    }

    /// Fills `to` from `start` on, in several threads if it is large. `finish` gets each chunk while it is in the
    /// cache, and its results come back in order.
    pub(crate) fn fill<T: Send>(
        &self,
        start: u64,
        to: &mut [u8],
        finish: impl Fn(&mut [u8]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let wanted = (to.len() / BYTES_PER_THREAD).min(MOST_THREADS);
        let threads = if wanted > 1 { thread::available_parallelism().map_or(1, usize::from).min(wanted) } else { 1 };
        let chunks = Mutex::new(to.chunks_mut(CHUNK).enumerate());
        let work = || {
            std::iter::from_fn(|| chunks.lock().ok()?.next())
                .map(|(number, chunk)| {
                    self.at(start + (number * CHUNK) as u64).read_exact(chunk)?;
                    Ok((number, finish(chunk)))
                })
                .collect::<io::Result<Vec<_>>>()
        };
        let mut results = thread::scope(|scope| {
            let others: Vec<_> =
                (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
            others.into_iter().try_fold(work()?, |mut all, other| {
                all.extend(other.join().expect("reading does not panic")?);
                io::Result::Ok(all)
            })
        })?;
        results.sort_by_key(|(number, _)| *number);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

impl Read for Source<'_> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        check(self.cancelled)?;
        let wanted = self.len.saturating_sub(self.position).min(to.len() as u64) as usize;
        let count = match self.medium {
            _ if wanted == 0 => 0,
            Medium::File { file, start } => file.read_at(&mut to[..wanted], start + self.position)?,
            Medium::Memory(bytes) => (&bytes[self.position as usize..]).read(to)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Source<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = sought(to, self.position, self.len)?;
        Ok(self.position)
    }
}

pub fn sought(to: SeekFrom, position: u64, len: u64) -> io::Result<u64> {
    let found = match to {
        SeekFrom::Start(position) => Some(position),
        SeekFrom::Current(step) => position.checked_add_signed(step),
        SeekFrom::End(step) => len.checked_add_signed(step),
    };
    found.ok_or_else(|| io::Error::other("an offset lies outside the file"))
}

/// Takes one file from a stream: of a `.npy` just its own bytes, since another may follow, and of any other format
/// all that is left. Memory grows only as bytes arrive, up to `most`.
pub fn spool(stream: &mut dyn Read, most: u64) -> Result<Vec<u8>> {
    let (mut stream, mut bytes) = (stream.take(most.saturating_add(1)), Vec::new());
    loop {
        let missing = npy::claimed_len(&bytes)?.saturating_sub(bytes.len() as u64);
        if (&mut stream).take(missing).read_to_end(&mut bytes)? == 0 {
            return Ok(bytes);
        } else if stream.limit() == 0 {
            refuse!(Unreadable, "a stream may have at most {most} bytes: load a longer one from a file");
        }
    }
}
