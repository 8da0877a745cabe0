//! Two instructions that speed up the growing of trees, and that the compiler does not choose by itself. A processor
//! without them gets the same results from plain code.

/// This many rows fit in one vector.
pub const ROW_LANES: usize = 8;
pub type RowLanes = [u32; ROW_LANES];

#[derive(Clone, Copy, Default)]
pub struct Instructions {
    #[cfg(target_arch = "x86_64")]
    avx2: Option<pulp::x86::V3>,
}

impl Instructions {
    #[inline(always)]
    pub fn detect() -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            avx2: pulp::x86::V3::try_new(),
        }
    }

    /// Starts to bring `values[index]` into cache. An index out of range does no harm.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn prefetch<T>(self, values: &[T], index: usize) {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = self.avx2 {
            let address = values.as_ptr().wrapping_add(index).cast();
            simd.sse
                ._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
        }
    }

    /// Returns the rows at the given lanes.
    #[inline(always)]
    pub fn permute(self, rows: RowLanes, lanes: RowLanes) -> RowLanes {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = self.avx2 {
            use pulp::cast;
            return cast(
                simd.avx2
                    ._mm256_permutevar8x32_epi32(cast(rows), cast(lanes)),
            );
        }
        lanes.map(|lane| rows[lane as usize % ROW_LANES])
    }
}
