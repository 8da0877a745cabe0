//! This module builds the tables and the finding of `biasvar`.

use super::identities::Identities;
use super::words::figure;
use crate::analysis::biasvar::{DataGenerator, Decomposition, Part};
use crate::data::Values;
use crate::linalg::column;
use crate::model::Candidates;
use crate::named::Named;
use crate::report::{Audience, Cells, Table, interval_glyphs};
use crate::rows::Rows;

/// The table of points lists the features only if there are at most this many. A few say where a
/// point lies, but thousands would bury the result.
const MAX_LISTED_FEATURES: usize = 20;

/// Tabulates bias and variance at each point. `lines` holds each point's line in its file, and is
/// `None` if the points were drawn.
pub fn points(
    candidates: &Candidates,
    decompositions: &[Decomposition],
    generator: &DataGenerator,
    lines: Option<&[u32]>,
) -> Table {
    let (identities, points) = (Identities::new(&candidates.candidates), &generator.points);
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

pub fn summary(candidates: &Candidates, decompositions: &[Decomposition], best: usize) -> Table {
    let identities = Identities::new(&candidates.candidates);
    let glyphs = interval_glyphs(
        &decompositions
            .iter()
            .map(|decomposition| (decomposition.mean(Part::Error), 0.0))
            .collect::<Vec<_>>(),
    );
    let row = |(candidate, (decomposition, glyph)): (usize, (&Decomposition, String))| {
        decomposition
            .means()
            .fold(identities.row(candidate), |row, (name, value)| {
                row.with(name.name(), value)
            })
            .with("train", decomposition.train)
            .with_if(decompositions.len() > 1, "", glyph)
    };
    let mut table = identities
        .abridged(Table::of_rows(
            "summary",
            decompositions.iter().zip(glyphs).enumerate().map(row),
        ))
        .for_audience(Audience::Overview, &[""]);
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

pub fn finding(candidates: &Candidates, decompositions: &[Decomposition], best: usize) -> String {
    let part = |name: Part| figure(decompositions[best].mean(name));
    let parts = match decompositions[best].mean(Part::Bias2).is_finite() {
        true => format!(
            "squared bias {}, variance {} and noise {}",
            part(Part::Bias2),
            part(Part::Variance),
            part(Part::Noise)
        ),
        false => format!(
            "variance {}, and squared bias and noise together {}",
            part(Part::Variance),
            part(Part::Bias2Noise)
        ),
    };
    format!(
        "The {}error, {} for {}, is {parts}.",
        if decompositions.len() > 1 {
            "least "
        } else {
            ""
        },
        part(Part::Error),
        candidates.candidates[best].label()
    )
}
