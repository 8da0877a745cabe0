//! Statistics of subsets of the units, each with an estimate of its variance.

use std::ops::Range;

use super::weighted::{Resample, Weighted, summed};
use crate::linalg::{self, vector::mean};
use crate::rows::Count;

/// A sum is moved by this share of its standard error, to measure how a statistic follows it.
const STEP: f64 = 0.01;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measured {
    pub value: f64,
    /// The variance is NaN for a statistic that has no formula for it.
    pub variance: f64,
}

/// The variance of a statistic of moments comes from the delta method, and that of a quantile from its neighbours.
pub struct Studentized {
    weighted: Weighted,
    /// The terms of `weighted` come first, then any centred copies of them, and then the products of pairs.
    terms: Vec<Vec<f64>>,
    /// The centred terms start at this index.
    centred: usize,
    /// For each statistic of moments, these are its terms and the index of the product of each pair of them.
    layouts: Vec<Option<(Vec<usize>, Vec<usize>)>>,
    totals: Vec<f64>,
}

impl Studentized {
    /// What differs only between `blocks` of units does not count towards a variance.
    pub fn new(weighted: Weighted, blocks: &[Range<usize>]) -> Self {
        let mut terms = weighted.terms().to_vec();
        let centred = if blocks.len() > 1 { terms.len() } else { 0 };
        for term in &weighted.terms()[..centred] {
            let centre = |block: &Range<usize>| {
                let (values, mean) = (&term[block.clone()], mean(&term[block.clone()]));
                values.iter().map(move |value| value - mean)
            };
            terms.push(blocks.iter().flat_map(centre).collect());
        }
        let mut layouts = Vec::new();
        for statistic in 0..weighted.statistics() {
            layouts.push(weighted.terms_of(statistic).map(|used| {
                let mut products = Vec::new();
                for (i, j) in linalg::pairs(used.len()) {
                    let pair = terms[centred + used[i]]
                        .iter()
                        .zip(&terms[centred + used[j]]);
                    let product = pair.map(|(a, b)| a * b).collect();
                    products.push(terms.len());
                    terms.push(product);
                }
                (used, products)
            }));
        }
        let totals = summed(&terms, &[&vec![1; weighted.units()]]).remove(0).sums;
        Self {
            weighted,
            terms,
            centred,
            layouts,
            totals,
        }
    }

    /// Measures every statistic on each subset, which marks its units by 1.
    pub fn of(&self, subsets: &[&[Count]]) -> Vec<Vec<Measured>> {
        let resamples = summed(&self.terms, subsets);
        resamples
            .iter()
            .map(|subset| self.measure(subset))
            .collect()
    }

    /// Measures every statistic on the units outside each subset, and then on those inside.
    pub fn of_both_sides(&self, subsets: &[&[Count]]) -> Vec<[Vec<Measured>; 2]> {
        let both = |inside: &Resample| {
            let outside = Resample {
                counts: inside.counts,
                is_complement: true,
                units: self.weighted.units() as f64 - inside.units,
                sums: self
                    .totals
                    .iter()
                    .zip(&inside.sums)
                    .map(|(all, part)| all - part)
                    .collect(),
            };
            [self.measure(&outside), self.measure(inside)]
        };
        summed(&self.terms, subsets).iter().map(both).collect()
    }

    fn measure(&self, subset: &Resample) -> Vec<Measured> {
        let with_variance = |(statistic, value): (usize, f64)| Measured {
            value,
            variance: match &self.layouts[statistic] {
                Some((used, products)) => self.delta_variance(statistic, used, products, subset),
                None => self.weighted.quantile_variance(statistic, subset),
            },
        };
        let values = self.weighted.values_of(subset);
        values.into_iter().enumerate().map(with_variance).collect()
    }

    fn delta_variance(
        &self,
        statistic: usize,
        used: &[usize],
        products: &[usize],
        subset: &Resample,
    ) -> f64 {
        let Resample { units, sums, .. } = subset;
        let sum = |term: usize| sums[self.centred + used[term]];
        let covariances: Vec<f64> = linalg::pairs(used.len())
            .zip(products)
            .map(|((i, j), &product)| {
                (sums[product] - sum(i) * sum(j) / units) * units / (units - 1.0)
            })
            .collect();
        let mut moved = subset.clone();
        let mut slope = |j: usize| {
            let step = STEP * covariances[j * (j + 3) / 2].max(0.0).sqrt();
            let [below, above] = [-step, step].map(|step| {
                moved.sums[used[j]] = sums[used[j]] + step;
                self.weighted.value_of(statistic, &moved)
            });
            moved.sums[used[j]] = sums[used[j]];
            if step > 0.0 {
                (above - below) / (2.0 * step)
            } else {
                0.0
            }
        };
        let slopes: Vec<f64> = (0..used.len()).map(&mut slope).collect();
        linalg::pairs(used.len())
            .zip(covariances)
            .map(|((i, j), covariance)| {
                slopes[i] * slopes[j] * covariance * if i == j { 1.0 } else { 2.0 }
            })
            .sum()
    }
}
