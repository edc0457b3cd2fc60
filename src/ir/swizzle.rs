//! Which components of a value an ALU source reads, and in what order.

/// Up to sixteen component numbers, packed four bits each.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, PartialOrd, Ord)]
pub struct Swizzle {
    nibbles: [u8; 8],
    len: u8,
}

impl Swizzle {
    pub fn identity(len: usize) -> Self {
        (0..len).collect()
    }

    pub fn len(self) -> usize {
        self.len.into()
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    pub fn lane(self, index: usize) -> usize {
        usize::from(self.nibbles[index / 2] >> (index % 2 * 4)) & 15
    }

    pub fn lanes(self) -> impl Iterator<Item = usize> + Clone {
        (0..self.len()).map(move |index| self.lane(index))
    }

    /// The letters that spell it: `xyzw`, or `a` to `p` for a value of more than four components.
    pub fn letters(self, width: usize) -> String {
        let wide = width > 4 || self.lanes().any(|lane| lane > 3);
        let alphabet: &[u8] = if wide { b"abcdefghijklmnop" } else { b"xyzw" };
        self.lanes().map(|lane| char::from(alphabet[lane])).collect()
    }

    /// What follows the name of a value of some width: `.yx`, or nothing if it is read whole.
    pub(crate) fn suffix(self, width: usize) -> String {
        if self.is_empty() || self == Self::identity(width) {
            String::new()
        } else {
            format!(".{}", self.letters(width))
        }
    }

    /// The lane that a letter of either alphabet stands for.
    pub(crate) fn lane_named(letter: char) -> Option<usize> {
        "xyzw".find(letter).or_else(|| "abcdefghijklmnop".find(letter))
    }
}

impl FromIterator<usize> for Swizzle {
    fn from_iter<Lanes: IntoIterator<Item = usize>>(lanes: Lanes) -> Self {
        let mut nibbles = 0u64;
        let mut len = 0;
        for lane in lanes.into_iter().take(16) {
            nibbles |= (lane as u64 & 15) << (len * 4);
            len += 1;
        }
        Self { nibbles: nibbles.to_le_bytes(), len }
    }
}
