//! Makes the value of each input from a seed.

use crate::interp::decode::{Action, Program, RegisterSource};
use crate::interp::values::{Initializer, Purpose, Scalar, ValueType, hash};
use crate::interp::world::{Area, Object, PlaceId, PlaceInfo, World, is_benign_seed};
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
enum FloatRange {
    Unit,
    Signed,
    Whole,
    Large,
    Quarters,
    NearConstant,
}

#[derive(Clone, Copy, PartialEq)]
enum IntegerRange {
    Between(i64, i64),
    NearConstant,
    NearPowerOfTwo,
    /// Zero, and the ends of the signed and the unsigned range.
    Extreme,
    AnyLength,
    Any,
}

use FloatRange::*;
use IntegerRange::{Any, AnyLength, Between, Extreme, NearPowerOfTwo};

const FLOATS: [FloatRange; 8] = [Unit, Unit, Signed, Signed, Whole, Large, Quarters, NearConstant];

const INTEGERS: [IntegerRange; 12] = [
    Between(1, 3),
    Between(0, 1),
    Between(0, 3),
    Between(0, 9),
    Between(-12, 12),
    Between(-2, 70),
    IntegerRange::NearConstant,
    NearPowerOfTwo,
    Extreme,
    AnyLength,
    Any,
    Any,
];

/// The ranges of indices. They are small, so that loops end and indices collide.
const INDICES: [IntegerRange; 8] = [
    Between(1, 3),
    Between(0, 1),
    Between(0, 3),
    Between(1, 2),
    Between(1, 9),
    Between(2, 5),
    Between(0, 70),
    Between(1, 1),
];

/// The choices that a seed makes for all of its inputs, as fields of one random word.
#[derive(Clone, Copy)]
struct Style(u64);

impl Style {
    /// Chooses among some options by the byte that starts at a bit.
    fn pick<T: Copy>(self, shift: u32, options: &[T]) -> T {
        options[(self.0 >> shift & 0xff) as usize % options.len()]
    }

    /// How many inputs in four take their ranges from a style of their own.
    fn strays_in_four(self) -> u64 {
        self.0 % 4
    }

    fn floats(self) -> FloatRange {
        self.pick(8, &FLOATS)
    }

    fn integers(self) -> IntegerRange {
        self.pick(16, &INTEGERS)
    }

    fn draws_specials(self) -> bool {
        self.0 >> 24 & 7 == 7
    }

    fn indices(self) -> IntegerRange {
        self.pick(32, &INDICES)
    }

    fn treats_indices_as_integers(self) -> bool {
        self.0 >> 40 & 7 == 7
    }

    /// Whether invocations start below their bounds, without which a kernel does nothing.
    fn starts_in_bounds(self) -> bool {
        self.0 >> 44 & 1 == 0
    }

    fn treats_bounds_as_integers(self) -> bool {
        self.0 >> 45 & 1 == 0
    }

    fn max_bound(self) -> u64 {
        if self.0 >> 45 & 3 == 3 { 70 } else { 6 }
    }

    /// The base-two logarithm of the alignment of byte offsets.
    fn alignment(self) -> u32 {
        self.pick(48, &[6, 4, 2, 8])
    }
}

impl Generator {
    /// Notes a program's constants, and whether it has to get infinity and NaN right.
    pub fn learn(&mut self, program: &Program) {
        for definition in program.registers.values() {
            if let RegisterSource::Constant(bits) = definition.source {
                self.add_constant(bits, ValueType::guessed(definition.purpose, definition.size));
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
                for value in values {
                    self.add_constant(value.bits, kind);
                }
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

    /// Adds a constant to the floats or to the integers, by how it is used.
    fn add_constant(&mut self, bits: u64, kind: ValueType) {
        if kind.purpose == Purpose::Unknown {
            return;
        }
        let float = to_float(bits, kind.size);
        match kind.base {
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
        if !trial.chosen.is_empty()
            && let Some(&chosen) = trial.chosen.get(&id)
        {
            return Scalar::new(chosen);
        }
        if place.area == Area::System
            && let Object::System(_, value) = world.info(id).object
        {
            let mut rng = Rng::with_seed(hash((place.hash, trial.seed)));
            if let Some(bits) = value.draw(place.location.index, trial.seed, &mut rng) {
                return Scalar::new(bits);
            }
        }
        Scalar::new(self.draw(place, trial.seed))
    }

    /// Draws an input's value. A seed favours one range of floats, one of integers and one of
    /// indices, since a shader often needs all of its indices small, or all of its colours
    /// positive.
    fn draw(&self, place: &PlaceInfo, seed: u64) -> u64 {
        let mixed = hash(seed);
        let style = Style(if is_benign_seed(seed) { 0 } else { mixed });
        let mut rng = Rng::with_seed(place.hash ^ mixed.rotate_left(29));
        let strays = rng.u64(..4) < style.strays_in_four();
        let ranges = if strays { Style(rng.u64(..)) } else { style };
        let floats = ranges.floats();
        let integers = ranges.integers();
        let indices = if style.treats_indices_as_integers() { integers } else { ranges.indices() };
        let is_special = self.has_specials && style.draws_specials();
        let ValueType { base, size, purpose, guessed } = place.kind;
        let bits = match (base, purpose) {
            (Base::Bool, _) => Scalar::truth(rng.bool(), size).bits,
            (Base::Float, _) => from_float(self.float(floats, is_special, &mut rng), size),
            (_, Purpose::Halves) => {
                let mut half = || from_float(self.float(floats, false, &mut rng), 16);
                half() | half() << 16
            }
            // Handles are far apart, aligned, and too low for an offset to carry out of a word.
            (_, Purpose::Handle) if guessed || size == 64 => rng.u64(..) & 0x3fff_ffff_3fff_f000,
            (_, Purpose::Offset) if guessed => {
                (self.integer(indices, size, &mut rng) as u64) << ranges.alignment()
            }
            (_, Purpose::Start) if style.starts_in_bounds() => 0,
            (_, Purpose::Bound) if style.starts_in_bounds() => rng.u64(2..=style.max_bound()),
            (_, Purpose::Start | Purpose::Bound) if style.treats_bounds_as_integers() => {
                self.integer(integers, size, &mut rng) as u64
            }
            _ if purpose >= Purpose::Index => self.integer(indices, size, &mut rng) as u64,
            _ => self.integer(integers, size, &mut rng) as u64,
        };
        bits & mask(size)
    }

    /// Draws a float. Most are short binary fractions, on which arithmetic is exact.
    fn float(&self, range: FloatRange, is_special: bool, rng: &mut Rng) -> f64 {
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

    fn integer(&self, range: IntegerRange, size: u8, rng: &mut Rng) -> i64 {
        let lowest = -1i64 << (size - 1);
        match range {
            Between(low, high) => rng.i64(low..=high),
            IntegerRange::NearConstant => {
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
