//! Dot products of 16-bit integers, two axes at a time. The portable vector operations have none for this.

use pulp::bytemuck::Pod;

/// A pair holds the coordinates on two axes, in its low and its high half.
pub type Pair = i32;

pub fn pair(low: i16, high: i16) -> Pair {
    i32::from(high) << 16 | i32::from(low as u16)
}

/// One instruction set's operations on vectors of 32-bit lanes.
pub trait Products: Copy {
    type Vector: Pod;
    const LANES: usize = size_of::<Self::Vector>() / size_of::<i32>();

    /// Adds to each lane of `sums` the dot product of that lane's pair with `query`.
    fn add(self, sums: Self::Vector, pairs: Self::Vector, query: Pair) -> Self::Vector;

    /// Returns a mask with a bit set for each value that is less than `limit`.
    fn below(self, values: Self::Vector, limit: i32) -> u32;
}

#[derive(Clone, Copy)]
pub struct Portable;

impl Products for Portable {
    type Vector = [i32; 8];

    #[inline(always)]
    fn add(self, mut sums: [i32; 8], pairs: [i32; 8], query: Pair) -> [i32; 8] {
        let low = |pair: Pair| i32::from(pair as i16);
        for (sum, pair) in sums.iter_mut().zip(pairs) {
            *sum += low(pair) * low(query) + (pair >> 16) * (query >> 16);
        }
        sums
    }

    #[inline(always)]
    fn below(self, values: [i32; 8], limit: i32) -> u32 {
        (0..8).fold(0, |mask, lane| {
            mask | u32::from(values[lane] < limit) << lane
        })
    }
}

#[cfg(target_arch = "x86_64")]
impl Products for pulp::x86::V3 {
    type Vector = std::arch::x86_64::__m256i;

    #[inline(always)]
    fn add(self, sums: Self::Vector, pairs: Self::Vector, query: Pair) -> Self::Vector {
        let products = self
            .avx2
            ._mm256_madd_epi16(pairs, self.avx._mm256_set1_epi32(query));
        self.avx2._mm256_add_epi32(sums, products)
    }

    #[inline(always)]
    fn below(self, values: Self::Vector, limit: i32) -> u32 {
        let lanes = self
            .avx2
            ._mm256_cmpgt_epi32(self.avx._mm256_set1_epi32(limit), values);
        self.avx._mm256_movemask_ps(pulp::cast(lanes)) as u32
    }
}

#[cfg(target_arch = "x86_64")]
impl Products for pulp::x86::V4 {
    type Vector = std::arch::x86_64::__m512i;

    #[inline(always)]
    fn add(self, sums: Self::Vector, pairs: Self::Vector, query: Pair) -> Self::Vector {
        let products = self
            .avx512bw
            ._mm512_madd_epi16(pairs, self.avx512f._mm512_set1_epi32(query));
        self.avx512f._mm512_add_epi32(sums, products)
    }

    #[inline(always)]
    fn below(self, values: Self::Vector, limit: i32) -> u32 {
        let limit = self.avx512f._mm512_set1_epi32(limit);
        self.avx512f._mm512_cmpgt_epi32_mask(limit, values).into()
    }
}
