//! `export`: a snapshot or a finding as a C++ test for Mesa.

use super::inquiry::Inquiry;
use crate::files::{LogFile, disk};
use crate::mesa::{MesaBuild, process};
use crate::reduction::RealPass;
use crate::settings::Config;
use crate::{Status, text};
use anyhow::{Context, Result, bail, ensure};
use nirscope_core::diff::{Change, Diff, Row, fingerprint};
use nirscope_core::export::{self, BLANK, Test};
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
    inquiry: Inquiry,
    /// Write the test to this file [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Overwrite that file if it exists
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    real: RealPass,
}

pub fn run(args: Args, config: &Config, out: &mut dyn Write) -> Result<Status> {
    if let Some(path) = &args.output {
        disk::ensure_writable(path, args.force)?;
    }
    let (build, run) = (args.real.open()?, args.real.run.as_deref());
    let mut status = Status::Done;
    let test = if args.inquiry.names_finding() {
        let Some((at, finding)) = args.inquiry.find(config, out)? else {
            return Ok(Status::Interrupted);
        };
        let (pass, size) = (at.pass.as_deref(), finding.before.size());
        if let Some(build) = &build {
            let reproducer = args.real.reduce(build, pass, &finding)?;
            text::remark(reproducer.summary(&at, size));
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
        let shader = args.inquiry.snapshot()?;
        let test = export::snapshot(&shader, run).context("cannot export the shader")?;
        if let Some(build) = &build {
            prove(build, &shader)?;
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

fn prove(build: &MesaBuild, shader: &Arc<Shader>) -> Result<()> {
    let run = build
        .print(&export::snapshot(shader, Some("nir_print_shader(b->shader, stdout);"))?.text)?;
    let complaint =
        run.output.lines().find(|line| line.contains("error:") || line.contains("Assertion"));
    ensure!(
        run.status.success(),
        "the test {}: {}",
        process::fate(run.status),
        complaint.unwrap_or("it gave no cause").trim()
    );
    let printed = LogFile::of_text("the test's output", &run.output).recording(0)?.load(0).shader;
    if fingerprint(&printed) == fingerprint(shader) {
        return Ok(());
    }
    let diff = Diff::between(shader, &printed);
    let is_other = |row: &&Row| row.change != Change::Same && row.line().1.instr().is_some();
    let first = diff.rows().iter().find(is_other);
    let [ours, theirs] = [Side::Before, Side::After].map(|side| {
        let line = first.and_then(|row| row.side(side));
        line.map_or("nothing".into(), |line| format!("`{}`", diff.printer(side).line(line).trim()))
    });
    bail!("that Mesa prints {theirs} for {ours}. Is the dump of another release?")
}

fn remark_on_blanks(test: &Test) {
    if let Some(cause) = &test.unchecked {
        text::remark(format_args!("The test checks no output, since {cause}."));
    }
    if test.blanks > 0 {
        let lines = counted(test.blanks, "line");
        text::remark(format_args!("`{BLANK}` marks {lines} for what the dump does not say."));
    }
}
