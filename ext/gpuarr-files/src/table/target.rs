//! The arrays that a table is to give.

use std::collections::{HashMap, HashSet};

use super::evidence::{Convention, Evidence, Example, Kind, Plan};
use super::layout::Layout;
use super::number::Form;
use super::{Key, Options};
use crate::Result;
use crate::error::{quoted, refuse};

/// The cells of each row that go into one array.
pub struct Target {
    pub name: Option<String>,
    pub positions: Vec<usize>,
    pub kind: Option<Kind>,
}

impl Target {
    /// The matrix, or the columns that are wanted.
    pub fn all(layout: &Layout, options: &Options) -> Result<Vec<Target>> {
        let (names, count) = (layout.names.as_deref().unwrap_or_default(), layout.positions.len());
        let indices: HashMap<_, _> = names.iter().zip(0..).collect();
        let find = |key: &Key| match key {
            Key::Position(index) if *index < count => Ok(*index),
            Key::Position(index) => refuse!(Unreadable, "its columns go from 0 to {}, not to {index}", count - 1),
            Key::Name(name) if indices.contains_key(name) => Ok(indices[name]),
            Key::Name(name) if names.is_empty() => refuse!(Unreadable, "it has no header to name {}", quoted(name)),
            Key::Name(name) => {
                let first: Vec<_> = names.iter().take(20).map(|name| quoted(name)).collect();
                refuse!(Unreadable, "there is no column named {}; its names begin {}", quoted(name), first.join(", "))
            }
        };
        let mut wanted = match &options.only {
            Some(keys) => keys.iter().map(find).collect::<Result<Vec<_>>>()?,
            None => (0..count).collect(),
        };
        let kinds =
            options.kinds.iter().map(|(key, kind)| Ok((find(key)?, *kind))).collect::<Result<HashMap<_, _>>>()?;
        if layout.names.is_none() {
            if !kinds.is_empty() {
                refuse!(Unreadable, "it has no header, so it is a matrix, which has one type");
            }
            let positions = wanted.iter().map(|&index| layout.positions[index]).collect();
            return Ok(vec![Target { name: None, positions, kind: options.kind }]);
        }
        let mut seen = HashSet::new();
        wanted.retain(|&index| seen.insert(index));
        let target = |index: usize| Target {
            name: Some(names[index].clone()),
            positions: vec![layout.positions[index]],
            kind: kinds.get(&index).copied().or(options.kind),
        };
        Ok(wanted.into_iter().map(target).collect())
    }

    pub fn shape(&self, rows: usize) -> Vec<usize> {
        if self.name.is_some() { vec![rows] } else { vec![rows, self.positions.len()] }
    }

    pub fn locate(&self, Example { line, position, quoted: cell }: &Example) -> String {
        let column = self.name.as_ref().map_or_else(|| (position + 1).to_string(), |name| quoted(name));
        format!("line {line}, column {column}: {cell}")
    }

    pub fn plan(&self, evidence: &Evidence, convention: Convention) -> Result<Plan> {
        match (evidence.plan(self.kind, convention), &evidence.first_unclear) {
            (Some(Plan::Text), _) if self.name.is_none() && self.kind.is_none() => refuse!(
                Unreadable,
                "{}, and without a header it is a matrix; pass type:, only:, or as header: the names or their line",
                self.why_text(evidence)
            ),
            (Some(plan), _) => Ok(plan),
            (None, cell) => refuse!(
                Unreadable,
                "{} may have a decimal mark or a group of digits; pass the decimal mark, as \
                 decimal: \".\" or decimal: \",\"",
                self.locate(cell.as_ref().expect("only an unclear cell leaves the mark unknown"))
            ),
        }
    }

    pub fn why_text(&self, evidence: &Evidence) -> String {
        let place = self.name.as_ref().map_or("the table".into(), |name| format!("column {}", quoted(name)));
        match &evidence.first_text {
            Some(cell) => format!("{} is not a number", self.locate(cell)),
            None if evidence.form.intersects(Form::FRACTION | Form::MANY_POINTS) => {
                format!("{place} has points or commas that do not fit the decimal mark")
            }
            None => format!("{place} has whole numbers that no class holds exactly"),
        }
    }
}
