//! This module builds the tables of `split`: a file's rows with their folds, or each training and
//! test set.

use std::sync::Arc;

use crate::data::Sample;
use crate::input::RawRows;
use crate::report::{Cells, Table};
use crate::resample::{CvScheme, Plan};
use crate::rows::{Factor, NO_LEVEL, complement};

pub fn is_holdout(design: CvScheme) -> bool {
    matches!(
        design,
        CvScheme::Holdout { .. } | CvScheme::Forward { share: Some(_), .. }
    )
}

fn training_rows(sample: &Sample, rows: usize) -> Vec<u32> {
    match sample {
        Sample::Without(test) => complement(test, rows),
        Sample::Rows(training) => training.clone(),
        Sample::Counts(_) | Sample::Target(_) => unreachable!("a split selects rows"),
    }
}

/// Labels each row with its fold, or for a holdout with `train` or `test`.
pub fn labels(plan: &Plan, repeat: usize, rows: usize) -> Factor {
    let splits = plan.repeat(repeat);
    let (members, levels): (Vec<Vec<u32>>, _) = match is_holdout(plan.design) {
        true => (
            vec![
                training_rows(&splits[0].training, rows),
                splits[0].test().to_vec(),
            ],
            ["train".into(), "test".into()].into(),
        ),
        false => (
            splits.iter().map(|split| split.test().to_vec()).collect(),
            (1..=splits.len()).map(|fold| fold.to_string()).collect(),
        ),
    };
    let mut codes = vec![NO_LEVEL; rows];
    for (rows, code) in members.iter().zip(0..) {
        for &row in rows {
            codes[row as usize] = code;
        }
    }
    Factor {
        codes: codes.into(),
        levels,
    }
}

pub fn fold_files(plan: &Plan, rows: usize, file: impl Fn(String, &[u32]) -> Table) -> Vec<Table> {
    // Numbers are padded with zeros so that a directory listing sorts them in order.
    let numbered = |stem: &str, index: usize, count: usize| {
        if count > 1 {
            format!("{stem}{:01$}-", index + 1, count.ilog10() as usize + 1)
        } else {
            String::new()
        }
    };
    let mut files = Vec::new();
    for repeat in 0..plan.repeats() {
        for (fold, split) in plan.repeat(repeat).iter().enumerate() {
            let stem = numbered("repeat", repeat, plan.repeats())
                + &numbered("fold", fold, plan.splits_per_repeat());
            files.extend([
                file(
                    format!("{stem}train"),
                    &training_rows(&split.training, rows),
                ),
                file(format!("{stem}test"), split.test()),
            ]);
        }
    }
    files
}

/// Lists the selected rows with their folds, once for each repeat. A row that was dropped has no
/// fold.
pub fn labelled_rows(
    cells: Arc<RawRows>,
    selected: &[u32],
    origins: &[u32],
    repeats: &[Factor],
    are_numbers: bool,
) -> Table {
    let mut used = origins.iter().enumerate().peekable();
    let positions: Vec<Option<usize>> = selected
        .iter()
        .map(|row| {
            used.next_if(|(_, origin)| *origin == row)
                .map(|(position, _)| position)
        })
        .collect();
    let codes = repeats.iter().flat_map(|repeat| {
        positions
            .iter()
            .map(|position| position.map_or(NO_LEVEL, |position| repeat.codes[position]))
    });
    let mut table = Table::echoing("rows", cells, selected.repeat(repeats.len()));
    if repeats.len() > 1 {
        table = table.with(
            "repeat",
            Cells::Runs(
                (1..=repeats.len()).map(Into::into).collect(),
                selected.len(),
            ),
        );
    }
    table.with(
        "fold",
        if are_numbers {
            Cells::Ordinals(codes.map(|code| code.wrapping_add(1)).collect())
        } else {
            Cells::Levels(Factor {
                codes: codes.collect(),
                levels: repeats[0].levels.clone(),
            })
        },
    )
}
