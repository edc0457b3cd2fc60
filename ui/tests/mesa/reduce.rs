//! Reducing against a command, and against a Mesa build.

use crate::Folder;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples");

/// Stands in for the compiler and for Mesa's `nir_opt_cse`. The "test" that it links prints the
/// logged miscompile if the source has two products, and checks fail if the source runs the pass.
const COMPILER: &str = r#"
echo "$@" >> "$HOME/compiles"
for word; do
    [ "$last" = -o ] && output=$word
    case $word in */test.cpp) source=$word;; esac
    last=$word
done
if [ -z "$source" ]; then
    touch "$output"
elif grep -q broken "$source"; then
    echo "test.cpp:9: error: broken" >&2; exit 1
elif grep -q EXPECT "$source"; then
    printf '#!/bin/sh\nexit %s\n' "$(grep -c 'nir_opt_cse(' "$source")" > "$output"
elif [ "$(grep -c fmul "$source")" -ge 2 ] && grep -q 'nir_opt_cse(' "$source"; then
    printf '#!/bin/sh\ncat "$HOME/small.log"\n' > "$output"
else
    printf '#!/bin/sh\n' > "$output"
fi
chmod +x "$output"
"#;

const COMMANDS: &str = r#"[{"file": "../src/compiler/nir/nir.c",
    "command": "cc -Iinclude '-DNAME=\"a b\"' -std=c11 -o nir.o -c ../src/compiler/nir/nir.c"}]"#;

fn with_build() -> Folder {
    let folder = Folder::with(&[("cxx", COMPILER), ("compile_commands.json", COMMANDS)]);
    let setup = format!(
        "cp {SAMPLES}/miscompile.softpipe.log.zst log; nirscope reduce log > small.log
        mkdir -p build/src/compiler/nir; mv compile_commands.json build"
    );
    folder.says(&setup, 0, "may not trigger the pass");
    folder
}

#[test]
fn a_command_decides_what_is_kept() {
    let folder = Folder::with(&[]);
    let reduce = |command| format!("nirscope reduce {SAMPLES}/cse.nir --keep-if '{command}'");
    let kept = folder.says(&reduce("grep -q @load_ssbo"), 0, "from 21 instructions to ");
    assert!(kept.matches("@load_ssbo").count() == 1 && !kept.contains("fmul"), "{kept}");
    folder.says(&reduce("echo no; false"), 2, "but it ended with exit code 1\n    no");
}

#[test]
fn ctrl_c_gives_the_smallest_shader_so_far() {
    let folder = Folder::with(&[("test", "[ -e ran ] && kill -INT $1 && sleep 9; touch ran")]);
    let reduce = format!("nirscope reduce {SAMPLES}/cse.nir --keep-if 'sh test $PPID'");
    folder.says(&reduce, 130, "impl main");
}

#[test]
fn a_build_is_checked_before_the_search() {
    let folder = with_build();
    folder.says("nirscope reduce absent --mesa-build .", 2, "no folder that Mesa was built in");
    folder.says("nirscope reduce absent --mesa-build build", 2, "run `ninja -C build`");
    folder.says("nirscope bisect absent --report no/bug.md", 2, "cannot write no/bug.md");
    folder.says("nirscope export absent -o build", 2, "cannot write build: it is a folder");
}

#[test]
fn the_real_pass_decides_what_the_test_holds() {
    let folder = with_build();
    let with = |words: &str| {
        format!(
            "touch build/src/compiler/nir/libnir.a; CXX='sh {}/cxx' nirscope {words} --mesa-build build",
            folder.0.path().display()
        )
    };
    let test = folder.says(&with("export log --finding 1"), 0, "nir_opt_cse still goes wrong on ");
    assert!(
        test.contains("EXPECT_NEAR(memory[\"color[3]\"]") && !test.contains("mending"),
        "{test}"
    );
    folder.says("cat compiles", 0, "-std=c++20 -w -Iinclude -DNAME=\"a b\" -I ");
    folder.says(&with("reduce log --run 'nir_opt_dce(b->shader);'"), 2, "does not miscompile");
    folder.says(&with("reduce log --run broken"), 2, "test.cpp:9: error: broken");
    folder.says(&with("bisect log --report bug.md"), 1, "changes the results");
    folder.says("cat bug.md", 0, "The pass does this to the shader of the test below.");
}

#[test]
fn a_report_says_how_the_log_was_recorded() {
    let folder = with_build();
    folder.says("nirscope record --final -o run.log -- cat 'small.log' /dev/null", 0, "1 shader");
    let report = "nirscope bisect run.log --report bug.md; cat bug.md";
    folder.says(report, 0, "\ncommand   cat small.log /dev/null\n");
}

#[test]
fn a_report_leads_with_the_diff_and_names_the_line_and_the_rule() {
    let shader = |code: &str| {
        format!(
            "shader: MESA_SHADER_COMPUTE\nimpl main {{\nblock b0:\n32 %0 = load_const (0x00000000)
            32 %1 = @load_ssbo (%0, %0) (access=none, align_mul=4, align_offset=0)
            // 0x64 halve.comp:6:0\n{code}
            @store_ssbo (%3, %0, %0) (wrmask=x, access=none, align_mul=4, align_offset=0)
            block b1:\n}}\n"
        )
    };
    let before = shader("32 %2 = ineg %1\n32 %3 = iabs %2");
    let after = shader("32 %2 = ineg %1\n32 %3 = mov %1");
    let folder =
        Folder::with(&[("log", &format!("nir_opt_dce\n{before}nir_opt_algebraic\n{after}"))]);
    let report = folder.says("nirscope bisect log --report bug.md > /dev/null; cat bug.md", 0, "");
    assert_eq!(report.lines().nth(4), Some("```diff"), "{report}");
    for wanted in
        ["source    halve.comp:6", "rule      iabs(ineg(a)) → a\n", "nir_opt_algebraic(b->shader);"]
    {
        assert!(report.contains(wanted), "no `{wanted}` in {report}");
    }
}

/// `NIRSCOPE_MESA_BUILD` names the folder that a Mesa 26.0 was built in.
#[test]
fn a_real_mesa_builds_the_samples() {
    let Ok(build) = std::env::var("NIRSCOPE_MESA_BUILD") else {
        return eprintln!("skipped, since NIRSCOPE_MESA_BUILD is not set");
    };
    for sample in ["lower_var_copies.nir", "dce.nir", "copy_prop.nir", "constant_folding.nir"] {
        let export = format!("nirscope export {SAMPLES}/{sample} --mesa-build '{build}'");
        Folder::with(&[]).says(&export, 0, "prints the same code");
    }
}
