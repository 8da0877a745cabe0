//! Measures how flexible a model is, by its degrees of freedom and its VC dimension.

use super::noise::Noise;
use super::{Context, report_failures};
use crate::data::{Dataset, Sample, Target};
use crate::diagnostics::{Diagnostics, Warning};
use crate::engine::{Collector, Refitter, TrainingSet, predict, scores_on};
use crate::error::{Error, Result};
use crate::linalg::vector::{add_scaled, dot, mean_and_sd};
use crate::linalg::{self, Matrix, column};
use crate::metric::Measure;
use crate::model::{Baseline, Candidates, Fit, Learner};
use crate::parallel::{self, Progress};
use crate::random::{Purpose, stream};

/// A noise variance below this share of the mean squared fit is only rounding error.
const NEGLIGIBLE_NOISE: f64 = 1e-24;
#[derive(Debug, Clone, Copy)]
pub struct Complexity {
    pub df: f64,
    pub df_simulated: f64,
    pub df_se: f64,
    pub sigma2: f64,
    pub train: f64,
    pub vc_dimension: f64,
    pub vc_bound: f64,
}

pub fn complexity(
    candidates: &Candidates,
    data: &Dataset,
    sigma: Option<f64>,
    replicates: usize,
    context: Context,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Complexity>> {
    let rows = data.height() as f64;
    let refitters = parallel::try_map(candidates.learners.len(), |index| {
        Refitter::new(&candidates.learners[index], data)
    })?;
    let traces = parallel::map(candidates.candidates.len(), |candidate| {
        successful_fit(candidates, &refitters, candidate)
            .and_then(|(fit, index)| fit.predictor.degrees_of_freedom(index))
            .unwrap_or(f64::NAN)
    });
    let reported = if data.target.numbers().is_some() {
        Measure::Squared
    } else {
        Measure::Error
    };
    let (means, sigma2) = simulated_truth(candidates, &refitters, &traces, data, sigma)?;
    let noise = data.target.classes().map_or(
        Noise::Normal {
            sigma: sigma2.sqrt(),
        },
        |classes| Noise::Classes(classes.levels.clone()),
    );

    context.progress.expect(replicates * refitters.len());
    let mut complexities = Vec::new();
    for refitter in &refitters {
        let train = scores_on(refitter.whole(), data, &[reported])?;
        for (products, train) in covariances(refitter, &means, &noise, replicates, context)?
            .into_iter()
            .zip(train)
        {
            let candidate = complexities.len();
            let rank = vc_dimension(candidates, candidate, data)?;
            let (mean, sd) = mean_and_sd(&products);
            let df_se = sd / sigma2 / (replicates as f64).sqrt();
            complexities.push(Complexity {
                df: traces[candidate],
                df_simulated: mean / sigma2,
                df_se,
                sigma2,
                train,
                vc_dimension: rank,
                vc_bound: train + vc_penalty(rank, rows, context.level),
            });
        }
        refitter.warn(diagnostics);
    }
    let failures: Vec<_> = refitters.iter().flat_map(Refitter::failures).collect();
    report_failures(&candidates.candidates, &failures, diagnostics)?;
    if data.target.outputs() == 2
        && complexities
            .iter()
            .any(|candidate| candidate.vc_dimension.is_nan())
    {
        diagnostics.warn(Warning::NoVcDimension);
    }
    Ok(complexities)
}

/// Returns the fit that holds a candidate and the candidate's index in it, unless the candidate failed.
fn successful_fit<'a>(
    candidates: &Candidates,
    refitters: &'a [Refitter],
    candidate: usize,
) -> Option<(&'a Fit, usize)> {
    let (learner, index) = candidates.locate(candidate);
    let fit = refitters[learner].whole();
    fit.failures[index].is_none().then_some((fit, index))
}

/// Returns the means and the noise variance to simulate from. `traces` holds each candidate's degrees of freedom.
fn simulated_truth(
    candidates: &Candidates,
    refitters: &[Refitter],
    traces: &[f64],
    data: &Dataset,
    sigma: Option<f64>,
) -> Result<(Matrix, f64)> {
    let rows = data.height() as f64;
    let squared = if data.target.numbers().is_some() {
        Measure::Squared
    } else {
        Measure::Brier
    };
    // The most flexible candidate that leaves half the rows to measure the noise stands for the truth.
    let reference = (0..traces.len())
        .filter(|&candidate| traces[candidate] <= rows / 2.0)
        .max_by(|&a, &b| traces[a].total_cmp(&traces[b]));
    let (truth, model_df) = match reference.and_then(|candidate| {
        Some((
            successful_fit(candidates, refitters, candidate)?,
            traces[candidate],
        ))
    }) {
        Some(((fit, index), trace)) => (fit.only(index), trace),
        None => (Baseline::new(data).fit(data)?, 1.0),
    };
    let sigma2 = sigma.map_or_else(
        || scores_on(&truth, data, &[squared]).map(|loss| loss[0] * rows / (rows - model_df)),
        |sigma| Ok(sigma * sigma),
    )?;
    let means = predict(&truth, data, data.all_rows())?;
    if sigma2 <= NEGLIGIBLE_NOISE * means.norm_squared() / rows || !sigma2.is_finite() {
        return Err(Error::data(
            "the fit leaves no noise to simulate",
            "pass --sigma",
        ));
    }
    Ok((means, sigma2))
}

/// Returns the VC dimension of a linear boundary between two classes, and NaN for any other candidate.
fn vc_dimension(candidates: &Candidates, candidate: usize, data: &Dataset) -> Result<f64> {
    if candidates.candidates[candidate].model.has_linear_boundary && data.target.outputs() == 2 {
        Ok(candidates.rank(candidate, data)?.unwrap_or(f64::NAN))
    } else {
        Ok(f64::NAN)
    }
}

/// Returns the amount by which Vapnik's bound exceeds the training error.
fn vc_penalty(dimension: f64, rows: f64, level: f64) -> f64 {
    let capacity = dimension * ((2.0 * rows / dimension).ln() + 1.0) - ((1.0 - level) / 4.0).ln();
    (capacity / rows).sqrt()
}

/// For each candidate and draw, computes Σ (ŷᵢ − a fixed fit)(yᵢ − its mean). The fixed fit changes no expectation, and
/// takes most of the variance away.
fn covariances(
    refitter: &Refitter,
    means: &Matrix,
    noise: &Noise,
    replicates: usize,
    context: Context,
) -> Result<Vec<Vec<f64>>> {
    let (data, candidates) = (&refitter.data, refitter.learner.candidates());
    let fixed = match noise {
        Noise::Normal { .. } => predict(
            &refitter.fit(&data.sample(&Sample::Target(Target::Numbers(
                means.as_slice().to_vec().into(),
            ))))?,
            data,
            data.all_rows(),
        )?,
        Noise::Classes(_) => linalg::beside(vec![means.clone(); candidates]),
    };
    let mut collector = Covariances {
        data,
        means,
        fixed,
        products: vec![Vec::new(); candidates],
        progress: context.progress,
    };
    let draw = |index: usize| {
        let target = noise.around(means, &mut stream(context.seed, Purpose::Noise, index));
        Ok(TrainingSet::Sample(Sample::Target(target)))
    };
    refitter.drive(replicates, draw, &mut collector)?;
    Ok(collector.products)
}

struct Covariances<'a> {
    data: &'a Dataset,
    /// The means that the targets are drawn around.
    means: &'a Matrix,
    /// Each candidate's fit to the noiseless means. For classes, it is the means themselves.
    fixed: Matrix,
    products: Vec<Vec<f64>>,
    progress: &'a Progress,
}

impl Collector for Covariances<'_> {
    type Measurement = Vec<f64>;

    fn measurement_size(&self) -> usize {
        self.data.height()
    }

    fn measure(&self, _: usize, training: &TrainingSet, fit: &Fit) -> Result<Vec<f64>> {
        let TrainingSet::Sample(Sample::Target(target)) = training else {
            unreachable!("only targets are drawn")
        };
        let (rows, outputs) = (self.data.all_rows(), target.outputs());
        let moved = predict(fit, self.data, rows)? - &self.fixed;
        let mut sums = vec![0.0; self.products.len()];
        for output in usize::from(outputs == 2)..outputs {
            let mut errors = target.output(output, rows);
            add_scaled(&mut errors, -1.0, column(self.means, output));
            for (candidate, sum) in sums.iter_mut().enumerate() {
                *sum += dot(column(&moved, candidate * outputs + output), &errors);
            }
        }
        self.progress.advance(1);
        Ok(sums)
    }

    fn collect(&mut self, batch: Vec<Vec<f64>>) {
        for sums in batch {
            for (products, sum) in self.products.iter_mut().zip(sums) {
                products.push(sum);
            }
        }
    }
}
