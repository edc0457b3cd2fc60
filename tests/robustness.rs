//! Shaders at and past the limits, and valid ones that no compiler would write.

use nirscope_core::interp::{Inputs, evaluate};
use nirscope_core::passes::Pipeline;
use nirscope_parser::parse;
use std::panic::catch_unwind;

fn shader(declarations: &str, code: &str) -> String {
    format!(
        "shader: MESA_SHADER_FRAGMENT\n{declarations}decl_function main (0 params)\n\
        impl main {{\nblock b0:\n{code}}}\n"
    )
}

fn first_error(text: &str) -> String {
    parse(text).errors().next().map(|error| error.message.clone()).unwrap_or_default()
}

fn stopped(text: &str) -> Option<String> {
    evaluate(&[&parse(text).shader], &Inputs::default()).unwrap().remove(0).stopped
}

#[test]
fn each_limit_on_a_snapshot_is_named() {
    let casts = |count| {
        let cast = |i| format!("32 %{} = deref_cast (uint *)%{i} (global uint)\n", i + 1);
        shader("", &format!("32 %0 = undefined\n{}", String::from_iter((0..count).map(cast))))
    };
    assert_eq!(first_error(&casts(256)), "");
    let cases = [
        (casts(257), "the limit of 256 derefs"),
        (shader("", &("loop {\n".repeat(20_001) + &"}\n".repeat(20_001))), "20,000 levels"),
        (shader(&"a\n".repeat(500_000), ""), "500,000 lines"),
        (shader(&("a".repeat(5 << 20) + "\n"), ""), "the limit of 4 MiB"),
    ];
    for (text, limit) in cases {
        assert!(first_error(&text).contains(limit), "{limit}: {}", first_error(&text));
    }
}

#[test]
fn a_name_is_not_declared_again_amid_the_code() {
    let declaration = "decl_var INTERP_MODE_NONE none float a\n";
    let code = format!("32 %0 = deref_var &a (function_temp float)\n{declaration}");
    assert_eq!(
        first_error(&shader("", &format!("{declaration}{code}"))),
        "expected a new name, or the declaration before the code"
    );
}

#[test]
fn a_derivative_is_as_wide_as_its_source() {
    let derivative = |size| shader("", &format!("32 %0 = undefined\n{size} %1 = @ddy (%0)\n"));
    assert_eq!(first_error(&derivative("32")), "");
    assert_eq!(
        first_error(&derivative("32x2")),
        "%1 has sources of widths [1], but @ddy takes [2]"
    );
}

#[test]
fn a_copy_of_a_huge_array_runs_out_of_memory_in_good_order() {
    let ty = "vec4[65536][1048576]";
    let declarations =
        ["a", "b"].map(|name| format!("decl_var shader_temp INTERP_MODE_NONE none {ty} {name}\n"));
    let code = format!(
        "32 %0 = deref_var &a (shader_temp {ty})\n32 %1 = deref_var &b (shader_temp {ty})\n\
        @copy_deref (%0, %1) (dst_access=none, src_access=none)\n"
    );
    let cause = stopped(&shader(&declarations.concat(), &code)).unwrap();
    assert_eq!(cause, "it needs more memory than the interpreter's limit");
}

/// `%0` to `%3` are constants at the edges of their range.
fn extremes(bits: u32, width: usize) -> String {
    let ones = u64::MAX >> (64 - bits);
    let lanes = |value: u64| match bits {
        1 => vec![(value != 0).to_string(); width],
        _ => vec![format!("{value:#x}"); width],
    };
    let constants = [ones, ones / 2 + 1, ones / 2, 0].into_iter().zip(0..).map(|(value, id)| {
        format!("{bits}x{width} %{id} = load_const ({})\n", lanes(value).join(", "))
    });
    constants.collect()
}

/// Runs and folds those that are valid, and gives how many were.
fn run_all(codes: impl Iterator<Item = String>) -> usize {
    let folding: Pipeline = "constant_folding".parse().unwrap();
    let (mut valid, mut panicked) = (0, Vec::new());
    for code in codes {
        let shader = parse(&shader("", &code));
        if shader.errors().next().is_none() {
            valid += 1;
            let run = std::panic::AssertUnwindSafe(|| {
                evaluate(&[&shader.shader], &Inputs::default()).unwrap();
                folding.run(&shader.shader);
            });
            panicked.extend(catch_unwind(run).is_err().then_some(code));
        }
    }
    assert!(panicked.is_empty(), "{}", panicked.join("\n"));
    valid
}

/// Each name of a table with its other columns, at each bit size.
fn rows(table: &str) -> impl Iterator<Item = (Vec<&str>, u32)> {
    let rows = table.lines().skip(1).map(|row| Vec::from_iter(row.split('\t')));
    rows.flat_map(|row| [1, 8, 16, 32, 64].map(|bits| (row.clone(), bits)))
}

#[test]
fn every_alu_opcode_takes_extreme_values_at_every_size() {
    let table = include_str!("../src/ir/tables/alu.tsv");
    let codes = rows(table).map(|(row, bits)| {
        let sized = |ty: &str| {
            let [size, width] = [1, 2].map(|n| ty.split(':').nth(n).unwrap().parse().unwrap());
            (if size == 0 { bits } else { size }, width.max(1) as usize)
        };
        let mut code = String::new();
        for round in 0..16 {
            let mut sources = Vec::new();
            for (position, (size, width)) in row[2].split(',').map(sized).enumerate() {
                let ones = u64::MAX >> (64 - size);
                let value = [ones, ones / 2 + 1, ones / 2, 0][round >> (position.min(1) * 2) & 3];
                let lane = if size == 1 { (value != 0).to_string() } else { format!("{value:#x}") };
                let (id, lanes) = (round * 20 + position, vec![lane; width].join(", "));
                code += &format!("{size}x{width} %{id} = load_const ({lanes})\n");
                sources.push(format!("%{id}"));
            }
            let ((size, width), id) = (sized(row[1]), round * 20 + 19);
            code += &format!("{size}x{width} %{id} = {} {}\n", row[0], sources.join(", "));
        }
        code
    });
    assert_eq!(run_all(codes), rows(table).count());
}

#[test]
fn every_intrinsic_takes_extreme_values_at_every_size() {
    let table = include_str!("../src/ir/tables/intrinsics.tsv");
    let codes = rows(table).flat_map(|(row, bits)| {
        let signature = row[1].split('|').next().unwrap();
        let widths = Vec::from_iter(signature.split(',').flat_map(str::parse::<i32>));
        let cases = [(1, "0", 0), (4, "-1", 1), (16, "2147483647", 2), (1, "4294967295", 3)];
        cases.map(|(free, number, value)| {
            let mut code = extremes(bits, free);
            let mut sources = Vec::new();
            // The last case leaves the sources out, which a driver's own intrinsics may.
            for (id, &width) in
                (5..).zip(&widths).filter(|_| value < 3 || !row[0].ends_with("_ir3"))
            {
                let width = if width > 0 { width as usize } else { free };
                let lanes =
                    vec![format!("%{value}{}", ["", ".x", ".a"][free.ilog2() as usize / 2]); width];
                let op = if width == 1 { "mov".into() } else { format!("vec{width}") };
                code += &format!("{bits}x{width} %{id} = {op} {}\n", lanes.join(", "));
                sources.push(format!("%{id}"));
            }
            let result =
                if row[2] == "-" { String::new() } else { format!("{bits}x{free} %99 = ") };
            let keys = ["base", "range", "range_base", "component", "param_idx", "stream_id"];
            let indices = keys.map(|key| format!("{key}={number}")).join(", ");
            let rest = format!("atomic_op=iadd, io location=VARYING_SLOT_VAR0 slots={number}");
            format!("{code}{result}@{} ({}) ({indices}, {rest})\n", row[0], sources.join(", "))
        })
    });
    assert!(run_all(codes) > rows(table).count() * 3);
}
