//! YAML, without the forms that cost its parser far more than their size.

use anyhow::{Result, bail, ensure};
use rustc_hash::FxHashSet;
use serde::de::DeserializeOwned;

const MAX_TEXT: usize = 2 << 20;
const MAX_NESTING: usize = 128;

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    ensure!(text.len() <= MAX_TEXT, "the YAML is larger than the limit of 2 MiB");
    let (mut depth, mut anchors) = (0, FxHashSet::default());
    for (number, line) in (1..).zip(text.lines()) {
        let code = line.split(" #").next().filter(|code| !code.starts_with('#')).unwrap_or("");
        // The parser's time grows with the square of the nesting.
        for mark in code.bytes() {
            depth += usize::from(b"[{".contains(&mark));
            depth = depth.saturating_sub(b"]}".contains(&mark).into());
            ensure!(depth <= MAX_NESTING, "brackets nest over {MAX_NESTING} deep at line {number}");
        }
        // Each alias is a copy of its anchor, which may hold aliases too.
        for word in code.split([' ', '\t', ',', ':', '[', ']', '{', '}']) {
            match word.split_at_checked(1) {
                Some(("&", name)) if !name.is_empty() => drop(anchors.insert(name)),
                Some(("*", name)) if anchors.contains(name) => {
                    bail!("aliases are not read: write out `{word}` at line {number}")
                }
                _ => {}
            }
        }
    }
    Ok(serde_yaml::from_str(text)?)
}
