//! YAML, without the forms that cost its parser far more than their size.

use anyhow::{Error, Result, anyhow, bail, ensure};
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
    serde_yaml::from_str(text).map_err(|error| match error.location() {
        Some(place) if place.index() == 0 => placed(&error.to_string(), text),
        _ => error.into(),
    })
}

/// The parser names no line for a fault at the very start, where it also puts a repeated key.
fn placed(message: &str, text: &str) -> Error {
    let key = message.strip_prefix("duplicate entry with key ").map(|key| key.trim_matches('"'));
    let mut uses = (1..).zip(text.lines()).filter(|(_, line)| line.split(':').next() == key);
    anyhow!("{message} at line {}", uses.nth(1).map_or(1, |(number, _)| number))
}
