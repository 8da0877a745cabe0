//! Lists every function that a user may call, so that a wrong name is reported as such before any column is sought.

use super::syntax::Function;
use crate::diagnostics::{nearest, quoted};
use crate::error::{Error, Result};
use crate::input::Names;

const STATISTICS: &str = "mean sum var sd median quantile iqr mad trimmed_mean min max cov cor spearman auc portfolio count groups";
const TERMS: &str = "I factor poly spline offset lag diff year month weekday";
const DISTRIBUTIONS: &str = "uniform normal exponential lognormal poisson bernoulli";
/// Other tools have these names for our functions.
const SYNONYMS: [(&str, &str); 10] = [
    ("ln", "log"),
    ("ns", "spline"),
    ("bs", "spline"),
    ("as.factor", "factor"),
    ("C", "factor"),
    ("avg", "mean"),
    ("average", "mean"),
    ("std", "sd"),
    ("shift", "lag"),
    ("n", "count"),
];

pub(super) fn require_known(name: &str, columns: &Names) -> Result<()> {
    let per_row = Function::NAMED.map(|(name, _)| name);
    let known = || {
        [STATISTICS, TERMS, DISTRIBUTIONS]
            .into_iter()
            .flat_map(|names| names.split(' '))
            .chain(per_row)
    };
    if known().any(|known| known == name) {
        return Ok(());
    }
    let starts_alike = |column: &&String| {
        column
            .strip_prefix(name)
            .is_some_and(|rest| rest.trim_start().starts_with('('))
    };
    let synonym = SYNONYMS
        .into_iter()
        .find(|synonym| synonym.0 == name)
        .map(|synonym| synonym.1);
    let remedy = match (
        columns.all().iter().find(starts_alike),
        synonym.or_else(|| nearest(name, known())),
    ) {
        (Some(column), _) => format!(
            "if you mean the column {}, put it in `backticks`",
            quoted(column)
        ),
        (None, Some(near)) => format!("did you mean {near}()?"),
        (None, None) => {
            let [statistics, terms, distributions] =
                [STATISTICS, TERMS, DISTRIBUTIONS].map(|names| names.replace(' ', ", "));
            format!(
                "any expression takes {}, --stat takes {statistics}, -x takes {terms}, and --draw takes {distributions}",
                per_row.join(", ")
            )
        }
    };
    Err(Error::usage(
        format!("there is no function {}", quoted(name)),
        remedy,
    ))
}
