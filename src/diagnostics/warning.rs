//! Every warning, and its wording. A field holds the user's own text, which is quoted here.

use thiserror::Error;

use super::words::{counted, listed, quoted};
use crate::error;

fn all_quoted(names: &[String]) -> String {
    listed(names.iter().map(|name| quoted(name)))
}

/// Names the first few pairs, and counts the rest.
fn first_pairs(pairs: &[[String; 2]]) -> String {
    const MOST_NAMED: usize = 3;
    let named = listed(
        pairs
            .iter()
            .take(MOST_NAMED)
            .map(|[first, second]| format!("{} with {}", quoted(first), quoted(second))),
    );
    match pairs.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {}", counted(more, "more pair")),
    }
}

/// Something that may change what a result means.
#[derive(Debug, Clone, PartialEq, Error)]
pub enum Warning {
    #[error("in {}: {warning}", quoted(.file))]
    InFile { file: String, warning: Box<Warning> },

    // These arise in reading a file.
    #[error("{} and {} in column {} differ only in case or form, so they count as one level; use the column in factor() to keep such spellings apart", quoted(.usual), quoted(.other), quoted(.column))]
    SpellingsMerged {
        usual: String,
        other: String,
        column: String,
    },
    #[error("{} and {} in column {} differ only in case or form, and count as two levels; correct the file if they are one", quoted(.usual), quoted(.other), quoted(.column))]
    SpellingsKeptApart {
        usual: String,
        other: String,
        column: String,
    },
    #[error("several rows are labelled {}, and all are read as data; if they are totals, leave them out with --where", quoted(.label))]
    RepeatedTotals { label: String },
    #[error("the header has more cells than {}, first on line {first_line}; the cells at the end count as missing", counted(*.rows, "row"))]
    ShortRows { rows: usize, first_line: u32 },
    #[error("no row in use has {} in column {}{}", quoted(.text), quoted(.column), .nearest.as_ref().map_or(String::new(), |level| format!("; did you mean {}?", quoted(level))))]
    AbsentLevel {
        text: String,
        column: String,
        nearest: Option<String>,
    },

    // These arise in choosing the rows and the variables.
    #[error("dropped {} for which --where {} is missing or undefined", counted(*.rows, "row"), quoted(.condition))]
    UndefinedCondition { rows: usize, condition: String },
    /// The `details` say what loses the rows, and which columns lack cells.
    #[error("dropped {dropped} of {rows} rows with missing cells{details}")]
    DroppedRows {
        dropped: usize,
        rows: usize,
        details: String,
    },
    #[error(
        "--missing impute fills only a model's features, so statistics drop their missing cells"
    )]
    StatisticsAreNotImputed,
    #[error("the target {} has only {values} distinct whole numbers and is regressed on; if they are classes, pass --task classification", quoted(.target))]
    FewTargetValues { target: String, values: usize },
    #[error("the target is all but given away by {}; if that would not be known when predicting, leave it out of -x or pass --exclude", all_quoted(.features))]
    Leak { features: Vec<String> },
    #[error("there is no column {}, so the test interval takes the rows as independent, and may be too narrow", quoted(.0))]
    TestSetLacksGroups(String),
    #[error("there is no column {}, so the test interval takes the file's order as that of time", quoted(.0))]
    TestSetLacksTimes(String),
    #[error(
        "the --test file has times before the learning file's last, so the model has seen their future and its test score is no forecast"
    )]
    TestSetIsNotLater,
    #[error("no prediction for {} with a missing feature", counted(*.rows, "row"))]
    UnpredictedRows { rows: usize },
    #[error("no prediction for {} whose lags are unknown; to see further ahead, use longer lags", counted(*.rows, "row"))]
    UnknownLags { rows: usize },
    #[error("skipped {} among the rows, so match the predictions by their cells, not by their place", counted(*.lines, "blank line"))]
    BlankLines { lines: usize },
    #[error("column {} has levels that the learning rows lack, such as {}; they get the mean of the known levels' effects", quoted(.column), quoted(.example))]
    NewLevels { column: String, example: String },

    // These arise in fitting and scoring.
    #[error(transparent)]
    Fit(FitWarning),
    #[error("{0} more warnings about the fits are not shown")]
    MoreFitWarnings(usize),
    /// Some candidates cannot be fitted. It would be this error if none could.
    #[error(transparent)]
    FailedCandidates(error::Error),
    #[error("the nested error is undefined: {0}")]
    UndefinedNestedError(error::Error),
    #[error("{metric} is undefined in {undefined} of {}, which have only one class and are left out", counted(*.folds, "fold"))]
    UndefinedFolds {
        metric: &'static str,
        undefined: usize,
        folds: usize,
    },
    #[error("{metric} is undefined for {}, since {cause}; {remedy}", counted(*candidates, "candidate"))]
    UndefinedMetric {
        metric: &'static str,
        candidates: usize,
        cause: &'static str,
        remedy: &'static str,
    },
    #[error("one row, group or fold gives no standard error of {metric}")]
    NoStandardError { metric: &'static str },
    #[error(
        "a prediction for the training or test rows is not positive, so that deviance is infinite and is not shown"
    )]
    InfiniteDeviance,
    #[error("r2 is undefined, since the held-out targets do not vary")]
    UndefinedR2,
    /// It holds each class with its number of rows.
    #[error("some classes are too rare to be in every fold, or are misspelled: {}", listed(.0.iter().map(|(class, rows)| format!("{} has {}", quoted(class), counted(*rows, "row")))))]
    RareClasses(Vec<(String, usize)>),
    #[error("strongly correlated features share their importance, so each may look more or less important than it would alone: {}; leave one of a pair out with --exclude to see the other's", first_pairs(.0))]
    SharedImportance(Vec<[String; 2]>),
    #[error(
        "{metric} cannot score some shuffled rows, so some importances are undefined; put another --metric first"
    )]
    UndefinedImportance { metric: String },
    #[error(
        "real data cannot tell bias from noise, so bias2 and noise are undefined; --sigma gives the noise's SD if you know it"
    )]
    UnknownNoise,
    #[error("bias2 is negative, so --sigma is larger than these data's noise")]
    NegativeBias,
    #[error(
        "the VC dimension is given only for linear rules on fixed features; that of 1-NN is infinite"
    )]
    NoVcDimension,

    // These arise in resampling statistics.
    #[error("resamples never pass a minimum or maximum, so do not trust the bias and standard error of {}", quoted(.statistic))]
    ExtremeStatistic { statistic: String },
    #[error(
        "the strata hold fewer than 10 rows or clusters on average, and resampling within so few understates the standard error"
    )]
    SmallStrata,
    #[error("{} is set against {} on the {}, leaving out {} without a partner", quoted(.group), quoted(.baseline), counted(*.pairs, "complete pair"), counted(*.unpaired, "row"))]
    IncompletePairs {
        group: String,
        baseline: String,
        pairs: usize,
        unpaired: usize,
    },
    #[error("{0}")]
    Untestable(error::Error),
    #[error("{} has too few arrangements to reach 0.05: the least possible p-value is {}, so a large one says nothing; {}", quoted(.statistic), super::rounded(*.least, 2), if *.is_exact { "only more data can help" } else { "raise -B, or get more data" })]
    TooFewArrangements {
        statistic: String,
        least: f64,
        is_exact: bool,
    },
    #[error("for {}, {warning}", all_quoted(.statistics))]
    Interval {
        statistics: Vec<String>,
        warning: IntervalWarning,
    },
    #[error("further statistics have failed replicates; the column failed counts them")]
    MoreFailedReplicates,
    #[error("{} is undefined on {failed} of {data_sets} data sets, which are left out", quoted(.statistic))]
    UndefinedOnDraws {
        statistic: String,
        failed: usize,
        data_sets: usize,
    },

    // These arise in writing the result.
    #[error("the file already has a column 'fold', so the new one is 'fold_'")]
    FoldColumnTaken,
    #[error("the --out-dir also holds files of another split, such as {}; delete them, or they will mix with these", quoted(.example))]
    StaleFolds { example: String },
}

/// Something about a fit that its user should know.
#[derive(Debug, Clone, PartialEq, Error)]
pub enum FitWarning {
    #[error("{} is a combination of earlier features in some or all training sets, and is left out of those fits", quoted(.0))]
    Collinear(String),
    #[error(
        "the classes are separated in some or all training sets, so logistic probabilities are extreme and coefficients arbitrary; -m ridge keeps them finite"
    )]
    Separated,
    #[error(
        "the features single out rows whose counts are all 0 in some or all training sets, so poisson predicts nearly 0 there and its coefficients diverge; merge rare levels, or use fewer features"
    )]
    VanishingRate,
    #[error(
        "some or all training sets have no more distinct rows than features, so the minimum-norm fit is used"
    )]
    MinimumNorm,
    #[error("a penalised fit stopped before it converged; a larger --lambda is better determined")]
    NotConverged,
    #[error("{} has tied knots in some or all training sets, so those fits merge them and have fewer degrees of freedom; ask for fewer", quoted(.0))]
    TiedKnots(String),
}

/// Something about a bootstrap interval that its reader should know.
#[derive(Debug, Clone, PartialEq, Error)]
pub enum IntervalWarning {
    #[error("{failed} of {replicates} replicates failed ({reason}) and are left out{}", if 20 * .failed > *.replicates { ", so do not trust the interval" } else { "" })]
    FailedReplicates {
        failed: usize,
        replicates: usize,
        reason: String,
    },
    #[error("an end is so unstable that it has no mc_error; raise -B")]
    UnstableEnd,
    #[error("it is undefined on these data")]
    UndefinedEstimate,
    #[error("one row or cluster shows no variation, so there is no standard error or interval")]
    OneUnit,
    #[error("too few replicates are defined for an interval at this level; raise -B")]
    TooFewReplicates,
    #[error(
        "there are too few rows or clusters for any interval to be trusted, unless the data are independent and normal and this is a mean"
    )]
    TooFewUnits,
    #[error("below 200 times, intervals from blocks are too narrow")]
    ShortSeries,
    #[error(
        "the data cannot bound an end of the interval, since a quantile is too far out for so few rows or a denominator may be 0"
    )]
    OpenEnd,
    #[error(
        "the lasso drops the term from nearly every resample, which gives no interval and does not show that it has no effect"
    )]
    AlwaysDropped,
    #[error(
        "the {method} interval is undefined, since its jackknife or its correction breaks down on these data; try --interval percentile"
    )]
    UndefinedInterval { method: &'static str },
    #[error(
        "the {method} interval rests on the jackknife's standard error, which is unsound for quantiles"
    )]
    JackknifeOfQuantile { method: &'static str },
    #[error(
        "an end lies beyond the most extreme replicate and is cut off there, so the interval is too short; raise -B, or lower --level"
    )]
    CutOffEnd,
}
