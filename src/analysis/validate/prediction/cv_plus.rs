//! The CV+ intervals of Barber, Candès, Ramdas and Tibshirani (2021), with scaled errors.
//!
//! Each held-out row proposes two ends for a new row: its own fit's prediction of that row, plus or minus its error.
//! The interval's ends are quantiles of those proposals.

use std::ops::Range;

use super::error_scale::{ErrorScale, HeldOutError};
use super::fold_fits::FoldFit;
use crate::resample::Units;

/// A total weight that misses the one needed by less than this share reaches it.
const ROUNDING: f64 = 1e-10;

/// Returns the least number of equally weighted units that can give an interval at this level.
pub fn fewest_units(level: f64) -> f64 {
    let level = level * (1.0 - ROUNDING);
    (level / (1.0 - level)).ceil()
}

/// Holds one fold's scaled errors in ascending order.
struct SortedErrors {
    sizes: Vec<f64>,
    /// Entry i is the total weight of the first i errors.
    weight_before: Vec<f64>,
}

/// A search for a quantile keeps this for each fold. Its proposals are `centre + scale * size`.
struct Proposals<'a> {
    errors: &'a SortedErrors,
    centre: f64,
    scale: f64,
    /// Only these errors may still propose the quantile.
    open: Range<usize>,
    /// This many errors propose less than the latest pivot.
    cut: usize,
}

pub struct CvPlus<'a> {
    fits: &'a [FoldFit],
    errors: Vec<SortedErrors>,
    scale: ErrorScale,
    /// An end is the least proposal that has this total weight at or below it.
    needed: f64,
    /// This is the same quantile of the scaled errors themselves.
    pooled: f64,
}

impl<'a> CvPlus<'a> {
    /// Returns `None` if too few units were held out for the level. The rows of a group or a time share one unit's
    /// weight (Lee, Barber and Willett 2023), and unequal weights lower the number of units (Kish 1965).
    pub fn new(
        fits: &'a [FoldFit],
        target: &[f64],
        weights: Option<&[f64]>,
        units: &Units,
        level: f64,
    ) -> Option<Self> {
        let unit_sizes = units.sum(&vec![1.0; target.len()]);
        let heaviest = weights.map_or(1.0, |weights| weights.iter().copied().fold(0.0, f64::max));
        let error = |(&row, &predicted): (&u32, &f64)| {
            let unit = units
                .of_row
                .as_ref()
                .map_or(row, |units| units[row as usize]);
            let weight = weights.map_or(1.0, |weights| weights[row as usize] / heaviest);
            HeldOutError {
                predicted,
                size: (target[row as usize] - predicted).abs(),
                weight: weight / unit_sizes[unit as usize],
                unit,
            }
        };
        let of_fold = |fit: &FoldFit| {
            let errors = fit.rows.iter().zip(&fit.held_out).map(error);
            errors.filter(|error| error.weight > 0.0).collect()
        };
        let by_fold: Vec<Vec<HeldOutError>> = fits.iter().map(of_fold).collect();
        let mut unit_weights = vec![0.0; units.count];
        for error in by_fold.iter().flatten() {
            unit_weights[error.unit as usize] += error.weight;
        }
        let total: f64 = unit_weights.iter().sum();
        let new_unit = unit_weights
            .iter()
            .map(|weight| weight * weight)
            .sum::<f64>()
            / total;
        let needed = level * (total + new_unit) * (1.0 - ROUNDING);
        if needed.is_nan() || needed > total {
            return None;
        }
        let scale = ErrorScale::new(by_fold.concat());
        let errors: Vec<SortedErrors> = by_fold
            .iter()
            .map(|errors| SortedErrors::new(errors, &scale))
            .collect();
        let mut unshifted: Vec<_> = errors
            .iter()
            .map(|errors| Proposals::new(errors, 0.0, 1.0))
            .collect();
        let pooled = quantile(&mut unshifted, needed);
        Some(Self {
            fits,
            errors,
            scale,
            needed,
            pooled,
        })
    }

    /// Returns the lower and upper end for a new row, unless some fit cannot predict it.
    pub fn ends(&self, row: usize) -> Option<(f64, f64)> {
        let mut folds = Vec::with_capacity(self.fits.len());
        for (fit, errors) in self.fits.iter().zip(&self.errors) {
            let centre = Some(fit.new[row]).filter(|centre| centre.is_finite())?;
            folds.push(Proposals::new(errors, centre, self.scale.at(centre)));
        }
        let upper = self.upper_end(&mut folds);
        for fold in &mut folds {
            fold.centre = -fold.centre;
        }
        Some((-self.upper_end(&mut folds), upper))
    }

    /// The end lies among what the folds propose for the pooled quantile, which leaves few errors to search.
    fn upper_end(&self, folds: &mut [Proposals]) -> f64 {
        let pooled = folds.iter().map(|fold| fold.of(self.pooled));
        let least = pooled.clone().fold(f64::INFINITY, f64::min);
        let greatest = pooled.fold(f64::NEG_INFINITY, f64::max);
        for fold in &mut *folds {
            let sizes = &fold.errors.sizes;
            fold.open = sizes.partition_point(|&size| fold.of(size) < least)
                ..sizes.partition_point(|&size| fold.of(size) <= greatest);
        }
        quantile(folds, self.needed)
    }
}

impl SortedErrors {
    fn new(errors: &[HeldOutError], scale: &ErrorScale) -> Self {
        let scaled = |error: &HeldOutError| (error.size / scale.at(error.predicted), error.weight);
        let mut errors: Vec<(f64, f64)> = errors.iter().map(scaled).collect();
        errors.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut sizes, mut weight_before, mut total) = (Vec::new(), vec![0.0], 0.0);
        for (size, weight) in errors {
            total += weight;
            sizes.push(size);
            weight_before.push(total);
        }
        Self {
            sizes,
            weight_before,
        }
    }
}

impl<'a> Proposals<'a> {
    fn new(errors: &'a SortedErrors, centre: f64, scale: f64) -> Self {
        Self {
            errors,
            centre,
            scale,
            open: 0..errors.sizes.len(),
            cut: 0,
        }
    }

    fn of(&self, size: f64) -> f64 {
        self.centre + self.scale * size
    }
}

/// Finds the last open proposal that has less than the `needed` weight before it, by halving the widest open range.
/// Equal proposals are ordered by their folds. It takes about folds × log² rows steps.
fn quantile(folds: &mut [Proposals], needed: f64) -> f64 {
    let mut quantile = f64::NAN;
    while let Some(widest) = (0..folds.len())
        .max_by_key(|&index| folds[index].open.len())
        .filter(|&index| !folds[index].open.is_empty())
    {
        let middle = folds[widest].open.start + folds[widest].open.len() / 2;
        let pivot = folds[widest].of(folds[widest].errors.sizes[middle]);
        let mut weight = 0.0;
        for (index, fold) in folds.iter_mut().enumerate() {
            let bound = if index < widest {
                pivot.next_up()
            } else {
                pivot
            };
            fold.cut = if index == widest {
                middle
            } else {
                let open = &fold.errors.sizes[fold.open.clone()];
                fold.open.start + open.partition_point(|&size| fold.of(size) < bound)
            };
            weight += fold.errors.weight_before[fold.cut];
        }
        if weight < needed {
            quantile = pivot;
            for fold in &mut *folds {
                fold.open.start = fold.cut;
            }
            folds[widest].open.start += 1;
        } else {
            for fold in &mut *folds {
                fold.open.end = fold.cut;
            }
        }
    }
    quantile
}
