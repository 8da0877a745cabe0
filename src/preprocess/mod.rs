//! Turns variables into the matrix that a model is fitted to. Each step learns from the training rows alone.

mod coding;
mod encoder;
mod impute;
mod pca;
mod quantile;
mod scale;
mod spline;
mod terms;

pub use coding::Powers;
pub use encoder::{BLOCK, Encoder, SparseDesign, has_many_levels, is_sparse};
pub use impute::{imputed_level, imputed_number, imputed_without_each};
pub use pca::PrincipalComponents;
pub use scale::{Standardised, scale_factors};
pub use terms::{Expansion, Monomial, expand};
