//! Records how a learning file's columns were read, so that a file to test on or to predict is read alike.

use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Precedent {
    /// A column of text had these levels.
    pub(super) levels: Option<Arc<[String]>>,
    /// A column of numbers had this unit, which is empty for plain numbers.
    pub(super) unit: Option<String>,
}

impl Precedent {
    /// Tells whether `NA` was a level, and not a missing cell.
    pub(super) fn has_level_na(&self) -> bool {
        self.levels
            .as_ref()
            .is_some_and(|levels| levels.iter().any(|level| level == "NA"))
    }

    /// Returns the learning file's unit, if numbers in `unit` would be on another scale. A plain 5 is taken to be
    /// in any unit but percent, where it could be 5% or 500%.
    pub(super) fn conflicting_unit(&self, unit: &str) -> Option<&str> {
        let learned = self.unit.as_deref().filter(|&learned| learned != unit)?;
        let units = [learned, unit];
        (units.contains(&"%") || !units.contains(&"")).then_some(learned)
    }
}
