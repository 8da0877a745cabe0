//! These kernels use explicit vector operations, because the compiler does not find them reliably.

use pulp::Simd;

/// This many points are measured side by side.
pub const WIDE: usize = 32;
pub type Wide = [f64; WIDE];

/// Returns the squared distance from `query` to each point. `coordinates` begins with one run for each dimension.
#[inline(always)]
pub fn squared_distances<S: Simd>(simd: S, coordinates: &[Wide], query: &[f64]) -> Wide {
    let mut sums = [0.0; WIDE];
    for (values, &coordinate) in coordinates.iter().zip(query) {
        for (sum, &value) in S::as_mut_simd_f64s(&mut sums)
            .0
            .iter_mut()
            .zip(S::as_simd_f64s(values).0)
        {
            let difference = simd.sub_f64s(value, simd.splat_f64s(coordinate));
            *sum = simd.mul_add_e_f64s(difference, difference, *sum);
        }
    }
    sums
}

/// Returns the entry at `slot` of [`squared_distances`], rounded in just the same way.
#[inline(always)]
pub fn squared_distance<S: Simd>(simd: S, coordinates: &[Wide], slot: usize, query: &[f64]) -> f64 {
    let mut sum = simd.splat_f64s(0.0);
    for (values, coordinate) in coordinates.iter().zip(query) {
        let difference = simd.splat_f64s(values[slot] - coordinate);
        sum = simd.mul_add_e_f64s(difference, difference, sum);
    }
    simd.reduce_max_f64s(sum)
}

/// Returns the squared distance from `query` to each box, given by its least and greatest coordinates. No point in a
/// box is nearer, even after rounding.
#[inline(always)]
pub fn squared_box_distances<S: Simd>(simd: S, boxes: &[[Wide; 2]], query: &[f64]) -> Wide {
    let mut sums = [0.0; WIDE];
    for ([low, high], &coordinate) in boxes.iter().zip(query) {
        let coordinate = simd.splat_f64s(coordinate);
        for ((sum, &low), &high) in S::as_mut_simd_f64s(&mut sums)
            .0
            .iter_mut()
            .zip(S::as_simd_f64s(low).0)
            .zip(S::as_simd_f64s(high).0)
        {
            let difference = simd.sub_f64s(
                simd.min_f64s(simd.max_f64s(coordinate, low), high),
                coordinate,
            );
            *sum = simd.mul_add_e_f64s(difference, difference, *sum);
        }
    }
    sums
}

/// Returns a mask with a bit set for each value that is at most `bound`.
#[inline(always)]
pub fn at_most<S: Simd>(simd: S, values: &Wide, bound: f64) -> u32 {
    // Comparisons give no portable mask, so each lane's power of two is added up instead.
    static BITS: Wide = {
        let (mut bits, mut lane) = ([1.0; WIDE], 1);
        while lane < WIDE {
            bits[lane] = 2.0 * bits[lane - 1];
            lane += 1;
        }
        bits
    };
    let (zero, bound) = (simd.splat_f64s(0.0), simd.splat_f64s(bound));
    let mut sum = zero;
    for (&value, &bit) in S::as_simd_f64s(values)
        .0
        .iter()
        .zip(S::as_simd_f64s(&BITS).0)
    {
        sum = simd.add_f64s(
            sum,
            simd.select_f64s(simd.less_than_or_equal_f64s(value, bound), bit, zero),
        );
    }
    // Adding 2⁵² puts a whole number into the low bits.
    (simd.reduce_sum_f64s(sum) + 4_503_599_627_370_496.0).to_bits() as u32
}

/// Yields the positions of the bits that are set.
#[inline(always)]
pub fn set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        (mask != 0)
            .then(|| mask.trailing_zeros() as usize % WIDE)
            .inspect(|_| mask &= mask - 1)
    })
}

/// Computes Σ (values − origin) · counts.
pub fn counted_sum(values: &[f64], counts: &[u16], origin: f64) -> f64 {
    struct Sum<'a>(&'a [f64], &'a [u16], f64);
    impl pulp::WithSimd for Sum<'_> {
        type Output = f64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let ((values, last_values), (counts, last_counts)) =
                (self.0.as_chunks::<WIDE>(), self.1.as_chunks::<WIDE>());
            let mut sums = [0.0; WIDE];
            for (values, counts) in values.iter().zip(counts) {
                let mut weights = [0.0; WIDE];
                for lane in 0..WIDE {
                    weights[lane] = counts[lane].into();
                }
                let terms = S::as_simd_f64s(values)
                    .0
                    .iter()
                    .zip(S::as_simd_f64s(&weights).0);
                for (sum, (&value, &weight)) in
                    S::as_mut_simd_f64s(&mut sums).0.iter_mut().zip(terms)
                {
                    *sum = simd.mul_add_e_f64s(
                        simd.sub_f64s(value, simd.splat_f64s(self.2)),
                        weight,
                        *sum,
                    );
                }
            }
            let mut total = simd.splat_f64s(0.0);
            for &sum in S::as_simd_f64s(&sums).0 {
                total = simd.add_f64s(total, sum);
            }
            simd.reduce_sum_f64s(total)
                + last_values
                    .iter()
                    .zip(last_counts)
                    .map(|(value, &count)| (value - self.2) * f64::from(count))
                    .sum::<f64>()
        }
    }
    pulp::Arch::new().dispatch(Sum(values, &counts[..values.len()], origin))
}
