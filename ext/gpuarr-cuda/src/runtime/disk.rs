//! Compiled kernels on disk. The cache only ever saves time: whatever goes wrong with it is a miss.
#![allow(unsafe_code)]

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{self, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;
use std::{env, process};

/// Several thousand kernels.
const MOST_BYTES: u64 = 256 << 20;
/// Listing the folder costs too much to do at every write.
const WRITES_PER_PRUNING: u64 = 64;
const EXTENSION: &str = "kernel";

/// An entry is a checksum, its whole key and the code, so neither damage nor a clash of names can load wrong code.
pub struct DiskCache {
    folder: PathBuf,
    most_bytes: u64,
    writes: AtomicU64,
}

/// Where compiled kernels are kept, unless no folder is fit for it.
pub fn cache_folder() -> Option<PathBuf> {
    DiskCache::for_user().map(|cache| cache.folder)
}

impl DiskCache {
    /// The cache under `GPUARR_CACHE_DIR`, or else in the user's cache folder.
    pub fn for_user() -> Option<DiskCache> {
        let named = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
        let caches = || named("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        DiskCache::open(&named("GPUARR_CACHE_DIR").or_else(|| Some(caches()?.join("gpuarr")))?, MOST_BYTES)
    }

    /// `None` unless the folder is, or can be made, the user's alone: its files are run as code.
    fn open(root: &Path, most_bytes: u64) -> Option<DiskCache> {
        // SAFETY: `geteuid` has no preconditions.
        let user = unsafe { libc::geteuid() };
        let folder = path::absolute(root).ok()?.join(format!("kernels-{user}"));
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
        let metadata = fs::symlink_metadata(&folder).ok()?;
        let private = metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o022 == 0;
        private.then(|| DiskCache { folder, most_bytes, writes: AtomicU64::new(0) })
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(key)).ok()?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (checksum, body) = entry.split_first_chunk()?;
        let code = body.strip_prefix(key.as_bytes())?.strip_prefix(b"\0")?;
        // Pruning goes by this time. A read-only cache still serves.
        file.set_modified(SystemTime::now()).ok();
        (u64::from_le_bytes(*checksum) == digest(body)).then(|| code.to_vec())
    }

    pub fn put(&self, key: &str, code: &[u8]) -> io::Result<()> {
        let write = self.writes.fetch_add(1, Relaxed);
        if write.is_multiple_of(WRITES_PER_PRUNING) {
            self.prune()?;
        }
        let body = [key.as_bytes(), b"\0", code].concat();
        let path = self.path(key);
        let draft = path.with_extension(format!("{}-{write}.{EXTENSION}", process::id()));
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
        let written = file.write_all(&[&digest(&body).to_le_bytes(), &body[..]].concat());
        written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{:016x}.{EXTENSION}", digest(key.as_bytes())))
    }

    /// Keeps the most recently used entries that fit.
    fn prune(&self) -> io::Result<()> {
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?
            .filter_map(|entry| {
                let path = entry.ok()?.path();
                let metadata = fs::metadata(&path).ok().filter(|_| path.extension() == Some(EXTENSION.as_ref()))?;
                Some((metadata.modified().ok()?, metadata.len(), path))
            })
            .collect();
        entries.sort_unstable();
        let mut total = 0;
        for (_, len, path) in entries.iter().rev() {
            total += len;
            if total > self.most_bytes {
                // Another process may have removed it first.
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::thread;

    use super::*;

    struct Folder(PathBuf);

    impl Folder {
        fn new(name: &str) -> Folder {
            Folder(env::temp_dir().join(format!("gpuarr-{name}-{}", process::id())))
        }

        fn cache(&self) -> DiskCache {
            DiskCache::open(&self.0, 10_000).unwrap()
        }
    }

    impl Drop for Folder {
        fn drop(&mut self) {
            fs::remove_dir_all(&self.0).unwrap();
        }
    }

    #[test]
    fn misses_on_a_damaged_or_foreign_entry() {
        let folder = Folder::new("damage");
        let cache = folder.cache();
        cache.put("key", b"code").unwrap();
        assert_eq!(cache.get("key").unwrap(), b"code");
        let entry = fs::read(cache.path("key")).unwrap();
        for at in 0..entry.len() {
            let mut flipped = entry.clone();
            flipped[at] ^= 1;
            for damaged in [&entry[..at], &flipped] {
                fs::write(cache.path("key"), damaged).unwrap();
                assert_eq!(cache.get("key"), None);
            }
        }
        fs::write(cache.path("ke"), entry).unwrap();
        assert_eq!(cache.get("ke"), None);
    }

    #[test]
    fn shows_whole_entries_while_others_write() {
        let folder = Folder::new("writers");
        let cache = folder.cache();
        thread::scope(|scope| {
            for writer in 0..4 {
                let cache = &cache;
                scope.spawn(move || {
                    for _ in 0..50 {
                        cache.put("key", &[writer; 1000]).unwrap();
                        let code = cache.get("key").unwrap();
                        assert_eq!(code, [code[0]; 1000]);
                    }
                });
            }
        });
    }

    #[test]
    fn drops_entries_past_its_bound() {
        let folder = Folder::new("bound");
        let cache = folder.cache();
        (0..=WRITES_PER_PRUNING).for_each(|key| cache.put(&key.to_string(), &[0; 1000]).unwrap());
        assert_eq!(fs::read_dir(&cache.folder).unwrap().count(), 10);
        assert!(cache.get(&WRITES_PER_PRUNING.to_string()).is_some());
    }

    #[test]
    fn refuses_a_folder_that_others_can_write_or_that_cannot_be_made() {
        let folder = Folder::new("private");
        let cache = folder.cache();
        assert_eq!(fs::metadata(&cache.folder).unwrap().mode() & 0o777, 0o700);
        fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(DiskCache::open(&folder.0, 1).is_none());
        fs::write(folder.0.join("file"), "").unwrap();
        assert!(DiskCache::open(&folder.0.join("file"), 1).is_none());
    }
}
