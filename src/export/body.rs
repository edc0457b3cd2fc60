//! A function's control flow, phis and calls, and the C++ variables that hold its values.

use super::Refusal;
use super::cpp::{CppWriter, FixturePart, Refused, list};
use super::scopes::Scopes;
use super::shader::{Declarations, parameters};
use crate::ir::{BlockId, Call, Function, Id, Instr, InstrId, Jump, Node, Op, Shape, Table, Usage};
use rustc_hash::FxHashSet;

pub(super) struct BodyWriter<'a> {
    pub cpp: &'a mut CppWriter,
    pub declared: &'a Declarations<'a>,
    pub function: &'a Function,
    pub usage: Usage,
    pub scopes: Scopes,
    /// The C++ variable of each value.
    names: Table<InstrId, String>,
    /// The number that Mesa will give each block, which may differ from that in the dump.
    block_numbers: Table<BlockId, usize>,
}

impl<'a> BodyWriter<'a> {
    pub fn write(
        cpp: &'a mut CppWriter,
        declared: &'a Declarations<'a>,
        function: &'a Function,
    ) -> Result<(), Refusal> {
        if !function.is_structured() {
            return Err(format!("{} has gotos, which cannot be exported", function.name).into());
        }
        let mut block_numbers = function.blocks.side(0);
        for (number, block) in function.blocks_in_order().enumerate() {
            block_numbers[block] = number;
        }
        let mut body = Self {
            cpp,
            declared,
            function,
            usage: Usage::of(function),
            scopes: Scopes::of(function),
            names: value_names(function),
            block_numbers,
        };
        for position in 0..function.layout.len() {
            body.node(position)?;
        }
        Ok(())
    }

    fn node(&mut self, position: usize) -> Result<(), Refusal> {
        let function = self.function;
        let refusal_at = |id: InstrId| move |cause| Refusal { line: function[id].line, cause };
        match function.layout[position] {
            Node::Block(block) => {
                for id in function.instrs_in(block) {
                    self.instr(id).map_err(refusal_at(id))?;
                }
                for phi in self.scopes.late_phis.remove(&block).unwrap_or_default() {
                    self.add_phi_sources(phi);
                }
            }
            Node::If(head) | Node::Loop(head) => self.head(head).map_err(refusal_at(head))?,
            Node::Else(_) if self.is_empty_else(position) => {}
            Node::Else(_) => self.next_part("nir_push_else"),
            Node::Continue(_) => self.next_part("nir_push_continue"),
            Node::End(head) => {
                let pop = if function[head].is_loop() { "nir_pop_loop" } else { "nir_pop_if" };
                self.cpp.close();
                self.cpp.line(format_args!("{pop}(b, NULL);"));
            }
        }
        Ok(())
    }

    fn is_empty_else(&self, position: usize) -> bool {
        let block = self.function.block_at(position + 1);
        matches!(self.function.layout[position + 2], Node::End(_))
            && self.function.last_in(block).is_none()
            && !self.scopes.late_phis.contains_key(&block)
    }

    fn next_part(&mut self, push: &str) {
        self.cpp.close();
        self.cpp.line(format_args!("{push}(b, NULL);"));
        self.cpp.open();
    }

    fn head(&mut self, head: InstrId) -> Refused<()> {
        let hoisted = self.scopes.hoisted.remove(&head).unwrap_or_default();
        for ty in [CType::Def, CType::Deref, CType::Tex] {
            let of_type = hoisted.iter().filter(|&&id| CType::of(&self.function[id]) == ty);
            let names = list(of_type.map(|&id| format!("*{}", self.names[id])));
            if !names.is_empty() {
                self.cpp.line(format_args!("{} {names};", ty.name()));
            }
        }
        let (push, kind, hint) = match &self.function[head].op {
            Op::Loop(hint, _) => ("nir_push_loop(b)".into(), "loop", hint),
            Op::If(hint) => (format!("nir_push_if(b, {})", self.operands(head)), "selection", hint),
            _ => unreachable!("the layout holds only ifs and loops"),
        };
        match hint.as_str() {
            "" => self.cpp.line(format_args!("{push};")),
            "flatten" | "don't flatten" | "divergent always taken" | "unroll" | "don't unroll" => {
                let control = hint.replace('\'', "").replace(' ', "_");
                self.cpp.line(format_args!("{push}->control = nir_{kind}_control_{control};"));
            }
            _ => return Err(format!("the hint `{hint}` is not known")),
        }
        self.cpp.open();
        Ok(())
    }

    fn instr(&mut self, id: InstrId) -> Refused<()> {
        let function = self.function;
        match &function[id].op {
            Op::Alu(op, flags) => self.alu(id, *op, *flags)?,
            Op::Const(bits) => self.constant(id, bits),
            Op::Undef => self.undef(id),
            Op::Phi(_) => self.phi(id),
            Op::Deref(deref) => self.deref(id, deref)?,
            Op::Tex(tex) => self.tex(id, tex)?,
            Op::Intrinsic(intrinsic) => self.intrinsic(id, intrinsic)?,
            Op::Call(call) => self.call(id, call)?,
            Op::Jump(Jump::Break | Jump::Continue | Jump::Return | Jump::Halt | Jump::Abort) => {
                self.cpp.line(format_args!("nir_jump(b, nir_jump_{});", function[id].opcode()));
            }
            Op::Jump(_) | Op::If(_) | Op::Loop(..) | Op::Unknown(_) => {
                return Err("this line cannot be read".into());
            }
        }
        Ok(())
    }

    /// Writes the statement that builds an instruction, and names its result only if it is used.
    pub fn define(&mut self, id: InstrId, expression: &str) {
        if self.scopes.is_used[id] {
            self.bind(id, expression);
        } else {
            self.cpp.line(format_args!("{expression};"));
        }
    }

    /// Like `define`, and then sets members of the instruction.
    pub fn define_with(&mut self, id: InstrId, expression: &str, settings: &[String]) {
        if settings.is_empty() {
            self.define(id, expression);
            return;
        }
        let name = self.bind(id, expression);
        for setting in settings {
            self.cpp.line(format_args!("{name}->{setting};"));
        }
    }

    /// Like `define`, but names the result even if it is unused, and returns that name.
    pub fn bind(&mut self, id: InstrId, expression: &str) -> String {
        let name = self.names[id].clone();
        if self.scopes.is_hoisted[id] {
            self.cpp.line(format_args!("{name} = {expression};"));
        } else {
            let ty = CType::of(&self.function[id]).name();
            self.cpp.line(format_args!("{ty} *{name} = {expression};"));
        }
        name
    }

    pub fn name(&self, id: InstrId) -> &str {
        &self.names[id]
    }

    /// A value as a `nir_def *`.
    pub fn def(&self, id: InstrId) -> String {
        match CType::of(&self.function[id]) {
            CType::Def => self.names[id].clone(),
            CType::Deref | CType::Tex => format!("&{}->def", self.names[id]),
        }
    }

    pub fn operands(&self, id: InstrId) -> String {
        list(self.function[id].operands().map(|value| self.def(value)))
    }

    fn undef(&mut self, id: InstrId) {
        let Shape { bits, components } = self.function[id].shape();
        if self.function.instrs_in(self.function.block_at(0)).next() == Some(id) {
            self.define(id, &format!("nir_undef(b, {components}, {bits})"));
        } else {
            self.cpp.need(FixturePart::Undef);
            self.define(id, &format!("undef({components}, {bits})"));
        }
    }

    /// A phi's sources, each as the number of its block and its value, in the order of the blocks.
    fn phi_sources(&self, id: InstrId) -> Vec<(usize, String)> {
        let sources = self.function[id].phi_sources();
        let mut sources = Vec::from_iter(
            sources.map(|(from, value)| (self.block_numbers[from], self.def(value))),
        );
        sources.sort();
        sources
    }

    fn phi(&mut self, id: InstrId) {
        let function = self.function;
        let sources = self.phi_sources(id);
        let block = function.block_of(id).unwrap_or(function.exit);
        let previous =
            self.scopes.positions[block].checked_sub(1).map(|position| function.layout[position]);
        if let (Some(Node::End(head)), [(_, then), (_, otherwise)]) = (previous, &sources[..])
            && !function[head].is_loop()
        {
            self.define(id, &format!("nir_if_phi(b, {then}, {otherwise})"));
            return;
        }
        let Shape { bits, components } = function[id].shape();
        self.cpp.need(FixturePart::Phi);
        self.bind(id, &format!("phi({components}, {bits})"));
        if sources.iter().all(|(from, _)| *from < self.block_numbers[block]) {
            self.add_phi_sources(id);
        }
    }

    fn add_phi_sources(&mut self, id: InstrId) {
        let sources = self.phi_sources(id).into_iter();
        let sources = list(sources.map(|(from, value)| format!("{{{from}, {value}}}")));
        self.cpp.line(format_args!("add_phi_srcs({}, {{{sources}}});", self.names[id]));
    }

    fn call(&mut self, id: InstrId, call: &Call) -> Refused<()> {
        if call.is_indirect() {
            return Err("an indirect call cannot be exported".into());
        }
        let shapes = Vec::from_iter(self.function[id].operands().map(|v| self.function[v].shape()));
        let fits = |callee: &Function| {
            let parameters = parameters(callee).unwrap_or_default();
            callee.name == call.callee
                && parameters.iter().map(|parameter| parameter.shape).eq(shapes.iter().copied())
        };
        let functions = self.declared.shader.functions.iter();
        let callees = Vec::from_iter(functions.filter(|(_, callee)| fits(callee)));
        let callee = match callees[..] {
            [(only, _)] if !self.declared.functions[only].is_empty() => {
                &self.declared.functions[only]
            }
            [] | [_] => {
                return Err(format!("no other function {} takes these arguments", call.callee));
            }
            _ => return Err(format!("the dump does not say which {} this calls", call.callee)),
        };
        if shapes.is_empty() {
            self.cpp.line(format_args!("nir_build_call(b, {callee}, 0, NULL);"));
        } else {
            let arguments = self.operands(id);
            self.cpp.line(format_args!("nir_call(b, {callee}, {arguments});"));
        }
        Ok(())
    }
}

/// What the C++ variable of a value points to.
#[derive(Clone, Copy, PartialEq)]
enum CType {
    Def,
    Deref,
    Tex,
}

impl CType {
    fn of(instr: &Instr) -> Self {
        match instr.op {
            Op::Deref(_) => Self::Deref,
            Op::Tex(_) => Self::Tex,
            _ => Self::Def,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Def => "nir_def",
            Self::Deref => "nir_deref_instr",
            Self::Tex => "nir_tex_instr",
        }
    }
}

/// Names each value's C++ variable. `%4` becomes `v4`, so that the test can be read beside the
/// dump.
fn value_names(function: &Function) -> Table<InstrId, String> {
    let mut names = function.arena().side(String::new());
    let mut taken = FxHashSet::default();
    for id in function.instrs() {
        names[id] = match function[id].def {
            Some(def) if taken.insert(def.number) => format!("v{}", def.number),
            Some(def) => format!("v{}_{}", def.number, id.index()),
            None => String::new(),
        };
    }
    names
}
