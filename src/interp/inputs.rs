//! The values that a run reads: pinned by the user, chosen by a search, or made from a seed.

use super::initializer::Initializer;
use super::place::{Area, Kind, Name, Place, PlaceId, Places, hash};
use super::program::Program;
use super::scalar::Scalar;
use crate::ir::{AluFlags, Base, Op, from_float, mask, sign_extend, to_float};
use fastrand::Rng;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::fmt;

/// One component, as a person writes it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Number {
    Bool(bool),
    Int(i128),
    Float(f64),
    /// Taken as it is, whatever the type.
    Bits(u64),
}

/// Inputs by name. Whatever is not named comes from the seed.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct Inputs {
    pub seed: u64,
    /// The lanes of each vector, such as `tint`, `lights[1].colour` or `ubo1+16`.
    pub values: BTreeMap<String, Vec<Option<Number>>>,
}

/// The inputs of one run.
#[derive(Clone, Default)]
pub(crate) struct Trial {
    pub seed: u64,
    pub chosen: FxHashMap<PlaceId, u64>,
}

pub(crate) struct Generator {
    pinned: Inputs,
    floats: Vec<f64>,
    integers: Vec<i64>,
    /// Some instruction has to get infinity and NaN right.
    specials: bool,
}

impl Number {
    pub(super) fn of(bits: u64, kind: Kind) -> Self {
        match kind.base {
            Base::Bool if !kind.guessed => Self::Bool(bits != 0),
            // By way of the shortest decimal, so that 0.1 stays 0.1.
            Base::Float => {
                let text = crate::print::number(bits, kind.size, Some(Base::Float));
                let value = text.parse().unwrap_or(f64::NAN);
                if from_float(value, kind.size) == bits {
                    Self::Float(value)
                } else {
                    Self::Bits(bits)
                }
            }
            Base::Uint => Self::Int(bits.into()),
            Base::Int | Base::Bool => Self::Int(sign_extend(bits, kind.size).into()),
        }
    }

    /// Where no declaration gives a type, the number's own spelling does.
    fn bits(self, kind: Kind) -> u64 {
        let bits = match (self, kind.base) {
            (Self::Bits(bits), _) => bits,
            (Self::Float(value), _) if kind.guessed => from_float(value, kind.size),
            (Self::Int(number), _) if kind.guessed => number as u64,
            (Self::Bool(truth), Base::Bool) => u64::from(truth).wrapping_neg(),
            (Self::Bool(truth), _) => Self::Int(truth.into()).bits(kind),
            (Self::Int(number), Base::Bool) => Self::Bool(number != 0).bits(kind),
            (Self::Float(value), Base::Bool) => Self::Bool(value != 0.0).bits(kind),
            (Self::Int(number), Base::Float) => from_float(number as f64, kind.size),
            (Self::Float(value), Base::Float) => from_float(value, kind.size),
            (Self::Int(number), _) => number as u64,
            (Self::Float(value), _) => value as i64 as u64,
        };
        bits & mask(kind.size)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(truth) => truth.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Bits(bits) => write!(f, "bits:{bits:#x}"),
        }
    }
}

impl std::str::FromStr for Number {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let number = (text.parse().ok().map(Self::Bool))
            .or_else(|| text.strip_prefix("bits:0x").and_then(hex).map(Self::Bits))
            .or_else(|| text.strip_prefix("0x").and_then(hex).map(|n| Self::Int(n.into())))
            .or_else(|| text.parse().ok().map(Self::Int))
            .or_else(|| text.parse().ok().map(Self::Float));
        number.ok_or_else(|| format!("`{text}` is not a number, `true`, `false` or `bits:0x…`"))
    }
}

impl Inputs {
    pub(super) fn set(&mut self, name: &Name, number: Number) {
        let lanes = self.values.entry(name.vector.to_string()).or_default();
        lanes.resize(lanes.len().max(usize::from(name.lane) + 1), None);
        lanes[usize::from(name.lane)] = Some(number);
    }

    /// The name under which a place is given here, and its value.
    pub(super) fn get(&self, place: &Place) -> Option<(&str, Number)> {
        let lane = |vector: &str, lane: usize| {
            let (name, lanes) = self.values.get_key_value(vector)?;
            Some((name.as_str(), (*lanes.get(lane)?)?))
        };
        let mut names = std::iter::once(&place.name).chain(&place.aliases);
        names.find_map(|name| lane(&name.vector, name.lane.into())).or_else(|| {
            // An array of scalars may be written as one list.
            let (array, index) = place.name.vector.strip_suffix(']')?.rsplit_once('[')?;
            lane(array, index.parse().ok()?).filter(|_| place.is_scalar)
        })
    }
}

/// How many kinds of number there are to choose from, of floats and of integers alike.
const KINDS: u64 = 8;

impl Generator {
    pub fn new(programs: &[Program], pinned: &Inputs) -> Self {
        let (mut floats, mut integers) = (Vec::new(), Vec::new());
        let initial = programs.iter().flat_map(Program::variables).flat_map(|variable| {
            let (numeric, values) = match (variable.ty.numeric(), Initializer::of(variable, true)) {
                (Some(numeric), Some(Initializer::Values(values))) => (Some(numeric), values),
                _ => (None, Vec::new()),
            };
            values
                .into_iter()
                .filter_map(move |v| Some((v.bits, numeric?.bits.max(32), Some(numeric?.base))))
        });
        for (bits, size, base) in programs.iter().flat_map(Program::constants).chain(initial) {
            match base {
                Some(Base::Float) => floats.push(to_float(bits, size)),
                Some(Base::Int | Base::Uint) => integers.push(sign_extend(bits, size)),
                _ => {}
            }
        }
        floats.retain(|value| value.is_finite());
        floats.sort_by(f64::total_cmp);
        floats.dedup();
        integers.sort_unstable();
        integers.dedup();
        let specials = programs[0].instrs().any(|(.., instr)| {
            matches!(instr.op, Op::Alu(_, flags) if flags.intersects(AluFlags::STRICT | AluFlags::NAN))
        });
        Self { pinned: pinned.clone(), floats, integers, specials }
    }

    /// Whether a search may choose this place's value.
    pub fn is_free(&self, place: &Place) -> bool {
        place.fixed.is_none() && self.pinned.get(place).is_none()
    }

    pub fn value(&self, places: &Places, id: PlaceId, trial: &Trial) -> Scalar {
        let place = &places[id];
        let bits = match (self.pinned.get(place), place.fixed, trial.chosen.get(&id)) {
            (Some((_, number)), ..) => number.bits(place.kind),
            (_, Some(fixed), _) => return fixed,
            (.., Some(&chosen)) => chosen,
            _ => self.draw(place, trial.seed),
        };
        // A system value has a range that passes rely on, which a search would not respect.
        Scalar { input: Some(id).filter(|_| place.area != Area::System), ..Scalar::new(bits) }
    }

    /// A seed favours one kind of float and one of integer, since a shader often needs all of its
    /// indices small, or all of its colours positive, to do anything. Seed 0 is the plainest.
    pub fn draw(&self, place: &Place, seed: u64) -> u64 {
        let mut rng = Rng::with_seed(hash((seed, place.hash)));
        let style = if seed == 0 { 0 } else { hash(seed) };
        let favourite = if place.kind.base == Base::Float { style >> 8 } else { style >> 16 };
        let kind = if rng.u64(..4) < style % 4 { rng.u64(..KINDS) } else { favourite % KINDS };
        let Kind { base, size, .. } = place.kind;
        match base {
            Base::Bool => Scalar::truth(rng.bool(), size).bits,
            _ if place.area == Area::System => system(place, &mut rng),
            Base::Float if place.name.vector == "gl_FbWposYTransform" => {
                from_float(f64::from(place.name.lane.is_multiple_of(2)), size)
            }
            Base::Float => from_float(self.float(kind, style >> 24 & 7 == 7, &mut rng), size),
            _ => self.integer(kind, base == Base::Int, size, &mut rng) as u64 & mask(size),
        }
    }

    /// Most are short binary fractions, on which arithmetic is exact.
    fn float(&self, kind: u64, special: bool, rng: &mut Rng) -> f64 {
        let mut steps =
            |range: std::ops::RangeInclusive<i32>, unit| f64::from(rng.i32(range)) / unit;
        let plain = match kind {
            0 | 1 => steps(1..=32, 32.0),
            2 | 3 => steps(-32..=32, 16.0),
            4 => steps(-4..=4, 1.0),
            5 => steps(-128..=128, 8.0),
            6 => steps(0..=4, 4.0),
            _ => steps(-1..=1, 16.0),
        };
        match rng.choice(&self.floats) {
            _ if special && self.specials && rng.bool() => {
                [f64::NAN, f64::NAN, f64::INFINITY, f64::NEG_INFINITY][rng.usize(..4)]
            }
            Some(constant) if kind == 7 => constant + plain,
            _ => plain,
        }
    }

    fn integer(&self, kind: u64, signed: bool, size: u8, rng: &mut Rng) -> i64 {
        match (kind, rng.choice(&self.integers)) {
            (0, _) => rng.i64(1..=3),
            (1, _) => rng.i64(0..=1),
            (2, _) => rng.i64(0..=3),
            (3, _) => rng.i64(0..=9),
            (4, _) if signed => rng.i64(-12..=12),
            (4, _) => rng.i64(-2..=40),
            (5, Some(constant)) => constant.wrapping_add(rng.i64(-1..=1)),
            (6, _) => (1i64 << rng.u8(..size))
                .wrapping_mul(rng.i64(0..=1) * 2 - 1)
                .wrapping_sub(rng.i64(0..=1)),
            _ => rng.i64(..) >> rng.u8(..size),
        }
    }
}

fn system(place: &Place, rng: &mut Rng) -> u64 {
    match (place.name.vector.as_str(), place.kind.base) {
        ("frag_coord", _) if place.name.lane < 2 => {
            from_float(f64::from(rng.u8(..16)) * 2.0 + 0.5, 32)
        }
        (_, Base::Float) => from_float(f64::from(rng.u8(1..8)) / 16.0, 32),
        ("num_workgroups", _) => rng.u64(4..=6),
        ("subgroup_size" | "sample_mask_in" | "num_subgroups", _) => 1,
        ("patch_vertices_in", _) => rng.u64(1..=4),
        (name, _) if name.starts_with("subgroup_") => 0,
        _ => rng.u64(..4),
    }
}
