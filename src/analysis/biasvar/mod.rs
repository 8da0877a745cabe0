//! Decomposes prediction error into bias, variance and noise.

mod generator;
mod sums;

pub use generator::DataGenerator;
use sums::{PointCollector, Sums};

use super::noise::Noise;
use super::{Context, report_failures};
use crate::data::{Sample, Target};
use crate::diagnostics::{Diagnostics, Warning};
use crate::engine::{Refitter, predict};
use crate::error::{Error, Result};
use crate::limits;
use crate::linalg::vector::{mean, mean_and_sd};
use crate::linalg::{Matrix, column};
use crate::model::{Candidates, Fit};
use crate::named::named_enum;
use crate::rows::without_nan;

named_enum! {
    /// A quantity that the decomposition gives at each point.
    pub enum Part {
        /// The squared distance of the mean prediction from the truth.
        Bias2 = "bias2",
        /// The variance of the predictions.
        Variance = "variance",
        /// The variance of the target around the truth.
        Noise = "noise",
        /// The squared bias and the noise together, which is all that real data can show of them.
        Bias2Noise = "bias2_noise",
        /// The sum of squared bias, variance and noise.
        Error = "error",
        /// The share of wrong classes.
        ErrorRate = "error_rate",
        /// The least share of wrong classes that any rule can have.
        BayesError = "bayes_error",
        /// The squared bias of a linear smoother, in closed form.
        Bias2Exact = "bias2_exact",
        /// The variance of a linear smoother, in closed form.
        VarianceExact = "variance_exact",
    }
}

/// Holds one candidate's parts of the error at each point. A part that does not apply is left out.
pub struct Decomposition {
    pub parts: Vec<(Part, Vec<f64>)>,
    /// The mean prediction at each point. For classes, it is the mean probability of the last class.
    pub prediction: Vec<f64>,
    pub train: f64,
    pub mc_errors: MonteCarloErrors,
    means: Vec<f64>,
}

/// These standard errors say how much another seed would change the means.
#[derive(Clone, Copy)]
pub struct MonteCarloErrors {
    pub bias2: f64,
    pub variance: f64,
    pub error: f64,
}

impl Decomposition {
    pub fn mean(&self, wanted: Part) -> f64 {
        self.means()
            .find(|(part, _)| *part == wanted)
            .map_or(f64::NAN, |(_, mean)| mean)
    }

    /// Returns each part's mean over the points at which it is defined.
    pub fn means(&self) -> impl Iterator<Item = (Part, f64)> {
        self.parts
            .iter()
            .map(|(part, _)| *part)
            .zip(self.means.iter().copied())
    }

    /// Adds the closed-form bias and variance of a linear smoother, from its fit to the noiseless truth.
    fn add_exact_parts(
        &mut self,
        fit: &Fit,
        fitted: &Matrix,
        candidate: usize,
        generator: &DataGenerator,
        sigma: f64,
    ) {
        let rows = generator.points.height();
        let gains = fit.predictor.noise_gain(candidate, &generator.points);
        let defined = if gains.is_some() { 1.0 } else { f64::NAN };
        self.parts.push((
            Part::Bias2Exact,
            column(fitted, candidate)
                .iter()
                .zip(&generator.means)
                .map(|(fitted, truth)| defined * (fitted - truth).powi(2))
                .collect(),
        ));
        self.parts.push((
            Part::VarianceExact,
            gains
                .unwrap_or(vec![f64::NAN; rows])
                .iter()
                .map(|gain| gain * sigma * sigma)
                .collect(),
        ));
    }

    /// Returns the index of the candidate with the least error.
    pub fn best(all: &[Self]) -> usize {
        let error = |candidate: &usize| all[*candidate].mean(Part::Error);
        let defined = (0..all.len()).filter(|candidate| error(candidate).is_finite());
        defined
            .min_by(|a, b| error(a).total_cmp(&error(b)))
            .unwrap_or(0)
    }
}

/// Decomposes each candidate's error. `sigma` is the SD of the noise in real data, if the user knows it.
pub fn decompose(
    candidates: &Candidates,
    generator: &DataGenerator,
    sigma: Option<f64>,
    replicates: usize,
    context: Context,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Decomposition>> {
    limits::require_memory(
        20.0 * generator.means.len() as f64 * candidates.candidates.len() as f64,
        "following every candidate at every point",
        "use fewer candidates or rows",
    )?;
    context
        .progress
        .expect(replicates * candidates.learners.len());
    let (mut decompositions, mut failures) = (Vec::new(), Vec::new());
    for learner in &candidates.learners {
        let refitter = if generator.draws_fresh_rows() {
            Refitter::plain(learner, &generator.points)
        } else {
            Refitter::new(learner, &generator.points)?
        };

        let mut collector = PointCollector::new(generator, &**learner, context.progress);
        refitter.drive(
            replicates,
            |index| generator.training(index),
            &mut collector,
        )?;
        let sums = collector.sums;
        if sums[0].fits.iter().all(|&fits| fits == 0.0) {
            return Err(Error::data(
                "no resample left a row out",
                "raise -B, or give more rows",
            ));
        }
        let noiseless = generator
            .fixed_design_sigma()
            .map(|sigma| Ok::<_, Error>((sigma, noiseless_fit(&refitter, generator)?)))
            .transpose()?;
        for (candidate, sums) in sums.iter().enumerate() {
            let mut decomposition = summarise(sums, generator, sigma, replicates);
            if let Some((sigma, (fit, fitted))) = &noiseless {
                decomposition.add_exact_parts(fit, fitted, candidate, generator, *sigma);
            }

            decomposition.means = decomposition
                .parts
                .iter()
                .map(|(_, values)| mean(&without_nan(values)))
                .collect();
            decompositions.push(decomposition);
        }
        refitter.warn(diagnostics);
        failures.extend(refitter.failures());
    }
    report_failures(&candidates.candidates, &failures, diagnostics)?;
    warn_of_bias(&decompositions, generator, sigma, diagnostics);
    Ok(decompositions)
}

/// Warns if the squared bias cannot be told from the noise, or if its estimate is negative.
fn warn_of_bias(
    decompositions: &[Decomposition],
    generator: &DataGenerator,
    sigma: Option<f64>,
    diagnostics: &mut Diagnostics,
) {
    if generator.noise().is_none() && sigma.is_none() {
        diagnostics.warn(Warning::UnknownNoise);
    } else if decompositions
        .iter()
        .flat_map(Decomposition::means)
        .any(|(name, value)| name == Part::Bias2 && value < 0.0)
    {
        diagnostics.warn(Warning::NegativeBias);
    }
}

fn noiseless_fit(refitter: &Refitter, generator: &DataGenerator) -> Result<(Fit, Matrix)> {
    let fit = refitter
        .learner
        .fit(&generator.points.sample(&Sample::Target(Target::Numbers(
            generator.means.as_slice().to_vec().into(),
        ))))?;
    if refitter.learner.is_external() {
        return Ok((fit, generator.means.map(|_| f64::NAN)));
    }
    predict(&fit, &generator.points, generator.points.all_rows()).map(|fitted| (fit, fitted))
}

/// Turns one candidate's running sums into the parts of its error at each point.
fn summarise(
    sums: &Sums,
    generator: &DataGenerator,
    sigma: Option<f64>,
    replicates: usize,
) -> Decomposition {
    let (rows, outputs) = generator.means.shape();
    let by_point = |value: &dyn Fn(usize) -> f64| sums.by_point(value);
    // As in the Brier score, two classes count once and more are summed.
    let summed = |term: &dyn Fn(usize) -> f64| {
        by_point(&|row| {
            (usize::from(outputs == 2)..outputs)
                .map(|output| term(output * rows + row))
                .sum()
        })
    };
    let squared_distance = summed(&|index| (sums.means[index] - generator.means[index]).powi(2));
    let variance = summed(&|index| sums.squares[index] / sums.fits[index % rows]);
    let noise = match generator.noise() {
        Some(Noise::Classes(_)) => {
            summed(&|index| generator.means[index] * (1.0 - generator.means[index]))
        }
        Some(Noise::Normal { sigma }) => by_point(&|_| sigma * sigma),
        None => by_point(&|_| sigma.map_or(f64::NAN, |sigma| sigma * sigma)),
    };
    let (bias2, bias2_noise) = match generator.noise() {
        Some(_) => (
            squared_distance.clone(),
            by_point(&|row| squared_distance[row] + noise[row]),
        ),
        None => (
            by_point(&|row| squared_distance[row] - noise[row]),
            squared_distance,
        ),
    };
    let error = by_point(&|row| bias2_noise[row] + variance[row]);
    let mc_error = |squared_influences: f64, by_point: &[f64]| {
        let of_points = if generator.draws_points() {
            mean_and_sd(by_point).1 / (rows as f64).sqrt()
        } else {
            0.0
        };
        let of_fits = if replicates > 2 {
            squared_influences.sqrt() / replicates as f64
        } else {
            f64::NAN
        };
        of_fits.hypot(of_points)
    };
    let mc_errors = MonteCarloErrors {
        bias2: mc_error(sums.influences[0], &bias2),
        variance: mc_error(sums.influences[1], &variance),
        error: mc_error(sums.influences[2], &error),
    };
    let mut parts = vec![
        (Part::Bias2, bias2),
        (Part::Variance, variance),
        (Part::Noise, noise),
        (Part::Bias2Noise, bias2_noise),
        (Part::Error, error),
    ];
    if outputs > 1 {
        parts.push((
            Part::ErrorRate,
            by_point(&|row| sums.wrong[row] / sums.fits[row]),
        ));
        parts.push((
            Part::BayesError,
            by_point(&|row| {
                generator
                    .noise()
                    .map_or(f64::NAN, |_| 1.0 - generator.means.row(row).max())
            }),
        ));
    }
    Decomposition {
        parts,
        mc_errors,
        means: Vec::new(),
        prediction: by_point(&|row| sums.means[(outputs - 1) * rows + row]),
        train: sums.train / replicates as f64,
    }
}
