//! Why an audit could not run. Each message names the file, and the place in it.

use std::fmt::Display;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[error("{place}: {fault}")]
pub struct Error {
    pub place: String,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("it is past the limit of {0}")]
    TooLarge(&'static str),
    #[error("it is not UTF-8 or UTF-16 text")]
    NotText,
    #[error("it is cut off: {0}")]
    CutOff(String),
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("it is a zip, but neither a workbook nor an Inspect log")]
    OtherZip,
    #[error("it holds no table with a header and numbers")]
    NoTable,
    #[error("it is not a result file of any tool that is known here")]
    NotResults,
    #[error("it holds lm-eval samples, and the results file that they belong to is not beside it")]
    SamplesAlone,
    #[error("it holds no result file of any tool that is known here")]
    NoResultsInFolder,
    #[error("the evidence holds no run to check it against")]
    NoRuns,
    #[error("{0}")]
    NoColumns(String),
    #[error("{0}")]
    NoEntries(String),
    #[error("{0}")]
    Expected(String),
    /// The table can be read in more than one way, or a cell in none.
    #[error("{0}")]
    Unclear(String),
    #[error("{0}")]
    AuditFile(String),
    #[error("{0}")]
    Profile(String),
}

impl Fault {
    pub fn at(self, place: impl Display) -> Error {
        Error { place: place.to_string(), fault: self }
    }
}

pub(super) trait At<T> {
    fn at(self, place: impl Display) -> Result<T>;
}

impl<T, E: Into<Fault>> At<T> for std::result::Result<T, E> {
    fn at(self, place: impl Display) -> Result<T> {
        self.map_err(|error| error.into().at(place))
    }
}
