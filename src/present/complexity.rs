//! This module builds the table and the finding of `complexity`.

use super::identities::Identities;
use super::words::figure;
use crate::analysis::complexity::Complexity;
use crate::model::Candidate;
use crate::report::{Audience, Table, interval_glyphs};

pub fn summary(
    candidates: &[Candidate],
    results: &[Complexity],
    has_two_classes: bool,
    is_for_people: bool,
) -> Table {
    let identities = Identities::new(candidates, is_for_people);
    let glyphs = interval_glyphs(
        &results
            .iter()
            .map(|result| [-1.0, 0.0, 1.0].map(|side| result.df_simulated + side * result.df_se))
            .collect::<Vec<_>>(),
    );
    let rows = results
        .iter()
        .zip(glyphs)
        .enumerate()
        .map(|(candidate, (result, glyph))| {
            identities
                .row(candidate)
                .with("df", result.df)
                .with("df_simulated", result.df_simulated)
                .with("df_se", result.df_se)
                .with("sigma2", result.sigma2)
                .with("train", result.train)
                .with_if(has_two_classes, "vc_dimension", result.vc_dimension)
                .with_if(has_two_classes, "vc_bound", result.vc_bound)
                .with_if(results.len() > 1, "", glyph)
        });
    identities
        .abridged(Table::of_rows("summary", rows))
        .for_audience(Audience::Overview, &[""])
}

pub fn finding(candidates: &[Candidate], results: &[Complexity], rows: usize) -> String {
    let df = |candidate: &usize| results[*candidate].df_simulated;
    let defined = (0..results.len()).filter(|candidate| df(candidate).is_finite());
    let most_flexible = defined.max_by(|a, b| df(a).total_cmp(&df(b))).unwrap_or(0);
    let opening = if results.len() > 1 {
        "The most flexible candidate"
    } else {
        "The fit"
    };
    format!(
        "{opening}, {}, spends about {} degrees of freedom on {rows} rows.",
        candidates[most_flexible].label(),
        figure(df(&most_flexible))
    )
}
