//! Recognises paired data, in which each cluster has at most one row in each group.

use foldhash::HashSet;

use crate::rows::Factor;

/// Returns the rows of two groups that have a partner in the other, or `None` if the rows are not pairs. Without
/// this, a contrast would mix the effect with who dropped out. Groups that share no cluster are simply independent.
pub fn complete_pairs(clusters: &Factor, groups: [&[u32]; 2]) -> Option<[Vec<u32>; 2]> {
    let cluster = |row: &u32| clusters.codes[*row as usize];
    let seen = groups.map(|rows| rows.iter().map(cluster).collect::<HashSet<u32>>());
    let are_pairs =
        (0..2).all(|side| seen[side].len() == groups[side].len()) && !seen[0].is_disjoint(&seen[1]);
    let with_partner = |side: usize| {
        let has_partner = |row: &u32| seen[1 - side].contains(&cluster(row));
        groups[side].iter().copied().filter(has_partner).collect()
    };
    are_pairs.then(|| [0, 1].map(with_partner))
}
