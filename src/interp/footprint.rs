//! What a snapshot's code can read and write, to tell whether a step changed the interface.

use super::action::{Action, Memory, Offset, Operation, Slots, Target};
use super::interface::{Interface, Space};
use super::program::Program;
use super::texture::variable_at;
use super::{Area, Bench, Site};
use crate::ir::{Function, Instr, Mode, Role, Variable, without_counter};
use crate::print::Side;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{SmolStr, ToSmolStr, format_smolstr};

/// One thing that one instruction can reach.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Touch {
    pub area: Area,
    /// A variable, a slot, a buffer, a texture or an intrinsic.
    pub name: SmolStr,
    /// The word of an input or output, unless it is the whole variable.
    pub part: Option<u64>,
    pub form: Form,
    pub site: Site,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Form {
    Variable,
    /// A variable whose layout is not printed, so that it cannot be followed into a lowered form.
    Unmapped,
    Lowered,
}

struct Surveyor<'a> {
    programs: &'a [Program],
    program: &'a Program,
    interface: &'a Interface,
    site: Site,
    touches: Vec<Touch>,
}

pub(crate) struct Footprint {
    /// In program order.
    pub touches: Vec<Touch>,
    parts: FxHashMap<(Area, SmolStr), FxHashSet<Option<u64>>>,
}

impl Footprint {
    pub fn of(bench: &Bench, side: Side) -> Self {
        let (programs, interface) = (&bench.programs[..], &bench.interface);
        let program = &programs[side as usize];
        let surveyed = program.instrs().flat_map(|(function, id, instr)| {
            let site = Site { function, instr: id };
            let mut surveyor = Surveyor { programs, program, interface, site, touches: Vec::new() };
            surveyor.instr(&program.shader.functions[function], instr);
            surveyor.touches
        });
        surveyed.collect()
    }

    /// What this one touches and the other does not.
    pub fn beyond(&self, other: &Self) -> impl Iterator<Item = &Touch> {
        self.touches.iter().filter(|touch| {
            let has = |name: &str| other.parts.get(&(touch.area, name.into()));
            let overlaps = |parts: &FxHashSet<_>| {
                touch.part.is_none() || parts.contains(&None) || parts.contains(&touch.part)
            };
            // A buffer that is chosen at run time can be any.
            let family = touch.name.trim_end_matches(|c: char| c.is_ascii_digit());
            let is_buffer = touch.form == Form::Lowered && ["ubo", "ssbo"].contains(&family);
            !(has(&touch.name).is_some_and(overlaps) || is_buffer && has(family).is_some())
        })
    }

    /// Whether some input or output goes by slot rather than through a variable.
    pub fn is_lowered(&self) -> bool {
        self.touches.iter().any(|touch| touch.form == Form::Lowered && touch.part.is_some())
    }
}

impl FromIterator<Touch> for Footprint {
    fn from_iter<Touches: IntoIterator<Item = Touch>>(touches: Touches) -> Self {
        let mut footprint = Self { touches: Vec::from_iter(touches), parts: FxHashMap::default() };
        for Touch { area, name, part, .. } in &footprint.touches {
            footprint.parts.entry((*area, name.clone())).or_default().insert(*part);
        }
        footprint
    }
}

impl Surveyor<'_> {
    fn touch(&mut self, area: Area, name: impl Into<SmolStr>, form: Form) {
        self.touches.push(Touch { area, name: name.into(), part: None, form, site: self.site });
    }

    fn touch_word(&mut self, output: bool, word: u64, form: Form) {
        let (name, part) = self.interface.varying_name(output, word);
        let area = if output { Area::Output } else { Area::Input };
        self.touches.push(Touch { area, name, part: Some(part), form, site: self.site });
    }

    fn instr(&mut self, function: &Function, instr: &Instr) {
        let variables = instr.operands().filter_map(|value| function.variable_of(value));
        for id in variables.filter(|_| instr.deref().is_none()) {
            self.variable(&self.program.shader.variables[id]);
        }
        let constant =
            |source: usize| function.integer(instr.srcs.get(source)?.value).map(|n| n as u64);
        let own = || format_smolstr!("@{}", instr.opcode());
        match &self.program.bodies[self.site.function].actions[self.site.instr] {
            Action::Access(Target::Varying(slots), operation) => {
                self.slots(function, instr, slots, *operation)
            }
            Action::Access(Target::Offset(Offset { memory, buffer, .. }), _) => {
                let space = match (memory, buffer.and_then(constant)) {
                    (Memory::Outside(space), _) => *space,
                    (Memory::Ubo, Some(index)) => self.program.ubo(index),
                    (Memory::Ssbo, Some(index)) => Space::Ssbo(index),
                    (Memory::Ubo, None) => return self.touch(Area::Uniform, "ubo", Form::Lowered),
                    (Memory::Ssbo, None) => return self.touch(Area::Memory, "ssbo", Form::Lowered),
                    _ => return,
                };
                self.touch(space.area(), space.to_smolstr(), Form::Lowered);
            }
            Action::Access(Target::Image, _) | Action::ImageSize
                if !instr.opcode().contains("deref") =>
            {
                let unit = constant(0).filter(|_| !instr.opcode().starts_with("bindless"));
                self.unit(unit, true, own());
            }
            &Action::Access(Target::Preamble(base), _) if !self.program.stores_preamble(base) => {
                self.touch(Area::Uniform, format_smolstr!("preamble+{base}"), Form::Lowered);
            }
            Action::System(name) => self.touch(Area::System, name.clone(), Form::Lowered),
            Action::Opaque | Action::Event | Action::Subgroup => {
                self.touch(Area::Event, own(), Form::Lowered)
            }
            _ => {}
        }
        if let Some(tex) = instr.tex() {
            let has = |role| tex.roles.contains(&role);
            if !has(Role::TextureDeref) && !has(Role::TextureDerefIntrinsic) {
                let unit = tex.texture.filter(|_| !has(Role::TextureHandle));
                self.unit(unit.map(u64::from), false, "a texture handle".into());
            }
            for role in [Role::Backend1, Role::Backend2].into_iter().filter(|&role| has(role)) {
                self.touch(Area::Uniform, format_smolstr!("a {role} source"), Form::Lowered);
            }
        }
    }

    fn unit(&mut self, unit: Option<u64>, is_image: bool, otherwise: SmolStr) {
        let name =
            unit.map_or(otherwise, |unit| match variable_at(self.programs, unit, is_image) {
                Some((variable, _)) => without_counter(&variable.name).into(),
                None => format_smolstr!("unit{unit}"),
            });
        self.touch(Area::Uniform, name, Form::Lowered);
    }

    fn variable(&mut self, variable: &Variable) {
        let area = match variable.mode {
            Mode::FunctionTemp | Mode::ShaderTemp | Mode::Shared | Mode::TaskPayload => return,
            Mode::System => {
                let name = variable.location().and_then(|name| name.strip_prefix("SYSTEM_VALUE_"));
                return self.touch(
                    Area::System,
                    name.unwrap_or(&variable.name).to_lowercase(),
                    Form::Variable,
                );
            }
            Mode::ShaderIn => Area::Input,
            Mode::ShaderOut => Area::Output,
            _ => Area::Uniform,
        };
        match self.interface.unshared_layout(variable) {
            Some(layout) => {
                layout
                    .words()
                    .for_each(|word| self.touch_word(area == Area::Output, word, Form::Variable));
            }
            None if self.interface.is_unshared(variable) => {
                self.touch(area, variable.name.clone(), Form::Unmapped)
            }
            None => {
                let form = if self.interface.can_follow(variable) {
                    Form::Variable
                } else {
                    Form::Unmapped
                };
                self.touch(area, without_counter(&variable.name), form);
            }
        }
    }

    fn slots(&mut self, function: &Function, instr: &Instr, slots: &Slots, operation: Operation) {
        let (shape, mask) = match operation {
            Operation::Store { value, mask } => (function[instr.srcs[value].value].shape(), mask),
            _ => (instr.shape(), u16::MAX),
        };
        let offsets = match instr.operands().next_back().and_then(|offset| function.integer(offset))
        {
            Some(offset) => offset as u8 as u64..offset as u8 as u64 + 1,
            None => 0..slots.count.min(128),
        };
        let words_per_lane = if shape.bits == 64 { 2 } else { 1 };
        for offset in offsets {
            let words = 0..u64::from(shape.components) * words_per_lane;
            for word in words.filter(|word| mask >> (word / words_per_lane) & 1 == 1) {
                let apart = u64::from(slots.variant) * 1024;
                self.touch_word(
                    slots.output,
                    slots.word + offset * 4 + word + apart,
                    Form::Lowered,
                );
            }
        }
    }
}
