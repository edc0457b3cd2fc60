//! `reduce`: a finding as a small log of two snapshots.

use super::inquiry::{Extent, Inquiry, Judged};
use crate::settings::Config;
use crate::{Status, report, text};
use anyhow::{Context, Result};
use nirscope_core::bisect::reduce;
use std::io::Write;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inquiry: Inquiry,
}

pub fn run(args: Args, config: &Config, out: &mut dyn Write) -> Result<Status> {
    let scan = args.inquiry.scan(config, Extent::UpToChosenFinding, out, |_, _| Ok(()))?;
    let (Judged { at, .. }, finding) = match scan.chosen() {
        Err(error) if scan.is_interrupted => {
            text::remark(error);
            return Ok(Status::Interrupted);
        }
        chosen => chosen?,
    };
    let reduced = reduce(finding).with_context(|| {
        format!("only differing results can be reduced, but {}", finding.symptom)
    })?;
    let log = report::reduced_log(at, &reduced);
    write!(out, "{}", text::printable(&log))?;
    let [a, b, c, d] =
        [&finding.before, &finding.after, &reduced.before, &reduced.after].map(|s| s.size());
    let pass = at.pass_or_not();
    text::remark(format_args!(
        "{pass}: from {a} and {b} instructions to {c} and {d}; {}",
        reduced.symptom
    ));
    if !report::still_differs(&log) {
        text::remark(
            "`bisect` does not find this by itself: pin the input that the log starts with",
        );
    }
    Ok(Status::Done)
}
