//! `man`: one page that covers every command.

use crate::Status;
use anyhow::Result;
use clap::Command;
use clap_mangen::Man;
use std::io::Write;

const EXIT_STATUS: &str = ".SH \"EXIT STATUS\"
.TP\n0\nDone, and nothing was found.
.TP\n1\n\\fBcheck\\fR, \\fBdiff\\fR or \\fBbisect\\fR found something, or \\fBdoctor\\fR found no driver that shows NIR.
.TP\n2\nThe command could not do its job.
.TP\n125\n\\fBbisect\\fR could compare no step that changed the code, or has a suspect under \\fB--strict\\fR.
.TP\n130\n\\fBrecord\\fR was interrupted, or \\fBbisect\\fR or \\fBreduce\\fR before it had a finding.
";

pub fn run(command: Command, out: &mut dyn Write) -> Result<Status> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let page = Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    page.render_options_section(out)?;
    writeln!(out, ".SH COMMANDS")?;
    for subcommand in command.get_subcommands() {
        let page = Man::new(subcommand.clone());
        let mut text = Vec::new();
        page.render_synopsis_section(&mut text)?;
        page.render_description_section(&mut text)?;
        page.render_options_section(&mut text)?;
        writeln!(out, ".SS {}", subcommand.get_name())?;
        // The sections of its own page become paragraphs.
        for line in str::from_utf8(&text)?.lines() {
            writeln!(out, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
    }
    write!(out, "{EXIT_STATUS}")?;
    Ok(Status::Done)
}
