//! How often each of n units occurs in n draws with replacement, at a fraction of a nanosecond a unit.
//!
//! Independent Poisson counts are multinomial once their total is given. So counts are drawn in vector lanes, at a
//! rate a little below 1, and the few draws that their total lacks are added one by one. The result is exact.

use rand::{Rng, RngExt};

use super::generators::Generators;
use crate::linalg::vector::{LANES, vectorised};
use crate::random::Stream;
use crate::rows::Count;

/// Below this many units, drawing them one by one is as fast.
const MANY: usize = 400;
/// One step of the lanes' generators gives this many counts, from 16 bits each.
const STEP: usize = 4 * LANES;
/// Counts below this come straight from the 16 bits.
const COMMON: usize = 8;

#[derive(Clone)]
pub struct Multinomial {
    /// How many of the 2¹⁶ values give a count up to each common one. The few left over stand for `remainder`.
    bounds: [u16; COMMON],
    /// For each count, the probability that whole values of 16 bits could not carry.
    remainder: [f64; 24],
}

impl Multinomial {
    /// Tunes a sampler for about `units` units. It is exact for any other number too, but slower.
    pub fn new(units: usize) -> Self {
        let rate = 1.0 - 3.0 / (units.max(MANY) as f64).sqrt();
        let (mut bounds, mut remainder) = ([0; COMMON], [0.0; 24]);
        let (mut expected, mut cumulative) = (65536.0 * (-rate).exp(), 0.0);
        for (count, rest) in remainder.iter_mut().enumerate() {
            let whole = if count < COMMON {
                expected.floor()
            } else {
                0.0
            };
            cumulative += whole;
            bounds[count.min(COMMON - 1)] = cumulative as u16;
            *rest = expected - whole;
            expected *= rate / (count + 1) as f64;
        }
        Self { bounds, remainder }
    }

    pub fn draw(&self, counts: &mut [Count], stream: &mut Stream) {
        let units = counts.len();
        let drawn = if units < MANY {
            counts.fill(0);
            0
        } else {
            std::iter::repeat_with(|| self.poisson(counts, stream))
                .find(|&total| total <= units)
                .expect("the attempts never end")
        };
        let mut left = units - drawn;
        // One word holds two indices, by Lemire's multiplication; the rare values that would bias them are passed over.
        let unfair = (units as u32).wrapping_neg() % units as u32;
        while left > 0 {
            let word = stream.next_u64();
            for scaled in [word >> 32, word & 0xffff_ffff].map(|half| half * units as u64) {
                if left > 0 && scaled as u32 >= unfair {
                    counts[(scaled >> 32) as usize] += 1;
                    left -= 1;
                }
            }
        }
    }

    /// Fills in Poisson counts, and returns their total.
    fn poisson(&self, counts: &mut [Count], stream: &mut Stream) -> usize {
        let mut generators = Generators::new(stream);
        vectorised(
            #[inline(always)]
            || {
                let mut total = 0;
                let mut words = [[0; LANES]; 32];
                for run in counts.chunks_mut(32 * STEP) {
                    generators.fill(&mut words[..run.len().div_ceil(STEP)]);
                    let (mut sum, mut most) = (0u16, 0);
                    for (count, &bits) in run
                        .iter_mut()
                        .zip(pulp::bytemuck::cast_slice::<u64, u16>(words.as_flattened()))
                    {
                        *count = self
                            .bounds
                            .iter()
                            .zip(1..)
                            .fold(
                                0,
                                |count, (&bound, next)| if bits >= bound { next } else { count },
                            );
                        (sum, most) = (sum + *count, most.max(*count));
                    }
                    if usize::from(most) == COMMON {
                        for count in run
                            .chunks_mut(STEP)
                            .filter(|step| {
                                step.iter().fold(0, |most, &count| count.max(most)) == most
                            })
                            .flatten()
                            .filter(|count| **count == most)
                        {
                            *count = self.rare(stream);
                            sum = sum + *count - most;
                        }
                    }
                    total += usize::from(sum);
                }
                total
            },
        )
    }

    #[cold]
    fn rare(&self, stream: &mut Stream) -> Count {
        let mut left = stream.random::<f64>() * self.remainder.iter().sum::<f64>();
        let reached = self.remainder.iter().position(|share| {
            left -= share;
            left < 0.0
        });
        reached.unwrap_or(0) as Count
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Binomial, Discrete};

    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn counts_add_up_and_are_binomial() {
        for units in [3, 399, 400, 1025, 50_001] {
            let (multinomial, mut counts) = (Multinomial::new(units), vec![0; units]);
            let draws = 20_000_000 / units.max(100);
            let mut seen = [0.0; 30];
            for draw in 0..draws {
                multinomial.draw(&mut counts, &mut stream(1, Purpose::Replicate, draw));
                assert_eq!(
                    counts
                        .iter()
                        .map(|&count| usize::from(count))
                        .sum::<usize>(),
                    units
                );
                for &count in &counts {
                    seen[usize::from(count)] += 1.0;
                }
            }
            let binomial = Binomial::new(1.0 / units as f64, units as u64).unwrap();
            for (count, seen) in seen.into_iter().enumerate() {
                let expected = binomial.pmf(count as u64) * (draws * units) as f64;
                assert!(
                    (seen - expected).abs() < 5.0 * expected.sqrt() + 2.0,
                    "{units} units, count {count}: {seen} for {expected}"
                );
            }
        }
    }
}
