//! PNG. A picture is `[height, width]` when it is grey, and otherwise `[height, width, channels]`.

use std::io::{BufReader, Write};

use gpuarr_core::DType;
use png::{BitDepth, ColorType, Decoder, DecodingError, Encoder, EncodingError, Transformations};

use crate::contents::DEFLATE_RATIO;
use crate::error::refuse;
use crate::{Entry, Error, Item, Result, Source};

/// The format's own limit on each side.
const LONGEST_SIDE: usize = i32::MAX as usize;
/// The level of a heat map that stands for no value. Those below it go from lowest to highest.
const MISSING: u8 = 255;
/// Evenly spaced colours, each about equally lighter than the last, so that a map also reads in grey.
const HEAT: [[u8; 3]; 7] =
    [[6, 8, 30], [44, 30, 112], [122, 42, 140], [200, 62, 108], [244, 118, 58], [250, 188, 66], [255, 250, 204]];

impl From<DecodingError> for Error {
    fn from(error: DecodingError) -> Error {
        match error {
            DecodingError::IoError(error) => error.into(),
            other => Error::Unreadable(format!("the picture cannot be decoded: {other}")),
        }
    }
}

impl From<EncodingError> for Error {
    fn from(error: EncodingError) -> Error {
        match error {
            EncodingError::IoError(error) => error.into(),
            other => Error::Unwritable(other.to_string()),
        }
    }
}

fn decode<'a>(source: &Source<'a>) -> Result<(png::Reader<BufReader<Source<'a>>>, Entry)> {
    let mut decoder = Decoder::new(BufReader::new(source.at(0)));
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let info = decoder.read_header_info()?;
    let (width, height, size) = (info.width as usize, info.height as usize, source.size());
    if width as u128 * height as u128 * info.bits_per_pixel() as u128 / 8 > u128::from(size * DEFLATE_RATIO) {
        refuse!(Unreadable, "the file is truncated: its {size} bytes cannot hold {width} by {height} pixels");
    }
    let reader = decoder.read_info()?;
    let (color, depth) = reader.output_color_type();
    let shape = [height, width].into_iter().chain(Some(color.samples()).filter(|&channels| channels > 1)).collect();
    let dtype = if depth == BitDepth::Sixteen { DType::UInt16 } else { DType::UInt8 };
    Ok((reader, Entry { is_big_endian: true, ..Entry::new(dtype, shape, 0)? }))
}

pub fn open(source: &Source) -> Result<Entry> {
    Ok(decode(source)?.1)
}

pub fn read(source: &Source, entry: &Entry, to: &mut [u8]) -> Result<()> {
    let (mut reader, found) = decode(source)?;
    if found != *entry || reader.next_frame(to)?.buffer_size() != to.len() {
        refuse!(Unreadable, "the pixels do not have the size that the header gives");
    }
    entry.normalize(to);
    Ok(reader.finish()?)
}

/// Writes samples, or with `is_heat_map` the `UInt8` levels of one.
pub fn write(to: &mut dyn Write, item: &Item, is_heat_map: bool) -> Result<()> {
    let (height, width, color) = match *item.shape {
        [height, width] if is_heat_map => (height, width, ColorType::Indexed),
        [height, width] | [height, width, 1] => (height, width, ColorType::Grayscale),
        [height, width, 2] => (height, width, ColorType::GrayscaleAlpha),
        [height, width, 3] => (height, width, ColorType::Rgb),
        [height, width, 4] => (height, width, ColorType::Rgba),
        _ => refuse!(Unwritable, "a picture is [height, width] or [height, width, 1 to 4], not {:?}", item.shape),
    };
    if ![height, width].iter().all(|side| (1..=LONGEST_SIDE).contains(side)) {
        refuse!(Unwritable, "each side of a picture has 1 to {LONGEST_SIDE} pixels, but the shape is {:?}", item.shape);
    }
    let mut encoder = Encoder::new(to, width as u32, height as u32);
    encoder.set_color(color);
    encoder.set_depth(match item.dtype {
        DType::UInt8 => BitDepth::Eight,
        DType::UInt16 => BitDepth::Sixteen,
        other => refuse!(Unwritable, "a picture with channels is UInt8 or UInt16, not {other}"),
    });
    if is_heat_map {
        encoder.set_palette((0..=MISSING).flat_map(heat).collect::<Vec<_>>());
        if item.bytes.contains(&MISSING) {
            encoder.set_trns((0..=MISSING).map(|level| if level == MISSING { 0 } else { 255 }).collect::<Vec<_>>());
        }
    }
    let mut writer = encoder.write_header()?;
    let (mut rows, mut row) = (writer.stream_writer_with_size(64 << 10)?, Vec::new());
    for samples in item.bytes.chunks(item.bytes.len() / height) {
        samples.clone_into(&mut row);
        if item.dtype == DType::UInt16 {
            row.chunks_exact_mut(2).for_each(<[u8]>::reverse);
        }
        rows.write_all(&row)?;
    }
    rows.finish()?;
    Ok(writer.finish()?)
}

fn heat(level: u8) -> [u8; 3] {
    let along = (f32::from(level) / f32::from(MISSING - 1)).min(1.0) * (HEAT.len() - 1) as f32;
    let below = (along as usize).min(HEAT.len() - 2);
    std::array::from_fn(|channel| {
        let [low, high] = [below, below + 1].map(|stop| f32::from(HEAT[stop][channel]));
        (low + (high - low) * (along - below as f32)).round() as u8
    })
}
