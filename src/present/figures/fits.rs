//! Fitted curves and decision boundaries over the data.

use super::thinned;
use crate::analysis::biasvar::DataGenerator;
use crate::analysis::validate::Assessment;
use crate::data::{Dataset, Definition, Problem, Target, Values, Variable};
use crate::diagnostics::{rounded, shortened};
use crate::engine::predict;
use crate::error::{Error, Result};
use crate::expr::{NamedColumns, evaluate};
use crate::input::Names;
use crate::linalg::vector::extremes;
use crate::linalg::{Matrix, column};
use crate::model::{Candidates, Fit};
use crate::report::plot::{Axis, Colour, Figure, Layer, Mark, Panel, contour};
use crate::rows::{Factor, Rows, ascending};

/// The most candidates that are drawn, and the most dots in all.
const CANDIDATES: usize = 9;
const DOTS: usize = 3000;

pub struct Fits<'a> {
    /// Each drawn candidate's label, its fit, and whether it was chosen.
    fits: Vec<(String, Fit, bool)>,
    candidates: usize,
    data: &'a Dataset,
    problem: &'a Problem,
    /// Where the truth is known.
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

/// The figure for `--plot-fit`, if it was asked for, of the candidates' fits to `data`.
pub fn plot_fits(
    lineup: &Candidates,
    data: &Dataset,
    problem: &Problem,
    generator: Option<&DataGenerator>,
) -> Result<Figure> {
    require_drawable(data)?;
    let fits: Vec<Fit> = lineup
        .learners
        .iter()
        .map(|learner| learner.fit(data))
        .collect::<Result<_>>()?;
    Fits {
        generator,
        ..Fits::new(lineup, |learner| &fits[learner], None, data, problem)
    }
    .figure()
}

/// A feature's axis, each row's place on it, and evenly spaced places along it.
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
            let places = factor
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
                places,
                thinned(factor.levels.len(), steps)
                    .map(|level| level as f64)
                    .collect(),
            )
        }
    }
}

impl<'a> Fits<'a> {
    fn new<'f>(
        lineup: &Candidates,
        fit: impl Fn(usize) -> &'f Fit,
        winner: Option<usize>,
        data: &'a Dataset,
        problem: &'a Problem,
    ) -> Self {
        let candidates = lineup.candidates.len();
        let mut drawn: Vec<usize> = thinned(candidates, CANDIDATES).collect();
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
            let ((learner, own), is_chosen) = (lineup.locate(candidate), winner == Some(candidate));
            (
                format!(
                    "{}{}",
                    if is_chosen { "chosen: " } else { "" },
                    lineup.candidates[candidate].label()
                ),
                fit(learner).only(own),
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
        let some = if self.fits.len() < self.candidates {
            format!(" ({} of {} candidates)", self.fits.len(), self.candidates)
        } else {
            String::new()
        };
        let title = if self.generator.is_some() {
            format!("Fits to one training set{some}")
        } else {
            format!(
                "Fits to {}{some}",
                shortened(&self.problem.target.name(), 36)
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

    /// Rows at the given places, one list for each feature.
    fn grid(&self, places: &[Vec<f64>]) -> Dataset {
        let variable = |(variable, places): (&Variable, &Vec<f64>)| Variable {
            values: match &variable.values {
                Values::Numbers(_) => Values::Numbers(places.clone().into()),
                Values::Levels(factor) => Values::Levels(Factor {
                    codes: places.iter().map(|&place| place as u32).collect(),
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
                .zip(places)
                .map(variable)
                .collect(),
            cells: None,
            ..self.data.take(Rows::List(&vec![0; places[0].len()]))
        }
    }

    /// The truth at the given places, if it depends on nothing but the features.
    fn truth(&self, places: &[Vec<f64>]) -> Option<Vec<f64>> {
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
            values: places.iter().map(|places| places.clone().into()).collect(),
            height: places[0].len(),
        };
        evaluate(truth, &mut columns)
            .ok()
            .filter(|_| names.all().len() == places.len())
            .map(|values| values.to_vec())
    }

    /// One panel; or, above two classes, one for each class's probability.
    fn curves(&self) -> Result<Vec<Panel>> {
        let (x, places, along) = axis_of(&self.data.variables[0], 300);
        let grid = self.grid(std::slice::from_ref(&along));
        let predicted: Vec<Matrix> = self
            .fits
            .iter()
            .map(|(_, fit, _)| predict(fit, &grid, grid.all_rows()))
            .collect::<Result<_>>()?;
        let truth = self
            .truth(std::slice::from_ref(&along))
            .map(|truth| along.iter().copied().zip(truth).collect::<Vec<_>>())
            .or_else(|| {
                let (generator, places) = self
                    .generator
                    .map(|generator| (generator, axis_of(&generator.points.variables[0], 1).1))?;
                let order = ascending(&places);
                Some(
                    thinned(order.len(), 300)
                        .map(|rank| order[rank] as usize)
                        .map(|row| {
                            (
                                places[row],
                                generator.means[(row, generator.means.ncols() - 1)],
                            )
                        })
                        .collect(),
                )
            });
        let outputs = self.data.target.outputs();
        let shown = usize::from(outputs == 2)..outputs.min(CANDIDATES);
        let panel = |output: usize| {
            let actual = self.data.target.output(output, self.data.all_rows());
            let mut layers = vec![Layer::new(
                "data",
                Mark::Scatter,
                Colour::Grey,
                thinned(places.len(), DOTS / shown.len()).map(|row| (places[row], actual[row])),
            )];
            let has_winner = self.fits.iter().any(|fit| fit.2);
            for (index, ((label, _, is_chosen), predicted)) in
                self.fits.iter().zip(&predicted).enumerate()
            {
                let mark = [
                    (!x.categories.is_empty(), Mark::Dots),
                    (has_winner && !is_chosen, Mark::Thin),
                ]
                .into_iter()
                .find(|case| case.0)
                .map_or(Mark::Line, |case| case.1);
                let colour = if *is_chosen {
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
            let (label, range) = match self.data.target.classes() {
                Some(classes) => (
                    format!("probability of {}", classes.levels[output]),
                    (0.0, 1.0),
                ),
                None => (
                    if self.generator.is_some() {
                        "y".into()
                    } else {
                        self.problem.target.name()
                    },
                    extremes(&actual),
                ),
            };
            Panel {
                x: x.clone(),
                y: Axis {
                    range: Some(range),
                    ..Axis::named(label)
                },
                layers,
                ..Panel::default()
            }
        };
        Ok(shown.clone().map(panel).collect())
    }

    /// A panel for each candidate, with its decision boundaries or its level curves.
    fn maps(&self) -> Result<Vec<Panel>> {
        let steps = if self.fits.len() > 4 { 60 } else { 100 };
        let [(x, across, xs), (y, up, ys)] =
            [0, 1].map(|feature| axis_of(&self.data.variables[feature], steps));
        let places = [
            xs.iter().flat_map(|&x| ys.iter().map(move |_| x)).collect(),
            ys.repeat(xs.len()),
        ];
        let (grid, truth) = (self.grid(&places), self.truth(&places));
        let lines =
            |value: &dyn Fn(usize) -> f64| contour(&xs, &ys, |i, j| value(i * ys.len() + j));
        // For numbers, five bands of equal width stand in for classes.
        let (codes, labels, levels): (Vec<u32>, Vec<String>, Vec<f64>) = match &self.data.target {
            Target::Classes(classes) => {
                (classes.codes.to_vec(), classes.levels.to_vec(), Vec::new())
            }
            Target::Numbers(values) => {
                let (least, greatest) = extremes(values);
                let edges: Vec<f64> = (0..=5)
                    .map(|edge| least + (greatest - least) * f64::from(edge) / 5.0)
                    .collect();
                let labels = edges
                    .windows(2)
                    .map(|band| format!("{} to {}", rounded(band[0], 3), rounded(band[1], 3)))
                    .collect();
                (
                    values
                        .iter()
                        .map(|&value| edges[1..5].partition_point(|&edge| edge <= value) as u32)
                        .collect(),
                    labels,
                    edges[1..5].to_vec(),
                )
            }
        };
        let panel = |(label, fit, _): &(String, Fit, bool)| {
            let predicted = predict(fit, &grid, grid.all_rows())?;
            let dots = |(code, label): (u32, &String)| {
                let colour = if levels.is_empty() {
                    Colour::among(code as usize, labels.len())
                } else {
                    Colour::Ramp(f64::from(code) / 4.0)
                };
                Layer::new(
                    label,
                    Mark::Scatter,
                    colour,
                    thinned(codes.len(), DOTS / self.fits.len())
                        .filter(|&row| codes[row] == code)
                        .map(|row| (across[row], up[row])),
                )
            };
            let mut layers: Vec<Layer> = (0..)
                .zip(&labels)
                .map(dots)
                .filter(|layer| !layer.points.is_empty())
                .collect();
            let lead = |class: usize, at: usize| {
                predicted[(at, class)]
                    - (0..predicted.ncols())
                        .filter(|&other| other != class)
                        .map(|other| predicted[(at, other)])
                        .fold(0.0, f64::max)
            };
            let (own, name): (Vec<_>, _) = match levels.is_empty() {
                true => (
                    (1..labels.len())
                        .flat_map(|class| lines(&|at| lead(class, at)))
                        .collect(),
                    "decision boundary",
                ),
                false => (
                    levels
                        .iter()
                        .flat_map(|level| lines(&|at| predicted[at] - level))
                        .collect(),
                    "fitted level curves",
                ),
            };
            layers.push(Layer::new(name, Mark::Line, Colour::Ink, own));
            if let Some(truth) = &truth {
                let (levels, name) = if levels.is_empty() {
                    (&[0.5][..], "Bayes boundary")
                } else {
                    (&levels[..], "true level curves")
                };
                layers.push(Layer::new(
                    name,
                    Mark::Dashed,
                    Colour::Series(3),
                    levels
                        .iter()
                        .flat_map(|level| lines(&|at| truth[at] - level)),
                ));
            }
            Ok(Panel {
                title: label.clone(),
                x: x.clone(),
                y: y.clone(),
                layers,
            })
        };
        self.fits.iter().map(panel).collect()
    }
}
