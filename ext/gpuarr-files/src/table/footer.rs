//! Rows at the end of a table that are not values.

use super::layout::Layout;
use super::pieces::{Piece, read_range};
use crate::error::refuse;
use crate::{Result, Source};

const TOTALS: [&str; 4] = ["total", "total:", "totals", "grand total"];

pub fn leave_out(pieces: &mut Vec<Piece>, mut footer: usize) {
    while let Some(last) = pieces.pop_if(|last| last.rows <= footer) {
        footer -= last.rows;
    }
    if let Some(last) = pieces.last_mut() {
        last.rows -= footer;
    }
}

/// A row of totals would count every value twice. A label that other rows have too is an ordinary one.
pub fn check_for_totals(source: &Source, layout: &Layout, pieces: &[Piece]) -> Result<()> {
    let Some(piece) = pieces.last() else { return Ok(()) };
    let text = read_range(source, piece.bytes.clone())?;
    let (mut rows, mut labelled, mut last) = (piece.rows(&text, layout.separator), 0, None);
    while rows.advance() {
        let label = rows.cells().find(|cell| !cell.text.is_empty()).map_or(&[][..], |cell| cell.text);
        last = TOTALS.iter().any(|total| label.eq_ignore_ascii_case(total.as_bytes())).then_some(rows.start.line);
        labelled += usize::from(last.is_some());
    }
    match last.filter(|_| labelled == 1 && piece.first_row + piece.rows > 1 && layout.positions.len() > 1) {
        Some(line) => refuse!(Unreadable, "line {line} may be totals; pass footer: 1 to leave it out, or footer: 0"),
        None => Ok(()),
    }
}
