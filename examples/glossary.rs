//! Measures how much of some dumps and logs the glossary has words for, and lists the largest gaps.
//!
//! `cargo run --release --example glossary -- run.log ...` takes uncompressed files.

#[path = "../tests/common/mod.rs"]
mod common;

use nirscope_core::glossary;
use nirscope_core::log::Source;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// How often each name occurs, and whether it has an entry.
#[derive(Default)]
struct Tally(BTreeMap<String, (usize, bool)>);

impl Tally {
    fn count(&mut self, name: &str, has_entry: bool) {
        self.0.entry(name.into()).or_insert((0, has_entry)).0 += 1;
    }

    fn print(self, subject: &str) {
        let mut names = Vec::from_iter(self.0);
        names.sort_by_key(|(_, (count, _))| Reverse(*count));
        let all: usize = names.iter().map(|(_, (count, _))| count).sum();
        let gaps = || names.iter().filter(|(_, (_, has_entry))| !has_entry);
        let covered = all - gaps().map(|(_, (count, _))| count).sum::<usize>();
        let leading = names.iter().take_while(|(_, (_, has_entry))| *has_entry).count();
        println!("{subject}: {covered} of {all} occurrences, {} names", names.len());
        println!("  the {leading} most frequent all have entries; the largest gaps:");
        for (name, (count, _)) in gaps().take(12) {
            println!("  {count:>8} {name}");
        }
    }
}

fn main() -> std::io::Result<()> {
    let mut opcodes = Tally::default();
    let mut passes = Tally::default();
    for path in std::env::args().skip(1) {
        let text = common::LogText(std::fs::read(path)?);
        for step in text.index().shaders.iter().flat_map(|shader| &shader.steps) {
            if let Some(name) = step.pass() {
                passes.count(name, glossary::pass(name).is_some());
            }
            let Some(snapshot) = &step.snapshot else { continue };
            for (_, function) in text.load(snapshot).shader.bodies() {
                for instr in function.instrs().map(|id| &function[id]) {
                    if instr.def.is_some() || instr.intrinsic().is_some() {
                        opcodes.count(instr.opcode(), glossary::opcode(instr).is_some());
                    }
                }
            }
        }
    }
    opcodes.print("opcodes and intrinsics");
    passes.print("passes");
    Ok(())
}
