//! Makes random bits in vector lanes, several times faster than one stream does.

use rand::Rng;

use crate::linalg::vector::LANES;
use crate::random::Stream;

/// One xoshiro256++ (Blackman and Vigna 2021) in each lane.
pub struct Generators([[u64; LANES]; 4]);

impl Generators {
    /// Seeds every lane from the stream.
    pub fn new(stream: &mut Stream) -> Self {
        Self(std::array::from_fn(|_| {
            std::array::from_fn(|_| stream.next_u64())
        }))
    }

    #[inline(always)]
    pub fn fill(&mut self, words: &mut [[u64; LANES]]) {
        let [mut a, mut b, mut c, mut d] = self.0;
        for word in words {
            for lane in 0..LANES {
                word[lane] = a[lane]
                    .wrapping_add(d[lane])
                    .rotate_left(23)
                    .wrapping_add(a[lane]);
                let shifted = b[lane] << 17;
                c[lane] ^= a[lane];
                d[lane] ^= b[lane];
                b[lane] ^= c[lane];
                a[lane] ^= d[lane];
                c[lane] ^= shifted;
                d[lane] = d[lane].rotate_left(45);
            }
        }
        self.0 = [a, b, c, d];
    }
}
