//! Numbers as people write them, with either decimal mark and with digits in groups.

use bitflags::bitflags;

/// The decimal mark. The other one may group digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
}

impl Mark {
    #[inline]
    pub fn byte(self) -> u8 {
        if self == Mark::Point { b'.' } else { b',' }
    }
}

bitflags! {
    /// What a cell is, or what the cells of a column have been.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Form: u16 {
        const MISSING = 1;
        const TEXT = 1 << 1;
        const NUMBER = 1 << 2;
        /// Not written as a whole number, whichever the mark.
        const FRACTION = 1 << 3;
        /// A number only if the decimal mark is a point.
        const POINT = 1 << 4;
        const COMMA = 1 << 5;
        /// Like `1.234`.
        const UNCLEAR_POINT = 1 << 6;
        /// Like `1,234`.
        const UNCLEAR_COMMA = 1 << 7;
        /// Like `192.168.100.200`, which is a number only among decimal commas.
        const MANY_POINTS = 1 << 8;
        const NEGATIVE = 1 << 9;
        /// Whole, and past what a double holds exactly.
        const PAST_DOUBLE = 1 << 10;
        const PAST_SIGNED = 1 << 11;
        const PAST_UNSIGNED = 1 << 12;
        /// Written as a whole number.
        const WHOLE = 1 << 13;
        /// Like `1,230` or `1.230`.
        const UNCLEAR_WITH_ZERO = 1 << 14;
    }
}

const MISSING: [&str; 5] = ["NA", "N/A", "#N/A", "NaN", "null"];
/// Within a number these can only group digits. A plain space may as well part two numbers.
const GROUPING: [&str; 5] = ["'", "\u{2019}", "\u{a0}", "\u{2009}", "\u{202f}"];
const MINUS: &str = "\u{2212}";

fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn unsigned(text: &[u8]) -> &[u8] {
    if let [b'-' | b'+', rest @ ..] = text { rest } else { text }
}

/// Reads numbers, with room to spell them plainly.
#[derive(Default)]
pub struct Numbers {
    plain: Vec<u8>,
}

impl Numbers {
    pub fn form(&mut self, text: &[u8]) -> Form {
        let magnitude = unsigned(text);
        let (whole, rest) = magnitude.split_at(digits(magnitude));
        match rest {
            [] if !whole.is_empty() => whole_form(text),
            [mark @ (b'.' | b','), fraction @ ..] if !whole.is_empty() && digits(fraction) == fraction.len() => {
                if fraction.len() == 3 && whole.len() <= 3 && whole[0] != b'0' {
                    return unclear_form(*mark, fraction[2] == b'0');
                }
                Form::NUMBER | Form::FRACTION | if *mark == b'.' { Form::POINT } else { Form::COMMA }
            }
            _ if is_missing(text) => Form::MISSING,
            // Of all words, only `inf` and its kin are numbers.
            _ if text[0].is_ascii_alphabetic() && !text[0].eq_ignore_ascii_case(&b'i') => Form::TEXT,
            _ => self.rare_form(text),
        }
    }

    #[inline]
    pub fn real(&mut self, text: &[u8], mark: Mark) -> Option<f64> {
        if mark == Mark::Point
            && let Ok(value) = fast_float2::parse(text)
        {
            return Some(value);
        }
        fast_float2::parse(self.plain(text, mark)?).ok()
    }

    /// Also reads `12.0` and `1e3`, as far as a double is exact.
    pub fn whole(&mut self, text: &[u8], mark: Mark) -> Option<i128> {
        let plain = str::from_utf8(self.plain(text, mark)?).ok()?;
        let is_exact = |real: &f64| real.fract() == 0.0 && real.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64;
        plain.parse().ok().or_else(|| fast_float2::parse(plain).ok().filter(is_exact).map(|real: f64| real as i128))
    }

    fn rare_form(&mut self, text: &[u8]) -> Form {
        let mut under = |mark| {
            let plain = self.plain(text, mark).filter(|plain| fast_float2::parse::<f64, _>(plain).is_ok())?;
            let is_whole = digits(unsigned(plain)) == unsigned(plain).len();
            Some(if is_whole { whole_form(plain) } else { Form::NUMBER | Form::FRACTION })
        };
        match (under(Mark::Point), under(Mark::Comma)) {
            (None, None) => Form::TEXT,
            (Some(form), None) => form | Form::POINT,
            (None, Some(form)) => form | if text.contains(&b',') { Form::COMMA } else { Form::MANY_POINTS },
            _ if text.contains(&b',') => unclear_form(b',', text.ends_with(b"0")),
            _ if text.contains(&b'.') => unclear_form(b'.', text.ends_with(b"0")),
            (Some(form), Some(_)) => form,
        }
    }

    /// The text with an ASCII sign, no groups and a decimal point. It may still be no number.
    fn plain(&mut self, text: &[u8], mark: Mark) -> Option<&[u8]> {
        let (decimal, other) = (mark.byte(), if mark == Mark::Point { "," } else { "." });
        let mut rest = text.strip_prefix(MINUS.as_bytes()).unwrap_or_else(|| unsigned(text));
        self.plain.clear();
        if rest.len() < text.len() {
            self.plain.push(if text[0] == b'+' { b'+' } else { b'-' });
        }
        let leading = digits(rest);
        let may_be_grouped = (1..=3).contains(&leading) && rest[0] != b'0';
        self.plain.extend_from_slice(rest.split_off(..leading)?);
        if may_be_grouped
            && rest.first() != Some(&decimal)
            && let Some(group) = GROUPING.iter().chain([&other]).find(|group| rest.starts_with(group.as_bytes()))
        {
            // No one groups the digits before an exponent.
            if rest.iter().any(|byte| matches!(byte, b'e' | b'E')) {
                return None;
            }
            while let Some(after) = rest.strip_prefix(group.as_bytes()) {
                rest = Some(after).filter(|after| digits(after) == 3)?;
                self.plain.extend_from_slice(rest.split_off(..3)?);
            }
        }
        if let Some(fraction) = rest.strip_prefix(&[decimal]) {
            self.plain.push(b'.');
            rest = fraction;
        } else if !matches!(rest, [] | [b'e' | b'E' | b'i' | b'I' | b'n' | b'N', ..]) {
            return None;
        }
        self.plain.extend_from_slice(rest);
        Some(&self.plain)
    }
}

/// The form of a number whose one mark has three digits after it, and from one to three before it.
#[inline]
pub fn unclear_form(mark: u8, ends_in_zero: bool) -> Form {
    let zero = if ends_in_zero { Form::UNCLEAR_WITH_ZERO } else { Form::empty() };
    Form::NUMBER | zero | if mark == b'.' { Form::UNCLEAR_POINT } else { Form::UNCLEAR_COMMA }
}

fn is_missing(text: &[u8]) -> bool {
    text.is_empty() || MISSING.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

fn whole_form(plain: &[u8]) -> Form {
    let sign = if plain[0] == b'-' { Form::NEGATIVE } else { Form::empty() };
    let value = str::from_utf8(plain).ok().and_then(|plain| plain.parse::<i128>().ok());
    Form::NUMBER
        | Form::WHOLE
        | sign
        | match value.unwrap_or(i128::MAX) {
            value if value.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => Form::empty(),
            value if i64::try_from(value).is_ok() => Form::PAST_DOUBLE,
            value if u64::try_from(value).is_ok() => Form::PAST_DOUBLE | Form::PAST_SIGNED,
            _ => Form::PAST_DOUBLE | Form::PAST_SIGNED | Form::PAST_UNSIGNED,
        }
}

/// Whether text that is no number was probably meant as one: `$5`, `(5)`, `5-`, `5%`, `<5`, `5 kg` or `5 000`.
pub fn resembles_number(text: &str) -> bool {
    if text.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
        return false;
    }
    let is_ornament = |letter: char| "$€£¥₹%‰()<>~+-\u{2212} \u{a0}".contains(letter);
    let is_numeral = |letter: char| letter.is_numeric() || ".,． \u{a0}".contains(letter);
    let text = text.trim_start_matches(is_ornament);
    let (number, rest) = text.split_at(text.find(|letter| !is_numeral(letter)).unwrap_or(text.len()));
    let is_unit = number.ends_with([' ', '\u{a0}']) && rest.chars().count() <= 3;
    let is_date = number.matches('.').count() > 1 && !number.contains(',');
    number.starts_with(char::is_numeric) && !is_date && (is_unit || rest.chars().all(is_ornament))
}

/// Whether a line is like `1,234` or `12,345,678.9`.
pub fn is_grouped_by_commas(line: &[u8]) -> bool {
    line.contains(&b',') && Numbers::default().real(line, Mark::Point).is_some()
}
