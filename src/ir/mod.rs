//! The IR: one representation for every dialect of NIR's text.

mod arena;
mod bits;
mod cfg;
mod dominance;
mod edit;
mod excerpt;
mod function;
mod instr;
mod interface;
mod intrinsic;
mod layout;
mod names;
mod opcodes;
mod shader;
mod slot;
mod source;
mod swizzle;
mod tex;
mod text;
mod types;
mod uses;
mod validate;
mod variable;
mod version;

pub(crate) use arena::ids;
pub use arena::{BlockId, FunctionId, Id, InstrId, Table, VarId};
pub(crate) use bits::{from_float, mask, sign_extend, to_float};
pub(crate) use cfg::Blocks;
pub use cfg::Cfg;
pub use dominance::Dominance;
pub(crate) use edit::{Copier, Edit};
#[doc(hidden)]
pub use excerpt::CompletionHints;
pub(crate) use function::Form;
pub use function::{Block, Function, Item, Node};
pub use instr::{
    AluFlags, ArrayIndex, Call, Def, Deref, Divergence, Instr, Jump, Link, Notes, Op, Src, Srcs,
};
pub use interface::Interface;
pub(crate) use intrinsic::Access;
pub use intrinsic::{Attribute, Intrinsic, Key};
pub(crate) use layout::{Branch, Extent};
pub use names::Symbol;
pub(crate) use names::names;
pub use opcodes::{AluInfo, AluOp, IntrinsicInfo, IntrinsicOp, Operand};
pub use shader::{Field, Shader, Stage};
pub(crate) use slot::{Slot, SlotKind};
pub use source::SourceLine;
pub use swizzle::Swizzle;
pub use tex::{Role, Tex, TexFlags, TexOp};
pub use types::{Base, Dim, Shape, Type};
pub(crate) use types::{Numeric, Sampler, without_counter};
pub(crate) use uses::tex_source_type;
pub use uses::{Usage, Users};
pub use validate::{Invalid, Target, validate};
pub use variable::{Declaration, Mode, Variable};
pub use version::Release;
pub(crate) use version::Version;
