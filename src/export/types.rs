//! GLSL types. A dump names a struct without declaring it, so its members are gathered from the
//! derefs that go through it.

use super::cpp::{CppWriter, Refused, list, string, word};
use crate::ir::{Base, IntrinsicOp, Link, Mode, Numeric, Shader, Type, without_counter};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
use std::collections::BTreeMap;

const MAX_NESTING: usize = 64;

/// The types that have a function of their own, such as `glsl_vec4_type()`.
const SHORTHANDS: [&str; 23] = [
    "float",
    "int",
    "uint",
    "bool",
    "double",
    "float16_t",
    "int64_t",
    "uint64_t",
    "int16_t",
    "uint16_t",
    "int8_t",
    "uint8_t",
    "vec2",
    "vec4",
    "ivec2",
    "ivec4",
    "uvec2",
    "uvec4",
    "bvec2",
    "bvec4",
    "dvec2",
    "dvec4",
    "atomic_uint",
];

#[derive(Default)]
pub(super) struct Types {
    /// Each struct's members, sorted by name since their order is not known.
    members: FxHashMap<Type, BTreeMap<SmolStr, Type>>,
    /// Each array's element. Only a deref tells which of several structs of one name that is.
    elements: FxHashMap<Type, Type>,
    /// The C++ variable of each struct that has been declared.
    structs: FxHashMap<Type, String>,
}

impl Types {
    /// Declares every struct of a shader.
    pub fn declare(cpp: &mut CppWriter, shader: &Shader) -> Refused<Self> {
        let mut types = Self::default();
        let declared = shader.variables.values().filter(|variable| variable.declaration.is_some());
        let mut used = Vec::from_iter(declared.map(|variable| (variable.mode, &variable.ty)));
        let mut copies = Vec::new();
        for (_, function) in shader.bodies() {
            for instr in function.instrs().map(|id| &function[id]) {
                let mut operands = instr.operands().map(|value| function[value].deref());
                if let Some(deref) = instr.deref() {
                    used.push((deref.mode, &deref.ty));
                    if let Some(parent) = operands.next().flatten() {
                        types.learn(&parent.ty, &deref.link, &deref.ty);
                    }
                } else if instr.intrinsic_op() == Some(IntrinsicOp::CopyDeref)
                    && let Some(to) = operands.next().flatten()
                    && let Some(from) = operands.next().flatten()
                {
                    copies.push([to.ty.clone(), from.ty.clone()]);
                }
            }
        }
        types.share_members(copies);
        for (_, ty) in &used {
            types.declare_struct(cpp, &types.innermost(ty), 0)?;
        }
        let has_stride = |(mode, ty): &(Mode, &Type)| {
            let is_laid_out =
                matches!(mode, Mode::Ubo | Mode::Ssbo | Mode::PushConst | Mode::Global);
            is_laid_out && !ty.lengths.is_empty()
        };
        if used.iter().any(has_stride) {
            cpp.fill_in("the strides of arrays in buffers, if the pass reads them. They are 0.");
        }
        Ok(types)
    }

    /// Notes what one link of a deref chain shows of its parent's type.
    fn learn(&mut self, parent: &Type, link: &Link, child: &Type) {
        match link {
            Link::Member(name) => {
                self.members.entry(parent.clone()).or_default().insert(name.clone(), child.clone());
            }
            Link::Array(_) if parent.lengths.len() == child.lengths.len() + 1 => {
                self.elements.insert(parent.clone(), child.clone());
            }
            _ => {}
        }
    }

    /// The two sides of a copy differ only in layout, so each has the members of the other.
    fn share_members(&mut self, mut copies: Vec<[Type; 2]>) {
        let mut seen = FxHashSet::default();
        for _ in 0..MAX_NESTING {
            let mut member_copies = Vec::new();
            let mut has_grown = false;
            for pair in &copies {
                let [a, b] = pair.each_ref().map(|ty| self.innermost(ty));
                for (from, to) in [(&a, &b), (&b, &a)] {
                    for (name, ty) in self.members.get(from).cloned().unwrap_or_default() {
                        let members = self.members.entry(to.clone()).or_default();
                        has_grown |= !members.contains_key(&name);
                        let member = members.entry(name).or_insert(ty.clone());
                        member_copies.push([member.clone(), ty]);
                    }
                }
            }
            member_copies.retain(|pair| pair[0] != pair[1] && seen.insert(pair.clone()));
            if member_copies.is_empty() && !has_grown {
                return;
            }
            copies.extend(member_copies);
        }
    }

    fn element(&self, array: &Type) -> Type {
        match self.elements.get(array) {
            Some(element) => element.clone(),
            None => Type { lengths: array.lengths[1..].into(), ..array.uncounted() },
        }
    }

    /// The type inside all arrays.
    fn innermost(&self, ty: &Type) -> Type {
        (0..ty.lengths.len()).fold(ty.clone(), |array, _| self.element(&array))
    }

    fn declare_struct(&mut self, cpp: &mut CppWriter, ty: &Type, depth: usize) -> Refused<()> {
        if self.structs.contains_key(ty) || builtin(ty)?.is_some() {
            return Ok(());
        }
        if depth > MAX_NESTING {
            return Err(format!("the struct {ty} holds itself, or nests too deeply"));
        }
        let members = self.members.get(ty).cloned().unwrap_or_default();
        for member in members.values() {
            self.declare_struct(cpp, &self.innermost(member), depth + 1)?;
        }
        let name = without_counter(&ty.name);
        let variable = cpp.fresh_name(name, "type");
        cpp.empty_line();
        cpp.fill_in(&format!(
            "the layout of {name}, if the pass reads it. The dump has only the members that the \
             code uses, with no order and no offsets."
        ));
        let mut fields = String::from("NULL");
        if !members.is_empty() {
            fields = cpp.fresh_name(name, "fields");
            cpp.line(format_args!("const glsl_struct_field {fields}[] = {{"));
            for (name, member) in &members {
                cpp.line(format_args!("   {{{}, {}}},", self.spell(member)?, string(name)));
            }
            cpp.line("};");
        }
        let arguments = list([fields, members.len().to_string(), string(name)]);
        cpp.line(format_args!(
            "const glsl_type *{variable} = glsl_struct_type({arguments}, false);"
        ));
        self.structs.insert(ty.clone(), variable);
        Ok(())
    }

    /// The C++ expression for a type.
    pub fn spell(&self, ty: &Type) -> Refused<String> {
        let innermost = self.innermost(ty);
        let mut text = match self.structs.get(&innermost) {
            Some(variable) => variable.clone(),
            None => builtin(&innermost)?.ok_or_else(|| format!("the type {ty} is not known"))?,
        };
        for length in ty.lengths.iter().rev() {
            text = format!("glsl_array_type({text}, {length}, 0)");
        }
        Ok(text)
    }

    pub fn member_index(&self, ty: &Type, name: &str) -> Refused<usize> {
        if self.structs.contains_key(ty)
            && let Some(members) = self.members.get(ty)
            && let Some(index) = members.keys().position(|member| member == name)
        {
            return Ok(index);
        }
        Err(format!("{ty} has no member {name}"))
    }
}

/// The C++ expression for a built-in type, or `None` for a struct.
fn builtin(ty: &Type) -> Refused<Option<String>> {
    let name = without_counter(&ty.name);
    if name.starts_with("coopmat<") {
        return Err("cooperative matrices cannot be exported".into());
    }
    Ok(Some(if SHORTHANDS.contains(&name) {
        format!("glsl_{name}_type()")
    } else if let Some(numeric) = ty.numeric() {
        numeric_type(name, numeric)?
    } else if ty.sampler().is_some() || is_other_builtin(name) {
        format!("&glsl_type_builtin_{}", word(name)?)
    } else {
        return Ok(None);
    }))
}

fn is_other_builtin(name: &str) -> bool {
    let subpass = name.trim_start_matches(['i', 'u']).trim_end_matches("MS");
    matches!(name, "void" | "sampler" | "samplerShadow" | "vbuffer")
        || matches!(subpass, "subpassInput" | "textureSubpassInput")
}

fn numeric_type(name: &str, Numeric { base, bits, rows, columns }: Numeric) -> Refused<String> {
    let base = match (base, bits) {
        (Base::Float, 64) => "DOUBLE".into(),
        (_, 1 | 32) => format!("{base:?}").to_ascii_uppercase(),
        _ => format!("{base:?}{bits}").to_ascii_uppercase(),
    };
    // A name such as `mat4x16a0BRM` ends in a stride, an alignment and whether it is row-major.
    let layout = name.rsplit_once('x').and_then(|(_, layout)| layout.split_once('a'));
    if let Some((stride, rest)) = layout
        && let Some((alignment, order)) = rest.split_once('B')
    {
        let (stride, alignment) = (word(stride)?, word(alignment)?);
        let is_row_major = order == "RM";
        return Ok(format!(
            "glsl_simple_explicit_type(GLSL_TYPE_{base}, {rows}, {columns}, {stride}, {is_row_major}, {alignment})"
        ));
    }
    Ok(match columns {
        1 => format!("glsl_vector_type(GLSL_TYPE_{base}, {rows})"),
        _ => format!("glsl_matrix_type(GLSL_TYPE_{base}, {rows}, {columns})"),
    })
}
