//! Finds a back end's IR and assembly between a log's snapshots, by the registers in their lines.

use crate::quote::looks_like_nir;
use nirscope_core::log::{Log, Snapshot};
use smol_str::SmolStr;

/// A text has at least this many lines of code, and ends after this many lines of anything else.
const MIN_CODE: usize = 3;
const MAX_OTHER: usize = 12;

/// How many other lines may lie between two of code in one listing.
const MAX_ASIDE: usize = 3;

const BLOCKS: &str = "back end IR";
const PLAIN: &str = "back end code";

/// The lines that only one kind of listing starts with.
const OPENERS: [(&str, &str); 5] = [
    ("block0 {", BLOCKS),
    ("BB0", PLAIN),
    ("; ModuleID", "LLVM IR"),
    ("Native code for ", "assembly"),
    ("disasm:", "assembly"),
];

/// What a program or Mesa's front ends print belongs to the next shader, if to any.
const SOURCES: [&str; 3] = ["GLSL", "SPIR-V", "TGSI"];

#[derive(Clone, Default)]
pub struct Backend {
    text: Option<OpenText>,
}

/// A back end's text whose end the scan has not reached yet.
#[derive(Clone)]
struct OpenText {
    name: SmolStr,
    place: Snapshot,
    lines_of_code: usize,
    /// How many lines have passed since the last of code, and whether one of them was blank.
    other_lines: usize,
    follows_blank: bool,
    is_closed_block: bool,
}

impl Backend {
    /// Whether the next line is in the middle of a listing, whatever it looks like.
    pub fn is_listing(&self) -> bool {
        self.text.as_ref().is_some_and(|text| {
            text.lines_of_code >= 2 && text.other_lines < MAX_ASIDE && !text.follows_blank
        })
    }

    /// Whether a listing may still go on, so that a lone word can be one of its opcodes.
    pub fn is_open(&self) -> bool {
        self.text.as_ref().is_some_and(|text| text.lines_of_code >= 2 && !text.is_source())
    }

    pub fn take_blank(&mut self) {
        if let Some(text) = &mut self.text {
            text.follows_blank = true;
        }
    }

    pub fn take_line(&mut self, line: &str, place: Snapshot, log: &mut Log) {
        if log.latest_shader().is_none() {
            return;
        }
        let opener = OPENERS.iter().find(|(start, _)| line.starts_with(start));
        let is_nir = !self.is_listing() && looks_like_nir(line);
        let is_code = opener.is_some()
            || !is_nir && is_machine_code(line)
            || self.is_listing() && is_bare(line);
        if let Some(name) = self.starts_text(line, opener.map(|(_, name)| *name), is_code) {
            self.finish(log);
            self.text = Some(OpenText::new(name, place.clone()));
        }
        let is_listing = self.is_listing();
        let Some(text) = &mut self.text else { return };
        if is_code {
            // An opener is evidence enough that a listing follows.
            text.lines_of_code += if opener.is_some() { 2 } else { 1 };
            text.other_lines = 0;
        } else {
            text.other_lines += 1;
        }
        if is_code || is_listing {
            text.place.bytes.end = place.bytes.end;
        }
        text.is_closed_block = line.starts_with('}');
        if is_code || line.ends_with('{') {
            text.follows_blank = false;
        }
        if text.other_lines > MAX_OTHER && !text.is_source() {
            self.finish(log);
        }
    }

    /// The name of the text that a line starts, if it starts one.
    fn starts_text<'a>(
        &self,
        line: &'a str,
        opened: Option<&'a str>,
        is_code: bool,
    ) -> Option<&'a str> {
        if opened.is_some() {
            // An opener right under a heading belongs to the text that the heading has named.
            let has_just_started =
                |text: &OpenText| text.lines_of_code <= 2 && text.other_lines <= 2;
            return if self.text.as_ref().is_some_and(has_just_started) { None } else { opened };
        }
        if !is_code {
            return is_heading(line).then(|| line.trim_end_matches(':'));
        }
        match &self.text {
            None => Some(PLAIN),
            Some(text) if text.is_closed_block && text.name == BLOCKS => Some("assembly"),
            Some(_) => None,
        }
    }

    pub fn finish(&mut self, log: &mut Log) {
        if let Some(text) = self.text.take()
            && text.lines_of_code >= MIN_CODE
            && !text.is_source()
            && let Some(shader) = log.latest_shader()
        {
            log.add_text(shader, &text.name, "", text.place);
        }
    }
}

impl OpenText {
    fn new(name: &str, place: Snapshot) -> Self {
        Self {
            name: name.into(),
            place,
            lines_of_code: 0,
            other_lines: 0,
            follows_blank: false,
            is_closed_block: false,
        }
    }

    fn is_source(&self) -> bool {
        SOURCES.iter().any(|language| self.name.contains(language))
    }
}

/// Such as `After Instruction Selection:` or `AFTER: ir3_cp`. A label has no space.
fn is_heading(line: &str) -> bool {
    line.len() <= 80
        && line.starts_with(char::is_uppercase)
        && (line.ends_with(':') && line.contains(' ') || line.starts_with("AFTER"))
}

/// A label, a comment or an opcode that has no operand.
fn is_bare(line: &str) -> bool {
    line.starts_with("/*") || !line.contains(' ') && !line.starts_with('}')
}

fn is_machine_code(line: &str) -> bool {
    if line.contains("= Op") || line.starts_with("Op") || line.ends_with('.') {
        return false;
    }
    let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '%' | '$' | '_'));
    let assigns_number = line
        .split_once(" = ")
        .is_some_and(|(left, _)| left.starts_with(char::is_numeric) && left.len() <= 24);
    let needed = if line.contains([',', '=']) { 1 } else { 2 };
    assigns_number || words.take(64).filter(|word| is_register(word)).count() >= needed
}

/// Such as `r0`, `g12`, `v3`, `r2l`, `%17` or `ssa_4`.
fn is_register(word: &str) -> bool {
    if word.strip_prefix('%').is_some_and(|name| !name.is_empty()) {
        return true;
    }
    let Some(start) = word.find(|c: char| c.is_ascii_digit()) else { return false };
    let (file, number) = word.split_at(start);
    matches!(
        file,
        "r" | "R" | "hr" | "g" | "v" | "s" | "u" | "t" | "rf" | "vgrf" | "$" | "$r" | "ssa_"
    ) && number.trim_end_matches(['l', 'h']).bytes().all(|byte| byte.is_ascii_digit())
}
