//! Maps the ways in which two snapshots of one stage spell their variables onto the world.
//!
//! A variable that both have is known by its name. Other inputs and outputs are known by slot and
//! component, and other uniforms by offset. A slot or an offset that a named variable covers is
//! that variable.

use super::conventions::Convention;
use super::layout::{Layout, UniformUnit};
use super::survey::{
    StructMembers, clashing_varyings, common_shared_variables, common_varyings, count_uniforms,
    counts_uniforms_in_words, has_lowered_uniforms, have_same_initializers, is_varying,
    new_system_values, struct_members, uniform_layouts,
};
use crate::interp::decode::{Interpolation, Program, declared_interpolation};
use crate::interp::values::{Initializer, Scalar};
use crate::interp::world::{
    Area, BEFORE, Descriptor, Object, ObjectId, PlaceKey, Root, Segment, SlotVariant, SystemValue,
    World, area_of, vertex_index,
};
use crate::ir::{
    Mode, Numeric, Shader, Slot, SlotKind, Stage, Type, VarId, Variable, without_counter,
};
use crate::print::Side;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use smol_str::{SmolStr, format_smolstr};
use std::sync::Arc;

/// The place of one word of a stage's inputs or outputs.
pub(crate) struct VaryingWord<'a> {
    pub key: PlaceKey,
    /// The layout of the named variable that covers the word, if one does.
    pub layout: Option<&'a Layout>,
    /// The bit of the place at which the word starts.
    pub shift: u8,
}

pub(crate) struct Binding {
    pub stage: Stage,
    shaders: Vec<Arc<Shader>>,
    pub unit: UniformUnit,
    /// The inputs and outputs that go by name.
    named: FxHashSet<(Mode, SmolStr)>,
    /// The inputs and outputs whose printed location another has too, as before linking or in
    /// dual-source blending.
    clashing: FxHashSet<(Mode, SmolStr)>,
    /// The shared variables that both snapshots reach by derefs, and that so start out alike.
    shared: FxHashSet<(SmolStr, Type)>,
    /// The system values that only the later snapshot reads.
    pub new_system_values: Vec<SystemValue>,
    varyings: Vec<Layout>,
    uniforms: Vec<Layout>,
    /// The earlier snapshot reads the default block by offset, and no uniform has been added to it.
    pub keeps_default_block: bool,
    pub members: StructMembers,
    /// Both snapshots have the same initializers, so neither knows their floats better.
    same_initializers: bool,
    /// Some input is interpolated by an instruction that says how.
    pub has_barycentrics: bool,
    /// Only the later snapshot has texture sources of a driver's own.
    pub gains_driver_specific_textures: bool,
    /// Code that is left out may read and write what would otherwise be private.
    pub is_excerpt: bool,
}

impl Binding {
    /// Takes the snapshots of one stage, the later one last. Between linked stages, only slots have
    /// meaning.
    pub fn new(programs: &[Arc<Program>], convention: Option<Convention>, is_linked: bool) -> Self {
        let shaders = Vec::from_iter(programs.iter().map(|program| program.shader.clone()));
        let stage = shaders[BEFORE].likely_stage();
        let suggests_words = programs.iter().any(|program| counts_uniforms_in_words(program));
        let in_words = suggests_words != (convention == Some(Convention::OtherUniformUnit));
        let unit = if in_words { UniformUnit::Word } else { UniformUnit::Vec4 };
        let mut named = common_varyings(&shaders);
        if is_linked {
            named.retain(|(mode, _)| {
                SlotKind::of(stage, *mode == Mode::ShaderOut) != SlotKind::Varying
            });
        }
        let clashing: FxHashSet<_> =
            shaders.iter().flat_map(|shader| clashing_varyings(shader)).collect();
        let varyings = shaders
            .iter()
            .rev()
            .flat_map(|shader| shader.variables.values())
            .filter(|variable| {
                named.contains(&(variable.mode, without_counter(&variable.name).into()))
            })
            .filter(|variable| !clashing.contains(&(variable.mode, variable.name.clone())))
            .filter_map(|variable| Layout::of_varying(stage, variable))
            .collect();
        let gains_uniforms =
            shaders.iter().any(|shader| count_uniforms(shader) > count_uniforms(&shaders[BEFORE]));
        let gains_driver_specific_textures = match programs {
            [before, after] => {
                !before.has_driver_specific_textures && after.has_driver_specific_textures
            }
            _ => false,
        };
        Self {
            stage,
            unit,
            shared: common_shared_variables(programs),
            new_system_values: new_system_values(programs),
            varyings,
            named,
            clashing,
            uniforms: uniform_layouts(programs, unit),
            keeps_default_block: has_lowered_uniforms(&programs[BEFORE]) && !gains_uniforms,
            members: struct_members(programs),
            same_initializers: have_same_initializers(&shaders),
            has_barycentrics: programs.iter().any(|program| program.has_barycentrics),
            gains_driver_specific_textures,
            is_excerpt: programs.iter().any(|program| program.is_excerpt),
            shaders,
        }
    }

    /// The variables of all snapshots, those of the earlier first.
    fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.shaders.iter().flat_map(|shader| shader.variables.values())
    }

    /// Whether an input or an output goes by its name, and not by its slots.
    fn is_named(&self, variable: &Variable) -> bool {
        self.named.contains(&(variable.mode, without_counter(&variable.name).into()))
    }

    pub fn area(&self, mode: Mode, ty: &Type) -> Area {
        match area_of(mode, ty) {
            Area::Private | Area::Shared if self.is_excerpt => Area::Memory,
            area => area,
        }
    }

    /// The layout through which a deref of this variable has to go, unless its name will do.
    pub fn slots_of(&self, variable: &Variable) -> Option<Layout> {
        if !is_varying(variable)
            || self.is_named(variable)
            || self.clashing.contains(&(variable.mode, variable.name.clone()))
        {
            return None;
        }
        Layout::of_varying(self.stage, variable)
    }

    /// How an input is interpolated. Early snapshots leave some inputs undeclared, so the other
    /// snapshot may know better.
    pub fn interpolation(&self, variable: &Variable) -> Option<Interpolation> {
        if self.stage != Stage::Fragment || variable.mode != Mode::ShaderIn {
            return None;
        }
        if variable.declaration.is_some() {
            return declared_interpolation(variable);
        }
        let declared = self.variables().find(|other| {
            other.mode == variable.mode
                && other.name == variable.name
                && other.declaration.is_some()
        });
        declared_interpolation(declared.unwrap_or(variable))
    }

    /// Whether a patch is a triangle. The header gives Mesa's number for that, or OpenGL's.
    pub fn has_triangles(&self) -> bool {
        let mut modes =
            self.shaders.iter().rev().filter_map(|shader| shader.field("primitive_mode"));
        modes
            .find(|&mode| mode != "0")
            .is_none_or(|mode| ["1", "4"].contains(&mode) || mode.contains("TRI"))
    }

    pub fn root(&self, side: Side, id: VarId) -> Root {
        let shader = &self.shaders[side as usize];
        let variable = &shader.variables[id];
        let is_local = match self.area(variable.mode, &variable.ty) {
            Area::Shared => {
                !self.shared.contains(&(variable.name.clone(), variable.ty.uncounted()))
            }
            area => area == Area::Private,
        };
        if is_local {
            return Root::Local(self.stage, side, id);
        }
        self.named_root(variable)
    }

    fn named_root(&self, variable: &Variable) -> Root {
        let is_namesake = |other: &&Variable| {
            other.mode == variable.mode
                && without_counter(&other.name) == without_counter(&variable.name)
                && resource_binding(other) == resource_binding(variable)
        };
        let position = |shader: &Arc<Shader>| {
            shader.variables.values().filter(is_namesake).position(|other| other == variable)
        };
        let ordinal = self.shaders.iter().find_map(position).unwrap_or(0) as u32;
        let name = without_counter(&variable.name);
        let name = match resource_binding(variable) {
            Some(binding) => format_smolstr!("binding{binding}"),
            // Only its counter tells an input or output from the others that were split off with
            // it.
            None if is_varying(variable) && !self.is_named(variable) && !name.is_empty() => {
                variable.name.clone()
            }
            None => name.into(),
        };
        // Images were uniforms before they had a mode of their own.
        let mode = if variable.mode == Mode::Image { Mode::Uniform } else { variable.mode };
        let stage = if is_varying(variable) { Some(self.stage) } else { None };
        Root::Named { stage, mode, name, ordinal }
    }

    /// The object at the end of a path from a variable, or from a cast.
    pub fn typed_object(
        &self,
        world: &mut World,
        root: Root,
        path: SmallVec<[Segment; 2]>,
        area: Area,
        numeric: Option<Numeric>,
        variable: Option<&Variable>,
    ) -> ObjectId {
        let label = match &root {
            Root::Named { name, ordinal, .. } if *ordinal > 0 && !name.contains('#') => {
                Some(format_smolstr!("{name}#{ordinal}"))
            }
            Root::Cast(mode, bits, ty) => Descriptor::within(bits)
                .and_then(|descriptor| self.block_name(descriptor, Some((*mode, ty)))),
            _ => None,
        };
        let has_named_root = matches!(root, Root::Named { .. });
        world.object_with(Object::Typed(root, path), area, |info| {
            info.label = label;
            info.numeric = numeric;
            if let Some(variable) = variable {
                info.initializer = self.initializer(variable, area).map(Arc::new);
                info.is_known[BEFORE] = has_named_root && self.is_known_before(variable);
            }
        })
    }

    /// Whether the earlier snapshot could reach a variable's places by its name.
    fn is_known_before(&self, variable: &Variable) -> bool {
        let rows = |variable: &Variable| variable.ty.numeric().map(|numeric| numeric.rows);
        let is_declared = self.shaders[BEFORE].variables.values().any(|other| {
            other.mode == variable.mode
                && without_counter(&other.name) == without_counter(&variable.name)
                && other.ty.lengths.len() == variable.ty.lengths.len()
                && rows(other) == rows(variable)
        });
        if !is_varying(variable) {
            return is_declared;
        }
        // Once a linker has given a member its length, the places after it are other ones.
        let mut members = self.members.get(&variable.ty.name).into_iter().flatten();
        let has_unsized_member = members.any(|(_, ty)| ty.lengths.contains(&0));
        is_declared && !has_unsized_member && self.is_named(variable)
    }

    fn initializer(&self, variable: &Variable, area: Area) -> Option<Initializer> {
        // These flip the window or a point upside down, so they are set to the identity.
        if matches!(variable.name.as_str(), "gl_FbWposYTransform" | "gl_PntcYTransform") {
            let identity = [1.0f32, 0.0, 1.0, 0.0].map(|value| Scalar::new(value.to_bits().into()));
            return Some(Initializer::Values(identity.into()));
        }
        match area {
            Area::Private | Area::Shared => Initializer::of(variable, self.same_initializers),
            // A uniform struct's initializer cannot be read, but the program could replace it
            // anyway.
            Area::Uniform => Initializer::of(variable, self.same_initializers)
                .filter(|initializer| !matches!(initializer, Initializer::Unknown)),
            _ => None,
        }
    }

    /// The object of a variable that has no struct in it.
    pub fn variable(&self, world: &mut World, variable: &Variable) -> ObjectId {
        let numeric = variable.ty.numeric();
        let columns =
            numeric.map(|numeric| u32::from(numeric.columns)).filter(|&columns| columns > 1);
        let lengths = variable.ty.lengths.iter().copied().chain(columns).enumerate();
        let path =
            lengths.map(
                |(depth, length)| {
                    if depth == 0 { Segment::OUTERMOST } else { Segment::Elements(length) }
                },
            );
        let area = self.area(variable.mode, &variable.ty);
        self.typed_object(
            world,
            self.named_root(variable),
            path.collect(),
            area,
            numeric,
            Some(variable),
        )
    }

    /// What the block at a descriptor is called. A block without a name has an empty one.
    pub fn block_name(
        &self,
        descriptor: Descriptor,
        view: Option<(Mode, &Type)>,
    ) -> Option<SmolStr> {
        let mut blocks = self.blocks_at(descriptor.binding).filter(|block| {
            view.is_none_or(|(mode, ty)| {
                (mode, &*ty.name) == (block.mode, without_counter(&block.ty.name))
            })
        });
        let block = blocks.next()?;
        // The set is not printed, so blocks of several sets can look alike.
        if blocks.any(|other| other.name != block.name) && descriptor.set > 0 {
            return None;
        }
        let name = match without_counter(&block.name) {
            "" if view.is_some() && block.ty.lengths.is_empty() => "",
            "" => without_counter(&block.ty.name),
            name => name,
        };
        if block.ty.lengths.is_empty() {
            return Some(name.into());
        }
        Some(format_smolstr!("{name}[{}]", descriptor.element))
    }

    pub fn blocks_at(&self, binding: u64) -> impl Iterator<Item = &Variable> {
        let is_block = move |v: &&Variable| {
            matches!(v.mode, Mode::Ubo | Mode::Ssbo) && v.binding() == Some(binding as i64)
        };
        self.shaders[BEFORE].variables.values().filter(is_block)
    }

    /// Finds the place of a word of the inputs or outputs.
    pub fn varying(
        &self,
        world: &mut World,
        output: bool,
        variant: SlotVariant,
        vertex: Option<u32>,
        word: u64,
    ) -> VaryingWord<'_> {
        let mode = if output { Mode::ShaderOut } else { Mode::ShaderIn };
        let covers = |layout: &&Layout| {
            layout.variable.mode == mode
                && layout.covers(word)
                && layout.per_vertex == vertex.is_some()
        };
        if variant == SlotVariant::Usual
            && let Some(layout) = self.varyings.iter().find(covers)
        {
            let position = layout.component(vertex, word);
            let key = PlaceKey::new(self.variable(world, &layout.variable), position.index());
            return VaryingWord { key, layout: Some(layout), shift: position.shift };
        }
        let slot = Slot { kind: SlotKind::of(self.stage, output), number: (word / 4) as u32 };
        let component = (word % 4) as u8;
        let object = Object::Varying { stage: self.stage, output, variant, slot, component };
        let object = world.object(object, if output { Area::Output } else { Area::Input });
        VaryingWord { key: PlaceKey::new(object, vertex_index(vertex)), layout: None, shift: 0 }
    }

    /// The uniform that covers a word of the default block.
    pub fn uniform(&self, word: u64) -> Option<&Layout> {
        self.uniforms.iter().find(|layout| layout.covers(word))
    }

    /// The input that a snapshot declares at a word, whether or not the other has it too.
    pub fn input_at(&self, word: u64) -> Option<&Variable> {
        let covers = |input: &&Variable| {
            Layout::of_varying(self.stage, input).is_some_and(|layout| layout.covers(word))
        };
        self.variables().filter(|variable| variable.mode == Mode::ShaderIn).find(covers)
    }

    /// The variable at a texture or image unit, by the latest snapshot that tells, and its element.
    pub fn variable_at(&self, unit: u32, is_image: bool) -> Option<(&Variable, u64)> {
        self.shaders.iter().rev().find_map(|shader| {
            let element = |variable: &Variable| {
                let first = if is_image { variable.driver_location() } else { variable.binding() }?;
                Some(u64::from(unit).wrapping_sub(first as u64))
                    .filter(|&element| element < variable.ty.elements())
            };
            let is_kind = |v: &&Variable| {
                v.ty.sampler().is_some()
                    && (v.mode == Mode::Image || v.ty.name.contains("image")) == is_image
            };
            let mut covering =
                shader.variables.values().filter(is_kind).filter_map(|v| Some((v, element(v)?)));
            match (covering.next(), covering.next()) {
                (Some(only), None) => Some(only),
                _ => None,
            }
        })
    }

    /// The slot of an output that goes by name.
    pub fn slot_of_output(&self, name: &str) -> Option<Slot> {
        let mut named = self.variables().filter(|v| {
            v.mode == Mode::ShaderOut && (v.name == name || without_counter(&v.name) == name)
        });
        named.find_map(|variable| Slot::parse(SlotKind::of(self.stage, true), variable.location()?))
    }
}

/// The binding of a texture or an image that has no name, and so is known by that.
fn resource_binding(variable: &Variable) -> Option<i64> {
    let is_resource = matches!(variable.mode, Mode::Uniform | Mode::Image);
    let is_unnamed = without_counter(&variable.name).is_empty();
    if is_resource && is_unnamed { variable.binding() } else { None }
}
