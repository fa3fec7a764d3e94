//! Why a file was not read or written.

use std::io;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file is damaged, too large, or holds what no dtype can.
    #[error("{0}")]
    Unreadable(String),
    /// The format has no place for what was to be saved.
    #[error("{0}")]
    Unwritable(String),
    /// The system refused.
    #[error(transparent)]
    System(io::Error),
}

/// Returns an error of this variant, with a formatted message.
macro_rules! refuse {
    ($variant:ident, $($message:tt)+) => {
        return Err($crate::Error::$variant(format!($($message)+)))
    };
}
pub(crate) use refuse;

impl Error {
    /// Names the array that a fault was found in.
    pub(crate) fn within(self, name: &str) -> Error {
        match self {
            Error::Unreadable(cause) => Error::Unreadable(format!("{}: {cause}", quoted(name))),
            Error::Unwritable(cause) => Error::Unwritable(format!("{}: {cause}", quoted(name))),
            system => system,
        }
    }

    /// As [`within`](Error::within), for the header of one of `count` arrays, which need not stop the others.
    pub(crate) fn among(self, name: &str, count: usize) -> Error {
        match self.within(name) {
            Error::Unreadable(cause) if count > 1 => {
                Error::Unreadable(format!("{cause}; to skip it, name the others in only:"))
            }
            other => other,
        }
    }
}

/// Decoders report damage as errors of input, which only the lack of a code tells from the system's.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        match error.kind() {
            _ if error.raw_os_error().is_some() => Error::System(error),
            io::ErrorKind::UnexpectedEof => Error::Unreadable("the file is truncated".into()),
            io::ErrorKind::OutOfMemory => Error::System(error),
            _ => Error::Unreadable(format!("the data is damaged: {error}")),
        }
    }
}

/// Text from a file, made fit for a message.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
