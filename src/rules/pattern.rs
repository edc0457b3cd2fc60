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
    pub form: Form,
    pub size: Option<u8>,
    /// The names in its parentheses.
    pub tests: Vec<SmolStr>,
    pub swizzle: Option<Swizzle>,
}

#[derive(Clone, PartialEq, Debug)]
pub(crate) enum Form {
    Apply { opcode: Opcode, mark: Mark, operands: Vec<Pattern> },
    Variable { name: SmolStr, is_constant: bool, base: Option<Base> },
    Integer(i128),
    Float(f64),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Opcode {
    One(AluOp),
    /// A conversion to any size, by its 32-bit form.
    AnySize(AluOp),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Mark {
    None,
    /// `~`: the rule leaves exact instructions alone.
    Inexact,
    /// `!`: the new instruction is exact.
    Exact,
    /// `?`: this instruction may be exact even so.
    IgnoresExact,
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

impl Opcode {
    pub fn class(self) -> AluOp {
        let (Self::One(op) | Self::AnySize(op)) = self;
        class(op)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::One(op) => op.name(),
            Self::AnySize(op) => op.name().trim_end_matches("32"),
        }
    }

    pub fn sized(self, size: u8) -> AluOp {
        match self {
            Self::One(op) => op,
            Self::AnySize(_) => AluOp::named(&format!("{}{size}", self.name())),
        }
    }
}

impl Pattern {
    /// Gives nothing for a pattern that is malformed or has an unknown opcode.
    pub fn parse(text: &str) -> Option<Self> {
        let spaced = text.replace('[', " [ ").replace(']', " ] ");
        let mut words = spaced.split_whitespace();
        let pattern = Self::read(words.next()?, &mut words, 0)?;
        words.next().is_none().then_some(pattern)
    }

    fn read<'a>(
        word: &str,
        rest: &mut impl Iterator<Item = &'a str>,
        depth: usize,
    ) -> Option<Self> {
        let plain = |form, size| Some(Self { form, size, tests: Vec::new(), swizzle: None });
        if let "True" | "False" = word {
            return plain(Form::Integer(-i128::from(word == "True")), Some(1));
        } else if word.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '+') {
            return plain(
                word.parse().map(Form::Integer).or_else(|_| word.parse().map(Form::Float)).ok()?,
                None,
            );
        }
        let head = if word == "[" { rest.next()? } else { word };
        let (head, lanes) =
            head.split_once('.').map_or((head, None), |(head, lanes)| (head, Some(lanes)));
        let (head, tests) = head.split_once('(').unwrap_or((head, ""));
        let (head, ty) = head.split_once('@').unwrap_or((head, ""));
        let (name, base) = (head.trim_start_matches(['~', '!', '?', '#']), Base::of_alu_type(ty));
        // Mesa's generator ignores what follows a name, and some of its rules have slips there.
        let name = name.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
        let form = if word == "[" {
            let opcode = match CONVERSIONS.contains(&name) {
                true => Opcode::AnySize(AluOp::named(&format!("{name}32"))),
                false => Opcode::One(AluOp::known(name)?),
            };
            let mut operands = Vec::new();
            while let Some(word) = Some(rest.next()?).filter(|&word| word != "]") {
                operands.push(Self::read(
                    word,
                    rest,
                    Some(depth + 1).filter(|&depth| depth < MAX_NESTING)?,
                )?);
            }
            (operands.len() == opcode.class().info()?.inputs.len()).then_some(())?;
            let marks = [('~', Mark::Inexact), ('!', Mark::Exact), ('?', Mark::IgnoresExact)];
            let mark = marks
                .into_iter()
                .find(|mark| head.starts_with(mark.0))
                .map_or(Mark::None, |mark| mark.1);
            Form::Apply { opcode, mark, operands }
        } else {
            Form::Variable { name: name.into(), is_constant: head.starts_with('#'), base }
        };
        let size = ty
            .trim_start_matches(char::is_alphabetic)
            .parse()
            .ok()
            .filter(|size| [1, 8, 16, 32, 64].contains(size));
        Some(Self {
            form,
            size: size.or((base == Some(Base::Bool)).then_some(1)),
            tests: tests
                .split([',', ')'])
                .filter(|test| !matches!(*test, "" | "many-comm-expr"))
                .map(Into::into)
                .collect(),
            swizzle: lanes.map(|letters| letters.chars().filter_map(Swizzle::lane_named).collect()),
        })
    }

    pub fn operands(&self) -> &[Self] {
        if let Form::Apply { operands, .. } = &self.form { operands } else { &[] }
    }

    /// Itself and all below it.
    pub fn nodes(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.operands().iter().flat_map(Self::nodes)).collect()
    }

    pub fn variable(&self) -> Option<&SmolStr> {
        if let Form::Variable { name, .. } = &self.form { Some(name) } else { None }
    }

    /// Whether it is worth trying with its first two operands swapped.
    pub fn commutes(&self) -> bool {
        let Form::Apply { opcode, operands, .. } = &self.form else { return false };
        opcode.class().info().is_some_and(|info| info.commutative)
            && !operands[0].is_like(&operands[1])
    }

    fn is_like(&self, other: &Self) -> bool {
        match (&self.form, &other.form) {
            (Form::Apply { opcode: ours, .. }, Form::Apply { opcode: theirs, .. }) => {
                ours == theirs
                    && self.operands().iter().zip(other.operands()).all(|(a, b)| a.is_like(b))
            }
            (Form::Variable { .. }, _) => self.variable() == other.variable(),
            (ours, theirs) => ours == theirs,
        }
    }
}

/// Such as `fadd(fmul(a, #b), 1.0)`, where `#` marks what must be a constant.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.form {
            Form::Apply { opcode, operands, .. } => {
                write!(
                    f,
                    "{}({})",
                    opcode.name(),
                    Vec::from_iter(operands.iter().map(Self::to_string)).join(", ")
                )
            }
            Form::Variable { name, is_constant, .. } => {
                write!(f, "{}{name}", if *is_constant { "#" } else { "" })
            }
            Form::Integer(number) if self.size == Some(1) => write!(f, "{}", *number != 0),
            Form::Integer(number @ 256..) => write!(f, "{number:#x}"),
            Form::Integer(number) => write!(f, "{number}"),
            Form::Float(number) => write!(f, "{number:?}"),
        }?;
        self.swizzle.map_or(Ok(()), |lanes| write!(f, ".{}", lanes.letters(lanes.len())))
    }
}
