//! A whole shader as calls of `nir_builder`: its header, types, variables and functions.

use super::body::BodyWriter;
use super::cpp::{CppWriter, FixturePart, Refused, list, string};
use super::types::Types;
use super::{Refusal, header, variables};
use crate::ir::{
    Function, FunctionId, Instr, Mode, Op, Shader, Shape, Table, Target, VarId, validate,
};
use rustc_hash::FxHashSet;

/// What a function's code can refer to, by its name in C++.
pub(super) struct Declarations<'a> {
    pub shader: &'a Shader,
    pub types: Types,
    /// The variables that a deref names.
    named: FxHashSet<VarId>,
    pub variables: Table<VarId, String>,
    /// The name is empty for a function that is not declared.
    pub functions: Table<FunctionId, String>,
}

pub(super) struct Parameter<'a> {
    pub shape: Shape,
    name: &'a str,
}

pub(super) fn build(cpp: &mut CppWriter, shader: &Shader) -> Result<(), Refusal> {
    if shader.is_excerpt() || shader.is_text() {
        return Err("only a whole shader can be built, and this is a part of one".into());
    }
    if let Some(fault) = validate(shader, Target::Any).first() {
        return Err(format!("the shader is not valid: {}", fault.message).into());
    }
    if shader.bodies().next().is_none() {
        return Err("the shader has no code".into());
    }
    header::write(cpp, shader)?;
    let types = Types::declare(cpp, shader)?;
    let mut declared = Declarations {
        shader,
        types,
        named: shader.named_variables(),
        variables: shader.variables.side(String::new()),
        functions: shader.functions.side(String::new()),
    };
    declared.add_variables(cpp, None)?;
    let is_plain_main = |function: &Function| {
        function.name == "main" && parameters(function).is_ok_and(|list| list.is_empty())
    };
    let needed = needed_functions(shader);
    let is_lone_main = matches!(needed[..], [only] if is_plain_main(&shader.functions[only]));
    if !is_lone_main {
        declared.add_functions(cpp, &needed)?;
    }
    for (id, function) in shader.bodies() {
        cpp.empty_line();
        if !is_lone_main {
            let name = &declared.functions[id];
            cpp.line(format_args!("*b = nir_builder_at(nir_after_impl({name}->impl));"));
            cpp.open();
        }
        declared.add_variables(cpp, Some(id))?;
        cpp.empty_line();
        BodyWriter::write(cpp, &declared, function)?;
        if !is_lone_main {
            cpp.close();
        }
    }
    Ok(())
}

/// The functions that have a body or are called.
fn needed_functions(shader: &Shader) -> Vec<FunctionId> {
    let callee = |instr: &Instr| {
        if let Op::Call(call) = &instr.op { Some(call.callee.clone()) } else { None }
    };
    let called = FxHashSet::from_iter(shader.instrs().filter_map(callee));
    let is_needed =
        |function: &Function| !function.layout.is_empty() || called.contains(&function.name);
    shader.functions.ids().filter(|&id| is_needed(&shader.functions[id])).collect()
}

impl Declarations<'_> {
    /// Declares the locals of a function, or else the globals.
    fn add_variables(&mut self, cpp: &mut CppWriter, owner: Option<FunctionId>) -> Refused<()> {
        cpp.empty_line();
        for (id, variable) in self.shader.variables.iter() {
            let scope = match variable.mode {
                Mode::FunctionTemp => variable.owner.or(self.shader.entry_point()),
                _ => None,
            };
            let is_used = self.named.contains(&id);
            if scope == owner && (is_used || variable.declaration.is_some()) {
                self.variables[id] =
                    variables::declare(cpp, &self.types, self.shader.stage, variable, is_used)?;
            }
        }
        Ok(())
    }

    /// Declares the functions. The fixture has made one already, which becomes the first that has a
    /// body.
    fn add_functions(&mut self, cpp: &mut CppWriter, needed: &[FunctionId]) -> Refused<()> {
        let shader = self.shader;
        let first = shader.bodies().next().map(|(id, _)| id);
        for &id in needed {
            let function = &shader.functions[id];
            let name = cpp.fresh_name(&function.name, "fn");
            let printed = string(&function.name);
            let is_first = first == Some(id);
            let is_entry_point = shader.entry_point() == Some(id);
            cpp.empty_line();
            if is_first {
                cpp.line(format_args!("nir_function *{name} = b->impl->function;"));
                cpp.line(format_args!("{name}->name = ralloc_strdup({name}, {printed});"));
            } else {
                cpp.line(format_args!(
                    "nir_function *{name} = nir_function_create(b->shader, {printed});"
                ));
            }
            if is_entry_point != is_first {
                cpp.line(format_args!("{name}->is_entrypoint = {is_entry_point};"));
            }
            let tags = [
                ("(inline)", "should_inline"),
                ("(noinline)", "dont_inline"),
                ("(exported)", "is_exported"),
            ];
            for (_, member) in tags.iter().filter(|(tag, _)| function.signature.contains(tag)) {
                cpp.line(format_args!("{name}->{member} = true;"));
            }
            set_parameters(cpp, &name, &parameters(function)?);
            if !is_first && !function.layout.is_empty() {
                cpp.line(format_args!("nir_function_impl_create({name});"));
            }
            self.functions[id] = name;
        }
        for (id, function) in shader.bodies() {
            let Some(preamble) = &function.preamble else { continue };
            let preamble = shader.function_named(preamble).ok_or("the preamble is missing")?;
            let (name, preamble) = (&self.functions[id], &self.functions[preamble]);
            cpp.line(format_args!("{preamble}->is_preamble = true;"));
            cpp.line(format_args!("{name}->impl->preamble = {preamble};"));
        }
        Ok(())
    }
}

/// Reads a signature such as `(32 return, 32x4 colour) (inline)`.
pub(super) fn parameters(function: &Function) -> Refused<Vec<Parameter<'_>>> {
    let inside = function.signature.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    let inside = inside.map_or("", |(inside, _)| inside);
    if ["", "0 params"].contains(&inside) {
        return Ok(Vec::new());
    }
    let unknown = || format!("the dump does not give the parameters of {}", function.name);
    let parameter = |text| {
        let (shape, name) = str::split_once(text, ' ').unwrap_or((text, ""));
        // A signature such as `(2 params)` gives only their number.
        if name == "params" {
            return None;
        }
        let (bits, components) = shape.split_once('x').unwrap_or((shape, "1"));
        let shape = Shape::new(bits.parse().ok()?, components.parse().ok()?);
        Some(Parameter { shape, name })
    };
    inside.split(", ").map(|text| parameter(text).ok_or_else(unknown)).collect()
}

fn set_parameters(cpp: &mut CppWriter, function: &str, parameters: &[Parameter]) {
    if parameters.is_empty() {
        return;
    }
    let spelt = parameters.iter().map(|Parameter { shape, name }| {
        let rest = match *name {
            "" => String::new(),
            "return" => ", .is_return = true".into(),
            _ => format!(", .name = {}", string(name)),
        };
        format!("{{.num_components = {}, .bit_size = {}{rest}}}", shape.components, shape.bits)
    });
    cpp.need(FixturePart::Params);
    cpp.line(format_args!("set_params({function}, {{{}}});", list(spelt)));
}
