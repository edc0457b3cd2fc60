//! Measures how much of some dumps and logs the glossary has words for, and lists the largest gaps.
//!
//! `cargo run --release --example glossary -- run.log ...` takes uncompressed files.

use nirscope_core::glossary;
use nirscope_core::log::Log;
use nirscope_parser::{Scanner, parse_at};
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
        gaps().take(12).for_each(|(name, (count, _))| println!("  {count:>8} {name}"));
    }
}

fn main() -> std::io::Result<()> {
    let (mut opcodes, mut passes) = (Tally::default(), Tally::default());
    for path in std::env::args().skip(1) {
        let (text, mut scanner, mut log) =
            (std::fs::read(path)?, Scanner::default(), Log::default());
        scanner.feed(&text, &mut log);
        scanner.finish(&mut log);
        for step in log.shaders.iter().flat_map(|shader| &shader.steps) {
            step.pass().into_iter().for_each(|n| passes.count(n, glossary::pass(n).is_some()));
            let Some(snapshot) = &step.snapshot else { continue };
            let bytes = &text[snapshot.bytes.start as usize..snapshot.bytes.end as usize];
            for (_, function) in parse_at(bytes, snapshot.line).shader.bodies() {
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
