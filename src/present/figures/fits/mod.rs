//! This module draws fitted curves and decision boundaries over the data.

mod maps;
mod refits;

pub use refits::refits;

use super::thinned;
use crate::analysis::biasvar::DataGenerator;
use crate::analysis::validate::Assessment;
use crate::data::{Dataset, Definition, Problem, Target, Values, Variable};
use crate::diagnostics::shortened;
use crate::engine::predict;
use crate::error::{Error, Result};
use crate::expr::{NamedColumns, evaluate};
use crate::input::Names;
use crate::linalg::vector::extremes;
use crate::linalg::{Matrix, column};
use crate::model::{Candidates, Fit};
use crate::report::plot::{Axis, Colour, Figure, Layer, Mark, Panel};
use crate::rows::{Factor, Rows, ascending};

/// A figure draws at most this many candidates.
const MAX_CANDIDATES: usize = 9;
/// A figure draws at most this many rows of data, over all its panels.
const MAX_DOTS: usize = 3000;

pub struct Fits<'a> {
    /// Each entry holds a drawn candidate's label, its fit, and whether it was chosen.
    fits: Vec<(String, Fit, bool)>,
    candidates: usize,
    data: &'a Dataset,
    problem: &'a Problem,
    /// The generator is present only if the true function is known.
    generator: Option<&'a DataGenerator>,
}

pub fn require_drawable(data: &Dataset) -> Result<()> {
    if !(1..=2).contains(&data.variables.len()) {
        return Err(Error::usage(
            format!(
                "--plot-fit draws one or two features, not {}",
                data.variables.len()
            ),
            "name them with -x, or use --plot",
        ));
    }
    Ok(())
}

/// Fits the candidates to `data` and draws the figure for `--plot-fit`.
pub fn plot_fits(
    candidate_set: &Candidates,
    data: &Dataset,
    problem: &Problem,
    generator: Option<&DataGenerator>,
) -> Result<Figure> {
    require_drawable(data)?;
    let fits: Vec<Fit> = candidate_set
        .learners
        .iter()
        .map(|learner| learner.fit(data))
        .collect::<Result<_>>()?;
    Fits {
        generator,
        ..Fits::new(candidate_set, |learner| &fits[learner], None, data, problem)
    }
    .figure()
}

/// Returns a feature's axis, each row's position on it, and an even grid of positions along it.
fn axis_of(variable: &Variable, steps: usize) -> (Axis, Vec<f64>, Vec<f64>) {
    let mut axis = Axis::named(&*variable.name);
    match &variable.values {
        Values::Numbers(values) => {
            let (least, greatest) = extremes(values);
            (
                axis,
                values.to_vec(),
                (0..=steps)
                    .map(|step| step as f64 / steps as f64)
                    .map(|share| least * (1.0 - share) + greatest * share)
                    .collect(),
            )
        }
        Values::Levels(factor) => {
            axis.categories = factor.levels.to_vec();
            let positions = factor
                .codes
                .iter()
                .map(|&code| {
                    factor
                        .levels
                        .get(code as usize)
                        .map_or(f64::NAN, |_| code.into())
                })
                .collect();
            (
                axis,
                positions,
                thinned(factor.levels.len(), steps)
                    .map(|level| level as f64)
                    .collect(),
            )
        }
    }
}

impl<'a> Fits<'a> {
    fn new<'f>(
        candidate_set: &Candidates,
        fit: impl Fn(usize) -> &'f Fit,
        winner: Option<usize>,
        data: &'a Dataset,
        problem: &'a Problem,
    ) -> Self {
        let candidates = candidate_set.candidates.len();
        let mut drawn: Vec<usize> = thinned(candidates, MAX_CANDIDATES).collect();
        if let Some((nearest, winner)) = winner.and_then(|winner| {
            Some((
                drawn
                    .iter_mut()
                    .min_by_key(|drawn| drawn.abs_diff(winner))?,
                winner,
            ))
        }) {
            *nearest = winner;
        }
        let labelled = |candidate: usize| {
            let ((learner, member), is_chosen) =
                (candidate_set.locate(candidate), winner == Some(candidate));
            (
                format!(
                    "{}{}",
                    if is_chosen { "chosen: " } else { "" },
                    candidate_set.candidates[candidate].label()
                ),
                fit(learner).only(member),
                is_chosen,
            )
        };
        Self {
            fits: drawn.into_iter().map(labelled).collect(),
            candidates,
            data,
            problem,
            generator: None,
        }
    }

    pub fn of_assessment(
        assessment: &'a Assessment,
        winner: Option<usize>,
        problem: &'a Problem,
    ) -> Self {
        let fits = assessment.fits();
        Self::new(
            &assessment.lineup,
            |learner| fits[learner],
            winner,
            &assessment.data,
            problem,
        )
    }

    pub fn figure(&self) -> Result<Figure> {
        let subset_note = if self.fits.len() < self.candidates {
            format!(" ({} of {} candidates)", self.fits.len(), self.candidates)
        } else {
            String::new()
        };
        let title = if self.generator.is_some() {
            format!("Fits to one training set{subset_note}")
        } else {
            format!(
                "Fits to {}{subset_note}",
                shortened(&self.target_name(), 36)
            )
        };
        Ok(Figure {
            title,
            panels: if self.data.variables.len() == 1 {
                self.curves()?
            } else {
                self.maps()?
            },
            shares_y: true,
        })
    }

    /// Returns the target as it is drawn. Fits are drawn at an offset of 0, so counts are divided by their exposure.
    fn drawn_target(&self) -> Target {
        match (self.data.target.numbers(), &self.data.offset) {
            (Some(counts), Some(offsets)) => {
                let rows = counts.iter().zip(offsets.iter());
                Target::Numbers(rows.map(|(count, offset)| count / offset.exp()).collect())
            }
            _ => self.data.target.clone(),
        }
    }

    fn target_name(&self) -> String {
        let unit = self
            .data
            .offset
            .as_ref()
            .map_or("", |_| " per unit of exposure");
        self.problem.target.name() + unit
    }

    /// Builds a data set to predict at. `positions` holds one list of values for each feature.
    fn grid(&self, positions: &[Vec<f64>]) -> Dataset {
        let variable = |(variable, positions): (&Variable, &Vec<f64>)| Variable {
            values: match &variable.values {
                Values::Numbers(_) => Values::Numbers(positions.clone().into()),
                Values::Levels(factor) => Values::Levels(Factor {
                    codes: positions.iter().map(|&position| position as u32).collect(),
                    levels: factor.levels.clone(),
                }),
            },
            ..variable.clone()
        };
        Dataset {
            variables: self
                .data
                .variables
                .iter()
                .zip(positions)
                .map(variable)
                .collect(),
            cells: None,
            offset: None,
            ..self.data.take(Rows::List(&vec![0; positions[0].len()]))
        }
    }

    /// Evaluates the true function at the given positions, if it depends on nothing but the
    /// features.
    fn truth(&self, positions: &[Vec<f64>]) -> Option<Vec<f64>> {
        let (Some(_), Definition::Computed(truth)) = (self.generator, &self.problem.target) else {
            return None;
        };
        let names = Names::new(
            self.data
                .variables
                .iter()
                .filter(|variable| matches!(variable.values, Values::Numbers(_)))
                .map(|variable| variable.name.to_string())
                .collect(),
        );
        let mut columns = NamedColumns {
            names: &names,
            values: positions
                .iter()
                .map(|positions| positions.clone().into())
                .collect(),
            height: positions[0].len(),
        };
        evaluate(truth, &mut columns)
            .ok()
            .filter(|_| names.all().len() == positions.len())
            .map(|values| values.to_vec())
    }

    /// Draws the fits against one feature. With more than two classes, each class's probability
    /// gets a panel.
    fn curves(&self) -> Result<Vec<Panel>> {
        let (x, positions, along) = axis_of(&self.data.variables[0], 300);
        let grid = self.grid(std::slice::from_ref(&along));
        let predicted: Vec<Matrix> = self
            .fits
            .iter()
            .map(|(_, fit, _)| predict(fit, &grid, grid.all_rows()))
            .collect::<Result<_>>()?;
        let truth = self.true_curve(&along);
        let outputs = self.data.target.outputs();
        let shown = usize::from(outputs == 2)..outputs.min(MAX_CANDIDATES);
        let panel = |output: usize| {
            let actual = self.drawn_target().output(output, self.data.all_rows());
            let mut layers = vec![Layer::new(
                "data",
                Mark::Scatter,
                Colour::Grey,
                thinned(positions.len(), MAX_DOTS / shown.len())
                    .map(|row| (positions[row], actual[row])),
            )];
            for (index, ((label, _, is_chosen), predicted)) in
                self.fits.iter().zip(&predicted).enumerate()
            {
                let (mark, colour) = self.curve_style(index, *is_chosen, &x);
                layers.push(Layer::new(
                    label,
                    mark,
                    colour,
                    along
                        .iter()
                        .copied()
                        .zip(column(predicted, output).iter().copied()),
                ));
            }
            layers.extend(
                truth
                    .clone()
                    .map(|truth| Layer::new("truth", Mark::Dashed, Colour::Ink, truth)),
            );
            Panel {
                x: x.clone(),
                y: self.target_axis(output, &actual),
                layers,
                ..Panel::default()
            }
        };
        Ok(shown.clone().map(panel).collect())
    }

    /// Returns points on the true curve, from its formula or else from the evaluation points.
    fn true_curve(&self, along: &[f64]) -> Option<Vec<(f64, f64)>> {
        self.truth(&[along.to_vec()])
            .map(|truth| along.iter().copied().zip(truth).collect::<Vec<_>>())
            .or_else(|| {
                let (generator, positions) = self
                    .generator
                    .map(|generator| (generator, axis_of(&generator.points.variables[0], 1).1))?;
                let order = ascending(&positions);
                Some(
                    thinned(order.len(), 300)
                        .map(|rank| order[rank] as usize)
                        .map(|row| {
                            (
                                positions[row],
                                generator.means[(row, generator.means.ncols() - 1)],
                            )
                        })
                        .collect(),
                )
            })
    }

    /// Styles the curve of one fit, so that a chosen one stands out.
    fn curve_style(&self, index: usize, is_chosen: bool, x: &Axis) -> (Mark, Colour) {
        let has_winner = self.fits.iter().any(|fit| fit.2);
        let mark = if !x.categories.is_empty() {
            Mark::Dots
        } else if has_winner && !is_chosen {
            Mark::Thin
        } else {
            Mark::Line
        };
        let colour = if is_chosen {
            Colour::Series(1)
        } else {
            Colour::among(
                index,
                if has_winner {
                    self.fits.len().max(7)
                } else {
                    self.fits.len()
                },
            )
        };
        (mark, colour)
    }

    fn target_axis(&self, output: usize, actual: &[f64]) -> Axis {
        let (label, range) = match self.data.target.classes() {
            Some(classes) => (
                format!("probability of {}", classes.levels[output]),
                (0.0, 1.0),
            ),
            None => (
                if self.generator.is_some() {
                    "y".into()
                } else {
                    self.target_name()
                },
                extremes(actual),
            ),
        };
        Axis {
            range: Some(range),
            ..Axis::named(label)
        }
    }
}
