//! Parallel loops whose results never depend on the number of threads: work is cut by its size alone,
//! and results are combined in order.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::error::{Error, Result};

/// Work of fewer operations than this does not repay waking the threads.
const PARALLEL_COST: usize = 50_000;

/// Cuts `0..total` into runs of `size`.
pub fn blocks(total: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
    (0..total)
        .step_by(size)
        .map(move |start| start..total.min(start + size))
}

/// Applies `work` to each index, in parallel.
pub fn map<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    if count == 1 {
        vec![work(0)]
    } else {
        (0..count)
            .into_par_iter()
            .with_max_len(count / 4096 + 1)
            .map(work)
            .collect()
    }
}

/// Applies `work` to each index, in parallel if `cost`, a rough count of all operations, repays waking the threads.
pub fn map_if_costly<T: Send>(
    cost: usize,
    count: usize,
    work: impl Fn(usize) -> T + Sync + Send,
) -> Vec<T> {
    if cost < PARALLEL_COST {
        (0..count).map(work).collect()
    } else {
        map(count, work)
    }
}

/// Applies `work` to each run of `size` in `0..total`, in parallel.
pub fn map_blocks<T: Send>(
    total: usize,
    size: usize,
    work: impl Fn(Range<usize>) -> T + Sync + Send,
) -> Vec<T> {
    map(total.div_ceil(size), |block| {
        work(block * size..total.min((block + 1) * size))
    })
}

/// Works like [`map`], but returns the first error in index order, and starts no later work after an error.
pub fn try_map<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T> + Sync + Send,
) -> Result<Vec<T>> {
    let first_failure = AtomicUsize::new(usize::MAX);
    let attempt = |index: usize| {
        (index < first_failure.load(Relaxed)).then(|| {
            work(index).inspect_err(|_| {
                first_failure.fetch_min(index, Relaxed);
            })
        })
    };
    let mut results: Vec<Result<T>> = map(count, attempt).into_iter().flatten().collect();
    if results.iter().any(|result| {
        result
            .as_ref()
            .is_err_and(|error| !matches!(error, Error::Cancelled))
    }) {
        results.retain(|result| !matches!(result, Err(Error::Cancelled)));
    }
    results.into_iter().collect()
}

/// Feeds `work`'s result for each run of `size` to `consume`, in order. Only a few results per thread are held at once.
pub fn stream<T: Send>(
    total: usize,
    size: usize,
    work: impl Fn(Range<usize>) -> Result<T> + Sync + Send,
    mut consume: impl FnMut(T),
) -> Result<()> {
    for wave in blocks(total, size.saturating_mul(8 * rayon::current_num_threads())) {
        let run =
            |index: usize| wave.start + index * size..wave.end.min(wave.start + (index + 1) * size);
        try_map(wave.len().div_ceil(size), |index| work(run(index)))?
            .into_iter()
            .for_each(&mut consume);
    }
    Ok(())
}

/// Merges `work`'s results over the runs of `size` in `0..total`, pairwise along a fixed tree.
/// Memory is logarithmic in the number of runs.
pub fn reduce<T: Send>(
    total: usize,
    size: usize,
    work: impl Fn(Range<usize>) -> T + Sync,
    merge: impl Fn(T, T) -> T + Sync,
) -> T {
    fn halve<T: Send>(
        range: Range<usize>,
        size: usize,
        work: &(impl Fn(Range<usize>) -> T + Sync),
        merge: &(impl Fn(T, T) -> T + Sync),
    ) -> T {
        if range.len() <= size {
            return work(range);
        }
        let middle = range.start + range.len().div_ceil(size) / 2 * size;
        let (left, right) = rayon::join(
            || halve(range.start..middle, size, work, merge),
            || halve(middle..range.end, size, work, merge),
        );
        merge(left, right)
    }
    halve(0..total, size, &work, &merge)
}

/// Initialises the cell if need be. `OnceLock::get_or_init` could deadlock here: while `make` waits for
/// parallel work, its thread may pick up a task that wants the same cell.
pub fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let made = make();
        cell.get_or_init(|| made)
    })
}

/// Counters that workers advance and that a front end may draw.
#[derive(Debug, Default)]
pub struct Progress {
    total: AtomicUsize,
    done: AtomicUsize,
    finished: AtomicBool,
}

impl Progress {
    pub fn expect(&self, steps: usize) {
        self.total.fetch_add(steps, Relaxed);
    }

    pub fn advance(&self, steps: usize) {
        self.done.fetch_add(steps, Relaxed);
    }

    pub fn finish(&self) {
        self.finished.store(true, Relaxed);
    }

    /// Returns the numbers of steps done and expected, or `None` once the job is finished.
    pub fn state(&self) -> Option<(usize, usize)> {
        (!self.finished.load(Relaxed)).then(|| (self.done.load(Relaxed), self.total.load(Relaxed)))
    }
}
