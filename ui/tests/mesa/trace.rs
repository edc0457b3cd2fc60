//! A small driver in C in; the steps that a trace of it finds out.

use crate::Folder;

const STEPS: &str = "initial_state* nir_opt_idle nir_opt_negate* nir_shader_clone* nir_opt_idle";

fn built() -> Folder {
    let folder = Folder::with(&[
        ("driver.c", include_str!("../data/driver.c")),
        ("application.c", include_str!("../data/application.c")),
    ]);
    let build = r#"echo '{ global: compile; local: *; };' > exports
        cc -shared -fPIC -Wl,--version-script=exports -o libgallium-test.so driver.c &&
        cc -pthread application.c -ldl"#;
    folder.says(build, 0, "");
    folder
}

/// The steps of the one shader, with `*` on those that have a snapshot.
fn traced(folder: &Folder, settings: &str, way: &str) -> String {
    folder.says(
        &format!("{settings} nirscope record --trace -f -o log -- ./a.out {way}"),
        0,
        "1 shader",
    );
    let listed = folder.says("nirscope list log --json", 0, "");
    let listed: serde_json::Value = serde_json::from_str(&listed).unwrap();
    let word = |step: &serde_json::Value| {
        let mark = match (step["line"].is_null(), step["skipped"] == true) {
            (_, true) => "(skipped)",
            (true, _) => "",
            (false, _) => "*",
        };
        format!("{}{mark}", step["pass"].as_str().unwrap())
    };
    Vec::from_iter(listed["shaders"][0]["steps"].as_array().unwrap().iter().map(word)).join(" ")
}

#[test]
fn passes_are_found_in_any_thread_or_child() {
    let folder = built();
    for way in ["plain", "thread", "fork"] {
        assert_eq!(traced(&folder, "", way), STEPS, "{way}");
        folder.says("cat log", 0, "the helper says y");
    }
}

#[test]
fn a_copy_is_compared_with_what_it_was_copied_from() {
    let folder = built();
    traced(&folder, "", "plain");
    let text = folder.says("nirscope bisect log", 1, "nir_opt_negate changes the results");
    assert!(text.contains(" 1 changed the results"), "{text}");
    folder.says("nirscope diff log --step 3", 0, "");
}

#[test]
fn a_pass_can_be_skipped() {
    let steps = traced(&built(), "NIR_SKIP=nir_opt_negate", "plain");
    assert_eq!(steps, STEPS.replace("negate*", "negate(skipped)"));
}

#[test]
fn a_crash_leaves_the_steps_up_to_it() {
    assert_eq!(traced(&built(), "", "crash"), format!("{STEPS} nir_lower_fatally"));
}

#[test]
fn symbols_can_lie_in_a_file_of_their_own() {
    let folder = built();
    let split = "objcopy --only-keep-debug libgallium-test.so symbols &&
        objcopy --strip-all --add-gnu-debuglink=symbols libgallium-test.so";
    folder.says(split, 0, "");
    assert_eq!(traced(&folder, "", "plain"), STEPS);
    folder.says("rm symbols; nirscope record --trace -o bare -- ./a.out plain", 2, "no NIR");
    folder.says("cat bare", 0, "libgallium-test.so has no symbols");
}
