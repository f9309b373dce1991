//! Reads a table that is nothing but numbers and separators, on all cores. Most predictions are.

use std::io::Read;

use rayon::prelude::*;
use scoreproof_ledger::{At as _, Result};

use super::rows::any_number;

const BLOCK_BYTES: u64 = 1 << 20;
const PIECE_BYTES: usize = 64 << 10;

/// What has been read of such a table, and not yet parsed.
pub(super) struct Plain {
    pub ahead: Vec<u8>,
    pub delimiter: u8,
    pub width: usize,
}

impl Plain {
    /// Returns whether it passed over a header of words. What is not plainly one is left to the general reader.
    pub fn start(input: &mut impl Read, delimiter: u8) -> Result<(Self, bool)> {
        let mut ahead = Vec::new();
        input.take(BLOCK_BYTES).read_to_end(&mut ahead).at("a table")?;
        let first_line = |text: &[u8]| text[..memchr::memchr(b'\n', text).map_or(0, |end| end + 1)].to_vec();
        let first = first_line(&ahead);
        let has_header = first.first().is_some_and(u8::is_ascii_alphabetic)
            && memchr::memchr2(b'"', b'\r', first.trim_ascii_end()).is_none()
            && first.split(|&byte| byte == delimiter).all(|cell| any_number(cell.trim_ascii()).is_none());
        ahead.drain(..if has_header { first.len() } else { 0 });
        let width = 1 + memchr::memchr_iter(delimiter, &first_line(&ahead)).count();
        Ok((Self { ahead, delimiter, width }, has_header))
    }

    /// The numbers of the next whole rows. `None`, with nothing used up, if there is none or one is not plain.
    pub fn next(&mut self, input: &mut (impl Read + Send)) -> Result<Option<Vec<Vec<f64>>>> {
        let Some(end) = memchr::memrchr(b'\n', &self.ahead) else { return Ok(None) };
        let (mut rows, rest) = self.ahead.split_at(end + 1);
        let (mut pieces, mut next) = (Vec::new(), Vec::with_capacity(rest.len() + BLOCK_BYTES as usize + 1));
        while let Some(piece) = rows.get(PIECE_BYTES..).and_then(|past| memchr::memchr(b'\n', past)) {
            pieces.extend(rows.split_off(..=PIECE_BYTES + piece));
        }
        pieces.push(rows);
        next.extend(rest);
        let (read, numbers) = rayon::join(
            || input.take(BLOCK_BYTES).read_to_end(&mut next),
            || pieces.par_iter().map(|piece| self.parse(piece)).collect::<Option<Vec<_>>>(),
        );
        read.at("a table")?;
        self.ahead = if numbers.is_some() { next } else { [&self.ahead[..=end], &next].concat() };
        Ok(numbers)
    }

    fn parse(&self, mut rows: &[u8]) -> Option<Vec<f64>> {
        let (mut numbers, mut column) = (Vec::with_capacity(rows.len() / 4), 1);
        while !rows.is_empty() {
            let (number, length) =
                fast_float2::parse_partial::<f64, _>(rows).ok().filter(|(it, _)| it.is_finite())?;
            numbers.push(number);
            (rows, column) = match &rows[length..] {
                [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] if column == self.width => (rest, 1),
                [separator, rest @ ..] if *separator == self.delimiter && column < self.width => {
                    (rest, column + 1)
                }
                _ => return None,
            };
        }
        Some(numbers)
    }
}
