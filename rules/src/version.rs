//! The versions of the rules. An evaluation names one, and a released one never changes its answers.

/// The code is the latest version's. What an earlier one does otherwise is in its own module, such as `v1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rules {
    V1 = 1,
    V2 = 2,
}

impl Rules {
    /// New evaluations follow this one.
    pub const LATEST: Self = Self::V2;

    /// `None` for a version that this release does not know.
    pub fn numbered(number: u32) -> Option<Self> {
        [Self::V1, Self::V2].into_iter().find(|rules| rules.number() == number)
    }

    pub fn number(self) -> u32 {
        self as u32
    }
}
