//! Rows of cells from an xlsx workbook, with numbers as their cells show them.

use std::io::Cursor;

use calamine::{DataRef, Reader as _, Xlsx, XlsxError};
use scoreproof_ledger::Fraction;

use super::cell::plain;
use super::{Line, MAX_CELLS};
use crate::Fault;
use crate::possible::whole;

const MAX_UNPACKED_BYTES: u64 = 256 << 20;

/// Each sheet's name and rows.
pub(super) fn sheets(bytes: &[u8]) -> Result<Vec<(String, Vec<Line>)>, Fault> {
    // Sizes that an archive states prove nothing, so it is measured by unpacking it.
    let mut archive = crate::open_zip(Cursor::new(bytes))?;
    if archive.index_for_name("[Content_Types].xml").is_none()
        && archive.index_for_name("_rels/.rels").is_none()
    {
        return Err(Fault::OtherZip);
    }
    let mut room = MAX_UNPACKED_BYTES;
    for index in 0..archive.len() {
        let member = archive.by_index(index).map_err(|error| Fault::Damaged(error.to_string()))?;
        room -= std::io::copy(&mut std::io::Read::take(member, room), &mut std::io::sink())?;
        if room == 0 {
            return Err(Fault::TooLarge("256 MiB for an unpacked workbook"));
        }
    }
    let damaged = |error: XlsxError| Fault::Damaged(error.to_string());
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let (mut sheets, mut cells) = (Vec::new(), 0);
    for name in workbook.sheet_names() {
        let mut reader = match workbook.worksheet_cells_reader(&name) {
            Err(XlsxError::NotAWorksheet(_)) => continue,
            reader => reader.map_err(damaged)?,
        };
        let mut lines: Vec<Line> = Vec::new();
        while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(damaged)? {
            let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
            let text = shown(cell.get_value(), format.map_or("", |format| &format.format_code));
            let (number, column) = (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
            if text.is_empty() {
                continue;
            }
            let line = match lines.last_mut() {
                Some(line) if line.number == number => line,
                _ => lines.push_mut(Line { number, cells: Vec::new() }),
            };
            cells += (column + 1).saturating_sub(line.cells.len());
            if cells > MAX_CELLS {
                return Err(super::too_many_cells());
            }
            line.cells.resize(line.cells.len().max(column + 1), String::new());
            line.cells[column] = text;
        }
        sheets.push((name, lines));
    }
    Ok(sheets)
}

fn shown(value: &DataRef, format: &str) -> String {
    match value {
        DataRef::Int(number) => formatted(&number.to_string(), format),
        DataRef::Float(number) => formatted(&number.to_string(), format),
        DataRef::String(text) => plain(text),
        DataRef::SharedString(text) => plain(text),
        DataRef::Bool(value) => value.to_string(),
        DataRef::DateTime(_) | DataRef::DateTimeIso(_) | DataRef::DurationIso(_) => "a date or time".into(),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}

/// A format may hide digits or show a percentage. The zeros that it pads with are no precision.
fn formatted(stored: &str, format: &str) -> String {
    let Ok(Fraction(mut value)) = stored.parse() else { return stored.into() };
    let first_section = format.split(';').next().unwrap_or_default();
    let code = first_section.split('"').step_by(2).collect::<String>().replace("\\%", "");
    let mut decimals = stored.split_once('.').map_or(0, |(_, part)| part.len());
    let percent = code.contains('%');
    if percent {
        value *= whole(100);
        decimals = decimals.saturating_sub(2);
    }
    if code.contains('0') && !code.contains(['E', 'e']) {
        let places = code.split_once('.').map_or("", |(_, places)| places);
        decimals = decimals.min(places.chars().take_while(|place| matches!(place, '0' | '#' | '?')).count());
    }
    Fraction(value).rounded(decimals as u32) + if percent { "%" } else { "" }
}
