//! Alignment of plain sequences.

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffOp, capture_diff_slices};
use std::collections::VecDeque;
use std::hash::Hash;

/// Pairs of equal elements, in order. If one sequence lies within the other, it is matched whole
/// and as early as possible, since a pass that merges keeps the first of two.
pub(crate) fn common<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    if let Some(positions) = within(new, old) {
        return positions.into_iter().zip(0..).collect();
    } else if let Some(positions) = within(old, new) {
        return (0..).zip(positions).collect();
    }
    let runs = capture_diff_slices(Algorithm::Myers, old, new).into_iter().map(|op| match op {
        DiffOp::Equal { old_index, new_index, len } => {
            (old_index..old_index + len).zip(new_index..)
        }
        _ => (0..0).zip(0..),
    });
    runs.flatten().collect()
}

/// The earliest positions at which one sequence lies within another, if it does.
pub(super) fn within<T: Eq>(short: &[T], long: &[T]) -> Option<Vec<usize>> {
    let mut rest = long.iter().enumerate();
    short.iter().map(|wanted| Some(rest.find(|(_, item)| *item == wanted)?.0)).collect()
}

/// Pairs the first of each key with the first, the second with the second, wherever they stand.
pub(crate) fn by_key<K: Hash + Eq, A, B>(
    old: impl IntoIterator<Item = (K, A)>,
    new: impl IntoIterator<Item = (K, B)>,
) -> Vec<(A, B)> {
    let mut waiting: FxHashMap<K, VecDeque<A>> = FxHashMap::default();
    old.into_iter().for_each(|(key, item)| waiting.entry(key).or_default().push_back(item));
    let paired = |(key, item)| Some((waiting.get_mut(&key)?.pop_front()?, item));
    new.into_iter().filter_map(paired).collect()
}

/// Of items given as a distinct position and a weight, marks the heaviest set whose positions rise.
pub(super) fn heaviest_rising(items: &[(usize, u64)]) -> Vec<bool> {
    if items.is_sorted() {
        return vec![true; items.len()];
    }
    // A Fenwick tree of the best chain that ends below each position: its weight and last item.
    let size = items.iter().map(|item| item.0 + 2).max().unwrap_or(0);
    let (mut best, mut previous) = (vec![(0, None); size], Vec::with_capacity(items.len()));
    let below = |best: &[(u64, Option<usize>)], end: usize| {
        let nodes = std::iter::successors(Some(end), |&node| (node > 0).then(|| node & (node - 1)));
        nodes.map(|node| best[node]).max().unwrap_or_default()
    };
    for (index, &(position, weight)) in items.iter().enumerate() {
        let (total, last) = below(&best, position);
        previous.push(last);
        let mut node = position + 1;
        while node < size {
            best[node] = best[node].max((total + weight, Some(index)));
            node += node & node.wrapping_neg();
        }
    }
    let mut kept = vec![false; items.len()];
    std::iter::successors(below(&best, size - 1).1, |&index| previous[index])
        .for_each(|index| kept[index] = true);
    kept
}
