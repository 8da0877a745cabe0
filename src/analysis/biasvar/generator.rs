//! Generates training sets, and holds what is known about the points at which their fits are compared.

use rand::seq::index;

use crate::analysis::noise::Noise;
use crate::analysis::population::Population;
use crate::data::{Dataset, Definition, Keys, Problem, Sample, Target, Values, Variable};
use crate::diagnostics::{counted, rounded};
use crate::engine::TrainingSet;
use crate::error::{Error, Result};
use crate::expr::{Columns, Expr, NamedColumns, evaluate};
use crate::linalg::Matrix;
use crate::random::{Purpose, derive_seed, stream};
use crate::resample::{Resampler, Units};
use crate::rows::{Factor, Rows, Shared};

enum Source {
    /// Each training set has the features of the evaluation points, with new noise.
    Fixed(Noise),
    /// Each training set is a random subset of this many evaluation points, with new noise.
    Subsets(Noise, usize),
    /// Each training set is drawn afresh from a known population.
    Drawn {
        noise: Noise,
        rows: usize,
        population: Box<Population>,
        features: Vec<Definition>,
        truth: Definition,
    },
    /// Each training set is a bootstrap resample of real data.
    Resamples(Resampler),
}

pub struct DataGenerator {
    pub points: Dataset,
    /// The true mean at each point, with a column for each output. For real data it is the observed target.
    pub means: Matrix,
    source: Source,
    seed: u64,
}

/// Turns the truth into a matrix of means: one column for a number, or the probabilities of classes 0 and 1.
fn means_of(truth: &[f64], noise: &Noise) -> Result<Matrix> {
    if let Noise::Normal { .. } = noise {
        return Ok(Matrix::from_column_slice(truth.len(), 1, truth));
    }
    match truth.iter().find(|value| !(0.0..=1.0).contains(*value)) {
        Some(&value) => Err(Error::data(
            format!(
                "--truth reaches {}, but for classes it is a probability",
                rounded(value, 6)
            ),
            "keep it from 0 to 1, as in 1/(1+exp(-x))",
        )),
        None => Ok(Matrix::from_fn(truth.len(), 2, |row, class| {
            if class == 1 {
                truth[row]
            } else {
                1.0 - truth[row]
            }
        })),
    }
}

impl DataGenerator {
    pub fn real(data: &Dataset, seed: u64) -> Self {
        let outputs: Vec<f64> = (0..data.target.outputs())
            .flat_map(|output| data.target.output(output, data.all_rows()))
            .collect();
        let source = Source::Resamples(Resampler::new(Units::new(&data.keys, data.height()), None));
        Self {
            points: data.clone(),
            means: Matrix::from_vec(data.height(), data.target.outputs(), outputs),
            source,
            seed,
        }
    }

    /// Simulates data whose true mean is the problem's target. Without `sigma`, that is the probability of class 1.
    pub fn known(
        problem: &Problem,
        sigma: Option<f64>,
        rows: Option<usize>,
        population: Option<Population>,
        seed: u64,
    ) -> Result<Self> {
        let noise = sigma.map_or_else(
            || Noise::Classes(["0".into(), "1".into()].into()),
            |sigma| Noise::Normal { sigma },
        );
        let data = &problem.data;
        let means = means_of(&data.target.output(0, data.all_rows()), &noise)?;
        let points = data.sample(&Sample::Target(
            noise.around(&means, &mut stream(seed, Purpose::EvaluationPoints, 0)),
        ));
        let source = match (rows, population) {
            (Some(rows), Some(population)) => Source::Drawn {
                noise,
                rows,
                population: population.into(),
                features: problem.definitions.clone(),
                truth: problem.target.clone(),
            },
            (Some(rows), None) if rows > data.height() => {
                return Err(Error::data(
                    format!(
                        "-n {rows} is more than the file's {}",
                        counted(data.height(), "row")
                    ),
                    "lower it",
                ));
            }
            (Some(rows), None) => Source::Subsets(noise, rows),
            (None, _) => Source::Fixed(noise),
        };
        Ok(Self {
            points,
            means,
            source,
            seed,
        })
    }

    /// Returns the distribution of the noise, or None for real data.
    pub fn noise(&self) -> Option<&Noise> {
        match &self.source {
            Source::Fixed(noise) | Source::Subsets(noise, _) | Source::Drawn { noise, .. } => {
                Some(noise)
            }
            Source::Resamples(_) => None,
        }
    }

    /// Returns the SD of the noise, if only the noise changes from one training set to the next.
    pub fn fixed_design_sigma(&self) -> Option<f64> {
        if let Source::Fixed(Noise::Normal { sigma }) = self.source {
            Some(sigma)
        } else {
            None
        }
    }

    /// Says whether the evaluation points are themselves a random draw.
    pub fn draws_points(&self) -> bool {
        matches!(self.source, Source::Drawn { .. })
    }

    pub fn draws_fresh_rows(&self) -> bool {
        matches!(self.source, Source::Subsets(..) | Source::Drawn { .. })
    }

    /// Returns a data set with the size and the variables of a training set.
    pub fn example(&self) -> Result<Dataset> {
        Ok(match self.training(0)? {
            TrainingSet::Fresh(data) => data,
            TrainingSet::Sample(_) => self.points.clone(),
        })
    }

    pub fn training(&self, index: usize) -> Result<TrainingSet> {
        let mut random = stream(self.seed, Purpose::Noise, index);
        Ok(match &self.source {
            Source::Fixed(noise) => {
                TrainingSet::Sample(Sample::Target(noise.around(&self.means, &mut random)))
            }
            Source::Resamples(resampler) => {
                TrainingSet::Sample(Sample::Counts(resampler.draw_rows(&mut random)))
            }
            Source::Subsets(noise, rows) => {
                let chosen = index::sample(&mut random, self.points.height(), *rows).into_vec();
                let target = noise.around(&self.means.select_rows(&chosen), &mut random);
                TrainingSet::Fresh(Dataset {
                    target,
                    ..self.points.take(Rows::List(
                        &chosen.iter().map(|&row| row as u32).collect::<Vec<_>>(),
                    ))
                })
            }
            Source::Drawn {
                noise,
                rows,
                population,
                features,
                truth,
            } => {
                let mut columns =
                    population.draw(*rows, derive_seed(self.seed, Purpose::Replicate, index))?;
                let target: Target = noise.around(
                    &means_of(&numbers(truth, &mut columns)?, noise)?,
                    &mut random,
                );
                let variable = |(definition, template): (&Definition, &Variable)| {
                    Ok(Variable {
                        values: shaped_like(numbers(definition, &mut columns)?, &template.values)?,
                        ..template.clone()
                    })
                };
                let variables = features
                    .iter()
                    .zip(self.points.variables.iter())
                    .map(variable)
                    .collect::<Result<_>>()?;
                TrainingSet::Fresh(Dataset {
                    variables,
                    target,
                    keys: Keys::default(),
                    weights: None,
                    offset: None,
                    origins: (0..columns.height as u32).collect(),
                    cells: None,
                })
            }
        })
    }
}

fn numbers(definition: &Definition, columns: &mut NamedColumns) -> Result<Shared<f64>> {
    let expr: &Expr = match definition {
        Definition::Column(name) | Definition::Factor(name) => return columns.numbers(name),
        Definition::Computed(expr) | Definition::Lagged(expr) => expr,
    };
    let values = evaluate(expr, columns)?;
    match values.iter().all(|value| value.is_finite()) {
        true => Ok(values),
        false => Err(Error::data(
            format!("'{expr}' is not a finite number at some drawn point"),
            "change it, or the --draw",
        )),
    }
}

fn shaped_like(values: Shared<f64>, template: &Values) -> Result<Values> {
    let Values::Levels(Factor { levels, .. }) = template else {
        return Ok(Values::Numbers(values));
    };
    let known: Vec<f64> = levels
        .iter()
        .map(|level| level.parse().unwrap_or(f64::NAN))
        .collect();
    let codes: Option<Vec<u32>> = values
        .iter()
        .map(|value| {
            known
                .iter()
                .position(|level| level == value)
                .map(|code| code as u32)
        })
        .collect();
    let codes = codes.ok_or_else(|| {
        Error::data(
            "a drawn factor() has a level that no evaluation point has",
            "use it as a number, or draw it from few values",
        )
    })?;
    Ok(Values::Levels(Factor {
        codes: codes.into(),
        levels: levels.clone(),
    }))
}
