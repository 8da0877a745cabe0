//! This module builds the tables and the finding of `biasvar`.

use super::identities::Identities;
use super::words::figure;
use crate::analysis::biasvar::{DataGenerator, Decomposition, Part};
use crate::data::Values;
use crate::diagnostics::{listed, rounded};
use crate::linalg::column;
use crate::model::Candidates;
use crate::named::Named;
use crate::report::{Audience, Cells, Table, interval_glyphs};
use crate::rows::Rows;

/// The table of points lists the features only if there are at most this many. A few say where a
/// point lies, but thousands would bury the result.
const MAX_LISTED_FEATURES: usize = 20;
/// The finding names a candidate whose Monte-Carlo error exceeds this share of its error.
const UNSTEADY_SHARE: f64 = 0.15;

/// Tabulates bias and variance at each point. `lines` holds each point's line in its file, and is
/// `None` if the points were drawn.
pub fn points(
    candidates: &Candidates,
    decompositions: &[Decomposition],
    generator: &DataGenerator,
    lines: Option<&[u32]>,
    is_for_people: bool,
) -> Table {
    let (identities, points) = (
        Identities::new(&candidates.candidates, is_for_people),
        &generator.points,
    );
    let repeated: Vec<u32> = decompositions
        .iter()
        .flat_map(|_| 0..points.height() as u32)
        .collect();
    let rows = Rows::List(&repeated);
    let mut table = Table::of_runs(
        "points",
        (0..decompositions.len()).map(|candidate| identities.row(candidate)),
        points.height(),
    );
    table = match lines {
        Some(lines) => table.with("line", Cells::Ordinals(rows.gather(lines))),
        None => table.with(
            "point",
            Cells::Ordinals(repeated.iter().map(|row| row + 1).collect()),
        ),
    };
    table = table.with(
        "truth",
        Cells::Numbers(
            rows.gather(column(&generator.means, generator.means.ncols() - 1))
                .into(),
        ),
    );
    table = table.with(
        "prediction",
        Cells::Numbers(
            decompositions
                .iter()
                .flat_map(|decomposition| decomposition.prediction.iter().copied())
                .collect(),
        ),
    );
    for (index, (name, _)) in decompositions[0].parts.iter().enumerate() {
        table = table.with(
            name.name(),
            Cells::Numbers(
                decompositions
                    .iter()
                    .flat_map(|decomposition| decomposition.parts[index].1.iter().copied())
                    .collect(),
            ),
        );
    }
    if points.variables.len() <= MAX_LISTED_FEATURES {
        for variable in points.variables.iter() {
            let cells = match &variable.values {
                Values::Numbers(values) => Cells::Numbers(rows.gather(values).into()),
                Values::Levels(factor) => Cells::Levels(factor.take(rows)),
            };
            table = table.with(&variable.name, cells);
        }
    }
    table
}

pub fn summary(
    candidates: &Candidates,
    decompositions: &[Decomposition],
    best: usize,
    is_for_people: bool,
) -> Table {
    let identities = Identities::new(&candidates.candidates, is_for_people);
    let glyphs = interval_glyphs(
        &decompositions
            .iter()
            .map(|decomposition| {
                [-1.0, 0.0, 1.0].map(|side| {
                    decomposition.mean(Part::Error) + side * decomposition.mc_errors.error.max(0.0)
                })
            })
            .collect::<Vec<_>>(),
    );
    let row = |(candidate, (decomposition, glyph)): (usize, (&Decomposition, String))| {
        decomposition
            .means()
            .fold(identities.row(candidate), |row, (name, value)| {
                row.with(name.name(), value)
            })
            .with("train", decomposition.train)
            .with("mc_error", decomposition.mc_errors.error)
            .with("bias2_mc_error", decomposition.mc_errors.bias2)
            .with("variance_mc_error", decomposition.mc_errors.variance)
            .with_if(decompositions.len() > 1, "", glyph)
    };
    let mut table = identities
        .abridged(Table::of_rows(
            "summary",
            decompositions.iter().zip(glyphs).enumerate().map(row),
        ))
        .for_audience(Audience::Overview, &[""])
        .for_audience(Audience::Detail, &["bias2_mc_error", "variance_mc_error"]);
    table.marked = Some(best).filter(|_| decompositions.len() > 1);
    table.for_audience(
        Audience::Detail,
        if decompositions[best].mean(Part::Bias2).is_finite() {
            &["bias2_noise"]
        } else {
            &[]
        },
    )
}

pub fn finding(
    candidates: &Candidates,
    decompositions: &[Decomposition],
    best: usize,
) -> Vec<String> {
    let (chosen, errors) = (&decompositions[best], decompositions[best].mc_errors);
    let part = |name: Part, mc_error: f64| with_error(chosen.mean(name), mc_error);
    let variance = part(Part::Variance, errors.variance);
    let parts = if chosen.mean(Part::Bias2).is_finite() {
        format!(
            "squared bias {}, variance {variance} and noise {}",
            part(Part::Bias2, errors.bias2),
            figure(chosen.mean(Part::Noise))
        )
    } else {
        format!(
            "variance {variance}, and squared bias and noise together {}",
            part(Part::Bias2Noise, errors.bias2)
        )
    };
    let least = if decompositions.len() > 1 {
        "least "
    } else {
        ""
    };
    let is_unsteady = |candidate: &usize| {
        decompositions[*candidate].mc_errors.error
            > UNSTEADY_SHARE * decompositions[*candidate].mean(Part::Error)
    };
    let unsteady: Vec<String> = (0..decompositions.len())
        .filter(is_unsteady)
        .map(|candidate| candidates.candidates[candidate].label())
        .collect();
    vec![
        format!(
            "The {least}error, {} for {}, is {parts}.",
            part(Part::Error, errors.error),
            candidates.candidates[best].label()
        ),
        if unsteady.is_empty() {
            "Each ± is the Monte-Carlo standard error, which a larger -B shrinks.".into()
        } else {
            format!(
                "Each ± is the Monte-Carlo standard error. A few wild fits decide the error of {}, so another seed would change it much.",
                listed(unsteady)
            )
        },
    ]
}

/// Rounds a value to the digits that its standard error leaves meaningful, and adds that error.
fn with_error(value: f64, error: f64) -> String {
    if !(error > 0.0 && error.is_finite() && value.is_finite()) {
        return figure(value);
    }
    let digits = (value.abs().log10().floor() - error.log10().floor() + 1.0).clamp(1.0, 6.0);
    format!(
        "{} ± {}",
        rounded(value, digits as usize),
        rounded(error, 1)
    )
}
