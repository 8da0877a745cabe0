//! Chooses the splits that prediction intervals rest on, and predicts with the fit to each.

use super::NoIntervals;
use crate::analysis::validate::Assessment;
use crate::data::{Dataset, Keys};
use crate::engine::predict;
use crate::error::Result;
use crate::parallel;
use crate::resample::{CvScheme, Plan, Split};
use crate::rows::Rows;

/// Every fit must predict every new row, so a run's own folds are used only up to this number.
const MOST_FOLDS: usize = 20;
/// This many folds replace a scheme that has too many, or none.
const SUBSTITUTE_FOLDS: usize = 10;

/// Holds one fit's predictions of the rows that it did not see, and of the new rows.
pub struct FoldFit {
    pub rows: Vec<u32>,
    pub held_out: Vec<f64>,
    pub new: Vec<f64>,
}

/// Refits a candidate to each split. `predicted` holds the final fit's predictions of the `new` rows.
///
/// The final fit stands in for the others on the new rows in two cases: a user's program is too costly to run again,
/// and fits to earlier times are out of date.
pub(super) fn fold_fits(
    assessment: &Assessment,
    candidate: usize,
    new: &Dataset,
    predicted: &[f64],
) -> std::result::Result<Vec<FoldFit>, NoIntervals> {
    let (learner, member) = assessment.lineup.locate(candidate);
    let (learner, data) = (&assessment.lineup.learners[learner], &assessment.data);
    let around_final_fit = |rows, held_out| {
        vec![FoldFit {
            rows,
            held_out,
            new: predicted.to_vec(),
        }]
    };
    if learner.is_external() {
        let (mut rows, mut held_out) = (Vec::new(), Vec::new());
        for (split, values) in assessment.predictions(candidate) {
            if split.repeat == 0 {
                rows.extend(&split.rows);
                held_out.extend(values);
            }
        }
        if rows.is_empty() {
            return Err(NoIntervals::NoHeldOutPredictions);
        }
        return Ok(around_final_fit(rows, held_out));
    }
    let is_forward = matches!(assessment.plan.design, CvScheme::Forward { .. });
    let splits = splits(&assessment.plan, data).map_err(NoIntervals::Failed)?;
    let refit = |index: usize| {
        let split = &splits[index];
        let fit = learner.fit(&data.sample(&split.training))?.only(member);
        let new_rows = Rows::all(if is_forward { 0 } else { new.height() });
        Ok(FoldFit {
            rows: split.test().to_vec(),
            held_out: predict(&fit, data, Rows::List(split.test()))?.data.into(),
            new: predict(&fit, new, new_rows)?.data.into(),
        })
    };
    let fits = parallel::try_map(splits.len(), refit).map_err(NoIntervals::Failed)?;
    if is_forward {
        let rows = fits.iter().flat_map(|fit| fit.rows.clone()).collect();
        let held_out = fits.into_iter().flat_map(|fit| fit.held_out).collect();
        return Ok(around_final_fit(rows, held_out));
    }
    Ok(fits)
}

/// Returns the splits of the plan's first repeat, or substitutes that keep its groups and given folds whole.
fn splits(plan: &Plan, data: &Dataset) -> Result<Vec<Split>> {
    let is_usable = match plan.design {
        CvScheme::Bootstrap { .. } => false,
        CvScheme::Forward { .. } | CvScheme::Holdout { .. } => true,
        CvScheme::Folds { .. } | CvScheme::Given | CvScheme::LeaveOneOut => {
            plan.splits_per_repeat() <= MOST_FOLDS
        }
    };
    if is_usable {
        return Ok(plan.repeat(0));
    }
    let mut keys: Keys = data.keys.clone();
    if plan.design == CvScheme::Given {
        keys.groups = keys.folds.take();
    }
    let scheme = CvScheme::Folds {
        folds: SUBSTITUTE_FOLDS.min(plan.units.count),
        repeats: 1,
    };
    Ok(Plan::new(scheme, &keys, data.height(), plan.seed)?.repeat(0))
}
