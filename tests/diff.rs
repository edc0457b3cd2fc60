//! Two shaders in, what changed out.

mod common;

use common::{cases, check_all, generate, shader};
use nirscope_core::diff::{Change, Diff, fingerprint};
use nirscope_core::passes::Pipeline;
use nirscope_core::print::{Side, text};

#[test]
fn accounts() {
    check_all(&cases(include_str!("diffs/cases.txt")), |case| {
        let diff = Diff::between(&shader(&case.sides[0]), &shader(&case.sides[1]));
        let lines =
            diff.rows().iter().filter(|row| row.change != Change::Same).map(|row| row.line());
        let accounts: Vec<_> = lines.map(|(side, line)| diff.account(side, line).text).collect();
        format!("[{}]\n{}", diff.counts(), accounts.join("\n"))
    });
}

/// Gives every value a number that starts with 1 and is one digit longer.
fn renumbered(text: &str) -> String {
    text.replace('%', "%1")
}

#[test]
fn structure_recovers_what_ids_know() {
    for (seed, pass) in (0..60).zip(["cse", "dce"].iter().cycle()) {
        let before = shader(&generate(seed, 40));
        let after = pass.parse::<Pipeline>().unwrap().run_each(&before, &mut drop).unwrap();
        let reread = shader(&renumbered(&text(&after)));
        assert_eq!(fingerprint(&after), fingerprint(&reread));
        let (known, found) =
            (Diff::of_run(&before, &after).counts(), Diff::between(&before, &reread).counts());
        assert_eq!(
            (found.added, found.moved, found.removed),
            (0, 0, known.removed),
            "{pass}, seed {seed}"
        );
    }
}

#[test]
fn rows_hold_every_line_of_unrelated_shaders_once_and_in_order() {
    for seed in 0..30 {
        let diff = Diff::between(&shader(&generate(seed, 30)), &shader(&generate(seed + 1, 30)));
        for side in [Side::Before, Side::After] {
            let shown: Vec<_> = diff.rows().iter().filter_map(|row| row.side(side)).collect();
            assert_eq!(shown, diff.shader(side).lines(), "seed {seed}");
            for line in shown {
                let back =
                    diff.counterpart(side, line).map(|other| diff.counterpart(side.other(), other));
                assert!(back.is_none_or(|back| back == Some(line)), "seed {seed}");
                assert_eq!(diff.marks(side, line).len(), diff.printer(side).tokens(line).len());
            }
        }
    }
}
