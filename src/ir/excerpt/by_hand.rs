//! Fills in what a person has left out of a whole function: sizes, and the bits of numbers.

use super::literal::Literal;
use super::{CompletionHints, sizes};
use crate::ir::{Base, Function, InstrId, Op, Usage, mask};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

impl Function {
    /// Gives each instruction that could not be completed, with what is wrong.
    #[doc(hidden)]
    pub fn complete_by_hand(&mut self, hints: &CompletionHints) -> Vec<(InstrId, String)> {
        let parsed = |(&id, text): (&InstrId, &SmolStr)| Some((id, Literal::parse(text)?));
        let mut numbers = FxHashMap::from_iter(hints.decimals.iter().filter_map(parsed));
        let sizeless = sizes::infer_without_guessing(self, &hints.sizeless, &numbers);
        let mut faults = Vec::new();
        if let Some(id) = sizeless {
            let name = self[id].name();
            let advice = format!("write it before the name, as in `32 {name}` or `32x4 {name}`");
            faults.push((id, format!("the size of {name} cannot be inferred: {advice}")));
        }
        // A number in place of an operand stands for every component that is read of it.
        for (id, number) in hints.immediates.iter().filter_map(parsed) {
            numbers.insert(id, number.repeated(self[id].shape().width()));
        }
        for (&id, number) in &numbers {
            let shape = self[id].shape();
            match number.bits(shape) {
                Some(lanes) => self[id].op = Op::Const(lanes),
                None => faults.push((id, format!("this constant does not fit the size {shape}"))),
            }
        }
        for id in self.arena().ids() {
            let size = self[id].shape().bits;
            if let Op::Const(lanes) = &mut self[id].op {
                lanes.iter_mut().for_each(|bits| *bits &= mask(size));
            }
        }
        self.complete_swizzles();
        let usage = Usage::of(self);
        for (&id, number) in &numbers {
            faults.extend(misread(number, usage.of_lane(id, 0)).map(|message| (id, message)));
        }
        faults
    }
}

/// Values have no types, so nothing converts `2` for an instruction that reads floats.
fn misread(number: &Literal, read_as: Option<Base>) -> Option<String> {
    let (text, written_as) = number.first_nonzero()?;
    match (written_as, read_as?) {
        (Base::Int, Base::Float) => {
            Some(format!("{text} is an integer, but is read as a float: write {text}.0"))
        }
        // Bitwise operations count as unsigned, and are used on floats too.
        (Base::Float, Base::Int) => {
            Some(format!("{text} is a float, but is read as an integer: leave out the point"))
        }
        _ => None,
    }
}
