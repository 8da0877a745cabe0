//! Makes a model's coefficients a target of the bootstrap.

use std::sync::Arc;

use super::Settings;
use super::estimator::{Estimator, Simulator};
use super::new_targets::NewTargets;
use super::outcome::{StatisticKind, UNBOUNDED};
use super::target::{BootstrapTarget, Output};
use crate::data::{Dataset, Sample, Values};
use crate::diagnostics::{Diagnostics, FitWarning, counted, listed, quoted};
use crate::engine::{Collector, Refitter, TrainingSet, predict};
use crate::error::{Error, Result};
use crate::linalg::Matrix;
use crate::linalg::weighted::scale_rows;
use crate::model::{Candidates, Fit, Learner};
use crate::resample::Units;
use crate::rows::{Count, Rows, Shared, expand, members, total};

pub struct Coefficients {
    learner: Arc<dyn Learner>,
    data: Dataset,
    outputs: Vec<Output>,
    is_for_counts: bool,
}

impl Coefficients {
    /// Fits the model to all rows. There must be exactly one candidate, and its model must have coefficients.
    pub fn new(
        candidates: &Candidates,
        data: &Dataset,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let refitter = Refitter::new(&candidates.learners[0], data)?;
        crate::analysis::report_failures(
            &candidates.candidates,
            &refitter.failures(),
            diagnostics,
        )?;
        require_determined(refitter.whole(), data)?;
        refitter.warn(diagnostics);
        let kind =
            if candidates.candidates[0].model.coefficients == crate::model::Coefficients::Sparse {
                StatisticKind::Sparse
            } else {
                StatisticKind::Other
            };
        let names = refitter
            .whole()
            .coefficients(0, data)
            .into_iter()
            .map(|(name, _)| name);
        Ok(Self {
            learner: refitter.learner.clone(),
            data: data.clone(),
            is_for_counts: candidates.candidates[0].model.is_for_counts,
            outputs: names
                .enumerate()
                .map(|(position, name)| Output {
                    name,
                    position,
                    kind,
                    range: UNBOUNDED,
                    quantile: None,
                    events: None,
                    is_denominator: false,
                })
                .collect(),
        })
    }

    fn model(&self, rows: Rows) -> Result<Model> {
        let model = Model {
            refitter: Refitter::new(&self.learner, &self.data.take(rows))?,
            width: self.outputs.len(),
            unit_of_row: None,
        };
        require_determined(model.refitter.whole(), &model.refitter.data).map(|()| model)
    }
}

/// A resample lacks this many given rows about one time in 150.
const FEW_ROWS: usize = 5;

/// Describes the levels of categorical features that have at most `most` rows, in all or of some class.
fn rare_levels(data: &Dataset, most: usize) -> Vec<String> {
    let (classes, outputs) = (data.target.classes(), data.target.outputs());
    let mut rare = Vec::new();
    for variable in data.variables.iter() {
        let Values::Levels(factor) = &variable.values else {
            continue;
        };
        for (level, rows) in factor
            .levels
            .iter()
            .zip(factor.members())
            .filter(|(_, rows)| !rows.is_empty())
        {
            let mut counts = vec![0; outputs];
            for &row in &rows {
                counts[classes.map_or(0, |classes| classes.codes[row as usize] as usize)] += 1;
            }
            let (class, count) = counts
                .into_iter()
                .enumerate()
                .min_by_key(|&(_, count)| count)
                .unwrap_or_default();
            if count <= most {
                let of_class = classes.map(|classes| {
                    format!(", {count} of class {}", quoted(&classes.levels[class]))
                });
                let name = quoted(&format!("{}={level}", variable.name));
                rare.push(format!(
                    "{name} ({}{})",
                    counted(rows.len(), "row"),
                    of_class.unwrap_or_default()
                ));
            }
        }
    }
    rare
}

fn require_determined(fit: &Fit, data: &Dataset) -> Result<()> {
    let refusal = |reason: &str, remedy: &str| {
        Err(Error::data(
            format!("the coefficients are not determined, since {reason}"),
            remedy,
        ))
    };
    if fit.warnings.contains(&FitWarning::MinimumNorm) {
        return refusal(
            "there are no more distinct rows than features",
            "use fewer features, or -m ridge",
        );
    }
    if fit.warnings.contains(&FitWarning::VanishingRate) {
        return refusal(
            "the features single out rows whose counts are all 0",
            "merge such levels with others, leave their rows out with --where, or use fewer features",
        );
    }
    if !fit.warnings.contains(&FitWarning::Separated) {
        return Ok(());
    }
    match &rare_levels(data, 0)[..] {
        [] => refusal(
            "the classes are separated",
            "use fewer features, or -m ridge",
        ),
        levels => refusal(
            &format!("the classes are separated by {}", listed(levels)),
            "merge such levels with others, leave their rows out with --where, or use -m ridge",
        ),
    }
}

impl BootstrapTarget for Coefficients {
    fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    fn failure(&self) -> String {
        match &rare_levels(&self.data, FEW_ROWS)[..] {
            [] if self.is_for_counts => {
                "as by a level with only zeros or collinear features".into()
            }
            [] => "as by separated classes or collinear features".into(),
            levels => format!("most likely for want of rows in {}", listed(levels)),
        }
    }

    fn rows(&self) -> Option<&[u32]> {
        None
    }

    fn height(&self) -> usize {
        self.data.height()
    }

    fn estimator(&self, rows: Rows, units: &Units) -> Result<Box<dyn Estimator>> {
        if rows.is_empty() {
            return Err(Error::data(
                "a group has no rows",
                "leave it out with --where",
            ));
        }
        Ok(Box::new(Model {
            unit_of_row: units.of_row.clone(),
            ..self.model(rows)?
        }))
    }

    fn simulator(&self, rows: Rows, settings: &Settings) -> Result<Box<dyn Simulator>> {
        if self.is_for_counts {
            return Ok(Box::new(NewTargets::of_counts(self.model(rows)?)?));
        }
        Ok(Box::new(NewTargets::new(
            self.model(rows)?,
            settings.scheme,
        )?))
    }

    /// Returns the residuals times each centred numeric feature, and then the residuals alone.
    fn series(&self, rows: Rows) -> Result<Vec<Vec<f64>>> {
        let model = self.model(rows)?;
        let (data, mut residuals) = (&model.refitter.data, model.residuals()?.1);
        if let Some(weights) = &data.weights {
            scale_rows(&mut residuals, weights);
        }
        let weighted = data
            .variables
            .iter()
            .filter_map(|variable| match &variable.values {
                Values::Numbers(values) => {
                    let centre = data.mean(values);
                    Some(
                        values
                            .iter()
                            .zip(&residuals)
                            .map(|(value, residual)| (value - centre) * residual)
                            .collect(),
                    )
                }
                Values::Levels(_) => None,
            });
        Ok(weighted.chain([residuals.clone()]).collect())
    }
}

/// Refits a model to resamples, and gives its `width` coefficients on each.
pub(super) struct Model {
    pub refitter: Refitter,
    pub width: usize,
    pub unit_of_row: Option<Shared<u32>>,
}

impl Model {
    pub fn coefficients_of(&self, samples: &[Sample]) -> Result<Vec<Vec<f64>>> {
        let mut collector = CoefficientCollector {
            model: self,
            coefficients: Vec::new(),
        };
        let draw = |index: usize| Ok(TrainingSet::Sample(samples[index].clone()));
        self.refitter.drive(samples.len(), draw, &mut collector)?;
        Ok(collector.coefficients)
    }

    /// Returns the fitted outputs, and the residuals of the last output.
    pub fn residuals(&self) -> Result<(Matrix, Vec<f64>)> {
        let data = &self.refitter.data;
        let (fitted, last) = (
            predict(self.refitter.whole(), data, data.all_rows())?,
            data.target.outputs() - 1,
        );
        let residuals = data
            .target
            .output(last, data.all_rows())
            .iter()
            .zip(&fitted.column(last))
            .map(|(actual, fitted)| actual - fitted)
            .collect();
        Ok((fitted, residuals))
    }

    fn by_row(&self, counts: &Shared<Count>) -> Shared<Count> {
        self.unit_of_row.as_ref().map_or_else(
            || counts.clone(),
            |units| Rows::List(units).gather(counts).into(),
        )
    }
}

struct CoefficientCollector<'a> {
    model: &'a Model,
    coefficients: Vec<Vec<f64>>,
}

impl Collector for CoefficientCollector<'_> {
    type Measurement = Vec<f64>;

    fn measurement_size(&self) -> usize {
        self.model.width
    }

    /// A fit that lost rank or met separated classes, where the fit to all rows did not, estimates something else.
    fn measure(&self, _: usize, _: &TrainingSet, fit: &Fit) -> Result<Vec<f64>> {
        let expected = &self.model.refitter.whole().warnings;
        let is_comparable = fit
            .warnings
            .iter()
            .all(|warning| expected.contains(warning));
        let coefficients = fit.predictor.coefficients(0).filter(|_| is_comparable);
        Ok(coefficients.unwrap_or_else(|| vec![f64::NAN; self.model.width]))
    }

    fn collect(&mut self, batch: Vec<Vec<f64>>) {
        self.coefficients.extend(batch);
    }
}

impl Estimator for Model {
    fn values(&self, resamples: &[Shared<Count>]) -> Result<Vec<Vec<f64>>> {
        match resamples {
            [only] if only.iter().all(|&count| count == 1) => Ok(vec![
                self.refitter
                    .whole()
                    .predictor
                    .coefficients(0)
                    .unwrap_or_else(|| vec![f64::NAN; self.width]),
            ]),
            _ => {
                // A paired group may be missing from a resample altogether.
                let is_drawn = |counts: &[Count]| counts.iter().any(|&count| count > 0);
                let samples: Vec<Sample> = resamples
                    .iter()
                    .filter(|counts| is_drawn(counts))
                    .map(|counts| Sample::Counts(self.by_row(counts)))
                    .collect();
                let mut coefficients = self.coefficients_of(&samples)?.into_iter();
                Ok(resamples
                    .iter()
                    .map(|counts| {
                        is_drawn(counts)
                            .then(|| coefficients.next())
                            .flatten()
                            .unwrap_or_else(|| vec![f64::NAN; self.width])
                    })
                    .collect())
            }
        }
    }

    fn batch(&self) -> usize {
        ((1 << 25) / self.refitter.data.height()).clamp(32, 240)
    }

    fn without_each(&self, counts: &[Count]) -> Option<Vec<Vec<f64>>> {
        let shortcut = self
            .refitter
            .whole()
            .shortcut
            .as_ref()
            .filter(|_| self.unit_of_row.is_none() && total(counts) > 1)?;
        Some(
            shortcut
                .coefficients_without_each(counts)?
                .as_slice()
                .chunks(counts.len())
                .map(<[f64]>::to_vec)
                .collect(),
        )
    }

    /// The resample is built once, so that each deletion costs only the rows that it deletes.
    fn without(&self, counts: &[Count], deletions: &[Vec<u32>]) -> Result<Vec<Vec<f64>>> {
        let units = expand(counts);
        let rows_of_unit = self
            .unit_of_row
            .as_ref()
            .map(|units| members(units, counts.len()));
        let (mut rows, mut copies) = (Vec::new(), vec![Vec::new(); counts.len()]);
        for unit in units {
            let start = rows.len() as u32;
            rows.extend_from_slice(
                rows_of_unit
                    .as_ref()
                    .map_or(&[unit], |rows| &rows[unit as usize]),
            );
            copies[unit as usize].push(start..rows.len() as u32);
        }
        let resample = Model {
            refitter: Refitter::new(
                &self.refitter.learner,
                &self.refitter.data.take(Rows::List(&rows)),
            )?,
            width: self.width,
            unit_of_row: None,
        };
        let sample = |deletion: &Vec<u32>| {
            let mut units = deletion.clone();
            units.sort_unstable();
            let deleted = units.chunk_by(|a, b| a == b).flat_map(|same| {
                copies[same[0] as usize][..same.len()]
                    .iter()
                    .cloned()
                    .flatten()
            });
            Sample::Without(deleted.collect())
        };
        if total(counts) < 2 {
            return Ok(vec![vec![f64::NAN; self.width]; deletions.len()]);
        }
        let batches: Vec<&[Vec<u32>]> = deletions.chunks(64).collect();
        Ok(crate::parallel::try_map(batches.len(), |index| {
            resample.coefficients_of(&batches[index].iter().map(sample).collect::<Vec<_>>())
        })?
        .concat())
    }
}
