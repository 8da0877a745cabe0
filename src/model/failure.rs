//! Why a candidate could not be fitted. That is no error as long as another candidate can be.

use crate::diagnostics::quoted;
use crate::error::Error;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum FitFailure {
    SingularWithinClasses,
    TooFewRows,
    SingularClass(String),
    NoCandidate,
    OutOfRange,
    SpanTooSmall,
    TooManyFeatures,
    /// The candidate was fitted, but one of its predictions has no Poisson deviance.
    NotPositive,
    /// A model's own reason, for one that no other model shares.
    Other {
        cause: &'static str,
        remedy: &'static str,
    },
}

impl FitFailure {
    /// The failure as an error whose cause begins with `opening`.
    pub fn error(&self, opening: &str) -> Error {
        let singular_class;
        let (cause, remedy) = match self {
            Self::SingularWithinClasses => (
                "a combination of the features does not vary within the classes",
                "use fewer features, or -m ridge",
            ),
            Self::TooFewRows => (
                "a training set has fewer rows than --neighbors",
                "ask for fewer",
            ),
            Self::SingularClass(class) => {
                singular_class = format!(
                    "class {} has too few rows or too little variation for a covariance of its own",
                    quoted(class)
                );
                (singular_class.as_str(), "use fewer features, or -m lda")
            }
            Self::NoCandidate => (
                "no candidate could be fitted inside a training set",
                "use fewer folds, or simpler candidates",
            ),
            Self::OutOfRange => (
                "the numbers are too large or too small to compute with",
                "rescale the features",
            ),
            Self::SpanTooSmall => (
                "the span holds fewer rows than the local polynomial has coefficients",
                "raise --span",
            ),
            Self::TooManyFeatures => (
                "there are at least as many features as distinct training rows",
                "use fewer, or --screen",
            ),
            Self::NotPositive => (
                "a prediction is not positive, so its deviance is infinite",
                "use -m poisson, or --metric mse",
            ),
            Self::Other { cause, remedy } => (*cause, *remedy),
        };
        Error::data(format!("{opening}{cause}"), remedy)
    }
}
