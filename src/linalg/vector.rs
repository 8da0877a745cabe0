//! The compiler turns these loops into vector code for the processor at hand.

/// This many numbers are worked on side by side.
pub const LANES: usize = 8;
pub type Lanes = [f64; LANES];

/// Runs `work` compiled for this processor's widest vectors. Only code inlined into it benefits,
/// so mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

#[inline(always)]
pub fn lanes(value: impl Fn(usize) -> f64) -> Lanes {
    let mut lanes = [0.0; LANES];
    for (lane, out) in lanes.iter_mut().enumerate() {
        *out = value(lane);
    }
    lanes
}

/// Computes Σ `term(a[i], b[i])` in a fixed order that keeps several vector additions in flight.
#[inline(always)]
pub fn sum_pairs<A: Copy, B: Copy>(a: &[A], b: &[B], term: impl Fn(A, B) -> f64) -> f64 {
    const WIDE: usize = 4 * LANES;
    let ((a_runs, a_rest), (b_runs, b_rest)) =
        (a.as_chunks::<WIDE>(), b[..a.len()].as_chunks::<WIDE>());
    let ((a_short, a_rest), (b_short, b_rest)) =
        (a_rest.as_chunks::<LANES>(), b_rest.as_chunks::<LANES>());
    let mut total = 0.0;
    if a.len() >= LANES {
        let mut sums = [0.0; WIDE];
        for (a, b) in a_runs.iter().zip(b_runs) {
            for lane in 0..WIDE {
                sums[lane] += term(a[lane], b[lane]);
            }
        }
        let mut sums = lanes(|lane| {
            (sums[lane] + sums[lane + LANES]) + (sums[lane + 2 * LANES] + sums[lane + 3 * LANES])
        });
        for (a, b) in a_short.iter().zip(b_short) {
            sums = lanes(|lane| sums[lane] + term(a[lane], b[lane]));
        }
        total = ((sums[0] + sums[4]) + (sums[2] + sums[6]))
            + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        total += term(a, b);
    }
    total
}

#[inline(always)]
pub fn sum_of<A: Copy>(values: &[A], term: impl Fn(A) -> f64) -> f64 {
    sum_pairs(values, values, |value, _| term(value))
}

#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

/// Adds `factor` times `values` to `sum`.
#[inline(always)]
pub fn add_scaled(sum: &mut [f64], factor: f64, values: &[f64]) {
    for (sum, value) in sum.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

/// Returns the least and the greatest value, passing over NaN.
#[inline(always)]
pub fn extremes(values: &[f64]) -> (f64, f64) {
    let (mut least, mut greatest) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
    let (runs, rest) = values.as_chunks::<LANES>();
    for run in runs {
        least = lanes(|lane| {
            if run[lane] < least[lane] {
                run[lane]
            } else {
                least[lane]
            }
        });
        greatest = lanes(|lane| {
            if run[lane] > greatest[lane] {
                run[lane]
            } else {
                greatest[lane]
            }
        });
    }
    (
        least
            .iter()
            .chain(rest)
            .fold(f64::INFINITY, |a, &b| a.min(b)),
        greatest
            .iter()
            .chain(rest)
            .fold(f64::NEG_INFINITY, |a, &b| a.max(b)),
    )
}

/// Returns the mean, which is exact when all values agree, and NaN if there are none.
#[inline(always)]
pub fn mean(values: &[f64]) -> f64 {
    values.first().map_or(f64::NAN, |&first| {
        first + sum_of(values, |value| value - first) / values.len() as f64
    })
}

/// Returns the mean, and the sum of squares about it.
pub fn mean_and_squares(values: &[f64]) -> (f64, f64) {
    vectorised(
        #[inline(always)]
        || {
            let mean = mean(values);
            (
                mean,
                sum_of(values, |value| (value - mean) * (value - mean)),
            )
        },
    )
}

/// Returns the mean and the standard deviation (divisor n − 1), whatever the values' magnitude.
pub fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    vectorised(
        #[inline(always)]
        || {
            let (least, greatest) = extremes(values);
            let scale = normaliser(greatest.max(-least));
            let first = values.first().map_or(f64::NAN, |first| first * scale);
            let mean = first + sum_of(values, |value| value * scale - first) / values.len() as f64;
            let squares = sum_of(values, |value| {
                (value * scale - mean) * (value * scale - mean)
            });
            (
                mean / scale,
                (squares / values.len().saturating_sub(1) as f64).sqrt() / scale,
            )
        },
    )
}

/// Returns the power of two that brings `size` near 1. Scaling by it is exact, and keeps squares in range.
pub fn normaliser(size: f64) -> f64 {
    if size > 0.0 && size.is_finite() {
        2f64.powi(-(size.log2().round() as i32).clamp(-1020, 1020))
    } else {
        1.0
    }
}

/// Computes eˣ to about 2 units in the last place, without a branch or a table. The result is 0 below −700, and is
/// capped above 700.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // Adding 1.5 · 2⁵² rounds to a whole number, which lands in the low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
    const FACTORIALS: [f64; 12] = [
        39_916_800.0,
        3_628_800.0,
        362_880.0,
        40_320.0,
        5_040.0,
        720.0,
        120.0,
        24.0,
        6.0,
        2.0,
        1.0,
        1.0,
    ];
    let capped = if x > 700.0 { 700.0 } else { x };
    let shifted = capped.mul_add(std::f64::consts::LOG2_E, ROUNDER);
    let twos = shifted - ROUNDER;
    let rest = twos.mul_add(-LN_2_REST, twos.mul_add(-std::f64::consts::LN_2, capped));
    let mut series: f64 = 1.0 / 479_001_600.0;
    for factorial in FACTORIALS {
        series = series.mul_add(rest, 1.0 / factorial);
    }
    let value = series * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    if x < -700.0 { 0.0 } else { value }
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_agrees_with_the_standard_library() {
        for step in -7000..=7000 {
            let x = f64::from(step) * 0.099_97;
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 6e-16, "at {x}");
        }
        assert_eq!(super::exp(f64::NEG_INFINITY), 0.0);
        assert!(super::exp(f64::NAN).is_nan());
    }
}
