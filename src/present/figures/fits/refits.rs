//! This module draws one candidate's fits to many training sets. Their spread is its variance, and the distance of their
//! mean from the truth is its bias.

use super::{Fits, axis_of};
use crate::analysis::biasvar::DataGenerator;
use crate::data::{Dataset, Problem};
use crate::engine::{TrainingSet, predict};
use crate::error::Result;
use crate::linalg::column;
use crate::linalg::vector::{extremes, mean};
use crate::model::Candidates;
use crate::parallel;
use crate::present::figures::thinned;
use crate::report::plot::{Axis, Colour, Figure, Layer, Mark, Panel};
use crate::rows::Rows;

const MOST_REFITS: usize = 30;
/// With several features, the fits are compared at this many points.
const POINTS: usize = 60;

pub fn refits(
    candidates: &Candidates,
    candidate: usize,
    generator: &DataGenerator,
    problem: &Problem,
    replicates: usize,
) -> Result<Figure> {
    let ((learner, member), points) = (candidates.locate(candidate), &generator.points);
    let output = generator.means.ncols() - 1;
    let is_known = generator.noise().is_some();
    let fits = Fits {
        fits: Vec::new(),
        candidates: 1,
        data: points,
        problem,
        generator: is_known.then_some(generator),
    };
    let predictions_at = |rows: &Dataset| {
        parallel::try_map(replicates.min(MOST_REFITS), |index| {
            let training = match generator.training(index)? {
                TrainingSet::Fresh(data) => data,
                TrainingSet::Sample(sample) => points.sample(&sample),
            };
            let fit = candidates.learners[learner].fit(&training)?.only(member);
            Ok(column(&predict(&fit, rows, rows.all_rows())?, output).to_vec())
        })
    };
    let truth = column(&generator.means, output);
    let panel = if let [only] = &points.variables[..] {
        let (x, positions, along) = axis_of(only, 150);
        let mut layers = fit_layers(
            &along,
            &predictions_at(&fits.grid(std::slice::from_ref(&along)))?,
            x.categories.is_empty(),
        );
        layers.push(match fits.true_curve(&along) {
            Some(curve) => Layer::new("truth", Mark::Dashed, Colour::Ink, curve),
            None => Layer::new(
                "data",
                Mark::Scatter,
                Colour::Grey,
                thinned(truth.len(), 1000).map(|row| (positions[row], truth[row])),
            ),
        });
        // A wild fit must not flatten the others, so the axis reaches only so far beyond the truth.
        let mut y = fits.target_axis(output, truth);
        let margin = |(least, greatest): (f64, f64)| {
            (
                least - 0.5 * (greatest - least),
                greatest + 0.5 * (greatest - least),
            )
        };
        if is_known && output == 0 {
            y.range = y
                .range
                .filter(|(least, greatest)| least < greatest)
                .map(margin);
        }
        Panel {
            x,
            y,
            layers,
            ..Panel::default()
        }
    } else {
        let rows: Vec<u32> = thinned(truth.len(), POINTS).map(|row| row as u32).collect();
        let along = Rows::List(&rows).gather(truth);
        let mut layers = fit_layers(
            &along,
            &predictions_at(&points.take(Rows::List(&rows)))?,
            false,
        );
        let (least, greatest) = extremes(&along);
        layers.push(Layer::new(
            "no error",
            Mark::Dashed,
            Colour::Ink,
            [(least, least), (greatest, greatest)],
        ));
        Panel {
            x: Axis::named(if is_known { "truth" } else { "actual" }),
            y: Axis::named("predicted"),
            layers,
            ..Panel::default()
        }
    };
    let title = format!(
        "{} fitted to {} training sets",
        candidates.candidates[candidate].label(),
        replicates.min(MOST_REFITS)
    );
    Ok(Figure::new(title, vec![panel]))
}

fn fit_layers(along: &[f64], fits: &[Vec<f64>], are_joined: bool) -> Vec<Layer> {
    let (each, of_mean) = if are_joined {
        (Mark::Thin, Mark::Line)
    } else {
        (Mark::Scatter, Mark::Dots)
    };
    let layer = |fit: &Vec<f64>| {
        Layer::new(
            "each fit",
            each,
            Colour::Series(5),
            along.iter().copied().zip(fit.iter().copied()),
        )
    };
    let mean_at = |index: usize| {
        (
            along[index],
            mean(&fits.iter().map(|fit| fit[index]).collect::<Vec<_>>()),
        )
    };
    let means = Layer::new(
        "their mean",
        of_mean,
        Colour::Series(1),
        (0..along.len()).map(mean_at),
    );
    fits.iter().map(layer).chain([means]).collect()
}
