//! Leaves out each row in turn when missing cells are imputed, in time that is linear in the rows.
//!
//! Without a row, a variable may impute another value. That moves the design by one vector in every row where the
//! variable is missing. So each training set's moments follow from those of the design and the missingness indicators.

use std::ops::Range;
use std::sync::OnceLock;

use foldhash::HashMap;

use super::{FromMoments, trusted_fit};
use crate::data::{Dataset, Values};
use crate::linalg::{self, Matrix, Moments, Vector, column_mut, view, weighted};
use crate::model::fit::Shortcut;
use crate::model::sufficient_stats::{SufficientStats, TrainingStats};
use crate::parallel;
use crate::preprocess::{BLOCK, Monomial, imputed_without_each};
use crate::rows::{Factor, NO_LEVEL, Rows, distinct};

pub struct WithImputation<Solver> {
    solver: Solver,
    whole: TrainingStats,
    gaps: OnceLock<Option<Gaps>>,
}

/// This holds what all training sets share.
struct Gaps {
    variables: Vec<Refilled>,
    /// These are the moments of the design, the target, and an indicator of each variable's missing cells.
    moments: Moments,
    has_lone_level: Vec<bool>,
}

/// This describes how one variable is imputed without each row.
struct Refilled {
    /// Without each row, this value is imputed.
    fills: Vec<f64>,
    /// For the bits of each such value, this is how far it moves the encoded row of a missing cell.
    shifts: HashMap<u64, Vec<f64>>,
}

impl<Solver: FromMoments> WithImputation<Solver> {
    pub fn new(solver: Solver, whole: TrainingStats) -> Self {
        Self {
            solver,
            whole,
            gaps: OnceLock::new(),
        }
    }

    /// A row's own missing cells do not count towards what is imputed, so the encoder of all rows encodes it rightly.
    fn predict_without(&self, gaps: &Gaps, row: usize) -> Option<Matrix> {
        let (TrainingStats { encoder, data, .. }, alone) = (&self.whole, Rows::from(row..row + 1));
        let all = gaps.refilled_moments(row, encoder.width() + 1)?;
        let mut rest = all.without(&SufficientStats::of(encoder, data, alone).0[0]);
        rest.cancellation *= all.count / rest.count;
        let fit = trusted_fit(&self.solver, &self.whole, &SufficientStats(vec![rest]))?;
        fit.predictor.predict(data, alone).ok()
    }
}

impl<Solver: FromMoments> Shortcut for WithImputation<Solver> {
    fn leave_one_out(&self, rows: Range<usize>) -> Option<Matrix> {
        let gaps = parallel::once(&self.gaps, || Gaps::new(&self.whole)).as_ref()?;
        let predictions =
            parallel::map(rows.len(), |at| self.predict_without(gaps, rows.start + at));
        let candidates = predictions.iter().flatten().next()?.len();
        Some(Matrix::from_fn(
            rows.len(),
            candidates,
            |at, candidate| match &predictions[at] {
                Some(values) if !gaps.has_lone_level[rows.start + at] => values[candidate],
                _ => f64::NAN,
            },
        ))
    }
}

impl Gaps {
    /// Returns `None` for classes, and if an imputed variable is multiplied by another. It also does so if a column is
    /// zero, because a column that was left out as collinear may cease to be so when another value is imputed.
    fn new(whole: &TrainingStats) -> Option<Self> {
        let TrainingStats {
            encoder,
            data,
            summary,
        } = whole;
        let target = data.target.numbers()?;
        let is_imputed = |variable: &usize| data.variables[*variable].has_missing;
        let is_additive = encoder
            .monomials()
            .chunks(1)
            .map(Monomial::variables)
            .all(|variables| variables.len() == 1 || !variables.iter().any(is_imputed));
        let all_vary = (0..encoder.width()).all(|j| summary.0[0].scatter[(j, j)] > 0.0);
        let mut imputed = Monomial::variables(encoder.monomials());
        imputed.retain(is_imputed);
        (is_additive && all_vary).then(|| Self {
            variables: imputed
                .iter()
                .map(|&variable| Refilled::new(whole, variable))
                .collect(),
            moments: moments_with_indicators(whole, target, &imputed),
            has_lone_level: data.has_lone_level(),
        })
    }

    /// Returns the moments of the first `size` columns in all rows, with the values that are imputed without `row`.
    fn refilled_moments(&self, row: usize, size: usize) -> Option<Moments> {
        let (
            Moments {
                count,
                mean,
                scatter,
                ..
            },
            indicators,
        ) = (&self.moments, self.variables.len());
        let mut shifts = linalg::zeros(size, indicators);
        for (out, variable) in linalg::columns_mut(&mut shifts).zip(&self.variables) {
            out[..size - 1].copy_from_slice(variable.shifts.get(&variable.fills[row].to_bits())?);
        }
        let mut mixed = scatter.columns(0, size).into_owned();
        linalg::add_product(
            &mut mixed,
            view(scatter).subcols(size, indicators),
            view(&shifts).transpose(),
        );
        let mut refilled = mixed.rows(0, size).into_owned();
        linalg::add_product(
            &mut refilled,
            view(&shifts),
            view(&mixed).subrows(size, indicators),
        );
        let moved: Vector = &shifts * mean.rows(size, indicators);
        let shrinkages = (0..size).map(|j| scatter[(j, j)] / refilled[(j, j)].abs());
        Some(Moments {
            count: *count,
            mean: moved + mean.rows(0, size),
            cancellation: shrinkages.fold(1.0, f64::max),
            scatter: refilled,
        })
    }
}

impl Refilled {
    fn new(TrainingStats { encoder, data, .. }: &TrainingStats, variable: usize) -> Self {
        let fills = imputed_without_each(&data.variables[variable].values, data.weights.as_deref());
        let known = distinct(
            fills
                .iter()
                .filter(|fill| !fill.is_nan())
                .map(|fill| fill.to_bits()),
        );
        let cells: Vec<f64> = known
            .iter()
            .copied()
            .map(f64::from_bits)
            .chain([f64::NAN])
            .collect();
        let probe = copies_with_cells(data, variable, &cells);
        let encoded = encoder.encode(&probe, probe.all_rows());
        let shift = |at: usize| (encoded.row(at) - encoded.row(known.len())).data.into();
        let shifts = known.iter().copied().zip((0..).map(shift)).collect();
        Self { fills, shifts }
    }
}

/// Returns a copy of the first row for each of `cells`, which are numbers or codes, with that cell in the variable.
fn copies_with_cells(data: &Dataset, variable: usize, cells: &[f64]) -> Dataset {
    let copies = data.take(Rows::List(&vec![0; cells.len()]));
    let mut variables = copies.variables.to_vec();
    let code = |&cell: &f64| if cell.is_nan() { NO_LEVEL } else { cell as u32 };
    match &mut variables[variable].values {
        Values::Numbers(values) => *values = cells.to_vec().into(),
        Values::Levels(Factor { codes, .. }) => *codes = cells.iter().map(code).collect(),
    }
    Dataset {
        variables: variables.into(),
        ..copies
    }
}

/// Returns the moments of the design, the target, and an indicator of the missing cells of each of `variables`.
fn moments_with_indicators(whole: &TrainingStats, target: &[f64], variables: &[usize]) -> Moments {
    let (TrainingStats { encoder, data, .. }, width) = (whole, whole.encoder.width());
    let of_block = |rows: Range<usize>| {
        let rows = Rows::from(rows);
        let mut block = encoder.encode_with_room(data, rows, 1 + variables.len());
        rows.map_into(target, column_mut(&mut block, width), |value| value);
        for (out, &variable) in linalg::columns_mut(&mut block)
            .skip(width + 1)
            .zip(variables)
        {
            match &data.variables[variable].values {
                Values::Numbers(values) => {
                    rows.map_into(values, out, |value| value.is_nan().into())
                }
                Values::Levels(factor) => {
                    rows.map_into(&factor.codes, out, |code| (code == NO_LEVEL).into())
                }
            }
        }
        weighted::moments(block, data.weights_of(rows).as_deref())
    };
    parallel::reduce(data.height(), BLOCK, of_block, |a, b| a.merged(&b))
}
