//! One pass over the pieces of a table, on all cores.

use std::sync::Mutex;

use gpuarr_core::DType;

use super::column::Reader;
use super::evidence::{Evidence, Plan};
use super::layout::Layout;
use super::pieces::{Piece, check_utf8, read_range};
use super::rows::Rows;
use super::strings::Strings;
use super::target::Target;
use super::workers::{Host, Workers};
use crate::error::refuse;
use crate::{Result, Source};

/// This many cells are found and then read column by column, while they are in the nearest cache.
const BATCH: usize = 1024;

pub enum Values<M> {
    Numbers(DType, M),
    Text(Vec<Strings>),
}

#[derive(Clone, Copy)]
pub struct File<'a> {
    pub source: &'a Source<'a>,
    pub layout: &'a Layout,
    pub pieces: &'a [Piece],
    pub rows: usize,
}

type Job<'a> = (&'a Target, Plan);

impl File<'_> {
    /// What the cells of each job were, and their values.
    pub fn read<H: Host>(&self, jobs: &[Job], workers: &mut Workers<H>) -> Result<Vec<(Evidence, Values<H::Memory>)>> {
        let allocate = |&(target, plan): &Job| match plan {
            Plan::Numbers(dtype, _) => {
                Ok(Values::Numbers(dtype, workers.host.allocate(dtype, &target.shape(self.rows))?))
            }
            _ => Ok(Values::Text(Vec::new())),
        };
        let mut values = jobs.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        let evidence = Mutex::new(vec![Evidence::default(); jobs.len()]);
        let texts = workers.map(if jobs.is_empty() { 0 } else { self.pieces.len() }, |number| {
            let (piece, mut texts) = (&self.pieces[number], Vec::new());
            let readers = self.parse(piece, jobs)?;
            for (reader, values) in readers.iter().zip(&values) {
                if let Values::Numbers(_, memory) = values {
                    H::store(memory, reader.elements.len() / piece.rows * piece.first_row, &reader.elements);
                }
            }
            let mut evidence = evidence.lock().expect("merging does not panic");
            for (index, reader) in readers.into_iter().enumerate() {
                evidence[index].merge(reader.evidence);
                texts.extend((jobs[index].1 == Plan::Text).then_some((index, reader.strings)));
            }
            Ok(texts)
        })?;
        for (index, strings) in texts.into_iter().flatten() {
            if let Values::Text(parts) = &mut values[index] {
                parts.push(strings);
            }
        }
        Ok(evidence.into_inner().expect("merging does not panic").into_iter().zip(values).collect())
    }

    fn parse(&self, piece: &Piece, jobs: &[Job]) -> Result<Vec<Reader>> {
        let text = read_range(self.source, piece.bytes.clone())?;
        check_utf8(&text, piece.first_line)?;
        let width = self.layout.width();
        // Rows that turn out to be short must not have claimed room for all their cells.
        let most_rows = piece.rows.min(text.len() / width + 1);
        let reader = |&(target, plan): &Job| Reader::new(plan, most_rows * target.positions.len());
        let mut readers: Vec<_> = jobs.iter().map(reader).collect();
        let mut rows = piece.rows(&text, self.layout.separator);
        let is_compact = self.layout.positions.len() == width;
        for left in (0..piece.rows).rev() {
            if !rows.advance() {
                refuse!(Unreadable, "the file changed while it was read");
            }
            rows.check_quotes()?;
            if rows.width() != width || !is_compact {
                self.check_width(&rows)?;
            }
            if rows.keep(width) >= BATCH || left == 0 {
                for (reader, (target, _)) in readers.iter_mut().zip(jobs) {
                    reader.read(&rows, width, &target.positions);
                }
                rows.forget();
            }
        }
        Ok(readers)
    }

    fn check_width(&self, row: &Rows) -> Result<()> {
        let (line, width, least) = (row.start.line, row.width(), self.layout.width());
        if width < least {
            refuse!(
                Unreadable,
                "line {line} has {width} of the table's {least} cells; to leave out rows at the end, pass footer:"
            );
        }
        let mut positions = self.layout.positions.iter().peekable();
        match (0..width)
            .find(|position| positions.next_if_eq(&position).is_none() && !row.cell(*position).text.is_empty())
        {
            Some(position) => refuse!(
                Unreadable,
                "line {line} has a value in cell {}, outside the table; quote values that hold \"{}\", or pass \
                 separator: or the line of the names as header:",
                position + 1,
                self.layout.separator.escape_ascii()
            ),
            None => Ok(()),
        }
    }
}
