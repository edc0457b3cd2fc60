//! The tokens of one instruction.

use super::number::{number, padded_hex, rounded_float};
use super::{Body, Class, Tokens};
use crate::ir::{
    AluFlags, AluOp, ArrayIndex, Base, BlockId, Call, Deref, Function, Instr, InstrId, Intrinsic,
    Jump, Key, Link, Op, Shader, Src, Swizzle, Tex, TexFlags, tex_source_type,
};

/// A deref's comment spells out at most this many links.
const MAX_PATH: usize = 16;

pub(super) struct Writer<'a> {
    pub shader: &'a Shader,
    pub function: &'a Function,
    pub body: &'a Body,
    pub out: &'a mut Tokens,
}

impl Writer<'_> {
    pub fn instr(&mut self, id: InstrId) {
        let instr = &self.function[id];
        self.result(id);
        match &instr.op {
            Op::Alu(op, flags) => self.alu(instr, *op, *flags),
            Op::Const(bits) => self.constant(id, bits),
            Op::Undef => self.opcode(instr),
            Op::Phi(predecessors) => {
                self.opcode(instr);
                for (index, (value, &block)) in instr.operands().zip(predecessors).enumerate() {
                    self.separate(index);
                    self.block(block);
                    self.out.plain(": ");
                    self.source(value, None);
                }
            }
            Op::Deref(deref) => self.deref(id, deref),
            Op::Tex(tex) => self.tex(instr, tex),
            Op::Intrinsic(intrinsic) => self.intrinsic(instr, intrinsic),
            Op::Call(call) => self.call(instr, call),
            Op::Jump(jump) => self.jump(instr, *jump),
            Op::If(hint) => {
                self.out.word(Class::Keyword, "if");
                self.condition(instr);
                self.open(hint);
            }
            Op::Loop(hint, divergence) => {
                if let Some(divergence) = divergence {
                    self.out.add(Class::Divergence, divergence).plain(' ');
                }
                self.out.add(Class::Keyword, "loop");
                self.open(hint);
            }
            Op::Unknown(pieces) => {
                for (index, piece) in pieces.iter().enumerate() {
                    self.out.plain(piece);
                    if let Some(src) = instr.srcs.get(index) {
                        self.name(src.value);
                    }
                }
            }
        }
    }

    fn result(&mut self, id: InstrId) {
        let instr = &self.function[id];
        let Some(def) = instr.def else {
            if instr.op.is_indented_to_opcodes() {
                self.out.plain(" ".repeat(self.body.margin()));
            } else if instr.is_result() {
                self.out.plain(" ".repeat(self.body.margin().saturating_sub("... = ".len())));
            }
            return;
        };
        if let Some(divergence) = def.divergence {
            self.out.add(Class::Divergence, divergence).plain(' ');
        } else if self.body.marks_divergence {
            self.out.plain("    ");
        }
        let shape = def.shape.to_string();
        let name = self.full_name(id);
        let padding = (5 + self.body.name_width).saturating_sub(shape.len() + name.len()).max(1);
        self.out.add(Class::Shape, shape).plain(" ".repeat(padding));
        self.out.add(Class::Def(id), name).plain(" = ");
    }

    fn full_name(&self, value: InstrId) -> String {
        let instr = &self.function[value];
        match instr.notes.as_ref().and_then(|notes| notes.debug_name.as_ref()) {
            Some(debug_name) if instr.given_name().is_none() => {
                format!("{}.{debug_name}", instr.name())
            }
            _ => instr.name(),
        }
    }

    fn name(&mut self, value: InstrId) {
        let name = self.full_name(value);
        self.out.add(Class::Use(value), name);
    }

    /// A value's name and, for a constant, a copy of it.
    fn source(&mut self, value: InstrId, read_as: Option<Base>) {
        self.name(value);
        let Some(lanes) = self.function[value].constant() else { return };
        let size = self.function[value].shape().bits;
        let float =
            size >= 16 && read_as.or(self.body.usage.of_lane(value, 0)) == Some(Base::Float);
        let lane = |&bits| if float { rounded_float(bits, size) } else { number(bits, size, None) };
        let lanes: Vec<_> = lanes.iter().map(lane).collect();
        self.out.add(Class::Inline, format_args!(" ({})", lanes.join(", ")));
    }

    fn condition(&mut self, instr: &Instr) {
        for condition in instr.operands() {
            self.source(condition, None);
        }
    }

    fn opcode(&mut self, instr: &Instr) {
        self.out.add(Class::Opcode, instr.opcode());
    }

    fn call(&mut self, instr: &Instr, call: &Call) {
        let (keyword, name) = call.keyword_and_name();
        self.out.word(Class::Keyword, keyword).add(Class::Variable, name);
        let mut sources = instr.operands().zip(&call.labels);
        if call.is_indirect()
            && let Some((pointer, _)) = sources.next()
        {
            self.out.plain(" (").word(Class::Key, "indirect");
            self.source(pointer, None);
            self.out.plain(')');
        }
        for (index, (value, label)) in sources.enumerate() {
            self.separate(index);
            self.out.word(Class::Key, label);
            self.source(value, None);
        }
    }

    fn separate(&mut self, index: usize) {
        self.out.plain(if index == 0 { " " } else { ", " });
    }

    fn block(&mut self, block: BlockId) {
        self.out.add(Class::Block(block), self.function.blocks[block].name());
    }

    fn open(&mut self, hint: &str) {
        if !hint.is_empty() {
            self.out.add(Class::Comment, format_args!("  // {hint}"));
        }
        self.out.plain(" {");
    }

    fn alu(&mut self, instr: &Instr, op: AluOp, flags: AluFlags) {
        self.opcode(instr);
        let suffixes = [
            ("!", AluFlags::STRICT),
            (".nsw", AluFlags::NO_SIGNED_WRAP),
            (".nuw", AluFlags::NO_UNSIGNED_WRAP),
        ];
        for (suffix, flag) in suffixes {
            if flags.contains(flag) {
                self.out.add(Class::Flag, suffix);
            }
        }
        // A copy says nothing of how its operands are read.
        let inputs = match op.info() {
            Some(info) if !op.is_copy() => info.inputs,
            _ => &[],
        };
        for (index, &Src { value, swizzle }) in instr.srcs.iter().enumerate() {
            self.separate(index);
            let base = inputs.get(index).map(|input| input.base);
            self.source(value, base.filter(|&base| base != Base::Uint));
            let width = self.function[value].shape().width();
            if swizzle != Swizzle::identity(width) {
                self.out.add(Class::Swizzle, format_args!(".{}", swizzle.letters(width)));
            }
        }
        for (index, word) in flags.words().iter().enumerate() {
            self.out.plain(if index == 0 { " // " } else { ", " }).add(Class::Flag, word);
        }
    }

    fn constant(&mut self, id: InstrId, lanes: &[u64]) {
        let size = self.function[id].shape().bits;
        let join = |lane: &dyn Fn(u64) -> String| {
            lanes.iter().map(|&bits| lane(bits)).collect::<Vec<_>>().join(", ")
        };
        let base = (0..lanes.len()).find_map(|lane| self.body.usage.of_lane(id, lane));
        let looks_float = base.is_none() && lanes.iter().any(|&bits| bits >> (size * 3 / 4) != 0);
        let decimal = if size >= 16 && (base == Some(Base::Float) || looks_float) {
            Some(join(&|bits| rounded_float(bits, size)))
        } else {
            let base = Some(base.filter(|&base| base == Base::Uint).unwrap_or(Base::Int));
            lanes.iter().any(|&bits| bits > 9).then(|| join(&|bits| number(bits, size, base)))
        };
        self.opcode(&self.function[id]);
        self.out.plain(" (").add(Class::Number, join(&|bits| padded_hex(bits, size)));
        match decimal {
            None => self.out.plain(')'),
            Some(text) if lanes.len() == 1 => {
                self.out.add(Class::Inline, format!(" = {text}")).plain(')')
            }
            Some(text) => self.out.plain(')').add(Class::Inline, format!(" = ({text})")),
        };
    }

    fn deref(&mut self, id: InstrId, deref: &Deref) {
        let instr = &self.function[id];
        self.opcode(instr);
        match &deref.link {
            Link::Var(variable) => {
                self.out.plain(" &").add(Class::Variable, &self.shader.variables[*variable].name);
            }
            Link::Member(member) => {
                self.out.plain(" &");
                self.name(instr.srcs[0].value);
                self.out.plain("->").add(Class::Variable, member);
            }
            Link::Array(_) | Link::PtrAsArray(_) => {
                self.out.plain(" &(*");
                self.name(instr.srcs[0].value);
                self.out.plain(")[");
                match self.function.array_index(instr) {
                    Some(ArrayIndex::Value) => self.name(instr.srcs[1].value),
                    _ => drop(self.out.add(Class::Number, self.index(instr))),
                }
                self.out.plain(']');
            }
            Link::Cast { .. } => {
                self.out.plain(" (").add(Class::Type, &deref.ty).plain(" *)");
                self.name(instr.srcs[0].value);
            }
        }
        self.out.plain(" (").word(Class::Mode, deref.mode.name());
        self.out.word(Class::Attribute, &deref.precision).add(Class::Type, &deref.ty).plain(')');
        if deref.in_bounds {
            self.out.plain("  (").add(Class::Flag, "in bounds").plain(')');
        }
        match deref.link {
            Link::Var(_) => {}
            Link::Cast { stride, align_mul, align_offset } => {
                self.out.plain("  (").add(Class::Key, "ptr_stride").plain(format!("={stride}, "));
                self.out.add(Class::Key, "align_mul").plain(format!("={align_mul}, "));
                self.out.add(Class::Key, "align_offset").plain(format!("={align_offset})"));
            }
            _ => {
                let path = self.path(id);
                self.out.add(Class::Comment, format_args!("  // &{path}"));
            }
        }
    }

    fn index(&self, instr: &Instr) -> String {
        match self.function.array_index(instr) {
            Some(ArrayIndex::Value) => self.full_name(instr.srcs[1].value),
            Some(ArrayIndex::Literal(index)) => index.to_string(),
            _ => "*".into(),
        }
    }

    /// The way from the variable, or from the nearest cast, to a deref.
    fn path(&self, leaf: InstrId) -> String {
        let mut path = String::new();
        for instr in self.function.chain(leaf).take(MAX_PATH).map(|id| &self.function[id]) {
            let Some(deref) = instr.deref() else { break };
            match &deref.link {
                Link::Var(variable) => {
                    return format!("{}{path}", self.shader.variables[*variable].name);
                }
                Link::Member(member) => path = format!(".{member}{path}"),
                Link::Array(_) | Link::PtrAsArray(_) => {
                    path = format!("[{}]{path}", self.index(instr))
                }
                Link::Cast { .. } => {
                    let cast = format!("({} *){}", deref.ty, self.full_name(instr.srcs[0].value));
                    return match path.strip_prefix('.') {
                        Some(members) => format!("({cast})->{members}"),
                        None => format!("(*{cast}){path}"),
                    };
                }
            }
        }
        format!("...{path}")
    }

    fn tex(&mut self, instr: &Instr, tex: &Tex) {
        if !tex.result_type.is_empty() {
            self.out.plain('(').add(Class::Type, &tex.result_type).plain(')');
        }
        self.opcode(instr);
        let mut count = 0..;
        for ((value, role), index) in instr.operands().zip(&tex.roles).zip(&mut count) {
            self.separate(index);
            self.source(value, Some(tex_source_type(tex.op, *role)));
            self.out.plain(" (").add(Class::Role, role).plain(')');
        }
        let offsets = tex.gather_offsets.map(|offsets| {
            format!("{{ {} }}", offsets.map(|[x, y]| format!("({x}, {y})")).join(", "))
        });
        let numbers = [
            (tex.gather_component.map(|n| n.to_string()), "gather_component"),
            (offsets, "offsets"),
            (tex.texture.map(|n| n.to_string()), "texture"),
            (tex.sampler.map(|n| n.to_string()), "sampler"),
        ];
        let present = numbers.into_iter().filter_map(|(value, role)| Some((value?, role)));
        for ((value, role), index) in present.zip(&mut count) {
            self.separate(index);
            self.out.add(Class::Number, value).plain(" (").add(Class::Role, role).plain(')');
        }
        let flags = TexFlags::WORDS.iter().filter(|(_, flag)| tex.flags.contains(*flag));
        let extras = tex.extras.iter().map(|extra| extra.as_str());
        let words = flags.map(|(word, _)| *word).chain(extras).chain(tex.dim.map(|dim| dim.name()));
        for (word, index) in words.zip(count) {
            self.separate(index);
            self.out.add(Class::Flag, word);
        }
    }

    fn intrinsic(&mut self, instr: &Instr, intrinsic: &Intrinsic) {
        self.out.add(Class::Opcode, format_args!("@{}", intrinsic.op));
        for (index, value) in instr.operands().enumerate() {
            self.out.plain(if index == 0 { " (" } else { ", " });
            self.source(value, None);
        }
        if !instr.srcs.is_empty() {
            self.out.plain(')');
        }
        for (index, (key, value)) in intrinsic.indices.iter().enumerate() {
            self.out.plain(if index == 0 { " (" } else { ", " });
            if *key != Key::Bare {
                self.out.add(Class::Key, key).plain('=');
            }
            self.out.add(Class::Attribute, value);
        }
        if !intrinsic.indices.is_empty() {
            self.out.plain(')');
        }
        if let Some(label) = &intrinsic.label {
            self.out.add(Class::Comment, format_args!("  // {label}"));
        }
    }

    fn jump(&mut self, instr: &Instr, jump: Jump) {
        self.out.add(Class::Keyword, instr.opcode());
        if let Jump::Goto(target) | Jump::GotoIf(target, _) = jump {
            self.out.plain(' ');
            self.block(target);
        }
        if let Jump::GotoIf(_, other) = jump {
            self.out.plain(' ').word(Class::Keyword, "if");
            self.condition(instr);
            self.out.plain(' ').word(Class::Keyword, "else");
            self.block(other);
        }
    }
}
