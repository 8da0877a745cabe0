//! Cross-validates least squares for many targets at once. The features never change, so each split is factorised once.

use crate::data::{Sample, Target};
use crate::linalg::vector::{mean, sum_of, vectorised};
use crate::linalg::{self, Basis, Matrix, Standing, view};
use crate::metric::Measure;
use crate::model::Fit;
use crate::parallel;
use crate::resample::{Plan, Split};
use crate::rows::Rows;

/// The splits' designs may hold this many numbers in all.
const MOST_NUMBERS: usize = 1 << 28;
/// A training set must keep this share of each direction's sum of squares.
const LEAST_KEPT_SHARE: f64 = 1e-6;

pub struct FixedDesign {
    /// The columns are orthonormal over all rows, and the first is constant.
    design: Matrix,
    /// Each candidate uses this many leading columns.
    sizes: Vec<usize>,
    splits: Vec<Factorised>,
}

struct Factorised {
    test: Vec<u32>,
    /// This upper triangular matrix makes the design's columns orthonormal over the training rows.
    transform: Matrix,
    /// These are the design's test rows, times the transform.
    test_design: Matrix,
}

impl FixedDesign {
    /// Returns `None` unless the fit is unweighted least squares, and every training set is all rows but the test rows
    /// and has full rank.
    pub fn new(fit: &Fit, plan: &Plan) -> Option<Self> {
        if plan.leaves_out_single_rows() {
            return None;
        }
        let (design, sizes) = fit.shortcut.as_ref()?.orthonormal_design()?;
        let per_repeat = design.len() + plan.splits_per_repeat() * design.ncols().pow(2);
        if per_repeat.saturating_mul(plan.repeats()) > MOST_NUMBERS {
            return None;
        }
        let whole = linalg::gram(view(&design));
        let splits: Vec<Split> = (0..plan.repeats())
            .flat_map(|repeat| plan.repeat(repeat))
            .collect();
        let factorise = |index: usize| {
            let Sample::Without(test) = &splits[index].training else {
                return None;
            };
            let rows = linalg::take_rows(&design, Rows::List(test));
            let basis = Basis::with_floors(
                &(&whole - linalg::gram(view(&rows))),
                &vec![0.0; design.ncols()],
            );
            let is_sound = |j: usize| {
                basis.standing[j] == Standing::Kept
                    && basis.transform[(j, j)].powi(-2) > LEAST_KEPT_SHARE
            };
            (0..design.ncols()).all(is_sound).then(|| Factorised {
                test: test.clone(),
                test_design: linalg::product(view(&rows), view(&basis.transform)),
                transform: basis.transform.clone(),
            })
        };
        let splits = parallel::map(splits.len(), factorise)
            .into_iter()
            .collect::<Option<_>>()?;
        Some(Self {
            design,
            sizes,
            splits,
        })
    }

    /// Returns for each target, and for each candidate and measure in turn, the mean squared or absolute loss on each split.
    pub fn losses(&self, targets: &[Target], measures: &[Measure]) -> Vec<Vec<Vec<f64>>> {
        let mut centred = linalg::zeros(self.design.nrows(), targets.len());
        for (column, target) in linalg::columns_mut(&mut centred).zip(targets) {
            let values = target.numbers().expect("least squares is for numbers");
            let centre = mean(values);
            Rows::all(values.len()).map_into(values, column, |value| value - centre);
        }
        let products = linalg::cross(view(&self.design), view(&centred));
        let mut losses = vec![vec![Vec::new(); self.sizes.len() * measures.len()]; targets.len()];
        for Factorised {
            test,
            transform,
            test_design,
        } in &self.splits
        {
            let actual = linalg::take_rows(&centred, Rows::List(test));
            let negated_weights = linalg::cross(view(test_design), view(&actual))
                - linalg::cross(view(transform), view(&products));
            for (candidate, &size) in self.sizes.iter().enumerate() {
                let mut residuals = actual.clone();
                linalg::add_product(
                    &mut residuals,
                    view(test_design).subcols(0, size),
                    view(&negated_weights).subrows(0, size),
                );
                for (losses, residuals) in
                    losses.iter_mut().zip(linalg::columns_mut(&mut residuals))
                {
                    for (series, &measure) in losses[candidate * measures.len()..]
                        .iter_mut()
                        .zip(measures)
                    {
                        series.push(mean_loss(measure, residuals));
                    }
                }
            }
        }
        losses
    }
}

fn mean_loss(measure: Measure, residuals: &[f64]) -> f64 {
    let total = vectorised(
        #[inline(always)]
        || match measure {
            Measure::Squared => sum_of(residuals, |residual| residual * residual),
            Measure::Absolute => sum_of(residuals, f64::abs),
            _ => unreachable!("other losses do not follow from the residuals"),
        },
    );
    total / residuals.len() as f64
}
