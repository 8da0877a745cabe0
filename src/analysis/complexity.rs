//! How flexible a model is: its degrees of freedom and its VC dimension.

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
    lineup: &Candidates,
    data: &Dataset,
    sigma: Option<f64>,
    replicates: usize,
    context: Context,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Complexity>> {
    let rows = data.height() as f64;
    let refitters = parallel::try_map(lineup.learners.len(), |index| {
        Refitter::new(&lineup.learners[index], data)
    })?;
    let fit_of = |candidate: usize| {
        Some(lineup.locate(candidate))
            .map(|(learner, own)| (refitters[learner].whole(), own))
            .filter(|(fit, own)| fit.failures[*own].is_none())
    };
    let traces = parallel::map(lineup.candidates.len(), |candidate| {
        fit_of(candidate)
            .and_then(|(fit, own)| fit.predictor.degrees_of_freedom(own))
            .unwrap_or(f64::NAN)
    });
    let (squared, reported) = if data.target.numbers().is_some() {
        (Measure::Squared, Measure::Squared)
    } else {
        (Measure::Brier, Measure::Error)
    };

    // The most flexible candidate that leaves half the rows to measure the noise stands for the truth.
    let reference = (0..traces.len())
        .filter(|&candidate| traces[candidate] <= rows / 2.0)
        .max_by(|&a, &b| traces[a].total_cmp(&traces[b]));
    let (truth, spent) =
        match reference.and_then(|candidate| Some((fit_of(candidate)?, traces[candidate]))) {
            Some(((fit, own), trace)) => (fit.only(own), trace),
            None => (Baseline::new(&data.target).fit(data)?, 1.0),
        };
    let sigma2 = sigma.map_or_else(
        || scores_on(&truth, data, &[squared]).map(|loss| loss[0] * rows / (rows - spent)),
        |sigma| Ok(sigma * sigma),
    )?;
    let means = predict(&truth, data, data.all_rows())?;
    if sigma2 <= 1e-24 * means.norm_squared() / rows || !sigma2.is_finite() {
        return Err(Error::data(
            "the fit leaves no noise to simulate",
            "pass --sigma",
        ));
    }
    let noise = data.target.classes().map_or(
        Noise::Normal {
            sigma: sigma2.sqrt(),
        },
        |classes| Noise::Classes(classes.levels.clone()),
    );

    context.progress.expect(replicates * refitters.len());
    let mut found = Vec::new();
    for refitter in &refitters {
        let train = scores_on(refitter.whole(), data, &[reported])?;
        for (products, train) in covariances(refitter, &means, &noise, replicates, context)?
            .into_iter()
            .zip(train)
        {
            let candidate = found.len();
            let is_linear_rule = lineup.candidates[candidate].model.has_linear_boundary;
            let rank = if is_linear_rule && data.target.outputs() == 2 {
                lineup.rank(candidate, data)?.unwrap_or(f64::NAN)
            } else {
                f64::NAN
            };
            let capacity =
                rank * ((2.0 * rows / rank).ln() + 1.0) - ((1.0 - context.level) / 4.0).ln();
            let (mean, sd) = mean_and_sd(&products);
            let df_se = sd / sigma2 / (replicates as f64).sqrt();
            found.push(Complexity {
                df: traces[candidate],
                df_simulated: mean / sigma2,
                df_se,
                sigma2,
                train,
                vc_dimension: rank,
                vc_bound: train + (capacity / rows).sqrt(),
            });
        }
        refitter.warn(diagnostics);
    }
    report_failures(
        &lineup.candidates,
        &refitters
            .iter()
            .flat_map(Refitter::failures)
            .collect::<Vec<_>>(),
        diagnostics,
    )?;
    if data.target.outputs() == 2
        && found
            .iter()
            .any(|candidate| candidate.vc_dimension.is_nan())
    {
        diagnostics.warn(Warning::NoVcDimension);
    }
    Ok(found)
}

/// For each candidate and draw, Σ (ŷᵢ − a fixed fit)(yᵢ − its mean). The fixed fit changes no expectation, and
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
    /// The means that the targets are drawn around, and each candidate's fit to those means.
    means: &'a Matrix,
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
