//! This module prepares columns on which an unpenalised model can safely be solved.
//!
//! Cross-products square the condition number. Where that matters, the columns are orthogonalised by what the
//! cross-products do reveal, and measured again from the rows. This is Cholesky QR, repeated; it is as accurate as
//! Householder's QR (Yamamoto et al. 2015), and runs at the speed of matrix products.

use super::failure::FitFailure;
use crate::diagnostics::FitWarning;

use super::sufficient_stats::TrainingStats;
use crate::data::Dataset;
use crate::error::Result;
use crate::limits;
use crate::linalg::{self, Basis, Spectrum, Standing};
use crate::preprocess::{BLOCK, Encoder, Monomial, Powers, Standardised};

/// As in R's `lm`, a column is a combination of earlier ones if less than 1e-7 of its length is left.
pub const COLLINEAR_SQUARED: f64 = 1e-14;
/// Columns are well conditioned below this inflation, which is low enough to leave the shortcuts some digits to lose.
const WELL_CONDITIONED: f64 = 1e4;
/// Orthogonalisation stops once it has made more passes than this.
const MAX_PASSES: usize = 12;
/// A column that is still doubtful after this many passes is left out.
const DOUBTFUL_PASSES: usize = 10;

pub struct Conditioned {
    /// In these statistics, the columns that were left out are zero.
    pub training: TrainingStats,
    pub basis: Basis,
    pub warnings: Vec<FitWarning>,
}

pub struct Whitened {
    /// The encoded columns are uncorrelated in the training rows, with mean 0 and variance 1.
    pub encoder: Encoder,
    pub is_wide: bool,
    pub warnings: Vec<FitWarning>,
}

/// Prepares the columns for Newton's method, leaving out collinear ones. The outer error is a lack of memory.
pub fn whitened(
    data: &Dataset,
    columns: &[Monomial],
) -> Result<std::result::Result<Whitened, FitFailure>> {
    require_room(data, columns.len(), true)?;
    require_room_for_hessian(
        columns.len().min(data.height()) * (data.target.outputs() - 1).max(1),
    )?;
    let is_wide = is_wide(data, columns)?;
    let conditioned = if is_wide {
        wide(data, columns)
    } else {
        Ok(narrow(data, columns))
    };
    Ok(conditioned.map(
        |Conditioned {
             training,
             basis,
             warnings,
         }| {
            let moments = training.summary.total();
            let kept: Vec<usize> = basis.kept().collect();
            let whitener = basis.transform.select_columns(&kept) * moments.count.sqrt();
            let centre = &moments.mean.as_slice()[..whitener.nrows()];
            Whitened {
                encoder: training.encoder.rotated(centre, whitener),
                is_wide,
                warnings,
            }
        },
    ))
}

pub fn require_room(data: &Dataset, width: usize, whole_matrix: bool) -> Result<()> {
    let (height, width) = (data.height() as f64, width as f64);
    let blocks = 4.0 * width * width.min(height) * data.target.outputs() as f64;
    let rows = width
        * if whole_matrix || width >= height {
            2.0 * height
        } else {
            BLOCK as f64
        };
    limits::require_memory(
        blocks + rows,
        &format!("a fit to {width} features"),
        "use fewer features or a lower --degree, or --exclude a column with many levels",
    )
}

/// Refuses a fit by Newton's method whose Hessian, of which a few copies are held, would not fit in memory.
pub fn require_room_for_hessian(coefficients: usize) -> Result<()> {
    limits::require_memory(
        6.0 * (coefficients as f64).powi(2),
        &format!("a fit of {coefficients} coefficients"),
        "use fewer features or classes, or -m lda",
    )
}

/// Returns true if at least as many columns vary as there are distinct rows.
pub fn is_wide(data: &Dataset, columns: &[Monomial]) -> Result<bool> {
    require_room(data, columns.len(), false)?;
    let distinct = data.distinct_rows(&Monomial::variables(columns), columns.len() + 1);
    if columns.len() < distinct {
        return Ok(false);
    }
    let design = Encoder::learn(data, columns, Powers::Literal).matrix(data);
    let varying = design
        .column_iter()
        .filter(|column| column.iter().any(|&value| value != column[0]));
    Ok(varying.count() >= distinct)
}

/// Orthogonalises the columns of a design that is not wide until they are well conditioned, leaving out collinear ones.
pub fn narrow(data: &Dataset, columns: &[Monomial]) -> Conditioned {
    let mut training = TrainingStats::new(Encoder::learn(data, columns, Powers::Spanning), data);
    let mut moments = training.summary.total();
    let mut floors: Vec<f64> = (0..columns.len())
        .map(|j| COLLINEAR_SQUARED * moments.scatter[(j, j)])
        .collect();
    let varies: Vec<bool> = floors.iter().map(|&floor| floor > 0.0).collect();
    let mut passes = 0;
    loop {
        let mut basis = Basis::with_floors(&moments.scatter, &floors);
        let dropped = |j: usize, basis: &Basis| basis.standing[j] == Standing::Dropped;
        let all_dropped_are_zero =
            (0..columns.len()).all(|j| !dropped(j, &basis) || moments.scatter[(j, j)] == 0.0);
        if basis.inflation < WELL_CONDITIONED && all_dropped_are_zero || passes > MAX_PASSES {
            let collinear = (0..columns.len()).filter(|&j| varies[j] && dropped(j, &basis));
            return Conditioned {
                warnings: collinear
                    .map(|j| FitWarning::Collinear(columns[j].name(&data.variables)))
                    .collect(),
                training,
                basis,
            };
        }
        passes += 1;
        for (j, floor) in floors.iter_mut().enumerate() {
            *floor *= basis.transform[(j, j)].powi(2);
            if passes > DOUBTFUL_PASSES && basis.standing[j] == Standing::Doubtful {
                basis.transform.column_mut(j).fill(0.0);
            }
        }
        training = TrainingStats::new(
            training
                .encoder
                .rotated(&moments.mean.as_slice()[..columns.len()], basis.transform),
            data,
        );
        moments = training.summary.total();
    }
}

/// Rotates the columns to the directions that the standardised rows span. A fit confined to them has the minimum norm.
pub fn wide(data: &Dataset, columns: &[Monomial]) -> std::result::Result<Conditioned, FitFailure> {
    let design = Standardised::new(data, columns, true);
    let Spectrum {
        mut vectors,
        values,
    } = Spectrum::of_rows(&design.rows).ok_or(FitFailure::OutOfRange)?;
    // Centring takes one direction away, whatever rounding leaves of it.
    vectors.resize_horizontally_mut(values.len().min(data.height() - 1), 0.0);
    for (direction, value) in linalg::columns_mut(&mut vectors).zip(values) {
        for (weight, factor) in direction.iter_mut().zip(&design.factors) {
            *weight *= factor / value.sqrt();
        }
    }
    let training = TrainingStats::new(
        design.encoder.rotated(design.centre.as_slice(), vectors),
        data,
    );
    let basis = Basis::new(&training.summary.total().scatter, training.encoder.width());
    Ok(Conditioned {
        training,
        basis,
        warnings: vec![FitWarning::MinimumNorm],
    })
}
