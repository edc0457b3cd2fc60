//! What a pass did and what it refused, grouped by root cause.

use super::report::{Candidate, Explanation, Report, Rule};
use crate::text::line;
use nirscope_core::passes::{Claim, Outcome};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{Result, Write};

/// How many sentences stand for a group.
const EXAMPLES: usize = 3;

pub fn write(report: &Report, out: &mut dyn Write) -> Result<()> {
    let change = if report.change.is_empty() { "no change" } else { &report.change };
    line(out, format_args!("{}: {change}", report.pass))?;
    if let Some(verdict) = &report.verdict {
        line(out, verdict)?;
    }
    rules(out, &report.rules)?;
    let (disputed, undisputed): (Vec<_>, Vec<_>) =
        report.decisions.iter().partition(|decision| decision.claim == Some(Claim::Disagrees));
    let with_outcome = |outcome| {
        Vec::from_iter(undisputed.iter().copied().filter(|decision| decision.outcome == outcome))
    };
    section(out, "Our pass disagrees on", &disputed)?;
    section(out, "Acted on", &with_outcome(Outcome::Acted))?;
    section(out, "Refused", &with_outcome(Outcome::Refused))?;
    let untouched = with_outcome(Outcome::Untouched);
    if !untouched.is_empty() {
        let reasons = grouped(&untouched, |decision| decision.reason);
        let counts: Vec<_> =
            reasons.iter().map(|(code, group)| format!("{code} {}", group.len())).collect();
        line(out, format_args!("\nLeft alone {}: {}", untouched.len(), counts.join(", ")))?;
    }
    candidate_table(out, &report.candidates)
}

/// Groups decisions by a key, with the largest group first.
fn grouped<'a, K: Ord>(
    decisions: &[&'a Explanation],
    key: impl Fn(&'a Explanation) -> K,
) -> Vec<(K, Vec<&'a Explanation>)> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &decision in decisions {
        groups.entry(key(decision)).or_default().push(decision);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, group)| Reverse(group.len()));
    groups
}

fn section(out: &mut dyn Write, title: &str, decisions: &[&Explanation]) -> Result<()> {
    if !decisions.is_empty() {
        line(out, format_args!("\n{title} {}", decisions.len()))?;
    }
    for ((code, cause), group) in grouped(decisions, |decision| (decision.reason, &decision.cause))
    {
        let cause = cause.as_ref().map(|cause| format!(", because of {cause}")).unwrap_or_default();
        line(out, format_args!("  {code} {}{cause}", group.len()))?;
        for decision in group.iter().take(EXAMPLES) {
            line(out, format_args!("    {}", decision.text))?;
        }
        if group.len() > EXAMPLES {
            line(out, format_args!("    and {} more: --reason {code}", group.len() - EXAMPLES))?;
        }
    }
    Ok(())
}

fn rules(out: &mut dyn Write, rules: &[Rule]) -> Result<()> {
    if !rules.is_empty() {
        line(out, "\nRules")?;
    }
    for Rule { search, replace, times, source, soundness } in rules {
        let source = source.as_ref().map(|source| format!(", {source}")).unwrap_or_default();
        line(out, format_args!("  {times:>3}× {search} → {replace}  ({soundness}{source})"))?;
    }
    Ok(())
}

fn candidate_table(out: &mut dyn Write, candidates: &[Candidate]) -> Result<()> {
    if !candidates.is_empty() {
        line(out, format_args!("\n{:<34}   worth  rewrite cost  size  slot", "Candidate"))?;
    }
    for Candidate { value, opcode, worth, rewrite_cost, size, slot } in candidates {
        let name = format!("{value} = {opcode}");
        let slot = slot.map_or("-".into(), |slot| slot.to_string());
        line(
            out,
            format_args!("  {name:<32} {worth:>7.2} {rewrite_cost:>13.2} {size:>5} {slot:>5}"),
        )?;
    }
    Ok(())
}
