//! A command's progress on stderr. It shows only on a terminal.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

pub fn bar(activity: &str, count: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template(&format!("{activity} {{wide_bar}} {{pos}}/{{len}}"))?;
    Ok(ProgressBar::new(count as u64).with_style(style))
}
