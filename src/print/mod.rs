//! IR to text, in the dialect of Mesa 23.2 and later: lines of tokens that know what they stand for.

mod instr;
mod number;
mod query;
mod sentence;

pub use number::number;
pub use query::{Query, squeezed};
pub use sentence::{Sentence, Side, counted, listed};

use crate::ir::{
    BlockId, Cfg, Function, FunctionId, InstrId, Item, Mode, Node, Op, Shader, SourceLine, Stage,
    Table, Usage, Users, VarId, Variable,
};
use std::fmt::{Display, Write};
use std::sync::{Arc, OnceLock};

/// One line of a shader.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Line {
    Stage,
    Field(usize),
    Variable(VarId),
    Signature(FunctionId),
    Open(FunctionId),
    Preamble(FunctionId),
    Code(FunctionId, Item),
    Close(FunctionId),
}

impl Line {
    pub fn instr(self) -> Option<(FunctionId, InstrId)> {
        if let Self::Code(function, Item::Instr(id)) = self { Some((function, id)) } else { None }
    }

    pub fn of_instr(function: FunctionId, id: InstrId) -> Self {
        Self::Code(function, Item::Instr(id))
    }
}

/// What a token is, for colours and for the glossary.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Class {
    Plain,
    Keyword,
    Divergence,
    Shape,
    Def(InstrId),
    Use(InstrId),
    Opcode,
    Flag,
    Swizzle,
    /// The copy of a constant that follows a use of it.
    Inline,
    Number,
    Block(BlockId),
    Variable,
    Mode,
    Type,
    Key,
    /// The value of an index, or a qualifier.
    Attribute,
    Role,
    Comment,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Token {
    pub text: String,
    pub class: Class,
}

#[derive(Default)]
struct Tokens(Vec<Token>);

impl Tokens {
    fn add(&mut self, class: Class, text: impl Display) -> &mut Self {
        self.0.push(Token { text: text.to_string(), class });
        self
    }

    fn plain(&mut self, text: impl Display) -> &mut Self {
        self.add(Class::Plain, text)
    }

    /// Adds a word and a space, unless the word is empty.
    fn word(&mut self, class: Class, word: &str) -> &mut Self {
        if word.is_empty() { self } else { self.add(class, word).plain(' ') }
    }
}

/// What printing one function needs to know of the whole.
struct Body {
    cfg: Cfg,
    usage: Usage,
    users: OnceLock<Users>,
    /// Absent if the dump gives no positions.
    source_lines: Option<Table<InstrId, Option<SourceLine>>>,
    depths: Table<BlockId, usize>,
    /// The width of the widest `%` name.
    name_width: usize,
    marks_divergence: bool,
}

/// Deeper nesting is not indented further, which keeps the text's size linear.
const MAX_INDENT: usize = 40;

/// A longer name pushes only its own line to the right.
const MAX_ALIGNED_NAME: usize = 12;

pub struct Printer {
    shader: Arc<Shader>,
    bodies: Table<FunctionId, Body>,
}

impl Shader {
    /// Its lines in printed order.
    pub fn lines(&self) -> Vec<Line> {
        if self.is_text() {
            let lines = self
                .bodies()
                .flat_map(|(id, text)| text.instrs().map(move |line| Line::of_instr(id, line)));
            return lines.collect();
        }
        let mut locals = self.functions.side(Vec::new());
        let mut lines = Vec::new();
        if self.stage != Stage::Unknown {
            lines.push(Line::Stage);
        }
        lines.extend((0..self.header.len()).map(Line::Field));
        for (id, variable) in self.variables.iter().filter(|(_, v)| v.declaration.is_some()) {
            match variable.owner {
                Some(owner) => locals[owner].push(Line::Variable(id)),
                None => lines.push(Line::Variable(id)),
            }
        }
        for (id, function) in self.functions.iter() {
            lines.push(Line::Signature(id));
            if !function.layout.is_empty() {
                lines.push(Line::Open(id));
                if function.preamble.is_some() {
                    lines.push(Line::Preamble(id));
                }
                lines.append(&mut locals[id]);
                lines.extend(function.items().map(|item| Line::Code(id, item)));
                lines.push(Line::Close(id));
            }
        }
        lines
    }
}

impl Printer {
    pub fn new(shader: Arc<Shader>) -> Self {
        Self { bodies: shader.functions.values().map(Body::of).collect(), shader }
    }

    pub fn shader(&self) -> &Arc<Shader> {
        &self.shader
    }

    pub fn cfg(&self, function: FunctionId) -> &Cfg {
        &self.bodies[function].cfg
    }

    pub fn usage(&self, function: FunctionId) -> &Usage {
        &self.bodies[function].usage
    }

    pub fn users(&self, function: FunctionId) -> &Users {
        self.bodies[function].users.get_or_init(|| self.shader.functions[function].users())
    }

    #[doc(hidden)]
    pub fn source_line(&self, line: Line) -> Option<&SourceLine> {
        let (function, id) = line.instr()?;
        self.bodies[function].source_lines.as_ref()?[id].as_ref()
    }

    /// How many levels a line is nested: 0 outside a function, 1 at the top of one.
    pub fn depth(&self, line: Line) -> usize {
        let depth = match line {
            Line::Variable(id) => self.shader.variables[id].owner.is_some().into(),
            Line::Preamble(_) => 1,
            Line::Code(function, item) => {
                let block = match item {
                    Item::Block(block) => Some(block),
                    Item::Instr(id) | Item::Else(id) | Item::Continue(id) | Item::End(id) => {
                        self.shader.functions[function].block_of(id)
                    }
                };
                block.map_or(1, |block| self.bodies[function].depths[block])
            }
            _ => 0,
        };
        depth.min(MAX_INDENT)
    }

    /// A line without its indentation.
    pub fn tokens(&self, line: Line) -> Vec<Token> {
        let mut out = Tokens::default();
        let function = |id| &self.shader.functions[id];
        match line {
            Line::Stage => {
                let stage = self.shader.stage.name().to_uppercase();
                out.add(Class::Key, "shader").plain(": ");
                out.add(Class::Attribute, format_args!("MESA_SHADER_{stage}"))
            }
            Line::Field(index) => {
                let field = &self.shader.header[index];
                out.add(Class::Key, &field.key);
                if let Some(value) = &field.value {
                    out.plain(": ").plain(value);
                }
                &mut out
            }
            Line::Variable(id) => variable(&mut out, &self.shader.variables[id]),
            Line::Signature(id) => out
                .word(Class::Keyword, "decl_function")
                .word(Class::Variable, &function(id).name)
                .plain(&function(id).signature),
            Line::Open(id) => out
                .word(Class::Keyword, "impl")
                .word(Class::Variable, &function(id).name)
                .plain('{'),
            Line::Preamble(id) => out
                .word(Class::Keyword, "preamble")
                .add(Class::Variable, function(id).preamble.as_deref().unwrap_or_default()),
            Line::Code(id, Item::Block(block)) => self.block(&mut out, id, block),
            Line::Code(id, Item::Instr(instr)) => {
                let body = &self.bodies[id];
                instr::Writer { shader: &self.shader, function: function(id), body, out: &mut out }
                    .instr(instr);
                &mut out
            }
            Line::Code(_, Item::Else(_)) => out.plain("} ").word(Class::Keyword, "else").plain('{'),
            Line::Code(_, Item::Continue(_)) => {
                out.plain("} ").word(Class::Keyword, "continue").plain('{')
            }
            Line::Code(_, Item::End(_)) | Line::Close(_) => out.plain('}'),
        };
        out.0
    }

    fn block<'t>(&self, out: &'t mut Tokens, id: FunctionId, block: BlockId) -> &'t mut Tokens {
        let blocks = &self.shader.functions[id].blocks;
        if let Some(divergence) = blocks[block].divergence {
            out.add(Class::Divergence, divergence).plain(' ');
        }
        out.word(Class::Keyword, "block");
        out.add(Class::Block(block), blocks[block].name()).plain(':');
        let predecessors = self.block_list(id, &self.cfg(id).predecessors[block]);
        out.add(Class::Comment, format_args!("  // preds:{predecessors}"))
    }

    fn block_list(&self, function: FunctionId, blocks: &[BlockId]) -> String {
        let table = &self.shader.functions[function].blocks;
        blocks.iter().map(|&block| format!(" b{}", table[block].number)).collect()
    }

    /// A line without its indentation, as plain text.
    pub fn line(&self, line: Line) -> String {
        self.tokens(line).into_iter().map(|token| token.text).collect()
    }

    /// An instruction on its own, with no padding, for use in a sentence.
    pub fn quote(&self, function: FunctionId, id: InstrId) -> String {
        squeezed(&self.line(Line::of_instr(function, id)))
    }

    /// The whole shader, laid out as Mesa would.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for line in self.shader.lines() {
            let _ = self.write_line(&mut text, line);
        }
        text
    }

    fn write_line(&self, text: &mut String, line: Line) -> std::fmt::Result {
        let indent = "    ".repeat(self.depth(line));
        let successors = |id, block| self.block_list(id, &self.cfg(id).successors[block]);
        let printed = self.line(line);
        if self.shader.is_text() {
            return writeln!(text, "{printed}");
        }
        match line {
            Line::Signature(_) => writeln!(text, "{printed}\n"),
            // Only a `...` has a body read back as an excerpt.
            Line::Open(id) if self.shader.functions[id].seems_whole() => {
                writeln!(text, "{printed}\n    ...")
            }
            Line::Close(id) => {
                let function = &self.shader.functions[id];
                writeln!(text, "    block b{}:\n}}\n", function.blocks[function.exit].number)
            }
            Line::Code(id, Item::Block(block))
                if self.shader.functions[id].last_in(block).is_none() =>
            {
                writeln!(text, "{indent}{printed}, succs:{}", successors(id, block))
            }
            Line::Code(id, Item::Instr(instr)) => {
                let function = &self.shader.functions[id];
                if let Some(at) =
                    function[instr].notes.as_ref().and_then(|n| n.source_position.as_ref())
                {
                    writeln!(text, "{indent}// {at}")?;
                }
                writeln!(text, "{indent}{printed}")?;
                for complaint in function[instr].notes.iter().flat_map(|notes| &notes.errors) {
                    writeln!(text, "error: {complaint}")?;
                }
                match function
                    .block_of(instr)
                    .filter(|&block| function.last_in(block) == Some(instr))
                {
                    Some(block) => {
                        let margin = " ".repeat(self.bodies[id].margin());
                        writeln!(text, "{indent}{margin}// succs:{}", successors(id, block))
                    }
                    None => Ok(()),
                }
            }
            _ => writeln!(text, "{indent}{printed}"),
        }
    }
}

impl Body {
    fn of(function: &Function) -> Self {
        let mut depths = function.blocks.side(1);
        let mut depth = 1;
        for node in &function.layout {
            match *node {
                Node::Block(block) => depths[block] = depth,
                Node::If(_) | Node::Loop(_) => depth += 1,
                Node::End(_) => depth -= 1,
                Node::Else(_) | Node::Continue(_) => {}
            }
        }
        let defs = || function.instrs().filter_map(|id| function[id].def);
        let numbered = defs().map(|def| def.number).max().unwrap_or(0).to_string().len() + 1;
        let named = function.instrs().filter_map(|id| Some(function[id].given_name()?.len()));
        Self {
            cfg: Cfg::of(function),
            usage: Usage::of(function),
            users: OnceLock::new(),
            source_lines: function.source_lines(),
            depths,
            name_width: named.max().unwrap_or(0).min(MAX_ALIGNED_NAME).max(numbered),
            marks_divergence: defs().any(|def| def.divergence.is_some()),
        }
    }

    /// The column at which opcodes start.
    fn margin(&self) -> usize {
        "32x4 ".len() + self.name_width + " = ".len() + if self.marks_divergence { 4 } else { 0 }
    }
}

fn variable<'t>(out: &'t mut Tokens, variable: &Variable) -> &'t mut Tokens {
    let declaration = variable.declaration.clone().unwrap_or_default();
    let temporary = matches!(variable.mode, Mode::FunctionTemp | Mode::ShaderTemp);
    out.word(Class::Keyword, "decl_var").word(Class::Attribute, &declaration.flags);
    out.add(Class::Mode, if temporary { "" } else { variable.mode.name() }).plain(' ');
    out.word(Class::Attribute, &declaration.interpolation);
    for qualifier in declaration.qualifiers.split(' ') {
        out.word(Class::Attribute, qualifier);
    }
    out.add(Class::Type, &variable.ty).plain(' ').add(Class::Variable, &variable.name);
    if let Some(location) = &declaration.location {
        out.plain(" (").add(Class::Attribute, location);
        if let Some((driver_location, binding)) = declaration.assigned {
            out.plain(format_args!(", {driver_location}, {binding}"));
        }
        out.plain(')');
    }
    if declaration.compact {
        out.plain(' ').add(Class::Attribute, "compact");
    }
    if let Some(value) = &declaration.initializer {
        out.plain(" = ").add(Class::Number, value);
    }
    out
}

/// The text of a whole shader.
pub fn text(shader: &Arc<Shader>) -> String {
    Printer::new(shader.clone()).text()
}

impl Op {
    fn is_indented_to_opcodes(&self) -> bool {
        !matches!(self, Op::Jump(_) | Op::If(_) | Op::Loop(..) | Op::Unknown(_))
    }
}
