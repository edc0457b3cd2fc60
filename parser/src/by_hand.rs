//! The short forms that people write and Mesa does not: `%sum`, numbers in decimal, and no sizes.

use crate::body::Body;
use nirscope_core::ir::{Def, Instr, InstrId, Notes, Op, Shape};

impl Body {
    /// The value with a name such as `%sum`. One that is yet to be defined gets a stand-in.
    pub fn named_value(&mut self, name: &str) -> InstrId {
        if let Some(&id) = self.named.get(name) {
            return id;
        }
        let def = Def { number: 0, shape: Shape::new(32, 1), divergence: None };
        let notes = Notes { debug_name: Some(name.into()), ..Notes::default() };
        let stand_in = Instr { notes: Some(notes.into()), ..Instr::new(Op::Undef, [], Some(def)) };
        let id = self.function.create(stand_in);
        self.named.insert(name.into(), id);
        self.invented.push(id);
        id
    }

    /// Gives a named value its instruction. Without a shape, that is inferred in the end.
    pub fn define_named(&mut self, instr: Instr, name: &str, shape: Option<Shape>) -> InstrId {
        let id = self.named_value(name);
        let stand_in = &mut self.function[id];
        (stand_in.op, stand_in.srcs) = (instr.op, instr.srcs);
        match (&mut stand_in.def, shape) {
            (Some(def), Some(shape)) => def.shape = shape,
            _ => self.omissions.hints.sizeless.push(id),
        }
        self.place(id)
    }

    /// Makes a `load_const` of a number that stands in place of an operand.
    pub fn inline_number(&mut self, text: &str) -> InstrId {
        let id = self.invent(Instr::new(Op::Undef, [], None), Shape::new(32, 1));
        self.omissions.hints.sizeless.push(id);
        self.omissions.hints.inline.insert(id, text.into());
        id
    }

    /// Puts those constants first in the function, where a phi too can read them.
    pub fn hoist_inline_numbers(&mut self) {
        let mut numbers = Vec::from_iter(self.omissions.hints.inline.keys().copied());
        numbers.sort_unstable();
        for id in numbers.into_iter().rev() {
            self.function.move_to_start(id);
        }
    }

    /// An array link that states no mode and type has those that follow from its parent.
    pub fn complete_link(&self, instr: &mut Instr) {
        if let Op::Deref(deref) = &mut instr.op
            && deref.ty.name.is_empty()
            && let Some(parent) =
                instr.srcs.first().and_then(|src| self.function[src.value].deref())
        {
            (deref.mode, deref.ty) = (parent.mode, parent.ty.element());
        }
    }
}
