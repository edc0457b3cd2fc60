//! What a pass did and what it refused, grouped by root cause.

use super::report::{Entry, Report, Rule, Weighed};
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
    report.verdict.iter().try_for_each(|verdict| line(out, verdict))?;
    rules(out, &report.rules)?;
    let disagrees = Some(Claim::Disagrees.to_string());
    let (disputed, entries): (Vec<_>, Vec<_>) =
        report.entries.iter().partition(|entry| entry.claim == disagrees);
    let with = |outcome| {
        entries.iter().copied().filter(|entry| entry.outcome == outcome).collect::<Vec<_>>()
    };
    section(out, "Our pass disagrees on", &disputed)?;
    section(out, "Acted on", &with(Outcome::Acted))?;
    section(out, "Refused", &with(Outcome::Refused))?;
    let untouched = with(Outcome::Untouched);
    if !untouched.is_empty() {
        let reasons = grouped(&untouched, |entry| entry.reason);
        let counts: Vec<_> =
            reasons.iter().map(|(code, group)| format!("{code} {}", group.len())).collect();
        line(out, format_args!("\nLeft alone {}: {}", untouched.len(), counts.join(", ")))?;
    }
    table(out, &report.candidates)
}

/// The largest group first.
fn grouped<'a, K: Ord>(
    entries: &[&'a Entry],
    key: impl Fn(&'a Entry) -> K,
) -> Vec<(K, Vec<&'a Entry>)> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    entries.iter().for_each(|&entry| groups.entry(key(entry)).or_default().push(entry));
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, group)| Reverse(group.len()));
    groups
}

fn section(out: &mut dyn Write, title: &str, entries: &[&Entry]) -> Result<()> {
    if !entries.is_empty() {
        line(out, format_args!("\n{title} {}", entries.len()))?;
    }
    for ((code, cause), group) in grouped(entries, |entry| (entry.reason, &entry.cause)) {
        let cause = cause.as_ref().map(|cause| format!(", because of {cause}")).unwrap_or_default();
        line(out, format_args!("  {code} {}{cause}", group.len()))?;
        group
            .iter()
            .take(EXAMPLES)
            .try_for_each(|entry| line(out, format_args!("    {}", entry.text)))?;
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

fn table(out: &mut dyn Write, candidates: &[Weighed]) -> Result<()> {
    if !candidates.is_empty() {
        line(out, format_args!("\n{:<34}   worth  rewrite cost  size  slot", "Candidate"))?;
    }
    for Weighed { value, opcode, worth, rewrite_cost, size, slot } in candidates {
        let (name, slot) =
            (format!("{value} = {opcode}"), slot.map_or("-".into(), |slot| slot.to_string()));
        line(
            out,
            format_args!("  {name:<32} {worth:>7.2} {rewrite_cost:>13.2} {size:>5} {slot:>5}"),
        )?;
    }
    Ok(())
}
