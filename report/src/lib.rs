//! One HTML file that shows a ledger, and works from disk with no network.
//!
//! It is a view, never proof, and nothing that a verdict rests on uses this crate. It shows whatever
//! evidence it is given, so callers give it a selection's, which withholds what an export withholds.
//! The verifier page computes the same [`Views`], one at a time.
//!
//! ```
//! use scoreproof_ledger::bundle::{Choice, Selection};
//! use scoreproof_report::{Checked, render};
//!
//! let bundle = std::path::Path::new("../fixtures/bundles/smollm2.zip");
//! let selection = Selection::new(&scoreproof_ledger::Evidence::open(bundle)?, &Choice::default())?;
//! let verdict = scoreproof_verify::verify(&[bundle], &Default::default())?;
//! let checked = Checked::of_verdict(selection.evidence(), &verdict, &[bundle]);
//! assert_eq!(render(&selection, &checked, Default::default())?.runs, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annex;
pub mod audit;
mod board;
#[cfg(feature = "bundle")]
pub mod bundle;
mod calls;
mod checked;
mod chunk;
mod contents;
mod contest;
mod course;
mod events;
mod files;
pub mod html;
mod run;
mod saved;
mod stream;
mod views;

pub use checked::Checked;
pub use chunk::Chunk;
pub use saved::{Report, render};
pub use views::Views;
