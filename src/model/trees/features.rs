//! The features as a tree sees them: numbers in ordered bins, and categories by their levels.

use crate::data::{Dataset, Values};
use crate::linalg::{Matrix, column, column_mut};
use crate::parallel;
use crate::preprocess::{Encoder, Monomial, Powers, imputed_level};
use crate::rows::{NO_LEVEL, Rows, ascending, distinct};

/// Turns rows into a matrix of features: the numbers first, and then the level code of each category.
#[derive(Clone)]
pub struct FeatureEncoder {
    numbers: Encoder,
    /// Each categorical variable, with the level that stands in for its missing cells.
    categories: Vec<(usize, u32)>,
}

/// Sorts columns into numbers and categorical variables. A category's indicators count as one feature.
fn by_kind(columns: &[Monomial]) -> (Vec<Monomial>, Vec<usize>) {
    let numbers = columns
        .iter()
        .filter(|column| column.category().is_none())
        .cloned()
        .collect();
    (
        numbers,
        distinct(columns.iter().filter_map(Monomial::category)),
    )
}

/// The number of features that a tree makes of these columns.
pub fn feature_count(columns: &[Monomial]) -> usize {
    let (numbers, categories) = by_kind(columns);
    numbers.len() + categories.len()
}

impl FeatureEncoder {
    pub fn learn(training: &Dataset, columns: &[Monomial]) -> Self {
        let (numbers, categories) = by_kind(columns);
        let with_imputed = |variable: usize| match &training.variables[variable].values {
            Values::Levels(factor) => (variable, imputed_level(&factor.counts()) as u32),
            Values::Numbers(_) => unreachable!("an indicator belongs to a category"),
        };
        Self {
            numbers: Encoder::learn(training, &numbers, Powers::Literal),
            categories: categories.into_iter().map(with_imputed).collect(),
        }
    }

    pub fn encode(&self, data: &Dataset, rows: Rows) -> Matrix {
        let mut features = self
            .numbers
            .encode_with_room(data, rows, self.categories.len());
        for (index, &(variable, imputed)) in self.categories.iter().enumerate() {
            let Values::Levels(factor) = &data.variables[variable].values else {
                continue;
            };
            let codes = column_mut(&mut features, self.numbers.width() + index);
            rows.map_into(&factor.codes, codes, |code| {
                f64::from(if code == NO_LEVEL { imputed } else { code })
            });
        }
        features
    }

    /// Bins the features of the training rows, with at most `most_bins` for each number.
    pub fn bin(
        &self,
        features: &Matrix,
        weights: Option<&[f64]>,
        most_bins: usize,
    ) -> Vec<BinnedFeature> {
        parallel::map_if_costly(20 * features.len(), features.ncols(), |feature| {
            let values = column(features, feature);
            if feature < self.numbers.width() {
                BinnedFeature::of_numbers(values, weights, most_bins)
            } else {
                BinnedFeature::new(values.iter().map(|&code| code as u32).collect(), None)
            }
        })
    }
}

/// Each training row's bin. Bytes keep far more of them in cache.
pub enum Bins {
    Bytes(Vec<u8>),
    Words(Vec<u32>),
}

pub struct BinnedFeature {
    pub bins: Bins,
    pub bin_count: usize,
    /// The least and the greatest value in each bin. A category has none, and its bins are its levels.
    pub ranges: Option<Vec<(f64, f64)>>,
}

impl BinnedFeature {
    fn new(bins: Vec<u32>, ranges: Option<Vec<(f64, f64)>>) -> Self {
        let bin_count = bins.iter().max().map_or(0, |&last| last as usize + 1);
        let bins = if bin_count <= 256 {
            Bins::Bytes(bins.into_iter().map(|bin| bin as u8).collect())
        } else {
            Bins::Words(bins)
        };
        Self {
            bins,
            bin_count,
            ranges,
        }
    }

    /// Each distinct value gets a bin if there are enough. Otherwise the bins hold about equal weights.
    fn of_numbers(values: &[f64], weights: Option<&[f64]>, most_bins: usize) -> Self {
        let order = ascending(values);
        let sorted = Rows::List(&order).gather(values);
        let weight_of = |row: u32| weights.map_or(1.0, |weights| weights[row as usize]);
        let mut values_left = sorted.chunk_by(|a, b| a == b).count();
        let mut weight_left: f64 = order.iter().map(|&row| weight_of(row)).sum();
        let (mut bins, mut ranges) = (vec![0; values.len()], Vec::<(f64, f64)>::new());
        let (mut room, mut rows) = (0.0, order.iter());
        for tie in sorted.chunk_by(|a, b| a == b) {
            let bins_left = most_bins - ranges.len();
            if bins_left > 0 && (room <= 0.0 || values_left <= bins_left) {
                room = weight_left / bins_left as f64;
                ranges.push((tie[0], tie[0]));
            }
            let bin = ranges.len() - 1;
            ranges[bin].1 = tie[0];
            for &row in rows.by_ref().take(tie.len()) {
                bins[row as usize] = bin as u32;
                room -= weight_of(row);
                weight_left -= weight_of(row);
            }
            values_left -= 1;
        }
        Self::new(bins, Some(ranges))
    }
}

#[cfg(test)]
mod tests {
    use super::BinnedFeature;

    #[test]
    fn bins_hold_equal_shares_and_never_part_equal_values() {
        let ranges = |values: &[f64], most: usize| {
            BinnedFeature::of_numbers(values, None, most)
                .ranges
                .unwrap()
        };
        assert_eq!(
            ranges(&[6.0, 5.0, 4.0, 3.0, 2.0, 1.0], 3),
            [(1.0, 2.0), (3.0, 4.0), (5.0, 6.0)]
        );
        assert_eq!(
            ranges(&[0.0, 0.0, 0.0, 0.0, 1.0, 2.0], 3),
            [(0.0, 0.0), (1.0, 1.0), (2.0, 2.0)]
        );
    }
}
