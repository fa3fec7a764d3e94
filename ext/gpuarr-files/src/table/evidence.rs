//! What the cells of one array have been, and from that what they should be read as.

use gpuarr_core::DType;

use super::number::{Form, Mark};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Numbers(DType),
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plan {
    /// Keeps no value.
    Survey,
    Numbers(DType, Mark),
    Text,
}

/// A cell for a message. The earliest is the least.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Example {
    pub line: usize,
    pub position: usize,
    pub quoted: String,
}

/// What the cells so far have been.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub form: Form,
    /// How many more cells are numbers, or resemble them, than are words. It is complete under [`Plan::Text`].
    pub lead_of_numbers: isize,
    pub first_text: Option<Example>,
    pub first_unclear: Option<Example>,
    /// The first cell that has no value under the plan.
    pub first_misfit: Option<Example>,
}

/// What the file as a whole says about its decimal mark.
#[derive(Clone, Copy)]
pub struct Convention {
    pub given: Option<Mark>,
    pub separator: u8,
    /// The forms in all columns of numbers.
    pub shown: Form,
}

const MARKS: Form = Form::POINT.union(Form::COMMA);
pub const UNCLEAR: Form = Form::UNCLEAR_POINT.union(Form::UNCLEAR_COMMA);

impl Evidence {
    pub fn merge(&mut self, other: Evidence) {
        let earlier = |own: &mut Option<Example>, other| *own = own.take().into_iter().chain(other).min();
        self.form |= other.form;
        self.lead_of_numbers += other.lead_of_numbers;
        earlier(&mut self.first_text, other.first_text);
        earlier(&mut self.first_unclear, other.first_unclear);
        earlier(&mut self.first_misfit, other.first_misfit);
    }

    /// The plan that loses nothing, or that gives `kind`. There is none if the values depend on an unknown mark.
    pub fn plan(&self, kind: Option<Kind>, convention: Convention) -> Option<Plan> {
        let form = self.form;
        match kind {
            Some(Kind::Text) => return Some(Plan::Text),
            Some(Kind::Numbers(dtype)) => return Some(Plan::Numbers(dtype, self.mark(convention)?)),
            None if form.contains(Form::TEXT) => return Some(Plan::Text),
            None => {}
        }
        let mark = self.mark(convention)?;
        let (foreign, fractional) = match mark {
            Mark::Point => (Form::COMMA | Form::MANY_POINTS, Form::FRACTION | Form::UNCLEAR_POINT),
            Mark::Comma => (Form::POINT, Form::FRACTION | Form::UNCLEAR_COMMA),
        };
        let has_gaps = form.contains(Form::MISSING) || !form.contains(Form::NUMBER);
        let dtype = match () {
            _ if form.intersects(foreign) => return Some(Plan::Text),
            _ if form.intersects(fractional) || (has_gaps && !form.contains(Form::PAST_DOUBLE)) => DType::DFloat,
            _ if !has_gaps && !form.contains(Form::PAST_SIGNED) => DType::Int64,
            _ if !has_gaps && !form.intersects(Form::PAST_UNSIGNED | Form::NEGATIVE) => DType::UInt64,
            // Whole numbers that no class holds exactly are usually names, whose every digit counts.
            _ => return Some(Plan::Text),
        };
        Some(Plan::Numbers(dtype, mark))
    }

    fn mark(&self, Convention { given, separator, shown }: Convention) -> Option<Mark> {
        let (own, unclear, shown) = (self.form & MARKS, self.form & UNCLEAR, shown & MARKS);
        // A writer that leaves `3` without decimals would have cut the zeros from a decimal `1,200`.
        let looks_grouped = self.form.contains(Form::WHOLE | Form::UNCLEAR_WITH_ZERO);
        let is_plain_csv = separator == b',' && unclear == Form::UNCLEAR_POINT && shown != Form::COMMA;
        match () {
            _ if given.is_some() => given,
            _ if own.contains(Form::POINT) => Some(Mark::Point),
            // Between commas and beside decimal points, `"1,5"` is a list.
            _ if own == Form::COMMA => {
                Some(if separator == b',' && shown == MARKS { Mark::Point } else { Mark::Comma })
            }
            _ if self.form.contains(Form::MANY_POINTS) => {
                Some(if separator == b';' || shown == Form::COMMA { Mark::Comma } else { Mark::Point })
            }
            _ if unclear.is_empty() || is_plain_csv => Some(Mark::Point),
            // Reading a mark as a group multiplies by 1000, so the other columns and the separator must both say so.
            _ if unclear == Form::UNCLEAR_COMMA && shown == Form::POINT && separator == b',' => Some(Mark::Point),
            _ if unclear == Form::UNCLEAR_POINT && shown == Form::COMMA && separator == b';' => Some(Mark::Comma),
            _ if looks_grouped => None,
            _ if unclear == Form::UNCLEAR_COMMA && shown == Form::COMMA => Some(Mark::Comma),
            _ if unclear == Form::UNCLEAR_POINT && shown == Form::POINT => Some(Mark::Point),
            _ if unclear == Form::UNCLEAR_POINT && shown.is_empty() && separator != b';' => Some(Mark::Point),
            _ => None,
        }
    }
}
