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
    let mut pairs = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, old, new) {
        if let DiffOp::Equal { old_index, new_index, len } = operation {
            pairs.extend((old_index..old_index + len).zip(new_index..));
        }
    }
    pairs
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
    for (key, item) in old {
        waiting.entry(key).or_default().push_back(item);
    }
    let paired = |(key, item)| Some((waiting.get_mut(&key)?.pop_front()?, item));
    new.into_iter().filter_map(paired).collect()
}

/// The heaviest increasing subsequence of distinct positions, as whether each is part of it.
/// `weight` takes an index into `positions`.
pub(super) fn heaviest_increasing(positions: &[usize], weight: impl Fn(usize) -> u64) -> Vec<bool> {
    if positions.is_sorted() {
        return vec![true; positions.len()];
    }
    let size = positions.iter().max().map_or(0, |highest| highest + 2);
    let mut tree = FenwickTree(vec![Chain::default(); size]);
    let mut previous = Vec::with_capacity(positions.len());
    for (index, &position) in positions.iter().enumerate() {
        let below = tree.best_below(position);
        previous.push(below.last);
        tree.offer(position, Chain { weight: below.weight + weight(index), last: Some(index) });
    }
    let mut is_kept = vec![false; positions.len()];
    let mut next = tree.best_below(size - 1).last;
    while let Some(index) = next {
        is_kept[index] = true;
        next = previous[index];
    }
    is_kept
}

/// An increasing subsequence, by its total weight and the index of its last item.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Chain {
    weight: u64,
    last: Option<usize>,
}

/// Finds the heaviest chain that ends below a position, in logarithmic time.
struct FenwickTree(Vec<Chain>);

impl FenwickTree {
    fn best_below(&self, position: usize) -> Chain {
        let mut best = Chain::default();
        let mut node = position;
        while node > 0 {
            best = best.max(self.0[node]);
            node &= node - 1;
        }
        best
    }

    fn offer(&mut self, position: usize, chain: Chain) {
        let mut node = position + 1;
        while node < self.0.len() {
            self.0[node] = self.0[node].max(chain);
            node += 1 << node.trailing_zeros();
        }
    }
}
