//! Plain words for each part of a line of NIR, and for Mesa's passes.
//!
//! A row of `opcodes.tsv` or `passes.tsv` is some names with spaces between, a tab, and their text.
//! A row of `words.tsv` starts with one more column, the kind of word, and has commas between names.
//! A row of `complaints.tsv` has parts of the validator's conditions, with ` | ` between.
//! The first row that fits counts.

mod declarations;

use crate::ir::{AluInfo, Attribute, Instr, IntrinsicInfo, Key, Op, Operand, Shape, Swizzle};
use crate::print::{Class, Line, Printer, Token, counted, listed};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

type Entries = LazyLock<FxHashMap<&'static str, &'static str>>;

static OPCODES: Entries = LazyLock::new(|| entries(include_str!("opcodes.tsv")));
static PASSES: Entries = LazyLock::new(|| entries(include_str!("passes.tsv")));

fn entries(table: &'static str) -> FxHashMap<&'static str, &'static str> {
    let rows = table.lines().filter_map(|row| row.split_once('\t'));
    rows.flat_map(|(names, text)| names.split(' ').map(move |name| (name, text))).collect()
}

/// The first column of `words.tsv`.
#[derive(Clone, Copy)]
enum WordKind {
    Keyword,
    Flag,
    Mode,
    Role,
    Key,
    Access,
    Qualifier,
    Stage,
    Slot,
    Type,
}

impl WordKind {
    fn meaning(self, word: &str) -> Option<&'static str> {
        self.first_row(|name| name == word)
    }

    /// The meaning of the first row that names a part of a word. The rows of such a kind are in
    /// order from the most specific.
    fn meaning_by_part(self, word: &str) -> Option<&'static str> {
        self.first_row(|part| word.contains(part))
    }

    fn first_row(self, fits: impl Fn(&str) -> bool) -> Option<&'static str> {
        let kind = match self {
            Self::Keyword => "keyword\t",
            Self::Flag => "flag\t",
            Self::Mode => "mode\t",
            Self::Role => "role\t",
            Self::Key => "key\t",
            Self::Access => "access\t",
            Self::Qualifier => "qualifier\t",
            Self::Stage => "stage\t",
            Self::Slot => "slot\t",
            Self::Type => "type\t",
        };
        let rows = include_str!("words.tsv").lines();
        let mut rows = rows.filter_map(|row| row.strip_prefix(kind)?.split_once('\t'));
        rows.find(|(names, _)| names.split(',').any(&fits)).map(|(_, text)| text)
    }
}

/// What one part of a line means.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Definition {
    /// The part as it is printed.
    pub term: String,
    pub meaning: String,
}

/// What a pass does, by the name that a log gives it.
pub fn pass(name: &str) -> Option<&'static str> {
    PASSES.get(name).copied()
}

/// What an instruction does, if the glossary has words for its opcode.
pub fn opcode(instr: &Instr) -> Option<&'static str> {
    let name = match &instr.op {
        Op::Intrinsic(intrinsic) => &format!("@{}", intrinsic.op),
        _ => instr.opcode(),
    };
    let family = || OPCODES.get(instr.alu()?.family().name());
    OPCODES.get(name).or_else(family).copied()
}

/// What a line means that stands for code outside an excerpt.
pub(crate) fn left_out(instr: &Instr) -> Option<String> {
    if instr.is_input() {
        Some(format!(
            "{} comes from code that is left out, so it is an input of the excerpt.",
            instr.name()
        ))
    } else if instr.is_result() {
        Some(format!(
            "{} counts as a result, since nothing in the excerpt as it was pasted reads it.",
            instr.result_name()
        ))
    } else if instr.is_gap() {
        Some("Code is left out here. Passes take it to have effects, and a run skips it.".into())
    } else {
        None
    }
}

/// What a failed check of Mesa's validator means, by the condition that it prints.
#[doc(hidden)]
pub fn complaint(text: &str) -> Option<&'static str> {
    let mut rows = include_str!("complaints.tsv").lines().filter_map(|row| row.split_once('\t'));
    let row = rows.find(|(marks, _)| marks.split(" | ").any(|mark| text.contains(mark)));
    row.map(|(_, meaning)| meaning)
}

/// Defines one of a line's tokens, by its position among them.
pub fn token(printer: &Printer, line: Line, position: usize) -> Option<Definition> {
    define(instr_at(printer, line), printer.tokens(line).get(..=position)?)
}

/// Defines every part of a line, each once.
pub fn line(printer: &Printer, line: Line) -> Vec<Definition> {
    let instr = instr_at(printer, line);
    let tokens = printer.tokens(line);
    let mut definitions: Vec<Definition> = Vec::new();
    if let Some(meaning) = instr.and_then(left_out) {
        definitions.push(Definition { term: "...".into(), meaning });
    }
    if let Some(instr) = instr
        && let Some(notes) = &instr.notes
    {
        for meaning in notes.errors.iter().filter_map(|error| complaint(error)) {
            definitions.push(Definition { term: "error".into(), meaning: meaning.into() });
        }
    }
    for position in 0..tokens.len() {
        let Some(definition) = define(instr, &tokens[..=position]) else { continue };
        // An index is defined once for its key and again, more fully, for its value.
        definitions.pop_if(|last| definition.term.starts_with(&format!("{}=", last.term)));
        if !definitions.contains(&definition) {
            definitions.push(definition);
        }
    }
    definitions
}

fn instr_at(printer: &Printer, line: Line) -> Option<&Instr> {
    line.instr().map(|(function, id)| &printer.shader().functions[function][id])
}

/// Defines the last of some tokens.
fn define(instr: Option<&Instr>, tokens: &[Token]) -> Option<Definition> {
    let (token, earlier) = tokens.split_last()?;
    let term = token.text.trim();
    let meaning = match token.class {
        Class::Keyword | Class::Divergence => WordKind::Keyword.meaning(term)?.into(),
        Class::Opcode => match opcode(instr?) {
            Some(meaning) => meaning.into(),
            None => signature(instr?),
        },
        Class::Shape => shape(instr?.shape()),
        Class::Def(_) => "An SSA value: it is set here and nowhere else.".into(),
        Class::Swizzle => swizzle(term.trim_start_matches('.')),
        Class::Inline if instr?.constant().is_some() => "The same bits, read as a number.".into(),
        Class::Inline => "The value of the constant before it, repeated for the reader.".into(),
        Class::Flag => match term.strip_prefix("preserve:") {
            Some(kept) => joined(WordKind::Flag, kept.split(',')),
            None => WordKind::Flag.meaning(term)?.into(),
        },
        Class::Mode => WordKind::Mode.meaning(term)?.into(),
        Class::Role => WordKind::Role.meaning(term)?.into(),
        Class::Key => WordKind::Key.meaning(term)?.into(),
        Class::Type if instr.is_some_and(|instr| instr.tex().is_some()) => {
            "The type of the result's components.".into()
        }
        Class::Type => declarations::of_type(term),
        Class::Attribute => return define_attribute(instr, earlier, term),
        _ => return None,
    };
    Some(Definition { term: term.into(), meaning })
}

/// Defines a stage, a slot, the value of an index or a qualifier. `earlier` is the line before it.
fn define_attribute(instr: Option<&Instr>, earlier: &[Token], term: &str) -> Option<Definition> {
    let meaning = if let Some(stage) = WordKind::Stage.meaning(term) {
        stage.into()
    } else if instr.is_none()
        && let Some(slot) = declarations::of_slot(term)
    {
        slot
    } else if let [.., key, _equals] = earlier
        && key.class == Class::Key
    {
        return define_index(instr?, &key.text, term);
    } else {
        WordKind::Qualifier.meaning(term).or_else(|| WordKind::Access.meaning(term))?.into()
    };
    Some(Definition { term: term.into(), meaning })
}

/// The meanings of several words, one after another.
fn joined<'a>(kind: WordKind, words: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(words.filter_map(|word| kind.meaning(word))).join(" ")
}

fn define_index(instr: &Instr, key: &str, value: &str) -> Option<Definition> {
    let mut meaning = WordKind::Key.meaning(key)?.to_owned();
    let keys = [Key::Access, Key::SrcAccess, Key::DstAccess];
    if let Some(access) = keys.into_iter().find(|access| access.name() == key) {
        // Some dumps print the flags as a number.
        let spelled = Attribute::from(instr.intrinsic()?.access(access)?).to_string();
        let words = if value.parse::<u32>().is_ok() { &spelled } else { value };
        meaning = format!("{meaning} {}", joined(WordKind::Access, words.split('|')));
    }
    if key == Key::Io.name()
        && let Some(slot) = declarations::of_slot(value)
    {
        meaning = format!("{meaning} {slot}");
    }
    Some(Definition { term: format!("{key}={value}"), meaning })
}

fn shape(shape: Shape) -> String {
    match (shape.bits, shape.width()) {
        (1, 1) => "The result is one bit: a boolean.".into(),
        (1, width) => format!("The result is a vector of {width} booleans."),
        (bits, 1) => format!("The result is one component of {bits} bits."),
        (bits, width) => format!("The result is a vector of {width} components, {bits} bits each."),
    }
}

fn swizzle(letters: &str) -> String {
    let lanes = Vec::from_iter(
        letters.chars().filter_map(Swizzle::lane_named).map(|lane| lane.to_string()),
    );
    match &lanes[..] {
        [lane] => format!("A swizzle: reads only component {lane}, counted from 0."),
        _ => format!("A swizzle: reads components {}, in that order.", lanes.join(", ")),
    }
}

/// What the opcode tables know of an instruction that has no entry.
fn signature(instr: &Instr) -> String {
    match &instr.op {
        Op::Alu(op, _) if let Some(info) = op.info() => alu_signature(info),
        Op::Intrinsic(intrinsic) if let Some(info) = intrinsic.op.info() => {
            intrinsic_signature(instr, info)
        }
        _ => "nirscope has no description of this opcode.".into(),
    }
}

fn alu_signature(info: &AluInfo) -> String {
    let spelled = |&Operand { base, bits, components }: &Operand| {
        let bits = if bits == 0 { String::new() } else { bits.to_string() };
        let width = if components > 1 { format!("x{components}") } else { String::new() };
        format!("{base:?}{bits}{width}").to_lowercase()
    };
    let inputs = listed(info.inputs.iter().map(spelled));
    let output = spelled(&info.output);
    format!("Arithmetic that takes {inputs}, and gives {output}.")
}

fn intrinsic_signature(instr: &Instr, info: &IntrinsicInfo) -> String {
    let operands = counted(instr.srcs.len(), "operand");
    let result = if info.result.is_some() { "a result" } else { "no result" };
    let effect = if info.eliminable { "can go if it is unused" } else { "has side effects" };
    format!("An intrinsic with {operands} and {result}, which {effect}.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{AluOp, IntrinsicOp};

    #[test]
    fn every_opcode_entry_names_a_real_opcode_once() {
        let table = include_str!("opcodes.tsv");
        let names = Vec::from_iter(table.lines().flat_map(|row| row.split('\t').next()));
        assert_eq!(names.iter().flat_map(|names| names.split(' ')).count(), OPCODES.len());
        let unknown = OPCODES.keys().filter_map(|name| name.strip_prefix('@'));
        let unknown = unknown.filter(|name| IntrinsicOp::named(name).info().is_none());
        assert_eq!(Vec::from_iter(unknown), [""; 0]);
        let arithmetic = table.lines().skip_while(|row| !row.starts_with("mov\t"));
        let arithmetic = arithmetic.take_while(|row| !row.starts_with("tex\t"));
        let names = arithmetic.flat_map(|row| row.split('\t').next()).flat_map(|n| n.split(' '));
        let unknown = names.filter(|n| !n.starts_with('@') && AluOp::named(n).info().is_none());
        assert_eq!(Vec::from_iter(unknown), [""; 0]);
    }

    #[test]
    fn our_own_passes_have_entries() {
        for ours in crate::passes::PASSES.iter().filter(|ours| !ours.mesa_names.is_empty()) {
            assert!(ours.mesa_names.iter().any(|name| pass(name).is_some()), "{}", ours.name);
        }
    }
}
