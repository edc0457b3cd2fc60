//! Says what a verdict means.

use nirscope_core::bisect::{Evidence, Finding, Judged, Judgement, Symptom, Verdict};
use nirscope_core::print::{counted, listed};

/// A verdict, and what it rests on.
pub fn spelled_out(judged @ Judged { judgement, .. }: &Judged) -> String {
    let verdict = match (&judgement.suspect, &judgement.cause) {
        (Some(symptom), Some(cause)) => {
            format!("This step is a suspect: {symptom}. It cannot be blamed, because {cause}.")
        }
        _ => in_a_sentence(judgement),
    };
    with_assumptions(verdict, judged)
}

/// Like `spelled_out`, but leaves out a wrong output, which is on the screen already.
pub fn beside_outputs(judged: &Judged) -> String {
    match judged.judgement.verdict.finding() {
        Some(finding) if matches!(finding.symptom, Symptom::Output { .. }) => {
            with_assumptions(finding_headline(finding) + ".", judged)
        }
        _ => spelled_out(judged),
    }
}

fn finding_headline(finding: &Finding) -> String {
    match finding.rewrite {
        Some(rewrite) => format!("Rewrite {rewrite} changes the results"),
        None => "This step changes the results".into(),
    }
}

fn with_assumptions(verdict: String, Judged { judgement, unlogged }: &Judged) -> String {
    let mut sentences = vec![verdict];
    if !judgement.assumed.is_empty() {
        let assumed = judgement.assumed.iter().map(|assumption| format!("that {assumption}"));
        sentences.push(format!("It is assumed {}.", listed(assumed)));
    }
    if !judgement.uncompared.is_empty() {
        sentences.push(format!("Not compared: {}.", listed(judgement.uncompared.iter().cloned())));
    }
    sentences.extend(unlogged.as_ref().map(ToString::to_string));
    sentences.join(" ")
}

fn in_a_sentence(judgement: &Judgement) -> String {
    match &judgement.verdict {
        Verdict::Same(_) if judgement.is_proven => {
            "The results are the same: each output is computed as it was.".into()
        }
        Verdict::SameCode => "The code is the same, apart from numbers and declarations.".into(),
        Verdict::Same(Evidence { inputs, reached, instructions }) => format!(
            "The results are the same on {}, which ran {reached} of the {instructions} instructions.",
            counted(*inputs, "input")
        ),
        Verdict::Unknown(cause) => format!("Cannot tell: {cause}."),
        Verdict::Differs(finding) => format!("{}: {}.", finding_headline(finding), finding.symptom),
    }
}
