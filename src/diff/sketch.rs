//! A shader as a bag of instructions, to tell cheaply how alike two are.

use super::outline::Outline;
use crate::ir::Shader;

/// A multiset of the instructions, each hashed with the labels of its operands. It is kept sorted.
#[derive(PartialEq, Eq)]
pub(crate) struct Sketch(Vec<u32>);

impl Sketch {
    pub fn of(shader: &Shader) -> Self {
        let mut keys = Vec::new();
        for (_, function) in shader.bodies() {
            let outline = Outline::of(shader, function);
            keys.extend(outline.order.iter().map(|&id| outline.keys[id].near as u32));
        }
        keys.sort_unstable();
        Self(keys)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(self.difference(other).collect())
    }

    fn difference(&self, other: &Self) -> impl Iterator<Item = u32> {
        let mut other = other.0.iter().peekable();
        self.0.iter().copied().filter(move |key| {
            while other.next_if(|&theirs| theirs < key).is_some() {}
            other.next_if_eq(&key).is_none()
        })
    }

    pub fn shared(&self, other: &Self) -> usize {
        self.len() - self.difference(other).count()
    }

    pub fn distance(&self, other: &Self) -> usize {
        self.len() + other.len() - 2 * self.shared(other)
    }
}
