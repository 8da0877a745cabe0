//! Turns the scores of the arrangements into p-values, and adjusts them for the number of tests.

use super::{Experiment, Hypothesis, TIE};
use crate::diagnostics::{Diagnostics, Warning, quoted};
use crate::error::{Error, Result};
use crate::resample::Restriction;

/// A warning says so if no result could have a p-value as small as this.
const USUAL_LEVEL: f64 = 0.05;

pub struct Test {
    pub statistic: String,
    pub group: Option<String>,
    pub rows: usize,
    pub estimate: f64,
    pub p_value: f64,
    pub p_adjusted: f64,
    /// The Monte-Carlo standard error of `p_value`.
    pub mc_error: f64,
    /// The statistic was defined in this many arrangements.
    pub replicates: usize,
    pub is_exact: bool,
    pub restriction: Restriction,
    pub null_values: Vec<f64>,
}

impl Experiment {
    /// Returns the share of the arrangements that score at least `score`. If they were drawn, the observed one counts
    /// among them. Those with undefined scores do not count.
    fn share_reaching(&self, scores: &[f64], score: f64) -> f64 {
        let scores = &scores[usize::from(self.is_exact)..];
        let least = score - TIE * score.abs().max(1.0);
        let defined = scores.iter().filter(|score| !score.is_nan()).count();
        scores.iter().filter(|&&score| score >= least).count() as f64 / defined as f64
    }

    fn test(&self, hypothesis: &Hypothesis) -> Test {
        let Hypothesis { values, scores, .. } = hypothesis;
        let p_value = if scores[0].is_nan() {
            f64::NAN
        } else {
            self.share_reaching(scores, scores[0])
        };
        let replicates = values[1..].iter().filter(|value| value.is_finite()).count();
        let variance = p_value * (1.0 - p_value) / replicates as f64;
        Test {
            statistic: hypothesis.statistic.clone(),
            group: hypothesis.group.clone(),
            rows: hypothesis.rows,
            estimate: values[0],
            p_value,
            p_adjusted: f64::NAN,
            mc_error: variance.sqrt() * f64::from(!self.is_exact),
            replicates,
            is_exact: self.is_exact,
            restriction: self.restriction,
            null_values: values[1..].to_vec(),
        }
    }

    /// Returns the least p-value that any arrangement would have.
    fn least_p_value(&self, hypothesis: &Hypothesis) -> f64 {
        let greatest = hypothesis.scores.iter().copied().fold(f64::NAN, f64::max);
        self.share_reaching(&hypothesis.scores, greatest)
    }
}

/// Tests every hypothesis. It fails if none can be tested.
pub fn conclude(experiments: &[Experiment], diagnostics: &mut Diagnostics) -> Result<Vec<Test>> {
    let mut hypotheses: Vec<(usize, &Hypothesis)> = Vec::new();
    for (index, experiment) in experiments.iter().enumerate() {
        hypotheses.extend(
            experiment
                .hypotheses
                .iter()
                .map(|hypothesis| (index, hypothesis)),
        );
    }
    hypotheses.sort_by_key(|(_, hypothesis)| hypothesis.position);
    let mut tests: Vec<Test> = hypotheses
        .iter()
        .map(|&(index, hypothesis)| experiments[index].test(hypothesis))
        .collect();
    for (test, &(index, hypothesis)) in tests.iter().zip(&hypotheses) {
        if test.p_value.is_nan() {
            if tests.iter().all(|test| test.p_value.is_nan()) {
                return Err(untestable(test));
            }
            diagnostics.warn(Warning::Untestable(untestable(test)));
            continue;
        }
        let least = experiments[index].least_p_value(hypothesis);
        if least > USUAL_LEVEL {
            diagnostics.warn(Warning::TooFewArrangements {
                statistic: test.statistic.clone(),
                least,
                is_exact: test.is_exact,
            });
        }
    }
    adjust(experiments, &hypotheses, &mut tests);
    Ok(tests)
}

fn untestable(test: &Test) -> Error {
    let name = quoted(&test.statistic);
    if !test.estimate.is_finite() {
        return Error::data(
            format!("{name} is undefined on these data"),
            "check for a constant column, a division by zero or too few rows",
        );
    }
    if test.replicates == 0 {
        return Error::data(
            format!("{name} is undefined in every shuffle, so there is nothing to compare it with"),
            "use one that chance also gives a value, such as auc for a classifier",
        );
    }
    Error::data(
        format!(
            "{name} is constant: every shuffle gives the same value, so there is nothing to test"
        ),
        if test.restriction.within_clusters {
            "shuffles stay within each --group, so test one summary row for each instead"
        } else {
            "use a statistic that depends on what is shuffled"
        },
    )
}

/// Applies Westfall and Young's step-down max-T. Each hypothesis is compared with the greatest score of itself and
/// those that scored less. Separate experiments are combined as if independent, by Šidák's rule.
fn adjust(experiments: &[Experiment], hypotheses: &[(usize, &Hypothesis)], tests: &mut [Test]) {
    let observed = |index: usize| hypotheses[index].1.scores[0];
    let mut order: Vec<usize> = (0..tests.len())
        .filter(|&index| !observed(index).is_nan())
        .collect();
    order.sort_by(|&a, &b| observed(a).total_cmp(&observed(b)));
    let mut maxima: Vec<Vec<f64>> = vec![Vec::new(); experiments.len()];
    for &index in &order {
        let (experiment, hypothesis) = hypotheses[index];
        maxima[experiment].resize(hypothesis.scores.len(), f64::NAN);
        for (greatest, &score) in maxima[experiment].iter_mut().zip(&hypothesis.scores) {
            *greatest = greatest.max(score);
        }
        let shares = experiments
            .iter()
            .zip(&maxima)
            .filter(|(_, maxima)| !maxima.is_empty())
            .map(|(experiment, maxima)| experiment.share_reaching(maxima, observed(index)));
        let in_any = shares.fold(0.0, |any, share| any + share - any * share);
        tests[index].p_adjusted = in_any.max(tests[index].p_value);
    }
    let mut least = 0.0;
    for &index in order.iter().rev() {
        least = tests[index].p_adjusted.max(least);
        tests[index].p_adjusted = least;
    }
}
