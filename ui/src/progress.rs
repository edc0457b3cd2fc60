//! A command's progress on stderr, which shows only on a terminal.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::time::Duration;

pub fn bar(activity: &str, count: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template(&format!("{activity} {{wide_bar}} {{pos}}/{{len}}"))?;
    Ok(ProgressBar::new(count as u64).with_style(style))
}

/// A spinner for work of unknown length, which is cleared when it is dropped.
pub fn spinner(activity: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner.with_message(activity)
}
