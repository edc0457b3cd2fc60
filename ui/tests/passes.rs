//! `run`, `why` and `passes`, through the binary.

use serde_json::Value;
use std::io::Write;
use std::process::{Command, Stdio};

const SHADER: &str = "shader: MESA_SHADER_FRAGMENT
decl_var shader_in INTERP_MODE_SMOOTH none vec4 tint (VARYING_SLOT_COL0.xyzw, 0, 0)
decl_function main (0 params)

impl main {
    block b0:  // preds:
    32    %0 = deref_var &tint (shader_in vec4)
    32x4  %1 = @load_deref (%0) (access=none)
    32    %2 = load_const (0x00000000)
    32    %3 = @load_ubo (%2, %2) (access=none)
    32    %4 = fmul %1.x, %3
    32    %5 = fmul %3, %1.x
    32    %6 = fadd %4, %5
               @store_output (%6, %2) (base=0)
    block b1:
}

";

struct Ended {
    code: i32,
    out: String,
    err: String,
}

fn nirscope(args: &str, input: &str) -> Ended {
    let home = tempfile::tempdir().unwrap();
    let mut child = Command::new(env!("CARGO_BIN_EXE_nirscope"))
        .args(args.split(' '))
        .envs([("HOME", home.path()), ("XDG_CONFIG_HOME", home.path())])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A command that fails early closes its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ended { code: output.status.code().unwrap(), out, err }
}

fn json(args: &str, input: &str) -> Value {
    serde_json::from_str(&nirscope(&format!("{args} --json"), input).out).unwrap()
}

/// A log whose second step is `pass`, which gave `after`.
fn log(pass: &str, after: &str) -> String {
    format!("nir_lower_io\n{SHADER}{pass}\n{after}")
}

#[test]
fn run_prints_only_the_result() {
    let Ended { code, out, err } = nirscope("run - -p cse,dce", SHADER);
    assert_eq!((code, &*err), (0, ""));
    assert!(
        out.starts_with("shader:") && out.contains("fadd %4, %4") && !out.contains("%5"),
        "{out}"
    );
}

#[test]
fn invalid_output_is_shown_and_reported() {
    let Ended { code, out, err } =
        nirscope("run - -p lower_drawpixels(trim_coordinate=false),dce", SHADER);
    assert!(code == 2 && out.contains("drawpix"), "{out}");
    assert!(
        err.contains("is a fault") && err.contains("has a coordinate of 4 components"),
        "{err}"
    );
}

#[test]
fn bad_requests_are_refused() {
    let invalid = SHADER.replace("fadd %4, %5", "fadd %4, %9");
    for (args, input, message) in [
        ("run - -p gvn", SHADER, "there is no pass `gvn`"),
        ("run - -p cse", &invalid, "cse needs valid IR"),
        ("why - -p cse %77", SHADER, "no value %77"),
        ("why -", SHADER, "run a pass with -p"),
    ] {
        let Ended { code, out, err } = nirscope(args, input);
        assert!(code == 2 && out.is_empty() && err.contains(message), "{args}: {err}");
    }
}

#[test]
fn why_sums_up_by_root_cause() {
    insta::assert_snapshot!(nirscope("why - -p preamble", SHADER).out);
}

#[test]
fn why_lists_one_value_or_one_reason() {
    let merged = nirscope("why - -p cse %5", SHADER).out;
    assert!(merged.starts_with("[merged] %5 was merged into %4."), "{merged}");
    assert_eq!(nirscope("why - -p cse --reason merged", SHADER).out, merged);
    assert_eq!(nirscope("why - -p cse --all", SHADER).out.lines().count(), 8);
    let decision = &json("why - -p cse", SHADER)["decisions"][5];
    assert_eq!((&decision["value"], &decision["acted"]), (&"%5".into(), &true.into()));
}

#[test]
fn a_recorded_step_says_where_each_claim_comes_from() {
    let merged = nirscope("run - -p cse", SHADER).out;
    let claim = |pass, after: &str| {
        json("why - --step 1 %5", &log(pass, after))["decisions"][0]["claim"].clone()
    };
    assert_eq!(claim("nir_opt_cse", &merged), "explained");
    assert_eq!(claim("nir_opt_gvn", &merged), "observed");
    assert_eq!(claim("nir_opt_cse", ""), "disagrees");
    assert_eq!(claim("nir_opt_dce", ""), "explained");
}

#[test]
fn a_recorded_step_names_new_values_as_mesa_did() {
    let moved = nirscope("run - -p preamble(start_offset=4)", SHADER).out.replace("%7", "%70");
    let text = nirscope("why - --step 1 --all", &log("agx_nir_opt_preamble", &moved)).out;
    assert!(text.contains("slot 4") && text.contains("now reads %70 in place of %3"), "{text}");
    let text = nirscope("why - --step 1 --all", &log("nir_opt_preamble", &moved)).out;
    assert!(text.contains("could move") && !text.contains("saves"), "{text}");
}

#[test]
fn names_from_a_file_cannot_steer_the_terminal() {
    let text = nirscope("why - -p cse --all", &SHADER.replace("tint", "ti\u{7}\u{9b}nt")).out;
    assert!(text.contains("a deref of ti") && !text.contains(['\u{7}', '\u{9b}']), "{text:?}");
}

#[test]
fn passes_marks_the_faults() {
    let text = nirscope("passes", "").out;
    assert!(text.contains("avoid_bindless_handles=true  (true or false)  [fault]"), "{text}");
    assert_eq!(json("passes", "")["passes"].as_array().unwrap().len(), 21);
}
