//! A back end's IR or assembly, as lines that can be listed and compared like a shader's.

use super::{Block, Form, Function, Instr, Node, Op, Shader, Stage};

/// The most lines that are kept. Memory grows with the number of lines, however short they are.
const MAX_LINES: usize = 500_000;

impl Shader {
    /// Each line becomes an unknown instruction, whose pieces are its words and the marks between.
    pub(crate) fn of_text(text: &str, first_line: u32) -> Self {
        let mut function = Function::new("text", "");
        let block = function.blocks.push(Block::default());
        function.form = Form::Text;
        function.layout.push(Node::Block(block));
        for (line, number) in text.lines().zip(first_line..=u32::MAX).take(MAX_LINES) {
            let line = line.trim_end();
            let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || *byte > 127;
            let words = line.as_bytes().chunk_by(|a, b| is_word(a) == is_word(b));
            let words = words.map(|word| String::from_utf8_lossy(word).into());
            let op = Op::Unknown(["".into()].into_iter().chain(words).collect());
            let id = function.create(Instr { line: number, ..Instr::new(op, [], None) });
            function.insert(id, block, None);
        }
        let mut shader = Self::new(Stage::Unknown);
        shader.functions.push(function);
        shader
    }

    /// Whether it holds a back end's text, and no NIR.
    #[doc(hidden)]
    pub fn is_text(&self) -> bool {
        self.functions.values().next().is_some_and(|function| function.form == Form::Text)
    }
}

impl Instr {
    /// Whether it is a line of a back end's text, which is marked by an empty first piece. An
    /// unreadable line has an empty first piece only if a source follows it.
    pub(crate) fn is_text(&self) -> bool {
        let Op::Unknown(pieces) = &self.op else { return false };
        pieces.first().is_some_and(|first| first.is_empty())
            && self.srcs.is_empty()
            && self.def.is_none()
    }
}
