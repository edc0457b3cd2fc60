//! The build script: turns the two opcode tables into enums with their properties.
//!
//! `alu.tsv` spells an operand `type:bits:components`, where 0 takes the instruction's own.
//! `family` names the opcode that computes the same thing at another width.
//!
//! `intrinsics.tsv` lists the sources' component counts (0: the instruction's own, -1: any), with
//! `|` between the signatures of different Mesa releases. `bits` is `any` where neither the opcode nor
//! a source gives the result's bit size.

use std::fmt::Write;
use std::path::Path;

fn main() -> std::io::Result<()> {
    let code = table("AluOp", "AluInfo", include_str!("alu.tsv"), alu)
        + &table("IntrinsicOp", "IntrinsicInfo", include_str!("intrinsics.tsv"), intrinsic);
    println!("cargo::rerun-if-changed=src/ir/tables");
    let folder = std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    std::fs::write(Path::new(&folder).join("opcodes.rs"), code)
}

/// The code of the enum `op` and of its `info` method. `fields` spells a row's `info` struct.
fn table(op: &str, info: &str, rows: &str, fields: fn(&[&str]) -> String) -> String {
    let mut variants = String::new();
    let mut arms = String::new();
    for row in rows.lines().skip(1) {
        let columns: Vec<_> = row.split('\t').collect();
        let variant = camel_case(columns[0]);
        let _ = writeln!(variants, "{variant} = {:?},", columns[0]);
        let _ = writeln!(arms, "Self::{variant} => &{info} {{ {} }},", fields(&columns));
    }
    format!(
        "names! {{ {op} {{ {variants} }} }}
        impl {op} {{
            /// The opcode's properties, unless it is in no table.
            pub fn info(self) -> Option<&'static {info}> {{
                Some(match self {{ {arms} Self::Other(_) => return None }})
            }}
        }}"
    )
}

fn alu(columns: &[&str]) -> String {
    let [name, output, inputs, commutative, family] = columns else { panic!("{columns:?}") };
    let inputs: Vec<_> = inputs.split(',').map(operand).collect();
    format!(
        "output: {}, inputs: &[{}], commutative: {}, family: Self::{}",
        operand(output),
        inputs.join(", "),
        *commutative == "1",
        camel_case(if *family == "-" { name } else { family }),
    )
}

fn operand(text: &str) -> String {
    let parts: Vec<_> = text.split(':').collect();
    let [base, bits, components] = parts[..] else { panic!("{text}") };
    let base = camel_case(base);
    format!("Operand {{ base: Base::{base}, bits: {bits}, components: {components} }}")
}

fn intrinsic(columns: &[&str]) -> String {
    let [_, sources, result, eliminable, reorderable, bits] = columns else {
        panic!("{columns:?}")
    };
    let list = |counts| format!("&[{}]", if counts == "-" { "" } else { counts });
    let signatures: Vec<_> = sources.split('|').map(list).collect();
    format!(
        "signatures: &[{}], result: {}, eliminable: {}, reorderable: When::{reorderable}, takes_bit_size: {}",
        signatures.join(", "),
        if *result == "-" { "None".into() } else { format!("Some({result})") },
        *eliminable == "1",
        *bits == "any",
    )
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
