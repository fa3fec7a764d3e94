//! Where a table begins, and what its columns are called.

use std::collections::HashSet;

use super::formula::unguarded;
use super::pieces::{LONGEST_ROW, check_utf8, read_range, too_long};
use super::rows::{Place, line_ends};
use super::sample::{self, Content, Row, Sample, commonest};
use super::{Header, Options};
use crate::error::refuse;
use crate::{Result, Source};

/// More rows of words than this, between the names and the numbers, are values.
const MOST_SUBHEADINGS: usize = 3;

pub struct Layout {
    pub separator: u8,
    /// Where the values begin.
    pub start: Place,
    /// The position of each column among the cells of a row. There is one at least.
    pub positions: Vec<usize>,
    /// A matrix has none.
    pub names: Option<Vec<String>>,
}

impl Layout {
    /// How many cells a row must have. Any more are empty.
    pub fn width(&self) -> usize {
        self.positions[self.positions.len() - 1] + 1
    }

    pub fn find(source: &Source, options: &Options) -> Result<Layout> {
        let lines = if let Header::Lines(lines) = &options.header { lines.clone() } else { 1..=1 };
        let text = head(source, *lines.end())?;
        check_utf8(&text, 1)?;
        if text[..line_ends(&text).next().unwrap_or(text.len())].contains(&0) {
            refuse!(Unreadable, "it is not text; if it is UTF-16, pass encoding: \"UTF-16LE\" or \"UTF-16BE\"");
        }
        let mut from = Place { offset: if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 }, line: 1 };
        let mut separator = options.separator;
        // Excel's way to name the separator.
        if let [b's', b'e', b'p', b'=', named @ (b'\t' | b' '..=b'~'), b'\r' | b'\n', ..] = text[from.offset..]
            && named != b'"'
        {
            separator = separator.or(Some(named));
            from.offset += "sep=,".len();
        }
        if let Some(above) = lines.start().checked_sub(2) {
            from = Place { offset: line_ends(&text).nth(above).unwrap_or(text.len()), line: *lines.start() };
        }
        let sample = match separator {
            Some(separator) => Sample::new(&text, from, separator),
            None => Sample::detect(&text, from, options.expects_tabs)?,
        };
        if sample.rows.is_empty() {
            refuse!(Unreadable, "the file is empty from line {} on", from.line);
        }
        let (top, has_names) = match options.header {
            Header::Lines(_) => (0, true),
            _ => top(&sample.rows, &options.header)?,
        };
        let rows = &sample.rows[top..];
        let is_used = |position: &usize| rows.iter().any(|row| row.at(*position) != Content::Empty);
        let mut positions: Vec<usize> = (0..rows[0].cells.len()).filter(is_used).collect();
        if positions.is_empty() {
            positions.push(0);
        }
        let (mut start, mut names) = (rows[0].start, None);
        if has_names {
            let texts = sample.texts(&rows[0])?;
            let last = line_ends(&text).nth(lines.end() - 1).unwrap_or(text.len());
            start = if last > rows[0].end.offset { Place { offset: last, line: lines.end() + 1 } } else { rows[0].end };
            names = Some(distinct_names(&texts, &positions, rows[0].is_comment));
        } else if let Header::Names(given) = &options.header {
            (positions, names) = ((0..given.len()).collect(), Some(given.clone()));
        }
        Ok(Layout { separator: sample.separator, start, positions, names })
    }
}

/// Whole lines from the start of the file, enough for a sample below the line `last`.
fn head(source: &Source, last: usize) -> Result<Vec<u8>> {
    /// Rows that are so long have cells enough in a few of them.
    const PLENTY: usize = 256 << 10;
    let mut len = 16 << 10;
    loop {
        let mut text = read_range(source, 0..len.min(source.size() as usize))?;
        if text.len() < len {
            return Ok(text);
        }
        // The last byte may be half of a CRLF.
        let ends = || line_ends(&text).filter(|&end| end < len);
        let rows = ends().skip(last - 1).filter(|&end| !matches!(text[end], b'#' | b'\r' | b'\n')).count();
        if rows > if len < PLENTY { sample::ROWS } else { 8 } || (rows > 0 && len >= LONGEST_ROW) {
            let end = ends().next_back().unwrap_or(0);
            text.truncate(end);
            return Ok(text);
        } else if len >= LONGEST_ROW {
            return too_long(ends().count() + 1);
        }
        len *= 2;
    }
}

/// The first row of the table, and whether it holds names.
fn top(rows: &[Row], header: &Header) -> Result<(usize, bool)> {
    let may_have_names = matches!(header, Header::Unknown | Header::Present);
    let comments = rows.iter().position(|row| !row.is_comment).unwrap_or(rows.len() - 1);
    let mut top = comments + titles(&rows[comments..]);
    if top > comments && !(may_have_names && is_heading(&rows[top..])) && !are_set_apart(&rows[comments..=top]) {
        let (title, row) = (&rows[top - 1], &rows[top]);
        top = match header {
            Header::Unknown => refuse!(
                Unreadable,
                "line {0} has {1} of the {2} cells of line {3}; pass header: {0} if it has the names, header: {3} or \
                 false if it is a title, or separator: \";\" if commas are part of the values",
                title.start.line,
                title.filled(),
                row.filled(),
                row.start.line
            ),
            Header::Present => comments,
            _ => comments + rows[comments..top].iter().take_while(|row| row.cells.len() == 1).count(),
        };
    }
    if !may_have_names {
        return Ok((top, false));
    }
    // NumPy writes the names as a comment.
    if let Some(above) = top.checked_sub(1).map(|above| &rows[above])
        && above.is_comment
        && rows[top].count(Content::Word) < rows[top].filled()
        && !is_heading(&rows[top..])
        && above.count(Content::Word) == rows[top].cells.len()
        && (above.cells.len() > 1 || *header == Header::Present)
    {
        return Ok((top - 1, true));
    }
    if *header == Header::Present {
        return Ok((top, true));
    } else if !has_names(&rows[top..])? {
        return Ok((top, false));
    }
    // A title is as wide as a table of one column.
    while subheadings(&rows[top..]) > 0 && rows[top].filled() == 1 && are_set_apart(&rows[top..top + 2]) {
        top += 1;
    }
    match subheadings(&rows[top..]) {
        0 => Ok((top, true)),
        count => refuse!(
            Unreadable,
            "lines {0} to {1} all look like headings; pass header: {0}..{1} if the first has the names, header: {1} if \
             the last has, or header: {0} if the others are values",
            rows[top].start.line,
            rows[top + count].start.line
        ),
    }
}

/// How many of the first rows begin with a word, and have fewer cells than the table.
fn titles(rows: &[Row]) -> usize {
    let (lower, last) = (&rows[rows.len() / 2..], &rows[rows.len() - 1]);
    let most = lower.iter().map(Row::filled).max().unwrap_or(0);
    let usual = commonest(lower.iter().map(Row::filled)).max(most.min(2));
    let is_title = |row: &&Row| {
        let first = row.cells.iter().position(|&cell| cell != Content::Empty).unwrap_or(0);
        // The column of the rows' labels often has no name.
        let corner = first > 0 && last.at(first - 1) != Content::Empty;
        row.at(first) == Content::Word && row.filled() + usize::from(corner) < usual
    };
    rows[..rows.len() - 1].iter().take_while(is_title).count()
}

/// Whether all rows but the last are single cells, and a blank line follows them.
fn are_set_apart(rows: &[Row]) -> bool {
    let [.., title, row] = rows else { return true };
    rows[..rows.len() - 1].iter().all(|row| row.filled() == 1) && title.end.line < row.start.line
}

/// How many columns have a word in the first row, and mostly numbers below it.
fn words_above_numbers(rows: &[Row]) -> usize {
    let count = |position, content| rows[1..].iter().filter(|row| row.at(position) == content).count();
    let words = (0..rows[0].cells.len()).filter(|&position| rows[0].at(position) == Content::Word);
    words.filter(|&position| count(position, Content::Number) > count(position, Content::Word)).count()
}

/// Whether the first row can hardly be values. One word among numbers may be a slip.
fn is_heading(rows: &[Row]) -> bool {
    words_above_numbers(rows) > usize::from(rows[0].count(Content::Number) > 0)
}

fn has_names(rows: &[Row]) -> Result<bool> {
    let (row, below) = (&rows[0], &rows[1..]);
    let (words, numbers) = (row.count(Content::Word), row.count(Content::Number));
    let is_quoted_alone = row.is_quoted && below.iter().any(|row| !row.is_quoted);
    if is_quoted_alone || (words > 0 && words == row.filled()) || is_heading(rows) {
        return Ok(true);
    }
    // pandas leaves the corner empty, and numbers the columns that have no names.
    let has_corner = row.at(0) == Content::Empty
        && numbers + 1 == row.cells.len()
        && !below.is_empty()
        && below.iter().all(|row| row.at(0) != Content::Empty);
    if words > 0 || has_corner {
        refuse!(
            Unreadable,
            "line {} may be names or values; pass header: true, header: false, or as header: names for the columns",
            row.start.line
        );
    }
    Ok(false)
}

/// How many rows below the first, such as one of units, have no number, but words above columns of numbers alone.
fn subheadings(rows: &[Row]) -> usize {
    let wordy = rows[1..].iter().take_while(|row| row.count(Content::Number) == 0).count();
    let (above, below) = rows[1..].split_at(wordy);
    let has = |rows: &[Row], position, content| rows.iter().any(|row| row.at(position) == content);
    let is_subheading = |row: &Row| {
        let mut words = (0..row.cells.len()).filter(|&position| row.at(position) == Content::Word);
        words.any(|position| has(below, position, Content::Number) && !has(below, position, Content::Word))
    };
    above.iter().rposition(is_subheading).map(|last| last + 1).filter(|&count| count <= MOST_SUBHEADINGS).unwrap_or(0)
}

/// A column without a name is `column_1` and so on. A name that is taken gets that number too.
fn distinct_names(texts: &[String], positions: &[usize], is_comment: bool) -> Vec<String> {
    let name_at = |position: usize| match &texts[position] {
        text if is_comment && position == 0 && !text.starts_with("# of ") => text.trim_start_matches(['#', ' ']),
        text => unguarded(text),
    };
    let mut taken: HashSet<String> = positions.iter().map(|&position| name_at(position).to_owned()).collect();
    let mut seen = HashSet::from([""]);
    let distinct = |&position: &usize| {
        let name = name_at(position);
        if seen.insert(name) {
            return name.to_owned();
        }
        let mut name = format!("{}_{}", if name.is_empty() { "column" } else { name }, position + 1);
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        name
    };
    positions.iter().map(distinct).collect()
}
