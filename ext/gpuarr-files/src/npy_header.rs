//! The header of a `.npy`, which is a Python literal: `{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }`.
//!
//! That of a numeric array never nests, so it is read in one pass, with no recursion.

use gpuarr_core::DType::{self, *};

use crate::error::{quoted, refuse};
use crate::{Entry, Error, Result};

const CODES: [(DType, &str); 14] = [
    (Bit, "b1"),
    (Int8, "i1"),
    (Int16, "i2"),
    (Int32, "i4"),
    (Int64, "i8"),
    (UInt8, "u1"),
    (UInt16, "u2"),
    (UInt32, "u4"),
    (UInt64, "u8"),
    (HFloat, "f2"),
    (SFloat, "f4"),
    (DFloat, "f8"),
    (SComplex, "c8"),
    (DComplex, "c16"),
];

pub fn format(dtype: DType, shape: &[usize]) -> Result<String> {
    let Some((_, code)) = CODES.iter().find(|(known, _)| *known == dtype) else {
        refuse!(Unwritable, "NumPy has no {dtype}: cast it to SFloat, or save it as .safetensors")
    };
    let order = if dtype.size() == 1 { '|' } else { '<' };
    let lengths = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    Ok(format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({lengths}{comma}), }}"))
}

/// The array that a header describes, whose elements begin at `place`.
pub fn parse(header: &[u8], place: u64) -> Result<Entry> {
    let text = String::from_utf8_lossy(header);
    let mut scanner = Scanner { rest: &text };
    let (mut descr, mut fortran_order, mut shape) = (None, None, None);
    scanner.list("{", "}", |scanner| {
        let key = scanner.string()?;
        scanner.expect(":")?;
        match key {
            "descr" if scanner.accept("[") => refuse!(Unreadable, "it holds records, which are not supported"),
            "descr" => descr = Some(element_type(scanner.string()?)?),
            "fortran_order" => fortran_order = Some(scanner.boolean()?),
            "shape" => shape = Some(scanner.shape()?),
            _ => refuse!(Unreadable, "the header has the unknown key {}", quoted(key)),
        }
        Ok(())
    })?;
    if !scanner.rest.trim_ascii().is_empty() {
        return Err(scanner.unexpected("the end"));
    }
    let (Some((dtype, is_big_endian)), Some(is_column_major), Some(shape)) = (descr, fortran_order, shape) else {
        refuse!(Unreadable, "the header lacks one of descr, fortran_order and shape")
    };
    Ok(Entry { is_big_endian, is_column_major, ..Entry::new(dtype, shape, place)? })
}

/// The dtype, and whether it is big-endian.
fn element_type(descr: &str) -> Result<(DType, bool)> {
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    if let Some((dtype, _)) = CODES.iter().find(|(_, known)| *known == code) {
        return Ok((*dtype, descr.starts_with('>')));
    }
    let what = match code.as_bytes() {
        [b'O', ..] => refuse!(Unreadable, "it holds pickled Python objects, which are never loaded"),
        b"f12" | b"f16" | b"c24" | b"c32" => "long doubles",
        [b'S' | b'U', ..] => "strings",
        [b'M' | b'm', ..] => "times",
        _ => "elements of an unknown type",
    };
    refuse!(Unreadable, "it holds {what} ({}), which no array class can", quoted(descr))
}

struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    fn unexpected(&self, wanted: &str) -> Error {
        Error::Unreadable(format!("the header is damaged: expected {wanted} at {}", quoted(self.rest.trim_ascii())))
    }

    fn accept(&mut self, token: &str) -> bool {
        self.rest.trim_ascii_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected(&quoted(token))) }
    }

    /// Items between brackets, with commas between them and perhaps after the last.
    fn list(&mut self, open: &str, close: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(open)?;
        while !self.accept(close) {
            item(self)?;
            if !self.accept(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn string(&mut self) -> Result<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.accept(quote));
        let (text, rest) =
            quote.and_then(|quote| self.rest.split_once(quote)).ok_or_else(|| self.unexpected("a string"))?;
        self.rest = rest;
        Ok(text)
    }

    fn boolean(&mut self) -> Result<bool> {
        let word = ["True", "False"].into_iter().find(|word| self.accept(word));
        word.map(|word| word == "True").ok_or_else(|| self.unexpected("True or False"))
    }

    fn shape(&mut self) -> Result<Vec<usize>> {
        let mut shape = Vec::new();
        self.list("(", ")", |scanner| scanner.length().map(|len| shape.push(len)))?;
        Ok(shape)
    }

    fn length(&mut self) -> Result<usize> {
        let text = self.rest.trim_ascii_start();
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let len = digits.parse().map_err(|_| self.unexpected("a length"))?;
        // Python 2 wrote long integers as `3L`.
        self.rest = rest.strip_prefix('L').unwrap_or(rest);
        Ok(len)
    }
}
