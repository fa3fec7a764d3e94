//! Finds NVIDIA's shared libraries at run time, so that one build serves machines with any CUDA or none.
#![allow(unsafe_code)]

use std::env;
use std::path::PathBuf;

use libloading::Library;

const TOOLKIT_VARIABLES: [&str; 2] = ["CUDA_PATH", "CUDA_HOME"];
const TOOLKIT_FOLDERS: [&str; 2] = ["/usr/local/cuda", "/opt/cuda"];

/// Where [`candidates`] looks, for messages.
pub const SEARCHED: &str = "under CUDA_PATH or CUDA_HOME, on the loader's path or in /usr/local/cuda";

/// Loads, one by one, each `lib{stem}.so.{major}` that exists. A toolkit that the user names comes first.
///
/// None is ever unloaded, since a thread of its own may still be running after a call has returned.
pub fn candidates(stem: &str, majors: &[u32]) -> impl Iterator<Item = &'static Library> {
    let inside = |toolkit: PathBuf| ["lib64", "lib"].map(|folder| toolkit.join(folder));
    let named = TOOLKIT_VARIABLES.iter().filter_map(env::var_os).filter(|folder| !folder.is_empty());
    let loaders_path = PathBuf::new();
    let folders = named.map(PathBuf::from).flat_map(inside).chain([loaders_path]);
    folders
        .chain(TOOLKIT_FOLDERS.map(PathBuf::from).into_iter().flat_map(inside))
        .flat_map(move |folder| majors.iter().map(move |major| folder.join(format!("lib{stem}.so.{major}"))))
        // SAFETY: NVIDIA's libraries have no preconditions for loading, and the user's environment chose these.
        .filter_map(|path| unsafe { Library::new(path) }.ok())
        .map(|library| &*Box::leak(Box::new(library)))
}

/// Whether the NVIDIA driver's library is there. Without it every call of cudarc's panics.
pub fn has_driver() -> bool {
    // SAFETY: as in `candidates`.
    unsafe { cudarc::driver::sys::is_culib_present() }
}
