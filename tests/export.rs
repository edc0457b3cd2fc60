//! A shader or a finding in; a smaller one, or a test for Mesa, out.

mod common;

use common::{Case, cases, check_all, generate, shader};
use nirscope_core::bisect::{Finding, Settings, judge_pair, minimize, reduce};
use nirscope_core::export::{self, CppTest, Refusal};
use nirscope_core::interp::Inputs;
use nirscope_core::ir::{Target, validate};
use nirscope_core::print::text;
use std::ops::ControlFlow;

fn described(result: Result<CppTest, Refusal>) -> String {
    match result {
        Ok(CppTest { text, unchecked: Some(cause), .. }) => format!("{text}unchecked: {cause}"),
        Ok(test) => test.text,
        Err(refusal) => format!("refused: {refusal}"),
    }
}

fn finding_of(case: &Case) -> Finding {
    let [before, after] = case.sides.each_ref().map(|side| shader(side));
    let verdict = judge_pair(&before, &after, &Settings::default()).verdict;
    verdict.finding().unwrap_or_else(|| panic!("{}: {verdict:?}", case.title)).clone()
}

#[test]
fn snapshots() {
    let cases = cases(include_str!("exports/snapshots.txt"));
    check_all(&cases, |case| described(export::snapshot(&shader(&case.sides[0]), None)));
}

#[test]
fn findings() {
    check_all(&cases(include_str!("exports/findings.txt")), |case| {
        described(export::finding(&finding_of(case), case.title.split(' ').next(), None))
    });
}

#[test]
fn a_reduced_pair_keeps_what_the_change_depends_on() {
    let cases = cases(include_str!("exports/reductions.txt"));
    check_all(&cases, |case| text(&reduce(&finding_of(case)).unwrap().before));
}

#[test]
fn minimizing_shows_its_test_only_valid_shaders_and_ends_with_a_small_one() {
    let mut reduced = 0;
    for seed in 0..12 {
        let start = shader(&generate(seed, 20));
        if !text(&start).contains("fmul") {
            continue;
        }
        let smallest = minimize(&start, &Inputs::default(), &mut |candidate| {
            assert_eq!(validate(candidate, Target::Any), [], "seed {seed}");
            export::snapshot(candidate, None).unwrap();
            ControlFlow::Continue(text(candidate).contains("fmul"))
        });
        let printed = text(&smallest);
        assert!(printed.contains("fmul") && smallest.size() <= 4, "seed {seed}:\n{printed}");
        reduced += 1;
    }
    assert!(reduced >= 6, "only {reduced} shaders had a product");
}
