//! Audits of scores that were published without a ledger: papers' tables, and other tools' result files.
//!
//! An audit shows whether published numbers follow from each other. It cannot show that they were
//! measured. Verification is handed the [`Readers`], to read imported files again.
//!
//! ```
//! use scoreproof_audit::{NamedProfile, Options, Verdict, audit_table};
//!
//! let profile = "[[node]]\nid = 'Mean'\n[[node]]\nid = 'A'\nparent = 'Mean'\nitems = 1\n[[node]]\nid = 'B'\nparent = 'Mean'\nitems = 1";
//! let profile = NamedProfile::new(&scoreproof_ledger::task::ProfileFile::parse(profile)?, "two parts")?;
//! let options = Options { profile: Some(profile), ..Options::default() };
//! let audit = audit_table("scores.csv".as_ref(), b"System,A,B,Mean\nours,40.0,60.0,55.0\n", &options)?;
//! assert_eq!(audit.verdict(), Verdict::Mismatch);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![cfg_attr(doctest, doc = include_str!("../../docs/libraries.md"))]

mod against;
mod archive;
mod averages;
mod check;
mod columns;
mod error;
mod possible;
mod printed;
mod published;
mod ranking;
mod relations;
mod results;
mod scores;
mod store;
mod table;

use std::borrow::Cow;
use std::io::{Read, Seek};
use std::path::Path;

pub use against::audit_against;
pub use archive::{Archived, Credential, Prepared, ResultFile};
pub use check::{Audit, Check, Score, Source, Verdict};
pub use columns::{NamedProfile, read_profile_file};
use error::At as _;
pub use error::{Error, Fault, Result};
pub use ranking::read_ranking;
pub use relations::audit_relations;
pub use results::Readers;
pub use store::{GivenFile, Store};
use table::Table;

const MAX_TABLE_BYTES: u64 = 16 << 20;
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The profiles that can be named, and that a table is tried against if none is.
    pub known: Vec<NamedProfile>,
    pub profile: Option<NamedProfile>,
    /// Every row is a mean of runs, so no value need be a sum of ratings.
    pub means: bool,
    /// Where [`audit`] looks for its path, and for the files that belong with it.
    pub store: Store,
}

impl Options {
    /// A known profile, or else the file at that path from `folder`.
    pub fn profile_named(&self, name: &str, folder: &Path) -> Result<NamedProfile> {
        match self.known.iter().find(|known| known.name().eq_ignore_ascii_case(name)) {
            Some(known) => Ok(known.clone()),
            None if folder.join(name).exists() => NamedProfile::read(&folder.join(name)),
            None => {
                let names: Vec<&str> = self.known.iter().map(NamedProfile::name).collect();
                Err(Fault::Profile(format!(
                    "it is neither a file nor one of the profiles {}",
                    names.join(", ")
                ))
                .at(name))
            }
        }
    }
}

/// Audits a table, an audit file, a result file or a folder of result files.
pub fn audit(path: &Path, options: &Options) -> Result<Audit> {
    let store = &options.store;
    if store.is_folder(path) {
        return results::audit_folder(store, path);
    }
    if let Some(found) = results::Found::recognise(store, path)? {
        return Ok(found.audit(store)?.into());
    }
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        return audit_relations(path, &read_text(store, path)?, &|path| read_small(store, path), options);
    }
    audit_table(path, &read_small(store, path)?, options)
}

/// Audits every table in `bytes`: by the profile that fits it, or else its averages. `path` only names them.
pub fn audit_table(path: &Path, bytes: &[u8], options: &Options) -> Result<Audit> {
    let profiles = options.profile.as_ref().map_or(&options.known[..], std::slice::from_ref);
    // One familiar name, such as "Total", is too little to guess a profile from.
    let least = if options.profile.is_some() { 1 } else { 3 };
    let check = |table: &Table, found: &mut Source| {
        match fitting(table, profiles, least) {
            Some((table, profile)) => {
                let columns = profile.columns(&table)?;
                found
                    .notes
                    .extend(profile.figures(&table, &columns, printed::Reading::Narrow)?.notes(&table, &[]));
                found.checks.extend(printed::under_both_readings(|reading| {
                    Ok(scores::audit(&table, &profile.figures(&table, &columns, reading)?, options.means).0)
                })?);
            }
            None if options.profile.is_none() => found.checks.extend(averages::audit(table)),
            None => {}
        }
        Ok(())
    };
    let unfit = |table: &Table| match &options.profile {
        Some(profile) => no_columns(table, &format!("the profile {}", profile.name())),
        None => no_columns(table, "a known profile, and no column or row is an average or a total"),
    };
    each_table(path, bytes, check, unfit).map(Audit::from)
}

/// One table that cannot be read hides no other: it is incomplete. `unfit` is the error where none gave a check.
fn each_table(
    path: &Path,
    bytes: &[u8],
    mut check: impl FnMut(&Table, &mut Source) -> Result<()>,
    unfit: impl Fn(&Table) -> Error,
) -> Result<Source> {
    let (mut found, mut errors, mut unchecked) =
        (Source::new(path, "table", Vec::new(), Vec::new()), Vec::new(), Vec::new());
    for table in table::read_each(path, bytes)? {
        let before = found.checks.len();
        match table.and_then(|table| check(&table, &mut found).map(|()| table)) {
            Ok(table) => unchecked.extend((found.checks.len() == before).then_some(table)),
            Err(error) => errors.push(error),
        }
    }
    if found.checks.is_empty() {
        return Err(errors.into_iter().next().unwrap_or_else(|| unfit(&unchecked[0])));
    }
    found.notes.extend(unchecked.iter().map(|table| {
        format!("{} is not checked: nothing is known that its figures follow from", table.name)
    }));
    let unreadable = |error: Error| {
        Check::incomplete(&error.place, "the table", "every figure", "-".into(), error.fault.to_string())
    };
    found.checks.extend(errors.into_iter().map(unreadable));
    Ok(found)
}

/// The table, upright or turned, with the profile that names most of its columns, and at least `least`.
fn fitting<'a>(
    table: &Table,
    profiles: &'a [NamedProfile],
    least: usize,
) -> Option<(Table, &'a NamedProfile)> {
    let best = |table: &Table, least| {
        let fits = profiles.iter().rev().map(|profile| (profile.fit(table), profile));
        fits.max_by_key(|(fit, _)| *fit)
            .filter(|(fit, _)| *fit >= least)
            .map(|(_, profile)| (table.clone(), profile))
    };
    best(table, least).or_else(|| best(&table.transposed().ok()??, least.max(2)))
}

fn no_columns(table: &Table, profile: &str) -> Error {
    let titles: Vec<&str> = table.columns.iter().map(|column| column.title.as_str()).take(20).collect();
    Fault::NoColumns(format!("its columns ({}) do not fit {profile}", titles.join(", "))).at(&table.place)
}

fn read_small(store: &Store, path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    store
        .open(path)
        .and_then(|file| file.take(MAX_TABLE_BYTES + 1).read_to_end(&mut bytes))
        .at(path.display())?;
    if bytes.len() as u64 > MAX_TABLE_BYTES {
        return Err(Fault::TooLarge("16 MiB for a table, profile or audit file").at(path.display()));
    }
    Ok(bytes)
}

fn read_text(store: &Store, path: &Path) -> Result<String> {
    decode(&read_small(store, path)?).map(Cow::into_owned).at(path.display())
}

/// UTF-8, or what a byte-order mark says. A stray byte in a title or a name changes no figure.
fn decode(bytes: &[u8]) -> std::result::Result<Cow<'_, str>, Fault> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') { Err(Fault::NotText) } else { Ok(text) }
}

/// Opens something that starts like a zip. Its directory is at its end, so that is what a cut removes.
fn open_zip<R: Read + Seek>(input: R) -> std::result::Result<zip::ZipArchive<R>, Fault> {
    zip::ZipArchive::new(input).map_err(|error| match error.to_string() {
        message if message.contains("EOCD") => {
            Fault::CutOff("the archive's directory, which stands at its end, is missing".into())
        }
        message => Fault::Damaged(message),
    })
}
