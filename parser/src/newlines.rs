//! Finds line ends 64 bytes at a time. A log's lines are so short that a search for each costs more.

const BLOCK: usize = u64::BITS as usize;

pub fn for_each_newline(bytes: &[u8], mut visit: impl FnMut(usize)) {
    let (blocks, rest) = bytes.as_chunks::<BLOCK>();
    let mut last = [0; BLOCK];
    last[..rest.len()].copy_from_slice(rest);
    for (index, block) in blocks.iter().chain([&last]).enumerate() {
        let mut bits = newline_bits(block);
        while bits != 0 {
            visit(index * BLOCK + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
}

/// Bit `n` is set if byte `n` is a newline.
fn newline_bits(block: &[u8; BLOCK]) -> u64 {
    let flags = block.map(|byte| u8::from(byte == b'\n'));
    // The product gathers the low bit of each of eight bytes in its top byte.
    let gather = |flags| u64::from_le_bytes(flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |bits, &eight| bits << 8 | gather(eight))
}

#[cfg(test)]
mod tests {
    use super::for_each_newline;

    #[test]
    fn every_newline_is_found_at_any_spacing() {
        for gap in 1..200 {
            let expected: Vec<usize> = (gap - 1..256 + gap).step_by(gap).collect();
            let mut text = vec![0x8a; 256 + gap];
            expected.iter().for_each(|&at| text[at] = b'\n');
            let mut found = Vec::new();
            for_each_newline(&text, |at| found.push(at));
            assert_eq!(found, expected);
        }
    }
}
