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
mod check;
mod columns;
mod error;
mod possible;
mod printed;
mod ranking;
mod relations;
mod results;
mod scores;
mod table;

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

pub use against::audit_against;
pub use archive::{Archived, Credential, Prepared, ResultFile};
pub use check::{Audit, Check, Rubric, Source, Verdict};
pub use columns::{NamedProfile, read_profile_file};
use error::At as _;
pub use error::{Error, Fault, Result};
pub use ranking::read_ranking;
pub use relations::audit_relations;
pub use results::entries::Readers;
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
    if path.is_dir() {
        return results::audit_folder(path);
    }
    if let Some(found) = results::Found::recognise(path)? {
        return Ok(found.audit()?.into());
    }
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        return audit_relations(path, &read_text(path)?, &read_small, options);
    }
    audit_table(path, &read_small(path)?, options)
}

/// Audits every table in `bytes` that fits a profile. `path` only names them.
pub fn audit_table(path: &Path, bytes: &[u8], options: &Options) -> Result<Audit> {
    let profiles = options.profile.as_ref().map_or(&options.known[..], std::slice::from_ref);
    // One familiar name, such as "Total", is too little to guess a profile from.
    let least = if options.profile.is_some() { 1 } else { 3 };
    let (mut checks, mut notes) = (Vec::new(), Vec::new());
    for (table, profile) in fitting_tables(path, bytes, profiles, least, &mut notes)? {
        let columns = profile.columns(&table)?;
        notes.extend(profile.figures(&table, &columns, printed::Reading::Narrow)?.notes(&table, &[]));
        checks.extend(printed::under_both_readings(|reading| {
            Ok(scores::audit(&table, &profile.figures(&table, &columns, reading)?, options.means).0)
        })?);
    }
    Ok(Source::new(path, "table", notes, checks).into())
}

/// The file's tables, each with the profile that names most of its columns, and at least `least`.
fn fitting_tables<'a>(
    path: &Path,
    bytes: &[u8],
    profiles: &'a [NamedProfile],
    least: usize,
    notes: &mut Vec<String>,
) -> Result<Vec<(Table, &'a NamedProfile)>> {
    let best = |table: &Table| {
        let fits = profiles.iter().rev().map(|profile| (profile.fit(table), profile));
        fits.max_by_key(|(fit, _)| *fit).filter(|(fit, _)| *fit >= least)
    };
    let (mut fitting, mut others) = (Vec::new(), Vec::new());
    for table in table::read(path, bytes)? {
        let upright = best(&table).map(|(_, profile)| profile);
        let turned = if upright.is_none() { table.transposed().ok().flatten() } else { None };
        match (upright, turned.as_ref().and_then(best).filter(|(fit, _)| *fit > 1).zip(turned)) {
            (Some(profile), _) => fitting.push((table, profile)),
            (None, Some(((_, profile), turned))) => fitting.push((turned, profile)),
            (None, None) => others.push(table),
        }
    }
    if let (true, Some(table)) = (fitting.is_empty(), others.first()) {
        let names: Vec<&str> = profiles.iter().map(NamedProfile::name).collect();
        return Err(no_columns(table, &format!("the profile {}", names.join(" or "))));
    }
    notes.extend(
        others.iter().map(|table| format!("{} is not checked: its columns fit no profile", table.name)),
    );
    Ok(fitting)
}

fn no_columns(table: &Table, profile: &str) -> Error {
    let titles: Vec<&str> = table.columns.iter().map(|column| column.title.as_str()).take(20).collect();
    Fault::NoColumns(format!("its columns ({}) do not fit {profile}", titles.join(", "))).at(&table.place)
}

fn read_small(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_TABLE_BYTES + 1).read_to_end(&mut bytes))
        .at(path.display())?;
    if bytes.len() as u64 > MAX_TABLE_BYTES {
        return Err(Fault::TooLarge("16 MiB for a table, profile or audit file").at(path.display()));
    }
    Ok(bytes)
}

fn read_text(path: &Path) -> Result<String> {
    decode(&read_small(path)?).map(Cow::into_owned).at(path.display())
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
