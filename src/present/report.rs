//! A report holds everything that a finished run has to show.

use crate::data::{Dataset, Problem};
use crate::diagnostics::counted;
use crate::model::names_of;
use crate::report::Table;
use crate::report::plot::Figure;
use crate::rows::distinct;

/// The heading names every feature if that takes at most this many characters.
const LONGEST_FEATURE_LIST: usize = 72;

#[derive(Default)]
pub struct Report {
    pub rows_read: usize,
    pub rows_used: usize,
    /// This is true if the rows are evaluation points, drawn only to compare the fits.
    pub are_points: bool,
    pub target: Option<String>,
    pub positive: Option<String>,
    pub features: Vec<String>,
    /// This names the resampling method in a few words, for the heading.
    pub method: String,
    pub tables: Vec<Table>,
    /// If another program awaits an answer in a format of its own, this is written in place of the tables.
    pub answer: Option<Vec<u8>>,
    /// The finding is one or more short paragraphs.
    pub finding: Vec<String>,
    pub plot: Option<Figure>,
    /// A page shows these figures too.
    pub more_plots: Vec<Figure>,
    pub plot_fit: Option<Figure>,
}

impl Report {
    /// Starts a report with the problem's row counts, features and target, and the positive class
    /// of `data`.
    pub fn of(problem: &Problem, data: &Dataset) -> Self {
        let features = distinct(
            problem
                .feature_sets
                .iter()
                .flat_map(|terms| names_of(terms, data)),
        );
        Self {
            rows_read: problem.frame.rows_read(),
            rows_used: problem.data.height(),
            target: Some(problem.target.name()),
            positive: data
                .target
                .classes()
                .filter(|classes| classes.levels.len() == 2)
                .map(|classes| classes.levels[1].clone()),
            features,
            ..Self::default()
        }
    }

    pub fn heading(&self) -> Vec<String> {
        let positive = self
            .positive
            .as_ref()
            .map_or(String::new(), |class| format!(" (positive class: {class})"));
        let features = match self.features.join(", ") {
            _ if self.features.is_empty() => "no features".into(),
            all if all.len() <= LONGEST_FEATURE_LIST || self.features.len() < 3 => all,
            _ => format!(
                "{} features, {} to {}",
                self.features.len(),
                self.features[0],
                self.features[self.features.len() - 1]
            ),
        };
        let rows = if self.rows_used < self.rows_read {
            format!("{} of {} rows", self.rows_used, self.rows_read)
        } else {
            counted(
                self.rows_used,
                if self.are_points {
                    "evaluation point"
                } else {
                    "row"
                },
            )
        };
        self.target
            .iter()
            .map(|target| format!("{target}{positive} from {features}"))
            .chain([format!("{rows}; {}", self.method)])
            .collect()
    }
}
