//! Writes a [pack](crate::pack).

use super::disk::{Staged, Store};
use crate::pack::{MAX_ROWS, ROW_BYTES, Row};
use crate::{BlobId, Result, layout};

pub(crate) struct PackWriter {
    file: Staged,
    rows: Vec<Row>,
}

impl PackWriter {
    pub fn new(store: &Store) -> Result<Self> {
        Ok(Self { file: store.stage()?, rows: Vec::new() })
    }

    pub(crate) fn has_room_for(&self, blobs: usize) -> bool {
        self.rows.len() + blobs <= MAX_ROWS
    }

    pub fn add(&mut self, blobs: &[(BlobId, Vec<u8>)]) -> Result<()> {
        let mut bytes = Vec::new();
        for (id, blob) in blobs {
            let mut row = [0; ROW_BYTES];
            row[..32].copy_from_slice(&id.0);
            row[32..40].copy_from_slice(&(self.file.length() + bytes.len() as u64).to_be_bytes());
            row[40..].copy_from_slice(&(blob.len() as u32).to_be_bytes());
            self.rows.push(row);
            bytes.extend_from_slice(blob);
        }
        self.file.append(&bytes)
    }

    /// The finished file, and the path that it is to have.
    pub fn finish(mut self) -> Result<(String, Staged)> {
        self.rows.sort_unstable();
        self.file.append(self.rows.as_flattened())?;
        self.file.append(&(self.rows.len() as u64).to_be_bytes())?;
        Ok((format!("{}/{}.pack", layout::PACKS, BlobId::of(self.rows.as_flattened())), self.file))
    }
}
