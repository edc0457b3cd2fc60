//! Makes a valid function of a few lines that someone has quoted from a shader.
//!
//! What is left out becomes lines of its own, which passes treat like any unknown instruction:
//!
//! - `%4 = ...` is an *input*: a value that is defined elsewhere;
//! - `... = %9` is a *result*: something elsewhere may read a value that nothing here reads;
//! - `...` is a *gap*.

mod by_hand;
mod literal;
mod phis;
mod sizes;

use super::{BlockId, Def, Form, Function, Instr, InstrId, Jump, Node, Notes, Op, Shader, mask};
use literal::Literal;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{SmolStr, format_smolstr};

const ELLIPSIS: &str = "...";
const RESULT: &str = "... = ";

/// What the text of an excerpt or of a person's own function says, beyond its instructions.
#[doc(hidden)]
#[derive(Default)]
#[non_exhaustive]
pub struct CompletionHints {
    /// The values whose definitions give no size.
    pub sizeless: Vec<InstrId>,
    /// The copy of a constant that follows a use, as in `%40 (2.000000)`, without its brackets.
    pub constant_copies: FxHashMap<InstrId, SmolStr>,
    /// The numbers of each `load_const` that a person has written in decimal.
    pub decimals: FxHashMap<InstrId, SmolStr>,
    /// The text of each number that a person has written in place of an operand.
    pub immediates: FxHashMap<InstrId, SmolStr>,
}

#[doc(hidden)]
impl Op {
    /// A gap, or with a result an input. The comment keeps what the text said in its place.
    pub fn left_out(comment: &str) -> Self {
        if comment.is_empty() {
            Self::Unknown(vec![ELLIPSIS.into()])
        } else {
            Self::Unknown(vec![ELLIPSIS.into(), format_smolstr!("  // {comment}")])
        }
    }

    /// The operation of a result, whose one source is the value.
    pub fn result() -> Self {
        Self::Unknown(vec![RESULT.into()])
    }
}

impl Instr {
    fn starts_with(&self, piece: &str) -> bool {
        matches!(&self.op, Op::Unknown(pieces) if pieces.first().is_some_and(|first| first == piece))
    }

    pub(crate) fn is_input(&self) -> bool {
        self.starts_with(ELLIPSIS) && self.srcs.is_empty() && self.def.is_some()
    }

    pub(crate) fn is_gap(&self) -> bool {
        self.starts_with(ELLIPSIS) && self.srcs.is_empty() && self.def.is_none()
    }

    pub(crate) fn is_result(&self) -> bool {
        self.starts_with(RESULT) && self.srcs.len() == 1 && self.def.is_none()
    }

    /// Whether it stands for code that an excerpt does not show.
    pub(crate) fn is_left_out(&self) -> bool {
        self.is_input() || self.is_gap() || self.is_result()
    }

    /// The name of a result. It is that of the value which it first read, whatever passes do later.
    pub(crate) fn result_name(&self) -> SmolStr {
        self.notes.as_ref().and_then(|notes| notes.debug_name.clone()).unwrap_or_default()
    }

    pub(crate) fn set_result_name(&mut self, name: SmolStr) {
        self.notes = Some(Box::new(Notes { debug_name: Some(name), ..Notes::default() }));
    }
}

impl Shader {
    pub(crate) fn is_excerpt(&self) -> bool {
        self.functions.values().any(|function| function.form == Form::Excerpt)
    }
}

impl Function {
    /// Makes a valid function of an excerpt, by adding its inputs and results and inferring sizes.
    /// Each value that the text never defines must be a placeholder that is in no block.
    #[doc(hidden)]
    pub fn complete_excerpt(&mut self, hints: &CompletionHints) {
        self.form = Form::Excerpt;
        self.add_missing_targets();
        phis::connect_all(self);
        let outside = self.outside_values();
        let mut literals = FxHashMap::default();
        for &id in &outside {
            self[id].op = Op::left_out("");
        }
        for (&id, copy) in hints.constant_copies.iter().filter(|(id, _)| self[**id].is_input()) {
            if let Some(literal) = Literal::parse(copy) {
                literals.insert(id, literal);
            }
        }
        sizes::infer(self, &[&outside[..], &hints.sizeless].concat(), &literals);
        for (id, literal) in literals {
            self.make_constant(id, &literal);
        }
        for &id in &hints.sizeless {
            self.truncate_constant(id);
        }
        for &id in outside.iter().rev() {
            self.move_to_start(id);
        }
        self.add_results();
    }

    /// Whether it is an excerpt, but none of its lines says so.
    pub(crate) fn seems_whole(&self) -> bool {
        self.form == Form::Excerpt && !self.instrs().any(|id| self[id].is_left_out())
    }

    /// Adds each block that a `goto` leads to and the excerpt leaves out, with a gap in it.
    fn add_missing_targets(&mut self) {
        let mut shown = FxHashSet::from_iter(self.blocks_in_order().chain([self.exit]));
        for block in Vec::from_iter(self.blocks_in_order()) {
            let targets = match self.jump_in(block) {
                Some((_, Jump::Goto(target))) => [target; 2],
                Some((_, Jump::GotoIf(taken, other))) => [taken, other],
                _ => continue,
            };
            for target in targets {
                if shown.insert(target) {
                    self.layout.push(Node::Block(target));
                    self.end_with_gap(target);
                }
            }
        }
    }

    /// The values that are read but not defined, by number.
    fn outside_values(&self) -> Vec<InstrId> {
        let operands = self.instrs_and_heads().flat_map(|id| self[id].operands());
        let mut outside = Vec::from_iter(operands.filter(|&value| self.block_of(value).is_none()));
        outside.sort_by_key(|&id| self[id].def.map(|Def { number, .. }| number));
        outside.dedup();
        outside
    }

    /// Cuts a constant's bits to its size, once that has been inferred.
    fn truncate_constant(&mut self, id: InstrId) {
        let size = self[id].shape().bits;
        if let Op::Const(lanes) = &mut self[id].op {
            for bits in lanes {
                *bits &= mask(size);
            }
        }
    }

    /// Turns an input into the constant that its uses show, if that fits its size.
    fn make_constant(&mut self, id: InstrId, literal: &Literal) {
        let shape = self[id].shape();
        let Some(lanes) = literal.bits(shape) else { return };
        self[id].op = Op::Const(lanes);
        if literal.is_rounded(shape.bits) {
            self.rounded.insert(id);
        }
    }

    /// Makes each unused value a result, and names all results. A text that marks its own results
    /// gets no others, since its unused values are then dead code.
    fn add_results(&mut self) {
        let mut results = Vec::from_iter(self.instrs().filter(|&id| self[id].is_result()));
        if results.is_empty() {
            let read = self.instrs_and_heads().flat_map(|id| self[id].operands());
            let read = FxHashSet::from_iter(read);
            for value in Vec::from_iter(self.instrs()) {
                if self[value].def.is_some() && !self[value].is_input() && !read.contains(&value) {
                    results.push(self.add_result(value));
                }
            }
        }
        for result in results {
            let value = self[result].srcs[0].value;
            let name = self[value].name();
            self[result].set_result_name(name.into());
        }
    }

    /// Makes one more value a result.
    pub(crate) fn add_result(&mut self, value: InstrId) -> InstrId {
        let result = self.create(Instr::new(Op::result(), [value.into()], None));
        if let Some(block) = self.block_of(value) {
            self.insert(result, block, self.final_jump_or_gap(block));
        }
        result
    }

    /// The jump or the gap that a block ends with.
    fn final_jump_or_gap(&self, block: BlockId) -> Option<InstrId> {
        self.last_in(block).filter(|&id| self[id].is_gap() || matches!(self[id].op, Op::Jump(_)))
    }

    fn ends_in_gap(&self, block: BlockId) -> bool {
        self.last_in(block).is_some_and(|id| self[id].is_gap())
    }

    /// Appends a gap to a block, unless it ends in a jump or a gap already.
    #[doc(hidden)]
    pub fn end_with_gap(&mut self, block: BlockId) {
        if self.final_jump_or_gap(block).is_none() {
            let gap = self.create(Instr::new(Op::left_out(""), [], None));
            self.insert(gap, block, None);
        }
    }

    fn loop_headers(&self) -> FxHashSet<BlockId> {
        let headers = self.layout.windows(2).filter_map(|pair| match *pair {
            [Node::Loop(_), Node::Block(header)] => Some(header),
            _ => None,
        });
        headers.collect()
    }
}
