//! Random streams keyed by (seed, purpose, index), so that no draw depends on which thread makes it.

use rand::SeedableRng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub type Stream = rand::rngs::Xoshiro256PlusPlus;

/// Says what a stream is used for. The numbers determine what a seed draws, so add new ones and never renumber.
#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    Folds = 1,
    TestShare = 2,
    Replicate = 3,
    Population = 4,
    EvaluationPoints = 5,
    Noise = 6,
    Jackknife = 7,
    Part = 8,
    Nested = 9,
    Tree = 10,
    Shuffle = 20,
    Subsample = 21,
    Permutation = 22,
}

pub fn stream(seed: u64, purpose: Purpose, index: usize) -> Stream {
    Stream::seed_from_u64(derive_seed(seed, purpose, index))
}

/// Derives a seed for a part of a job that makes its own streams.
pub fn derive_seed(seed: u64, purpose: Purpose, index: usize) -> u64 {
    let key = (u128::from(purpose as u8) << 64) | index as u128;
    xxh3_64_with_seed(&key.to_le_bytes(), seed)
}
