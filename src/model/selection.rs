//! A pipeline is a learner that chooses columns from the training rows and then fits to them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::conditioning::require_room;
use super::fit::{Fit, Fitter, Learner, Predictor, Shortcut};
use super::logistic;
use super::on_components::fit_on_components;
use super::sufficient_stats::{SufficientStats, TrainingStats};
use crate::data::{Dataset, Sample};
use crate::diagnostics::FitWarning;
use crate::error::Result;
use crate::linalg::vector::add_scaled;
use crate::linalg::weighted::scale_by_roots;
use crate::linalg::{self, Matrix, column, view, view_of};
use crate::parallel;
use crate::preprocess::{Encoder, Monomial, Powers, Standardised};
use crate::rows::Rows;

/// Up to this many columns, all their cross-products are cheap enough to keep.
const FEW_COLUMNS: usize = 400;
/// Forward selection treats a column as collinear once no more than this share of its sum of squares is left.
const COLLINEAR_SHARE: f64 = 1e-11;
/// A sample's moments decide its selection only if subtraction has magnified their errors by less than this.
const MAX_CANCELLATION: f64 = 1e3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FeatureSelector {
    Given,
    /// Columns are ranked by their correlation with the target, or for classes by their F statistic.
    Screen,
    /// Columns are added greedily by training loss, which is that of least squares for numbers and of logistic
    /// regression for classes.
    Forward,
    /// The columns are replaced by their principal components, in order of variance.
    Components,
}

impl FeatureSelector {
    /// Returns the name of the option that asks for this selector.
    pub fn name(self) -> &'static str {
        match self {
            Self::Given => "first",
            Self::Screen => "screen",
            Self::Forward => "forward",
            Self::Components => "pca",
        }
    }
}

/// A pipeline's candidates combine each of `sizes` with each of the fitter's settings.
#[derive(Clone)]
pub struct Pipeline {
    pub columns: Arc<[Monomial]>,
    pub order: FeatureSelector,
    pub sizes: Vec<usize>,
    pub fitter: Arc<dyn Fitter>,
}

impl Learner for Pipeline {
    fn candidates(&self) -> usize {
        self.sizes.len() * self.fitter.settings()
    }

    fn fit(&self, training: &Dataset) -> Result<Fit> {
        let (fitter, columns, sizes) = (&*self.fitter, &self.columns, &self.sizes);
        let mut fit = match self.order {
            FeatureSelector::Given => fitter.fit_nested(training, columns, sizes),
            FeatureSelector::Components => fit_on_components(fitter, training, columns, sizes),
            FeatureSelector::Screen | FeatureSelector::Forward => self.fit_chosen(training),
        }?;
        let splines: Vec<Monomial> = columns
            .iter()
            .filter(|column| column.has_spline())
            .cloned()
            .collect();
        if !splines.is_empty() {
            // Other rows have other knots, so their fits cannot be derived from this one.
            fit.shortcut = None;
            let tied = Encoder::learn(training, &splines, Powers::Literal).tied_splines(training);
            fit.warnings
                .extend(tied.into_iter().map(FitWarning::TiedKnots));
        }
        Ok(fit)
    }
}

impl Pipeline {
    fn fit_chosen(&self, training: &Dataset) -> Result<Fit> {
        let chosen = self.choose(training)?;
        let mut fit = self
            .fitter
            .fit_nested(training, &self.columns_at(&chosen), &self.sizes)?;
        fit.predictor = Arc::new(Chosen(fit.predictor));
        let has_missing = Monomial::variables(&self.columns)
            .into_iter()
            .any(|variable| training.variables[variable].has_missing);
        let from_moments = self.columns.len() <= FEW_COLUMNS
            && !has_missing
            && (self.order == FeatureSelector::Screen || training.target.numbers().is_some());
        let checked = |inner| {
            Arc::new(SameChoice {
                pipeline: self.clone(),
                data: training.clone(),
                whole: OnceLock::new(),
                chosen,
                inner,
            }) as _
        };
        fit.shortcut = fit.shortcut.filter(|_| from_moments).map(checked);
        Ok(fit)
    }

    /// Returns the pipeline with its columns chosen once from all of `data`.
    pub fn leaky(&self, data: &Dataset) -> Result<Self> {
        Ok(Self {
            columns: self.columns_at(&self.choose(data)?).into(),
            order: FeatureSelector::Given,
            ..self.clone()
        })
    }

    fn columns_at(&self, positions: &[usize]) -> Vec<Monomial> {
        positions
            .iter()
            .map(|&position| self.columns[position].clone())
            .collect()
    }

    fn largest_size(&self) -> usize {
        self.sizes.iter().copied().max().unwrap_or(0)
    }

    fn choose(&self, data: &Dataset) -> Result<Vec<usize>> {
        require_room(
            data,
            if self.order == FeatureSelector::Forward {
                self.columns.len()
            } else {
                self.largest_size()
            },
            self.order == FeatureSelector::Forward,
        )?;
        Ok(match (self.order, data.target.numbers()) {
            (FeatureSelector::Given | FeatureSelector::Components, _) => {
                (0..self.largest_size()).collect()
            }
            (FeatureSelector::Screen, _) => {
                screen(&associations(data, &self.columns), self.largest_size())
            }
            (FeatureSelector::Forward, None) => {
                logistic::forward(data, &self.columns, self.largest_size())
            }
            (FeatureSelector::Forward, Some(target)) => {
                let mut rows = Standardised::new(data, &self.columns, true).rows;
                scale_by_roots(rows.as_mut_slice(), data.weights.as_deref());
                let cross_products = |values: &[f64]| {
                    Vec::from(linalg::cross(view(&rows), view_of(values, values.len(), 1)).data)
                };
                let centre = data.mean(target);
                let mut centred: Vec<f64> = target.iter().map(|value| value - centre).collect();
                scale_by_roots(&mut centred, data.weights.as_deref());
                let squares = rows
                    .column_iter()
                    .map(|column| column.norm_squared())
                    .collect();
                forward(
                    squares,
                    cross_products(&centred),
                    |j| cross_products(column(&rows, j)),
                    self.largest_size(),
                )
            }
        })
    }

    fn choose_from_moments(&self, encoder: &Encoder, summary: &SufficientStats) -> Vec<usize> {
        let (scatter, width) = (&summary.0[0].scatter, self.columns.len());
        let products = |j: usize| column(scatter, j)[..width].to_vec();
        match self.order {
            FeatureSelector::Forward => forward(
                (0..width).map(|j| scatter[(j, j)]).collect(),
                products(width),
                products,
                self.largest_size(),
            ),
            _ => screen(&strengths(encoder.width(), summary), self.largest_size()),
        }
    }
}

/// Returns for each column a strength that rises with its squared correlation with the target, or with its F statistic.
fn strengths(width: usize, summary: &SufficientStats) -> Vec<f64> {
    let total = summary.total();
    let of_column = |j: usize| {
        let explained = match &summary.0[..] {
            [only] => only.scatter[(j, width)].powi(2),
            classes => classes
                .iter()
                .map(|class| class.count * (class.mean[j] - total.mean[j]).powi(2))
                .sum(),
        };
        let squares = total.scatter[(j, j)];
        if squares > 0.0 {
            explained / squares
        } else {
            -1.0
        }
    };
    (0..width).map(of_column).collect()
}

/// Measures each column's association with the target. Time is linear in the number of columns, since they are measured
/// a few at a time.
fn associations(data: &Dataset, columns: &[Monomial]) -> Vec<f64> {
    let of_range = |range: Range<usize>| {
        let encoder = Encoder::learn(data, &columns[range], Powers::Literal);
        strengths(
            encoder.width(),
            &SufficientStats::of(&encoder, data, data.all_rows()),
        )
    };
    parallel::map_blocks(columns.len(), 15, of_range)
        .into_iter()
        .flatten()
        .collect()
}

/// Rounds a strength, so that those that differ only by rounding error tie and the earlier column wins whatever the
/// order of the rows.
fn coarse(strength: f64) -> i64 {
    (strength.to_bits() as i64 + (1 << 15)) >> 16
}

fn screen(associations: &[f64], count: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..associations.len()).collect();
    order.sort_by_key(|&j| std::cmp::Reverse(coarse(associations[j])));
    order.truncate(count);
    order
}

/// Runs forward selection for least squares, from each column's sum of squares and cross-product with the target.
fn forward(
    mut squares: Vec<f64>,
    mut with_target: Vec<f64>,
    products: impl Fn(usize) -> Vec<f64>,
    count: usize,
) -> Vec<usize> {
    let floors: Vec<f64> = squares
        .iter()
        .map(|squares| COLLINEAR_SHARE * squares)
        .collect();
    let mut remaining: Vec<usize> = (0..squares.len()).collect();
    let mut chosen = Vec::new();
    // Each chosen direction is stored as its cross-products with all columns.
    let mut directions: Vec<Vec<f64>> = Vec::new();
    while chosen.len() < count {
        let gain = |j: usize| {
            if squares[j] > floors[j] {
                with_target[j].powi(2) / squares[j]
            } else {
                -1.0
            }
        };
        let position = (0..remaining.len())
            .rev()
            .max_by_key(|&position| coarse(gain(remaining[position])))
            .expect("there are at least `count` columns");
        let best = remaining.remove(position);
        chosen.push(best);
        if gain(best) < 0.0 {
            continue;
        }
        let mut direction = products(best);
        for earlier in &directions {
            add_scaled(&mut direction, -earlier[best], earlier);
        }
        let length = squares[best].sqrt();
        for product in &mut direction {
            *product /= length;
        }
        let along = with_target[best] / length;
        add_scaled(&mut with_target, -along, &direction);
        for (squares, product) in squares.iter_mut().zip(&direction) {
            *squares -= product * product;
        }
        directions.push(direction);
    }
    chosen
}

/// This wraps a predictor whose columns the target helped to choose. It is not a linear smoother, and counting its
/// coefficients would understate its degrees of freedom.
struct Chosen(Arc<dyn Predictor>);

impl Predictor for Chosen {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        self.0.predict(data, rows)
    }

    fn predicts_in_bulk(&self) -> bool {
        self.0.predicts_in_bulk()
    }

    fn coefficients(&self, candidate: usize) -> Option<Vec<f64>> {
        self.0.coefficients(candidate)
    }

    fn terms(&self, candidate: usize) -> &[Monomial] {
        self.0.terms(candidate)
    }

    fn parameters(&self, candidate: usize) -> Option<f64> {
        self.0.parameters(candidate)
    }
}

/// This shortcut repeats the selection on each sample, and lets the fitter's shortcut serve the samples that select the
/// same columns as all rows did.
struct SameChoice {
    pipeline: Pipeline,
    data: Dataset,
    whole: OnceLock<TrainingStats>,
    chosen: Vec<usize>,
    inner: Arc<dyn Shortcut>,
}

impl SameChoice {
    fn agreement(&self, samples: &[&Sample]) -> Vec<bool> {
        let whole = parallel::once(&self.whole, || {
            TrainingStats::new(
                Encoder::learn(&self.data, &self.pipeline.columns, Powers::Literal),
                &self.data,
            )
        });
        whole.map_samples(samples, |summary| {
            summary.cancellation() < MAX_CANCELLATION && whole.varies_alike(summary) && {
                let chosen = self.pipeline.choose_from_moments(&whole.encoder, summary);
                // Each size needs the same set, in whatever order.
                let ranks = chosen
                    .iter()
                    .map(|column| {
                        self.chosen
                            .iter()
                            .position(|selected| selected == column)
                            .unwrap_or(usize::MAX)
                    })
                    .collect::<Vec<_>>();
                self.pipeline
                    .sizes
                    .iter()
                    .all(|&size| ranks[..size].iter().all(|&position| position < size))
            }
        })
    }
}

impl Shortcut for SameChoice {
    fn refit(&self, samples: &[&Sample]) -> Vec<Option<Fit>> {
        let agrees = self.agreement(samples);
        let served: Vec<&Sample> = samples
            .iter()
            .zip(&agrees)
            .filter(|(_, agrees)| **agrees)
            .map(|(sample, _)| *sample)
            .collect();
        let mut fits = self.inner.refit(&served).into_iter();
        agrees
            .into_iter()
            .map(|agrees| if agrees { fits.next().flatten() } else { None })
            .collect()
    }

    fn leave_one_out(&self, rows: Range<usize>) -> Option<Matrix> {
        let mut predictions = self.inner.leave_one_out(rows.clone())?;
        let samples: Vec<Sample> = rows.map(|row| Sample::Without(vec![row as u32])).collect();
        for (row, _) in self
            .agreement(&samples.iter().collect::<Vec<_>>())
            .into_iter()
            .enumerate()
            .filter(|(_, agrees)| !agrees)
        {
            predictions.row_mut(row).fill(f64::NAN);
        }
        Some(predictions)
    }
}
