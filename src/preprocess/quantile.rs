//! Computes the quantiles of values that may have weights.

use crate::rows::{ascending, sorted};

/// Returns the `parts` + 1 quantiles that cut the values into equal parts, from the least value to the greatest.
/// They are R's type 7. A whole weight counts as that many copies, and if any weight is below 1, the least counts as
/// one copy. The list is empty if no value has a positive weight.
pub fn even_quantiles(values: &[f64], weights: Option<&[f64]>, parts: usize) -> Vec<f64> {
    let (values, weights): (Vec<f64>, Vec<f64>) = match weights {
        None => (sorted(values), vec![1.0; values.len()]),
        Some(weights) => ascending(values)
            .into_iter()
            .map(|row| (values[row as usize], weights[row as usize]))
            .filter(|&(_, weight)| weight > 0.0)
            .unzip(),
    };
    let Some(last) = values.len().checked_sub(1) else {
        return Vec::new();
    };
    let copy = weights.iter().copied().fold(1.0, f64::min);
    let (mut cumulative, mut total) = (weights, 0.0);
    for weight in &mut cumulative {
        total += *weight;
        *weight = total;
    }
    let inner = (1..parts).map(|part| {
        let position = (total - copy) * part as f64 / parts as f64;
        let below = cumulative[..last].partition_point(|&sum| sum <= position);
        let share = ((position + copy - cumulative[below]) / copy).clamp(0.0, 1.0);
        values[below] + share * (values[last.min(below + 1)] - values[below])
    });
    [values[0]]
        .into_iter()
        .chain(inner)
        .chain([values[last]])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::even_quantiles;

    #[test]
    fn whole_weights_count_as_copies() {
        let copies = [5.0, 5.0, 5.0, 1.0, 2.0, 2.0, 8.0];
        let (values, weights) = ([5.0, 1.0, 99.0, 2.0, 8.0], [3.0, 1.0, 0.0, 2.0, 1.0]);
        for parts in 1..9 {
            assert_eq!(
                even_quantiles(&values, Some(&weights), parts),
                even_quantiles(&copies, None, parts)
            );
        }
    }

    #[test]
    fn equal_small_weights_change_nothing() {
        assert_eq!(
            even_quantiles(&[4.0, 1.0, 2.0, 8.0], Some(&[0.25; 4]), 4),
            [1.0, 1.75, 3.0, 5.0, 8.0]
        );
    }
}
