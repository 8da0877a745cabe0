//! Parts a node's rows between its children, without a branch that depends on a row.

use super::features::Bins;
use super::instructions::{Instructions, ROW_LANES, RowLanes};

/// The sides of this many runs of rows are found before any row is moved, so that no read waits for a write.
const RUNS: usize = 64;

/// For each mask, this lists the lanes whose bits are set, in ascending order.
static SET_LANES: [RowLanes; 1 << ROW_LANES] = {
    let (mut table, mut mask) = ([[0; ROW_LANES]; 1 << ROW_LANES], 0);
    while mask < table.len() {
        let (mut bits, mut slot) = (mask, 0);
        while bits != 0 {
            table[mask][slot] = bits.trailing_zeros();
            (bits, slot) = (bits & (bits - 1), slot + 1);
        }
        mask += 1;
    }
    table
};

/// Moves the rows for which `is_second` is false to the front, keeping their order, and returns how many they are.
/// `second_rows` is working memory.
#[inline(always)]
pub fn partition(
    bins: &Bins,
    rows: &mut [u32],
    second_rows: &mut [u32],
    is_second: impl Fn(u32) -> bool,
) -> usize {
    let instructions = Instructions::detect();
    match bins {
        Bins::Bytes(bins) => partition_by(instructions, bins, rows, second_rows, is_second),
        Bins::Words(bins) => partition_by(instructions, bins, rows, second_rows, is_second),
    }
}

#[inline(always)]
fn partition_by(
    instructions: Instructions,
    bins: &[impl Copy + Into<u32>],
    rows: &mut [u32],
    second_rows: &mut [u32],
    is_second: impl Fn(u32) -> bool,
) -> usize {
    let side = |row: u32| u8::from(is_second(bins[row as usize].into()));
    let (mut position, mut second_count, mut masks) = (0, 0, [0; RUNS]);
    while rows.len() - position >= ROW_LANES {
        let runs = rows[position..].as_chunks::<ROW_LANES>().0;
        let count = runs.len().min(RUNS);
        for (mask, run) in masks.iter_mut().zip(runs) {
            *mask = run.iter().rfold(0, |mask: u8, &row| 2 * mask + side(row));
        }
        for &mask in &masks[..count] {
            // Whole vectors are written to both sides. Their spare lanes land only on rows that were already read.
            let run = rows[position..].as_chunks::<ROW_LANES>().0[0];
            let first = instructions.permute(run, SET_LANES[usize::from(!mask)]);
            let second = instructions.permute(run, SET_LANES[usize::from(mask)]);
            rows[position - second_count..][..ROW_LANES].copy_from_slice(&first);
            second_rows[second_count..][..ROW_LANES].copy_from_slice(&second);
            second_count += mask.count_ones() as usize;
            position += ROW_LANES;
        }
    }
    for position in position..rows.len() {
        let row = rows[position];
        (rows[position - second_count], second_rows[second_count]) = (row, row);
        second_count += usize::from(side(row));
    }
    let first_count = rows.len() - second_count;
    rows[first_count..].copy_from_slice(&second_rows[..second_count]);
    first_count
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn a_partition_keeps_the_order_of_each_side() {
        let mut random = stream(1, Purpose::Noise, 0);
        for instructions in [Instructions::detect(), Instructions::default()] {
            for count in [0, 1, 7, 8, 9, 512, 513, 5003] {
                for share in [0.0, 0.5, 1.0] {
                    let sides: Vec<bool> = (0..count).map(|_| random.random_bool(share)).collect();
                    let mut rows: Vec<u32> = (0..count as u32).collect();
                    let (first, second): (Vec<u32>, Vec<u32>) =
                        rows.iter().partition(|&&row| !sides[row as usize]);
                    let middle = partition_by(
                        instructions,
                        &sides,
                        &mut rows,
                        &mut vec![0; count],
                        |side| side == 1,
                    );
                    assert_eq!(rows.split_at(middle), (&first[..], &second[..]));
                }
            }
        }
    }
}
