//! A function's control flow, phis and calls, and the C++ variables that hold its values.

use super::Refusal;
use super::scopes::Scopes;
use super::shader::{Declarations, parameters};
use super::source::{Part, Refused, Source, list};
use crate::ir::{BlockId, Call, Function, Id, Instr, InstrId, Jump, Node, Op, Shape, Table, Usage};
use rustc_hash::FxHashSet;

pub(super) struct Body<'a> {
    pub source: &'a mut Source,
    pub declared: &'a Declarations<'a>,
    pub function: &'a Function,
    pub usage: Usage,
    pub scopes: Scopes,
    names: Table<InstrId, String>,
    /// As Mesa will number them, whatever the text did.
    block_numbers: Table<BlockId, usize>,
}

impl<'a> Body<'a> {
    pub fn write(
        source: &'a mut Source,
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
        let (usage, scopes, names) = (Usage::of(function), Scopes::of(function), names(function));
        let mut body = Self { source, declared, function, usage, scopes, names, block_numbers };
        for position in 0..function.layout.len() {
            body.node(position)?;
        }
        Ok(())
    }

    fn node(&mut self, position: usize) -> Result<(), Refusal> {
        let function = self.function;
        let at = |id: InstrId| move |cause| Refusal { line: function[id].line, cause };
        match function.layout[position] {
            Node::Block(block) => {
                for id in function.instrs_in(block) {
                    self.instr(id).map_err(at(id))?;
                }
                for phi in self.scopes.late_phis.remove(&block).unwrap_or_default() {
                    self.add_phi_sources(phi);
                }
            }
            Node::If(head) | Node::Loop(head) => self.head(head).map_err(at(head))?,
            Node::Else(_) if self.is_empty_else(position) => {}
            Node::Else(_) => self.next_part("nir_push_else"),
            Node::Continue(_) => self.next_part("nir_push_continue"),
            Node::End(head) => {
                let pop = if function[head].is_loop() { "nir_pop_loop" } else { "nir_pop_if" };
                self.source.close();
                self.source.line(format_args!("{pop}(b, NULL);"));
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
        self.source.close();
        self.source.line(format_args!("{push}(b, NULL);"));
        self.source.open();
    }

    fn head(&mut self, head: InstrId) -> Refused<()> {
        let hoisted = self.scopes.hoisted.remove(&head).unwrap_or_default();
        for ty in ["nir_def", "nir_deref_instr", "nir_tex_instr"] {
            let own = hoisted.iter().filter(|&&id| c_type(&self.function[id]) == ty);
            let names = list(own.map(|&id| format!("*{}", self.names[id])));
            if !names.is_empty() {
                self.source.line(format_args!("{ty} {names};"));
            }
        }
        let (push, kind, hint) = match &self.function[head].op {
            Op::Loop(hint, _) => ("nir_push_loop(b)".into(), "loop", hint),
            Op::If(hint) => (format!("nir_push_if(b, {})", self.operands(head)), "selection", hint),
            _ => unreachable!("the layout holds only ifs and loops"),
        };
        match hint.as_str() {
            "" => self.source.line(format_args!("{push};")),
            "flatten" | "don't flatten" | "divergent always taken" | "unroll" | "don't unroll" => {
                let control = hint.replace('\'', "").replace(' ', "_");
                self.source.line(format_args!("{push}->control = nir_{kind}_control_{control};"));
            }
            _ => return Err(format!("the hint `{hint}` is not known")),
        }
        self.source.open();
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
                self.source.line(format_args!("nir_jump(b, nir_jump_{});", function[id].opcode()));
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
            self.source.line(format_args!("{expression};"));
        }
    }

    /// The same, and then sets members of the instruction.
    pub fn define_with(&mut self, id: InstrId, expression: &str, settings: &[String]) {
        if settings.is_empty() {
            return self.define(id, expression);
        }
        let name = self.bind(id, expression);
        for setting in settings {
            self.source.line(format_args!("{name}->{setting};"));
        }
    }

    /// Names an instruction's result in any case, and gives that name.
    pub fn bind(&mut self, id: InstrId, expression: &str) -> String {
        let name = self.names[id].clone();
        if self.scopes.is_hoisted[id] {
            self.source.line(format_args!("{name} = {expression};"));
        } else {
            self.source
                .line(format_args!("{} *{name} = {expression};", c_type(&self.function[id])));
        }
        name
    }

    pub fn name(&self, id: InstrId) -> &str {
        &self.names[id]
    }

    /// A value as a `nir_def *`.
    pub fn def(&self, id: InstrId) -> String {
        match c_type(&self.function[id]) {
            "nir_def" => self.names[id].clone(),
            _ => format!("&{}->def", self.names[id]),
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
            self.source.need(Part::Undef);
            self.define(id, &format!("undef({components}, {bits})"));
        }
    }

    /// In the order of their blocks.
    fn phi_sources(&self, id: InstrId) -> Vec<(usize, String)> {
        let sources = self.function[id].phi_sources();
        let mut sources = Vec::from_iter(
            sources.map(|(from, value)| (self.block_numbers[from], self.def(value))),
        );
        sources.sort();
        sources
    }

    fn phi(&mut self, id: InstrId) {
        let (function, sources) = (self.function, self.phi_sources(id));
        let block = function.block_of(id).unwrap_or(function.exit);
        let previous = self.scopes.positions[block].checked_sub(1).map(|at| function.layout[at]);
        if let (Some(Node::End(head)), [(_, then), (_, otherwise)]) = (previous, &sources[..])
            && !function[head].is_loop()
        {
            return self.define(id, &format!("nir_if_phi(b, {then}, {otherwise})"));
        }
        let Shape { bits, components } = function[id].shape();
        self.source.need(Part::Phi);
        self.bind(id, &format!("phi({components}, {bits})"));
        if sources.iter().all(|(from, _)| *from < self.block_numbers[block]) {
            self.add_phi_sources(id);
        }
    }

    fn add_phi_sources(&mut self, id: InstrId) {
        let sources = self.phi_sources(id).into_iter();
        let sources = list(sources.map(|(from, value)| format!("{{{from}, {value}}}")));
        self.source.line(format_args!("add_phi_srcs({}, {{{sources}}});", self.names[id]));
    }

    fn call(&mut self, id: InstrId, call: &Call) -> Refused<()> {
        if call.is_indirect() {
            return Err("an indirect call cannot be exported".into());
        }
        let shapes = Vec::from_iter(self.function[id].operands().map(|v| self.function[v].shape()));
        let fits = |callee: &Function| {
            let own = parameters(callee).unwrap_or_default();
            callee.name == call.callee && own.iter().map(|own| own.shape).eq(shapes.iter().copied())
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
            self.source.line(format_args!("nir_build_call(b, {callee}, 0, NULL);"));
        } else {
            let arguments = self.operands(id);
            self.source.line(format_args!("nir_call(b, {callee}, {arguments});"));
        }
        Ok(())
    }
}

fn c_type(instr: &Instr) -> &'static str {
    match instr.op {
        Op::Deref(_) => "nir_deref_instr",
        Op::Tex(_) => "nir_tex_instr",
        _ => "nir_def",
    }
}

/// `%4` becomes `v4`, so that the test can be read beside the dump.
fn names(function: &Function) -> Table<InstrId, String> {
    let (mut names, mut taken) = (function.arena().side(String::new()), FxHashSet::default());
    for id in function.instrs() {
        names[id] = match function[id].def {
            Some(def) if taken.insert(def.number) => format!("v{}", def.number),
            Some(def) => format!("v{}_{}", def.number, id.index()),
            None => String::new(),
        };
    }
    names
}
