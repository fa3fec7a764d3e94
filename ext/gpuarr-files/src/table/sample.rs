//! The first rows of a file, reduced to what shows its layout, and the separator that they suggest.

use std::collections::BTreeMap;

use super::number::{Form, Numbers, is_grouped_by_commas};
use super::rows::{Fault, Place, Rows, trim};
use crate::Result;
use crate::error::refuse;

/// How many rows are looked at.
pub const ROWS: usize = 200;
pub const SEPARATORS: [u8; 4] = *b",;\t|";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Empty,
    Missing,
    Number,
    Word,
}

pub struct Row {
    pub start: Place,
    pub end: Place,
    pub cells: Vec<Content>,
    pub is_comment: bool,
    /// Whether every cell is in quotes that it does not need.
    pub is_quoted: bool,
    /// Whether no word holds a bare separator of another kind.
    is_clean: bool,
}

impl Row {
    pub fn count(&self, content: Content) -> usize {
        self.cells.iter().filter(|&&cell| cell == content).count()
    }

    pub fn filled(&self) -> usize {
        self.cells.len() - self.count(Content::Empty)
    }

    pub fn at(&self, position: usize) -> Content {
        self.cells.get(position).copied().unwrap_or(Content::Empty)
    }
}

pub struct Sample<'a> {
    pub text: &'a [u8],
    pub separator: u8,
    /// Of the comments above the table, only the last is among them.
    pub rows: Vec<Row>,
}

/// The commonest of the numbers, or of several the largest.
pub fn commonest(numbers: impl Iterator<Item = usize>) -> usize {
    let mut counts = BTreeMap::new();
    numbers.for_each(|number| *counts.entry(number).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(number, _)| number)
}

impl<'a> Sample<'a> {
    pub fn new(text: &'a [u8], from: Place, separator: u8) -> Sample<'a> {
        let (mut cursor, mut numbers) = (Rows::new(text, from, separator), Numbers::default());
        let mut rows: Vec<Row> = Vec::new();
        while rows.len() < ROWS && cursor.advance() {
            // The text may end before the file does.
            if cursor.fault == Some(Fault::Unclosed) && !rows.is_empty() {
                break;
            }
            let (start, end) = (cursor.start, cursor.end);
            let is_comment =
                rows.last().is_none_or(|row| row.is_comment) && matches!(text[start.offset..], [b'#', b' ' | b'#', ..]);
            if is_comment {
                rows.clear();
            }
            let mut row = Row { start, end, cells: Vec::new(), is_comment, is_quoted: true, is_clean: true };
            for cell in cursor.cells() {
                let content = match numbers.form(trim(cell.text)) {
                    _ if cell.text.is_empty() => Content::Empty,
                    Form::MISSING => Content::Missing,
                    Form::TEXT => Content::Word,
                    _ => Content::Number,
                };
                let is_bare = content == Content::Word && !cell.is_quoted;
                row.is_clean &= !(is_bare && cell.text.iter().any(|byte| SEPARATORS.contains(byte)));
                row.is_quoted &= cell.is_quoted && !(content == Content::Number && cell.text.contains(&separator));
                row.cells.push(content);
            }
            rows.push(row);
        }
        Sample { text, separator, rows }
    }

    /// The sample under the separator that makes the most regular table of it.
    pub fn detect(text: &'a [u8], from: Place, expects_tabs: bool) -> Result<Sample<'a>> {
        let expected = if expects_tabs { b'\t' } else { b',' };
        let mut samples = Vec::from(SEPARATORS.map(|separator| Sample::new(text, from, separator)));
        let rank = |sample: &Sample| {
            let score = sample.score();
            (score > 0 && expects_tabs && sample.separator == expected, score, sample.separator == expected)
        };
        samples.sort_by_cached_key(|sample| std::cmp::Reverse(rank(sample)));
        let best = samples.remove(0);
        let name = |separator: u8| format!("separator: \"{}\"", separator.escape_ascii());
        let Some(last) = best.rows.last() else { return Ok(best) };
        let (line, found) = (last.start.line, name(best.separator));
        if best.score() == 0 {
            let mut parts = best.line(last).split(|&byte| byte == b' ').filter(|part| !part.is_empty());
            if last.cells == [Content::Word] && parts.all(|part| fast_float2::parse::<f64, _>(part).is_ok()) {
                refuse!(Unreadable, "line {line}: if spaces part the values, pass separator: \" \", or else {found}");
            }
        } else if expects_tabs && best.separator != expected {
            refuse!(Unreadable, "no tabs part the values; pass {found}, or for one column {}", name(expected));
        } else if !expects_tabs && best.score() == samples[0].score() {
            refuse!(Unreadable, "two marks may part the values; pass {found} or {}", name(samples[0].separator));
        } else if best.separator == b',' && best.rows.iter().all(|row| is_grouped_by_commas(best.line(row))) {
            refuse!(
                Unreadable,
                "line {line}: {} may be one number or several; pass {found}, or for one separator: \";\" and decimal:",
                best.line(last).escape_ascii()
            );
        }
        Ok(best)
    }

    /// The rows below the comments.
    pub fn body(&self) -> &[Row] {
        &self.rows[self.rows.iter().position(|row| !row.is_comment).unwrap_or(0)..]
    }

    /// The texts of a row's cells.
    pub fn texts(&self, row: &Row) -> Result<Vec<String>> {
        let mut cursor = Rows::new(self.text, row.start, self.separator);
        cursor.advance();
        cursor.check_quotes()?;
        Ok(cursor.cells().map(|cell| String::from_utf8_lossy(trim(cell.text)).into_owned()).collect())
    }

    fn line(&self, row: &Row) -> &[u8] {
        trim(&self.text[row.start.offset..row.end.offset])
    }

    /// Counts the rows of the usual width, twice if they are clean. One column counts for nothing.
    fn score(&self) -> usize {
        let width = commonest(self.body().iter().map(|row| row.cells.len()));
        let regular = self.body().iter().filter(|row| row.cells.len() == width && width > 1);
        regular.map(|row| 1 + usize::from(row.is_clean)).sum()
    }
}
