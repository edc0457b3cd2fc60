//! Makes the value of each input from a seed.

use crate::interp::decode::{Action, Program, RegisterSource};
use crate::interp::values::{Initializer, Purpose, Scalar, ValueType, hash};
use crate::interp::world::{Area, Object, PlaceId, PlaceInfo, World, is_plain};
use crate::ir::{AluFlags, Base, from_float, mask, sign_extend, to_float};
use fastrand::Rng;
use rustc_hash::FxHashMap;

/// The inputs of one run: those that a search chose, and a seed for the rest.
#[derive(Clone, Default)]
pub(crate) struct TrialInputs {
    pub seed: u64,
    pub chosen: FxHashMap<PlaceId, u64>,
}

#[derive(Default)]
pub(crate) struct Generator {
    /// The shaders' own constants, near which their behaviour tends to change.
    floats: Vec<f64>,
    integers: Vec<i64>,
    /// Some instruction has to get infinity and NaN right.
    has_specials: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Floats {
    Unit,
    Signed,
    Whole,
    Large,
    Quarters,
    NearConstant,
}

#[derive(Clone, Copy, PartialEq)]
enum Integers {
    Between(i64, i64),
    NearConstant,
    NearPowerOfTwo,
    /// Zero, and the ends of the signed and the unsigned range.
    Extreme,
    AnyLength,
    Any,
}

use Floats::*;
use Integers::{Any, AnyLength, Between, Extreme, NearPowerOfTwo};

const FLOATS: [Floats; 8] = [Unit, Unit, Signed, Signed, Whole, Large, Quarters, NearConstant];

const INTEGERS: [Integers; 12] = [
    Between(1, 3),
    Between(0, 1),
    Between(0, 3),
    Between(0, 9),
    Between(-12, 12),
    Between(-2, 70),
    Integers::NearConstant,
    NearPowerOfTwo,
    Extreme,
    AnyLength,
    Any,
    Any,
];

/// Small, so that loops end and indices collide.
const INDICES: [Integers; 8] = [
    Between(1, 3),
    Between(0, 1),
    Between(0, 3),
    Between(1, 2),
    Between(1, 9),
    Between(2, 5),
    Between(0, 70),
    Between(1, 1),
];

impl Generator {
    pub fn learn(&mut self, program: &Program) {
        for definition in program.registers.values() {
            if let RegisterSource::Constant(bits) = definition.source {
                self.note(bits, ValueType::guessed(definition.purpose, definition.size));
            }
        }
        for variable in program.shader.variables.values() {
            if let (Some(numeric), Some(Initializer::Values(values))) =
                (variable.ty.numeric(), Initializer::of(variable, true))
            {
                let kind = ValueType::declared(
                    numeric.base,
                    numeric.bits.max(32),
                    Purpose::of(Some(numeric.base)),
                );
                values.iter().for_each(|value| self.note(value.bits, kind));
            }
        }
        self.floats.sort_by(f64::total_cmp);
        self.floats.dedup();
        self.integers.sort_unstable();
        self.integers.dedup();
        let keeps_specials = AluFlags::STRICT | AluFlags::NAN;
        self.has_specials |= program.actions().any(
            |action| matches!(action, Action::Alu(_, flags) if flags.intersects(keeps_specials)),
        );
    }

    /// Constants of equal bits share a register, so one can be both a float and an integer.
    fn note(&mut self, bits: u64, kind: ValueType) {
        let float = to_float(bits, kind.size);
        match kind.base {
            _ if kind.purpose == Purpose::Unknown => {}
            Base::Float if float == 0.0 || (1e-30..1e30).contains(&float.abs()) => {
                self.floats.push(float)
            }
            Base::Float | Base::Bool => {}
            Base::Int | Base::Uint => self.integers.push(sign_extend(bits, kind.size)),
        }
    }

    #[inline]
    pub fn value(&self, world: &World, id: PlaceId, trial: &TrialInputs) -> Scalar {
        let place = &world.places[id];
        if let Some(given) = place.given {
            return given;
        }
        let chosen = if trial.chosen.is_empty() { None } else { trial.chosen.get(&id).copied() };
        let ranged = || match world.info(id).object {
            Object::System(_, value) if place.area == Area::System => {
                let mut rng = Rng::with_seed(hash((place.hash, trial.seed)));
                value.draw(place.location.index, trial.seed, &mut rng)
            }
            _ => None,
        };
        Scalar::new(chosen.or_else(ranged).unwrap_or_else(|| self.draw(place, trial.seed)))
    }

    /// A seed favours one range of floats, one of integers and one of indices, since a shader often
    /// needs all of its indices small, or all of its colours positive.
    fn draw(&self, place: &PlaceInfo, seed: u64) -> u64 {
        let mixed = hash(seed);
        let style = if is_plain(seed) { 0 } else { mixed };
        let mut rng = Rng::with_seed(place.hash ^ mixed.rotate_left(29));
        let strays = rng.u64(..4) < style % 4;
        let choice = if strays { rng.u64(..) } else { style };
        let pick = |shift: u32, count: usize| (choice >> shift & 0xff) as usize % count;
        let (floats, integers) =
            (FLOATS[pick(8, FLOATS.len())], INTEGERS[pick(16, INTEGERS.len())]);
        // One seed in eight treats indices like any other integer.
        let indices =
            if style >> 40 & 7 == 7 { integers } else { INDICES[pick(32, INDICES.len())] };
        let is_special = self.has_specials && style >> 24 & 7 == 7;
        let ValueType { base, size, purpose, guessed } = place.kind;
        let bits = match (base, purpose) {
            (Base::Bool, _) => Scalar::truth(rng.bool(), size).bits,
            (Base::Float, _) => from_float(self.float(floats, is_special, &mut rng), size),
            (_, Purpose::Halves) => {
                let mut half = || from_float(self.float(floats, false, &mut rng), 16);
                half() | half() << 16
            }
            // Far apart, aligned, and too low for an offset to carry out of a word.
            (_, Purpose::Handle) if guessed || size == 64 => rng.u64(..) & 0x3fff_ffff_3fff_f000,
            (_, Purpose::Offset) if guessed => {
                (self.integer(indices, size, &mut rng) as u64) << [6, 4, 2, 8][pick(48, 4)]
            }
            // A kernel does nothing unless its invocations start below their bounds.
            (_, Purpose::Start) if style >> 44 & 1 == 0 => 0,
            (_, Purpose::Bound) if style >> 44 & 1 == 0 => {
                rng.u64(2..=if style >> 45 & 3 == 3 { 70 } else { 6 })
            }
            (_, Purpose::Start | Purpose::Bound) if style >> 45 & 1 == 0 => {
                self.integer(integers, size, &mut rng) as u64
            }
            _ if purpose >= Purpose::Index => self.integer(indices, size, &mut rng) as u64,
            _ => self.integer(integers, size, &mut rng) as u64,
        };
        bits & mask(size)
    }

    /// Most are short binary fractions, on which arithmetic is exact.
    fn float(&self, range: Floats, is_special: bool, rng: &mut Rng) -> f64 {
        if is_special && rng.bool() {
            return [f64::NAN, f64::NAN, f64::INFINITY, f64::NEG_INFINITY][rng.usize(..4)];
        }
        let mut steps = |low: i32, high: i32, unit| f64::from(rng.i32(low..=high)) / unit;
        match range {
            Unit => steps(1, 32, 32.0),
            Signed => steps(-32, 32, 16.0),
            Whole => steps(-4, 4, 1.0),
            Large => steps(-128, 128, 8.0),
            Quarters => steps(0, 4, 4.0),
            NearConstant => steps(-1, 1, 16.0) + rng.choice(&self.floats).unwrap_or(&0.0),
        }
    }

    fn integer(&self, range: Integers, size: u8, rng: &mut Rng) -> i64 {
        let lowest = -1i64 << (size - 1);
        match range {
            Between(low, high) => rng.i64(low..=high),
            Integers::NearConstant => {
                rng.choice(&self.integers).unwrap_or(&0).wrapping_add(rng.i64(-1..=1))
            }
            NearPowerOfTwo => {
                let power = 1i64 << rng.u8(..size);
                (if rng.bool() { power.wrapping_neg() } else { power }).wrapping_sub(rng.i64(0..=1))
            }
            Extreme => [0, 1, -1, lowest, lowest, !lowest, lowest + 1, 2][rng.usize(..8)],
            AnyLength => rng.i64(..) >> (64 - size + rng.u8(..size)),
            Any => rng.i64(..),
        }
    }
}
