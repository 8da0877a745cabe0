//! The split of prediction error into bias, variance and noise.

mod generator;

use rayon::prelude::*;

pub use generator::DataGenerator;
use generator::Training;

use super::noise::Noise;
use super::{Context, report_failures};
use crate::data::{Dataset, Sample, Target};
use crate::diagnostics::Diagnostics;
use crate::engine::{Refitter, predict, scores_on};
use crate::error::{Error, Result};
use crate::limits;
use crate::linalg::vector::{mean, vectorised};
use crate::linalg::wide::counted_sum;
use crate::linalg::{Matrix, column};
use crate::metric::{Measure, likeliest, losses};
use crate::model::{Candidates, Fit};
use crate::parallel;
use crate::rows::{Count, total, without_nan};

/// One candidate's quantities at each point. One that does not apply is left out.
pub struct Decomposition {
    pub parts: Vec<(&'static str, Vec<f64>)>,
    /// The mean prediction; for classes, of the last one's probability.
    pub prediction: Vec<f64>,
    pub train: f64,
    means: Vec<f64>,
}

impl Decomposition {
    pub fn mean(&self, part: &str) -> f64 {
        self.means()
            .find(|(name, _)| *name == part)
            .map_or(f64::NAN, |(_, mean)| mean)
    }

    /// Each part's mean over the points at which it is defined.
    pub fn means(&self) -> impl Iterator<Item = (&'static str, f64)> {
        self.parts
            .iter()
            .map(|(name, _)| *name)
            .zip(self.means.iter().copied())
    }
}

/// What one fit did.
struct Trial {
    predicted: Matrix,
    /// Each candidate's loss on its training set.
    train: Vec<f64>,
    /// For each point, 1 if the fit counts there; for real data, 0 if it was trained on.
    weights: Vec<f64>,
}

/// One candidate's running sums at each point, over the fits that predict it.
#[derive(Clone)]
struct Sums {
    fits: Vec<f64>,
    /// Welford's mean and sum of squares, for each output in turn.
    means: Vec<f64>,
    squares: Vec<f64>,
    wrong: Vec<f64>,
    train: f64,
}

impl Sums {
    fn add(&mut self, trial: &Trial, candidate: usize, truth: &Matrix) {
        let rows = self.fits.len();
        let predicted = &trial.predicted.as_slice()[candidate * truth.len()..][..truth.len()];
        let weights = &trial.weights;
        self.train += trial.train[candidate];
        vectorised(
            #[inline(always)]
            || {
                self.fits
                    .iter_mut()
                    .zip(weights)
                    .for_each(|(fits, weight)| *fits += weight);
                for ((predicted, means), squares) in predicted
                    .chunks(rows)
                    .zip(self.means.chunks_mut(rows))
                    .zip(self.squares.chunks_mut(rows))
                {
                    for ((((value, mean), squares), fits), weight) in predicted
                        .iter()
                        .zip(means)
                        .zip(squares)
                        .zip(&self.fits)
                        .zip(weights)
                    {
                        let step = (value - *mean) * weight;
                        *mean += step / if *fits > 0.0 { *fits } else { 1.0 };
                        *squares += step * (value - *mean);
                    }
                }
            },
        );
        for row in (0..if truth.ncols() > 1 { rows } else { 0 }).filter(|&row| weights[row] > 0.0) {
            let (right, tied) = likeliest(predicted, rows, row)
                .fold((0.0, 0.0), |(right, tied), class| {
                    (right + truth[(row, class)], tied + 1.0)
                });
            self.wrong[row] += 1.0 - right / tied;
        }
    }
}

/// `sigma` is the SD of real data's noise, if the user knows it.
pub fn decompose(
    lineup: &Candidates,
    generator: &DataGenerator,
    sigma: Option<f64>,
    replicates: usize,
    context: Context,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Decomposition>> {
    limits::require_memory(
        20.0 * generator.means.len() as f64 * lineup.candidates.len() as f64,
        "following every candidate at every point",
        "use fewer candidates or rows",
    )?;
    context.progress.expect(replicates * lineup.learners.len());
    let (mut found, mut failures) = (Vec::new(), Vec::new());
    for learner in &lineup.learners {
        let refitter = if generator.draws_fresh_rows() {
            Refitter::plain(learner, &generator.points)
        } else {
            Refitter::new(learner, &generator.points)?
        };
        let (rows, size) = (generator.points.height(), generator.means.len());
        let mut sums = vec![
            Sums {
                fits: vec![0.0; rows],
                means: vec![0.0; size],
                squares: vec![0.0; size],
                wrong: vec![0.0; rows],
                train: 0.0
            };
            learner.candidates()
        ];
        for batch in parallel::blocks(replicates, refitter.batch(4 * size * learner.candidates())) {
            let trials = trials(&refitter, generator, batch, context)?;
            sums.par_iter_mut()
                .enumerate()
                .for_each(|(candidate, sums)| {
                    trials
                        .iter()
                        .for_each(|trial| sums.add(trial, candidate, &generator.means))
                });
        }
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
                let gains = fit.predictor.noise_gain(candidate, &generator.points);
                let defined = if gains.is_some() { 1.0 } else { f64::NAN };
                decomposition.parts.push((
                    "bias2_exact",
                    column(fitted, candidate)
                        .iter()
                        .zip(&generator.means)
                        .map(|(fitted, truth)| defined * (fitted - truth).powi(2))
                        .collect(),
                ));
                decomposition.parts.push((
                    "variance_exact",
                    gains
                        .unwrap_or(vec![f64::NAN; rows])
                        .iter()
                        .map(|gain| gain * sigma * sigma)
                        .collect(),
                ));
            }

            decomposition.means = decomposition
                .parts
                .iter()
                .map(|(_, values)| mean(&without_nan(values)))
                .collect();
            found.push(decomposition);
        }
        refitter.warn(diagnostics);
        failures.extend(refitter.failures());
    }
    report_failures(&lineup.candidates, &failures, diagnostics)?;
    if generator.noise().is_none() && sigma.is_none() {
        diagnostics.warn("real data cannot tell bias from noise, so bias2 and noise are undefined; --sigma gives the noise's SD if you know it");
    } else if found
        .iter()
        .flat_map(Decomposition::means)
        .any(|(name, value)| name == "bias2" && value < 0.0)
    {
        diagnostics.warn("bias2 is negative, so --sigma is larger than these data's noise");
    }
    Ok(found)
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

fn trials(
    refitter: &Refitter,
    generator: &DataGenerator,
    batch: std::ops::Range<usize>,
    context: Context,
) -> Result<Vec<Trial>> {
    let points = &generator.points;
    let measure = if points.target.numbers().is_some() {
        Measure::Squared
    } else {
        Measure::Brier
    };
    let at_points = |index: usize, fit: &Fit| {
        context.progress.advance(1);
        predict(fit, points, points.all_rows())
            .map_err(|error| error.within(&format!("training set {}", batch.start + index + 1)))
    };
    let on_fresh = |index: usize, training: &Dataset| {
        let fit = refitter.fit(training)?;
        let train = if refitter.learner.is_external() {
            vec![f64::NAN]
        } else {
            scores_on(&fit, training, &[measure])?
        };
        Ok::<_, Error>(Trial {
            predicted: at_points(index, &fit)?,
            train,
            weights: vec![1.0; points.height()],
        })
    };
    let drawn = parallel::try_map(batch.len(), |index| {
        match generator.training(batch.start + index)? {
            Training::Fresh(training) => Ok((Some(on_fresh(index, &training)?), None)),
            Training::Sample(sample) => Ok((None, Some(sample))),
        }
    })?;
    let samples: Vec<&Sample> = drawn
        .iter()
        .filter_map(|(_, sample)| sample.as_ref())
        .collect();
    if samples.is_empty() {
        return Ok(drawn.into_iter().filter_map(|(trial, _)| trial).collect());
    }
    refitter.map(&samples, |index, fit| {
        let predicted = at_points(index, fit)?;
        let (target, seen) = match samples[index] {
            Sample::Target(target) => (target, None),
            Sample::Counts(counts) => (&points.target, Some(counts.clone())),
            Sample::Without(_) | Sample::Rows(_) => unreachable!("a world draws no such sample"),
        };
        let weighted = |losses: &[f64], counts: &[Count]| {
            counted_sum(losses, counts, 0.0) / total(counts) as f64
        };
        let train = predicted
            .as_slice()
            .chunks(generator.means.len())
            .map(|own| losses(measure, target, own))
            .map(|losses| {
                seen.as_ref()
                    .map_or_else(|| mean(&losses), |seen| weighted(&losses, seen))
            });
        let weights = seen.as_ref().map_or_else(
            || vec![1.0; points.height()],
            |seen| seen.iter().map(|&count| f64::from(count == 0)).collect(),
        );
        Ok(Trial {
            train: train.collect(),
            predicted,
            weights,
        })
    })
}

fn summarise(
    sums: &Sums,
    generator: &DataGenerator,
    sigma: Option<f64>,
    replicates: usize,
) -> Decomposition {
    let (rows, outputs) = generator.means.shape();
    let by_point = |value: &dyn Fn(usize) -> f64| {
        (0..rows)
            .map(|row| {
                if sums.fits[row] > 0.0 {
                    value(row)
                } else {
                    f64::NAN
                }
            })
            .collect::<Vec<_>>()
    };
    // As in the Brier score, two classes count once and more are summed.
    let summed = |term: &dyn Fn(usize) -> f64| {
        by_point(&|row| {
            (usize::from(outputs == 2)..outputs)
                .map(|output| term(output * rows + row))
                .sum()
        })
    };
    let offset = summed(&|at| (sums.means[at] - generator.means[at]).powi(2));
    let variance = summed(&|at| sums.squares[at] / sums.fits[at % rows]);
    let noise = match generator.noise() {
        Some(Noise::Classes(_)) => summed(&|at| generator.means[at] * (1.0 - generator.means[at])),
        Some(Noise::Normal { sigma }) => by_point(&|_| sigma * sigma),
        None => by_point(&|_| sigma.map_or(f64::NAN, |sigma| sigma * sigma)),
    };
    let (bias2, bias2_noise) = match generator.noise() {
        Some(_) => (offset.clone(), by_point(&|row| offset[row] + noise[row])),
        None => (by_point(&|row| offset[row] - noise[row]), offset),
    };
    let error = by_point(&|row| bias2_noise[row] + variance[row]);
    let mut parts = vec![
        ("bias2", bias2),
        ("variance", variance),
        ("noise", noise),
        ("bias2_noise", bias2_noise),
        ("error", error),
    ];
    if outputs > 1 {
        parts.push((
            "error_rate",
            by_point(&|row| sums.wrong[row] / sums.fits[row]),
        ));
        parts.push((
            "bayes_error",
            by_point(&|row| {
                generator
                    .noise()
                    .map_or(f64::NAN, |_| 1.0 - generator.means.row(row).max())
            }),
        ));
    }
    Decomposition {
        parts,
        means: Vec::new(),
        prediction: by_point(&|row| sums.means[(outputs - 1) * rows + row]),
        train: sums.train / replicates as f64,
    }
}
