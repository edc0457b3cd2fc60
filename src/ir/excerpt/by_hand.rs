//! Fills in what a person has left out of a whole function: sizes, and the bits of numbers.

use super::literal::Literal;
use super::{CompletionHints, sizes};
use crate::ir::{Base, Function, InstrId, Op, Usage};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

impl Function {
    /// Infers the sizes that the text leaves out, and turns its decimal numbers into constants.
    /// Returns each instruction that could not be completed, with what is wrong.
    #[doc(hidden)]
    pub fn complete_by_hand(&mut self, hints: &CompletionHints) -> Vec<(InstrId, String)> {
        let parsed = |(&id, text): (&InstrId, &SmolStr)| Some((id, Literal::parse(text)?));
        let mut numbers = FxHashMap::from_iter(hints.decimals.iter().filter_map(parsed));
        let uninferred = sizes::infer_without_guessing(self, &hints.sizeless, &numbers);
        let mut errors = Vec::new();
        if let Some(id) = uninferred {
            let name = self[id].name();
            let advice = format!("write it before the name, as in `32 {name}` or `32x4 {name}`");
            errors.push((id, format!("the size of {name} cannot be inferred: {advice}")));
        }
        // A number in place of an operand stands for every component that is read of it.
        for (id, number) in hints.immediates.iter().filter_map(parsed) {
            numbers.insert(id, number.repeated(self[id].shape().width()));
        }
        for (&id, number) in &numbers {
            let shape = self[id].shape();
            match number.bits(shape) {
                Some(lanes) => self[id].op = Op::Const(lanes),
                None => errors.push((id, format!("this constant does not fit the size {shape}"))),
            }
        }
        for id in self.arena().ids() {
            self.truncate_constant(id);
        }
        self.complete_swizzles();
        let usage = Usage::of(self);
        for (&id, number) in &numbers {
            if let Some(message) = type_mismatch(number, usage.of_lane(id, 0)) {
                errors.push((id, message));
            }
        }
        errors
    }
}

/// The message for a number that is written as one type and read as another. Values have no types,
/// so nothing converts `2` for an instruction that reads floats.
fn type_mismatch(number: &Literal, read_as: Option<Base>) -> Option<String> {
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
