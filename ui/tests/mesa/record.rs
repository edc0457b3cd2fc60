//! `record` of shell commands that print a log.

use crate::Folder;

fn folder() -> Folder {
    Folder::with(&[("log", &format!("nir_opt_cse\n{}", include_str!("../data/copy.nir")))])
}

#[test]
fn the_name_says_how_a_log_is_compressed() {
    let folder = folder();
    for (name, magic) in [("a.zst", "28 b5"), ("a.gz", "1f 8b"), ("a.log", "23 20")] {
        folder.says(&format!("nirscope record -o {name} -- cat log"), 0, "1 shader, 1 pass");
        folder.says(&format!("od -An -tx1 -N2 {name}"), 0, magic);
        folder.says(&format!("nirscope list {name} --shader 0"), 0, "nir_opt_cse");
    }
}

#[test]
fn a_log_can_go_to_a_pipe() {
    let folder = folder();
    folder.says(
        "nirscope record -o - -- cat log | grep -v '^#' | cmp - log && test ! -e ./-",
        0,
        "stdout: 1",
    );
    folder.says(
        "mkfifo p; nirscope record -o p -- cat log & grep -v '^#' p | cmp - log && wait $!",
        0,
        "p: 1",
    );
    folder.says("nirscope record -o - -- yes | head -n 9", 0, "y\ny");
}

#[test]
fn a_program_that_does_not_start_costs_no_earlier_log() {
    let folder = folder();
    folder.says("nirscope record -f -o log -- ./absent", 2, "./absent: there is no such file");
    folder.says("nirscope record -f -o log -- ./log", 2, "it is not an executable file");
    folder.says("nirscope record -o log -- true", 2, "--force");
    folder.says("head -n 1 log", 0, "nir_opt_cse");
}

#[test]
fn a_crash_is_named() {
    let folder = folder();
    let early = "nirscope record -o a -- sh -c 'echo no display; kill -SEGV $$'";
    folder.says(early, 2, "was killed by SIGSEGV before Mesa printed any NIR");
    let late = "nirscope record -o b -- sh -c 'cat log; kill -ABRT $$'";
    folder.says(late, 0, "was killed by SIGABRT, with nir_opt_cse as the last pass");
}

#[cfg(target_os = "linux")]
#[test]
fn the_program_ends_with_record() {
    // The last `cat` ends only when no process has the pipe open any more.
    for (signal, program) in
        [("TERM", "sleep 600 & echo up >&3; wait"), ("KILL", "echo up >&3; exec sleep 600")]
    {
        let script = format!(
            "mkfifo p; nirscope record -o a -- sh -c 'exec 3> p; {program}' &
            exec 4< p; read line <&4; kill -{signal} $!; timeout 60 cat <&4 && echo ended"
        );
        folder().says(&script, 0, "ended");
    }
}

#[test]
fn a_program_with_address_sanitizer_runs() {
    let folder = folder();
    let build = r#"echo 'int system(); int main() { return system("cat log"); }' > a.c
        cc -fsanitize=address a.c && ./a.out"#;
    if folder.run(build).0 != 0 {
        return eprintln!("skipped: AddressSanitizer does not work here");
    }
    folder.says("nirscope record -o a -- ./a.out", 0, "1 shader, 1 pass");
}
