//! One side of a rule, in Mesa's spelling with brackets for its tuples:
//! `[~fadd [fmul(is_used_once) a #b] 1.0]`.

use crate::ir::{AluOp, Base, Swizzle};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use std::fmt;
use std::sync::LazyLock;

const MAX_NESTING: usize = 64;

/// The conversions that a rule may name without a size.
const CONVERSIONS: [&str; 9] = ["b2f", "b2i", "f2f", "f2i", "f2u", "i2f", "i2i", "u2f", "u2u"];

#[derive(Clone, PartialEq, Debug)]
pub(crate) struct Pattern {
    pub kind: PatternKind,
    pub size: Option<u8>,
    /// The named conditions in its parentheses, such as `is_used_once`.
    pub predicates: Vec<SmolStr>,
    pub swizzle: Option<Swizzle>,
}

#[derive(Clone, PartialEq, Debug)]
pub(crate) enum PatternKind {
    Expression { opcode: SearchOp, mark: Exactness, operands: Vec<Pattern> },
    Variable { name: SmolStr, is_constant: bool, base: Option<Base> },
    Integer(i128),
    Float(f64),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum SearchOp {
    Single(AluOp),
    /// A conversion to any size, by its 32-bit form.
    AnySize(AluOp),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Exactness {
    Unmarked,
    /// `~`: the rule leaves exact instructions alone.
    Inexact,
    /// `!`: the new instruction is exact.
    Exact,
    /// `?`: this instruction may be exact even so.
    IgnoresExact,
}

impl Exactness {
    fn of(head: &str) -> Self {
        match head.chars().next() {
            Some('~') => Self::Inexact,
            Some('!') => Self::Exact,
            Some('?') => Self::IgnoresExact,
            _ => Self::Unmarked,
        }
    }
}

/// The 32-bit form of a conversion, and any other opcode itself.
pub(super) fn class(op: AluOp) -> AluOp {
    static CLASSES: LazyLock<FxHashMap<AluOp, AluOp>> = LazyLock::new(|| {
        let sized = |stem: &str, size: u8| AluOp::named(&format!("{stem}{size}"));
        CONVERSIONS
            .iter()
            .flat_map(|stem| [8, 16, 64].map(|size| (sized(stem, size), sized(stem, 32))))
            .collect()
    });
    CLASSES.get(&op).copied().unwrap_or(op)
}

/// The operand of an instruction that a pattern's operand is matched with, if the first two may be
/// swapped.
pub(super) fn operand_index(index: usize, is_swapped: bool) -> usize {
    if is_swapped && index < 2 { 1 - index } else { index }
}

impl SearchOp {
    fn named(name: &str) -> Option<Self> {
        if CONVERSIONS.contains(&name) {
            return Some(Self::AnySize(AluOp::named(&format!("{name}32"))));
        }
        AluOp::known(name).map(Self::Single)
    }

    pub fn class(self) -> AluOp {
        let (Self::Single(op) | Self::AnySize(op)) = self;
        class(op)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Single(op) => op.name(),
            Self::AnySize(op) => op.name().trim_end_matches("32"),
        }
    }

    pub fn sized(self, size: u8) -> AluOp {
        match self {
            Self::Single(op) => op,
            Self::AnySize(_) => AluOp::named(&format!("{}{size}", self.name())),
        }
    }
}

impl Pattern {
    /// Returns `None` for a pattern that is malformed or has an unknown opcode.
    pub fn parse(text: &str) -> Option<Self> {
        let spaced = text.replace('[', " [ ").replace(']', " ] ");
        let mut words = spaced.split_whitespace();
        let pattern = Self::read(words.next()?, &mut words, 0)?;
        if words.next().is_some() { None } else { Some(pattern) }
    }

    /// Reads the pattern that starts with `word`, and takes its other words from `rest`.
    fn read<'a>(
        word: &str,
        rest: &mut impl Iterator<Item = &'a str>,
        depth: usize,
    ) -> Option<Self> {
        if depth >= MAX_NESTING {
            return None;
        }
        let literal = |kind, size| Self { kind, size, predicates: Vec::new(), swizzle: None };
        match word {
            "True" => return Some(literal(PatternKind::Integer(-1), Some(1))),
            "False" => return Some(literal(PatternKind::Integer(0), Some(1))),
            _ => {}
        }
        if word.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '+') {
            let kind = match word.parse() {
                Ok(integer) => PatternKind::Integer(integer),
                Err(_) => PatternKind::Float(word.parse().ok()?),
            };
            return Some(literal(kind, None));
        }

        // A head reads `MARKname@type(predicates).swizzle`, where all but the name is optional.
        let is_expression = word == "[";
        let mut head = if is_expression { rest.next()? } else { word };
        let mut swizzle = None;
        if let Some((start, letters)) = head.split_once('.') {
            head = start;
            swizzle = Some(letters.chars().filter_map(Swizzle::lane_named).collect());
        }
        let (head, predicates) = head.split_once('(').unwrap_or((head, ""));
        let (head, ty) = head.split_once('@').unwrap_or((head, ""));
        let base = Base::of_alu_type(ty);
        let name = head.trim_start_matches(['~', '!', '?', '#']);
        // Mesa's generator ignores what follows a name, and some of its rules have slips there.
        let name = name.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
        let kind = if is_expression {
            let opcode = SearchOp::named(name)?;
            let mut operands = Vec::new();
            loop {
                match rest.next()? {
                    "]" => break,
                    word => operands.push(Self::read(word, rest, depth + 1)?),
                }
            }
            if operands.len() != opcode.class().info()?.inputs.len() {
                return None;
            }
            PatternKind::Expression { opcode, mark: Exactness::of(head), operands }
        } else {
            PatternKind::Variable { name: name.into(), is_constant: head.starts_with('#'), base }
        };
        let size = match ty.trim_start_matches(char::is_alphabetic).parse() {
            Ok(size @ (1 | 8 | 16 | 32 | 64)) => Some(size),
            _ if base == Some(Base::Bool) => Some(1),
            _ => None,
        };
        let predicates =
            predicates.split([',', ')']).filter(|name| !matches!(*name, "" | "many-comm-expr"));
        Some(Self { kind, size, predicates: predicates.map(Into::into).collect(), swizzle })
    }

    pub fn operands(&self) -> &[Self] {
        if let PatternKind::Expression { operands, .. } = &self.kind { operands } else { &[] }
    }

    /// This pattern and all its subpatterns, in preorder.
    pub fn nodes(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.operands().iter().flat_map(Self::nodes)).collect()
    }

    pub fn variable(&self) -> Option<&SmolStr> {
        if let PatternKind::Variable { name, .. } = &self.kind { Some(name) } else { None }
    }

    /// Whether the pattern is worth trying with its first two operands swapped.
    pub fn commutes(&self) -> bool {
        let PatternKind::Expression { opcode, operands, .. } = &self.kind else { return false };
        opcode.class().info().is_some_and(|info| info.commutative)
            && !operands[0].is_equivalent(&operands[1])
    }

    fn is_equivalent(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (
                PatternKind::Expression { opcode: ours, .. },
                PatternKind::Expression { opcode: theirs, .. },
            ) => {
                ours == theirs
                    && self.operands().iter().zip(other.operands()).all(|(a, b)| a.is_equivalent(b))
            }
            (PatternKind::Variable { .. }, _) => self.variable() == other.variable(),
            (ours, theirs) => ours == theirs,
        }
    }
}

/// Such as `fadd(fmul(a, #b), 1.0)`, where `#` marks what must be a constant.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.kind {
            PatternKind::Expression { opcode, operands, .. } => {
                let operands = Vec::from_iter(operands.iter().map(Self::to_string));
                write!(f, "{}({})", opcode.name(), operands.join(", "))
            }
            PatternKind::Variable { name, is_constant, .. } => {
                write!(f, "{}{name}", if *is_constant { "#" } else { "" })
            }
            PatternKind::Integer(number) if self.size == Some(1) => write!(f, "{}", *number != 0),
            PatternKind::Integer(number @ 256..) => write!(f, "{number:#x}"),
            PatternKind::Integer(number) => write!(f, "{number}"),
            PatternKind::Float(number) => write!(f, "{number:?}"),
        }?;
        if let Some(lanes) = self.swizzle {
            write!(f, ".{}", lanes.letters(lanes.len()))?;
        }
        Ok(())
    }
}
