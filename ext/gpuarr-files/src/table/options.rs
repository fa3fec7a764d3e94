//! What the caller says about a table. Whatever it leaves out is found in the file.

use std::ops::RangeInclusive;

use super::{Kind, Mark};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Header {
    #[default]
    Unknown,
    Present,
    Absent,
    /// The names are on the first of these lines, which count from 1, and the values begin after the last.
    Lines(RangeInclusive<usize>),
    /// The file has none, and its columns get these names.
    Names(Vec<String>),
}

/// A column, by its name or by its position from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Name(String),
    Position(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether the file goes by the name of a `.tsv`.
    pub expects_tabs: bool,
    pub separator: Option<u8>,
    pub decimal: Option<Mark>,
    /// A label of the Encoding Standard, for a file without a byte order mark that is not UTF-8.
    pub encoding: Option<String>,
    pub header: Header,
    /// How many rows at the end are not values.
    pub footer: Option<usize>,
    pub only: Option<Vec<Key>>,
    /// What every column is read as, unless it is among `kinds`.
    pub kind: Option<Kind>,
    pub kinds: Vec<(Key, Kind)>,
    pub max_bytes: Option<usize>,
}
