//! Sums terms over units that each count some number of times.

use pulp::Simd;

use crate::linalg::wide::{WIDE, counted_sum};
use crate::rows::Count;

/// Each sum is kept in this many vectors, so that several additions are in flight.
const CHAINS: usize = 4;

/// Adds Σ term · counts over the units of `run` to each term's sum.
pub fn add_counted_sums(
    sums: &mut [f64],
    terms: &[Vec<f64>],
    counts: &[Count],
    run: std::ops::Range<usize>,
) {
    let counts = &counts[run.clone()];
    for (sums, terms) in sums.chunks_mut(2).zip(terms.chunks(2)) {
        if let [first, second] = terms {
            let terms = [&first[run.clone()], &second[run.clone()]];
            let [first, second] = pulp::Arch::new().dispatch(TwoSums { terms, counts });
            sums[0] += first;
            sums[1] += second;
        } else {
            sums[0] += counted_sum(&terms[0][run.clone()], counts, 0.0);
        }
    }
}

/// Two terms share the work of turning the counts into floating-point numbers.
struct TwoSums<'a> {
    terms: [&'a [f64]; 2],
    counts: &'a [Count],
}

impl pulp::WithSimd for TwoSums<'_> {
    type Output = [f64; 2];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f64; 2] {
        let (runs, last_counts) = self.counts.as_chunks::<WIDE>();
        let [(first, first_rest), (second, second_rest)] =
            self.terms.map(<[f64]>::as_chunks::<WIDE>);
        let mut sums = [[simd.splat_f64s(0.0); CHAINS]; 2];
        for ((counts, first), second) in runs.iter().zip(first).zip(second) {
            let mut weights = [0.0; WIDE];
            for lane in 0..WIDE {
                weights[lane] = counts[lane].into();
            }
            for (at, &weight) in S::as_simd_f64s(&weights).0.iter().enumerate() {
                for (sums, values) in sums.iter_mut().zip([first, second]) {
                    let sum = &mut sums[at % CHAINS];
                    *sum = simd.mul_add_e_f64s(S::as_simd_f64s(values).0[at], weight, *sum);
                }
            }
        }
        let mut totals = [0.0; 2];
        for ((total, [a, b, c, d]), rest) in
            totals.iter_mut().zip(sums).zip([first_rest, second_rest])
        {
            *total = simd.reduce_sum_f64s(simd.add_f64s(simd.add_f64s(a, b), simd.add_f64s(c, d)));
            for (value, &count) in rest.iter().zip(last_counts) {
                *total += value * f64::from(count);
            }
        }
        totals
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_equal_plain_sums_for_any_number_of_terms_and_units() {
        let counts: Vec<Count> = (0..200).map(|unit| unit * 7 % 5).collect();
        let term = |term: u32| {
            (0..200)
                .map(|unit| f64::from(unit * unit % (11 + term)))
                .collect()
        };
        let terms: Vec<Vec<f64>> = (0..5).map(term).collect();
        for run in [0..0, 3..20, 0..64, 5..200] {
            let mut sums = [1.0; 5];
            add_counted_sums(&mut sums, &terms, &counts, run.clone());
            for (sum, term) in sums.iter().zip(&terms) {
                let products = run.clone().map(|unit| term[unit] * f64::from(counts[unit]));
                assert_eq!(*sum, 1.0 + products.sum::<f64>());
            }
        }
    }
}
