//! `export`: a snapshot or a finding as a C++ test for Mesa.

use super::finding_search::FindingSearch;
use crate::files::{LogFile, disk};
use crate::mesa::{MesaBuild, process};
use crate::reduction::RealPass;
use crate::settings::Config;
use crate::{Status, text};
use anyhow::{Context, Result, bail, ensure};
use nirscope_core::diff::{Change, Diff, fingerprint};
use nirscope_core::export::{self, BLANK, CppTest};
use nirscope_core::ir::Shader;
use nirscope_core::print::{Side, counted};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(clap::Args)]
#[command(
    mut_arg("finding", |flag| flag.help("Export this finding, counted from 1, in place of a snapshot")),
    mut_arg("mesa_build", |flag| flag.help(
        "The folder that Mesa was built in: reduce a finding against its pass, or check that a snapshot's test builds that snapshot"
    )),
)]
pub struct Args {
    #[command(flatten)]
    search: FindingSearch,
    /// Write the test to this file [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Overwrite that file if it exists
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    real_pass: RealPass,
}

pub fn run(args: Args, config: &Config, out: &mut dyn Write) -> Result<Status> {
    if let Some(path) = &args.output {
        disk::ensure_writable(path, args.force)?;
    }
    let build = args.real_pass.open_build()?;
    let run = args.real_pass.run.as_deref();
    let mut status = Status::Done;
    let test = if args.search.names_finding() {
        let Some((location, finding)) = args.search.find(config, out)? else {
            return Ok(Status::Interrupted);
        };
        let pass = location.pass.as_deref();
        let size = finding.before.size();
        if let Some(build) = &build {
            let reproducer = args.real_pass.reduce(build, pass, &finding)?;
            text::remark(reproducer.summary(&location, size));
            status = Status::interrupted_if(reproducer.is_interrupted);
            reproducer.test
        } else {
            let test = export::finding(&finding, pass, run).context("cannot export the shader")?;
            text::remark(format_args!(
                "The test has all {size} instructions, since fewer may not trigger the pass. --mesa-build cuts it down."
            ));
            test
        }
    } else {
        let shader = args.search.snapshot()?;
        let test = export::snapshot(&shader, run).context("cannot export the shader")?;
        if let Some(build) = &build {
            check_round_trip(build, &shader)?;
            text::remark("That Mesa builds the shader, validates it, and prints the same code.");
        }
        test
    };
    match &args.output {
        Some(path) => disk::save(path, &test.text, args.force)?,
        None => out.write_all(test.text.as_bytes())?,
    }
    remark_on_blanks(&test);
    Ok(status)
}

/// Checks that the exported test builds the very shader that it was made from.
fn check_round_trip(build: &MesaBuild, shader: &Arc<Shader>) -> Result<()> {
    let test = export::snapshot(shader, Some("nir_print_shader(b->shader, stdout);"))?;
    let run = build.print(&test.text)?;
    let error =
        run.output.lines().find(|line| line.contains("error:") || line.contains("Assertion"));
    ensure!(
        run.status.success(),
        "the test {}: {}",
        process::describe_exit(run.status),
        error.unwrap_or("it gave no cause").trim()
    );
    let printed = LogFile::of_text("the test's output", &run.output).recording(0)?.load(0).shader;
    if fingerprint(&printed) == fingerprint(shader) {
        return Ok(());
    }
    let diff = Diff::between(shader, &printed);
    let first_change = diff.rows().iter().find(|row| {
        let (_, line) = row.line();
        row.change != Change::Same && line.instr().is_some()
    });
    let [ours, theirs] =
        [Side::Before, Side::After].map(|side| match first_change.and_then(|row| row.side(side)) {
            Some(line) => format!("`{}`", diff.printer(side).line(line).trim()),
            None => "nothing".into(),
        });
    bail!("that Mesa prints {theirs} for {ours}. Is the dump of another release?")
}

fn remark_on_blanks(test: &CppTest) {
    if let Some(cause) = &test.unchecked {
        text::remark(format_args!("The test checks no output, since {cause}."));
    }
    if test.blanks > 0 {
        let lines = counted(test.blanks, "line");
        text::remark(format_args!("`{BLANK}` marks {lines} for what the dump does not say."));
    }
}
