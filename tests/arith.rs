//! The ALU evaluator, seen through constant folding.

mod common;

use nirscope_core::ir::AluOp;
use nirscope_core::passes::{Invocation, Pass};
use std::fmt::Write;

/// A bit size and lanes.
type Constant<'a> = (u8, &'a [u64]);

/// The result's lanes and whether they are defined, or nothing if the opcode is not modelled.
fn fold(
    opcode: &str,
    operands: &[Constant],
    (bits, width): (u8, usize),
) -> Option<(Vec<u64>, bool)> {
    let shape =
        |bits, width| if width == 1 { format!("{bits}") } else { format!("{bits}x{width}") };
    let mut nir = String::from(
        "shader: MESA_SHADER_COMPUTE\ndecl_function main () (entrypoint)\nimpl main {\nblock b0:\n",
    );
    for (index, &(bits, lanes)) in operands.iter().enumerate() {
        let literals: Vec<_> =
            lanes.iter().map(|lane| format!("{:#x}", lane & u64::MAX >> (64 - bits))).collect();
        writeln!(
            nir,
            "{} %{index} = load_const ({})",
            shape(bits, lanes.len()),
            literals.join(", ")
        )
        .unwrap();
    }
    let names: Vec<_> = (0..operands.len()).map(|index| format!("%{index}")).collect();
    writeln!(nir, "{} %99 = {opcode} {}\nblock b1:\n}}", shape(bits, width), names.join(", "))
        .unwrap();
    let run = Invocation::new(Pass::named("constant_folding").unwrap())
        .run(&common::shader(&nir))
        .unwrap();
    let (_, main) = run.after.bodies().next().unwrap();
    let lanes = main[main.instrs().last().unwrap()].constant()?.to_vec();
    Some((lanes, !run.explain(run.decisions.last().unwrap()).text.contains("undefined")))
}

/// An opcode, its operands and its result, each as `size:hex,hex`. `?` marks an undefined result.
const CASES: &str = "
    fadd 16:3c00 16:1000 = 16:3c00
    fadd 16:3c01 16:1000 = 16:3c02
    ffma 32:3f800001 32:3f7ffffe 32:bf800000 = 32:a8800000
    fmad 32:3f800001 32:3f7ffffe 32:bf800000 = 32:0
    fmin 32:0 32:80000000 = 32:80000000
    fmax 32:7fc00000 32:3f800000 = 32:3f800000
    fmulz 32:0 32:7f800000 = 32:0
    fsat 32:7fc00000 = 32:0
    fround_even 32:40200000 = 32:40000000
    fmod 32:bf800000 32:40400000 = 32:40000000
    fdot3 32:3f800000,4b800000,cb800000 32:3f800000,3f800000,3f800000 = 32:3f800000
    ldexp 32:3f800000 32:3 = 32:41000000
    ldexp 32:7f800000 32:1 = 32:0 ?
    fneu 32:7fc00000 32:7fc00000 = 1:1
    iadd 8:ff 8:2 = 8:1
    iadd_sat 16:7fff 16:3 = 16:7fff
    usub_sat 32:1 32:2 = 32:0
    umul_high 64:ffffffffffffffff 64:ffffffffffffffff = 64:fffffffffffffffe
    imod 32:fffffff9 32:3 = 32:2
    irem 32:fffffff9 32:3 = 32:ffffffff
    udiv 32:7 32:0 = 32:0 ?
    idiv 32:80000000 32:ffffffff = 32:0 ?
    ishl 32:1 32:21 = 32:2
    ishr 16:8000 32:f = 16:ffff
    ifind_msb 32:ffffffff = 32:ffffffff
    ibitfield_extract 32:f0 32:4 32:4 = 32:ffffffff
    ubitfield_extract 32:f0 32:1e 32:4 = 32:0 ?
    bcsel 1:0 32:1 32:2 = 32:2
    f2i32 32:bfc00000 = 32:ffffffff
    f2i32 32:4f000000 = 32:80000000 ?
    f2f16_rtz 32:477ff000 = 16:7bff
    u2f32 32:ffffffff = 32:4f800000
    pack_half_2x16 32:3f800000,c0000000 = 32:c0003c00
    unpack_unorm_4x8 32:ff0000ff = 32:3f800000,0,0,3f800000
    alignbyte_amd 32:77665544 32:33221100 32:5 = 32:44332211
    byte_perm_amd 32:77665544 32:33228100 32:0d0c0805 = 32:ff00ff55
    cube_amd 32:3f800000,c0000000,3f000000 = 32:bf000000,3f800000,c0800000,40400000
    usadd_4x8_vc4 32:80ff0102 32:80010304 = 32:ffff0406
    rrot_xor_pan 16:0003 8:11 16:0001 = 16:8000
    fgeu_pan 32:7fc00000 32:0 = 32:ffffffff
    imadshl_agx 32:2 32:3 32:1 32:4 = 32:16";

#[test]
fn edge_cases() {
    let constant = |text: &str| {
        let (size, lanes) = text.split_once(':').unwrap();
        let lanes = lanes.split(',').map(|lane| u64::from_str_radix(lane, 16).unwrap());
        (size.parse::<u8>().unwrap(), lanes.collect::<Vec<_>>())
    };
    for case in CASES.trim().lines() {
        let (call, result) = case.trim().trim_end_matches(" ?").split_once(" = ").unwrap();
        let (opcode, operands) = call.split_once(' ').unwrap();
        let operands: Vec<_> = operands.split(' ').map(constant).collect();
        let operands: Vec<_> = operands.iter().map(|(size, lanes)| (*size, &lanes[..])).collect();
        let (size, lanes) = constant(result);
        assert_eq!(
            fold(opcode, &operands, (size, lanes.len())),
            Some((lanes, !case.ends_with('?'))),
            "{case}"
        );
    }
}

#[test]
fn every_portable_opcode_folds_extreme_operands_at_every_size() {
    const VENDORS: [&str; 14] = [
        "amd", "agx", "ir3", "pan", "mali", "mdg", "v3d", "vc4", "nv", "intel", "r600", "etna",
        "pco", "dxil",
    ];
    let extremes =
        [0, 1, 31, 64, 0x7c00, 0x7f80_0000, 0x8000_0000, 1 << 63, u64::MAX >> 1, u64::MAX];
    let (mut rng, mut missing) = (fastrand::Rng::with_seed(0), std::collections::BTreeSet::new());
    for row in include_str!("../src/ir/tables/alu.tsv").lines().skip(1) {
        let name = row.split('\t').next().unwrap();
        let info = AluOp::named(name).info().unwrap();
        for size in [1, 8, 16, 32, 64].repeat(6) {
            let bits = |fixed| if fixed == 0 { size } else { fixed };
            let lanes = |input: &nirscope_core::ir::Operand| {
                (0..input.components.max(1))
                    .map(|_| rng.choice(extremes).unwrap())
                    .collect::<Vec<_>>()
            };
            let lanes: Vec<_> = info.inputs.iter().map(lanes).collect();
            let operands: Vec<_> = info
                .inputs
                .iter()
                .zip(&lanes)
                .map(|(input, lanes)| (bits(input.bits), &lanes[..]))
                .collect();
            let folded = fold(
                name,
                &operands,
                (bits(info.output.bits), info.output.components.max(1).into()),
            );
            if folded.is_none() && !name.split('_').any(|word| VENDORS.contains(&word)) {
                missing.insert(name);
            }
        }
    }
    assert!(missing.is_empty(), "{missing:?}");
}
