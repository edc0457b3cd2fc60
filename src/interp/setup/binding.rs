//! Maps the ways in which two snapshots of one stage spell their variables onto the world.
//!
//! A variable that both have is known by its name. Other inputs and outputs are known by slot and
//! component, and other uniforms by offset. A slot or an offset that a named variable covers is
//! that variable.

use super::layout::{Layout, UniformUnit};
use super::survey::{
    clashing_varyings, common_shared_variables, common_varyings, count_uniforms,
    counts_uniforms_in_words, has_lowered_uniforms, have_same_initializers, is_varying,
    new_system_values, struct_members, uniform_layouts,
};
use crate::interp::decode::{Interpolation, Program, declared_interpolation};
use crate::interp::values::{Initializer, Scalar};
use crate::interp::world::{
    Area, Descriptor, Object, ObjectId, Root, Segment, SlotVariant, SystemValue, World, area_of,
};
use crate::ir::{
    Mode, Numeric, Shader, Slot, SlotKind, Stage, Type, VarId, Variable, without_counter,
};
use crate::print::Side;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use smol_str::{SmolStr, format_smolstr};
use std::sync::Arc;

/// The members that any deref has shown, for each struct.
pub(crate) type StructMembers = FxHashMap<SmolStr, Vec<(SmolStr, Type)>>;

pub(crate) struct Binding {
    pub stage: Stage,
    shaders: Vec<Arc<Shader>>,
    pub unit: UniformUnit,
    /// The inputs and outputs that go by name.
    named: FxHashSet<(Mode, SmolStr)>,
    /// Those whose printed location another has too, as before linking or in dual-source blending.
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
    pub gains_foreign_textures: bool,
    /// Code that is left out may read and write what would otherwise be private.
    pub is_excerpt: bool,
}

impl Binding {
    /// The later snapshot comes last. Between linked stages, only slots have meaning.
    pub fn new(programs: &[Arc<Program>], other_unit: bool, is_linked: bool) -> Self {
        let shaders = Vec::from_iter(programs.iter().map(|program| program.shader.clone()));
        let stage = shaders[0].likely_stage();
        let in_words =
            programs.iter().any(|program| counts_uniforms_in_words(program)) != other_unit;
        let unit = if in_words { UniformUnit::Word } else { UniformUnit::Vec4 };
        let mut named = common_varyings(&shaders);
        named.retain(|(mode, _)| {
            !is_linked || SlotKind::of(stage, *mode == Mode::ShaderOut) != SlotKind::Varying
        });
        let clashing: FxHashSet<_> =
            shaders.iter().flat_map(|shader| clashing_varyings(shader)).collect();
        let varyings =
            shaders.iter().rev().flat_map(|shader| shader.variables.values()).filter(|v| {
                named.contains(&(v.mode, without_counter(&v.name).into()))
                    && !clashing.contains(&(v.mode, v.name.clone()))
            });
        let varyings =
            varyings.filter_map(|variable| Layout::of_varying(stage, variable)).collect();
        let has_barycentrics = programs.iter().any(|program| program.has_barycentrics);
        Self {
            stage,
            unit,
            shared: common_shared_variables(programs),
            new_system_values: new_system_values(programs),
            varyings,
            named,
            clashing,
            uniforms: uniform_layouts(programs, unit),
            keeps_default_block: has_lowered_uniforms(&programs[0])
                && shaders
                    .iter()
                    .all(|shader| count_uniforms(shader) <= count_uniforms(&shaders[0])),
            members: struct_members(programs),
            same_initializers: have_same_initializers(&shaders),
            has_barycentrics,
            gains_foreign_textures: matches!(programs, [a, b] if !a.has_foreign_textures && b.has_foreign_textures),
            is_excerpt: programs.iter().any(|program| program.is_excerpt),
            shaders,
        }
    }

    pub fn area(&self, mode: Mode, ty: &Type) -> Area {
        match area_of(mode, ty) {
            Area::Private | Area::Shared if self.is_excerpt => Area::Memory,
            area => area,
        }
    }

    /// The layout through which a deref of this variable has to go, unless its name will do.
    pub fn slots_of(&self, variable: &Variable) -> Option<Layout> {
        let is_named =
            self.named.contains(&(variable.mode, without_counter(&variable.name).into()));
        if !is_varying(variable)
            || is_named
            || self.clashing.contains(&(variable.mode, variable.name.clone()))
        {
            return None;
        }
        Layout::of_varying(self.stage, variable)
    }

    /// Early snapshots leave some inputs undeclared, so the other snapshot may know better.
    pub fn interpolation(&self, variable: &Variable) -> Option<Interpolation> {
        if self.stage != Stage::Fragment || variable.mode != Mode::ShaderIn {
            return None;
        }
        let all = self.shaders.iter().flat_map(|shader| shader.variables.values());
        let mut namesakes = [variable].into_iter().chain(
            all.filter(|other| (other.mode, &other.name) == (variable.mode, &variable.name)),
        );
        declared_interpolation(
            namesakes.find(|other| other.declaration.is_some()).unwrap_or(variable),
        )
    }

    /// Whether a patch is a triangle. The header gives Mesa's number for that, or OpenGL's.
    pub fn has_triangles(&self) -> bool {
        let modes = self.shaders.iter().rev().filter_map(|shader| shader.field("primitive_mode"));
        modes
            .into_iter()
            .find(|&mode| mode != "0")
            .is_none_or(|mode| ["1", "4"].contains(&mode) || mode.contains("TRI"))
    }

    pub fn root(&self, side: Side, id: VarId) -> Root {
        let shader = &self.shaders[side as usize];
        let variable = &shader.variables[id];
        let is_own = match self.area(variable.mode, &variable.ty) {
            Area::Shared => {
                !self.shared.contains(&(variable.name.clone(), variable.ty.uncounted()))
            }
            area => area == Area::Private,
        };
        if is_own {
            return Root::Local(self.stage, side, id);
        }
        self.named_root(variable)
    }

    fn named_root(&self, variable: &Variable) -> Root {
        let is_twin = |other: &&Variable| {
            other.mode == variable.mode
                && without_counter(&other.name) == without_counter(&variable.name)
                && resource_binding(other) == resource_binding(variable)
        };
        let twins = |shader: &Arc<Shader>| {
            shader.variables.values().filter(is_twin).position(|twin| twin == variable)
        };
        let earlier_twins = self.shaders.iter().find_map(twins).unwrap_or(0) as u32;
        let (name, mode) = (without_counter(&variable.name), variable.mode);
        let name = match resource_binding(variable) {
            Some(binding) => format_smolstr!("binding{binding}"),
            // Only its counter tells an input or output from the others that were split off with it.
            None if is_varying(variable)
                && !self.named.contains(&(mode, name.into()))
                && !name.is_empty() =>
            {
                variable.name.clone()
            }
            None => name.into(),
        };
        // Images were uniforms before they had a mode of their own.
        let mode = if mode == Mode::Image { Mode::Uniform } else { mode };
        Root::Named {
            stage: is_varying(variable).then_some(self.stage),
            mode,
            name,
            twin: earlier_twins,
        }
    }

    /// The object at the end of a path from a variable, or from a cast.
    pub fn typed(
        &self,
        world: &mut World,
        (root, path): (Root, SmallVec<[Segment; 2]>),
        (area, numeric): (Area, Option<Numeric>),
        variable: Option<&Variable>,
    ) -> ObjectId {
        let label = match &root {
            Root::Named { name, twin: twin @ 1.., .. } if !name.contains('#') => {
                Some(format_smolstr!("{name}#{twin}"))
            }
            Root::Cast(mode, bits, ty) => {
                Descriptor::within(bits).and_then(|d| self.block_name(d, Some((*mode, ty))))
            }
            _ => None,
        };
        let is_named = matches!(root, Root::Named { .. });
        world.object_with(Object::Typed(root, path), area, |info| {
            (info.label, info.numeric) = (label, numeric);
            let Some(variable) = variable else { return };
            info.initializer = self.initializer(variable, area).map(Arc::new);
            let is_it = |other: &Variable| {
                (
                    other.mode,
                    without_counter(&other.name),
                    other.ty.lengths.len(),
                    other.ty.numeric().map(|n| n.rows),
                ) == (
                    variable.mode,
                    without_counter(&variable.name),
                    variable.ty.lengths.len(),
                    variable.ty.numeric().map(|n| n.rows),
                )
            };
            let is_declared = self.shaders[0].variables.values().any(is_it);
            // Once a linker has given a member its length, the places after it are other ones.
            let mut members = self.members.get(&variable.ty.name).into_iter().flatten();
            let is_resized = is_varying(variable) && members.any(|(_, ty)| ty.lengths.contains(&0));
            info.is_known[0] = is_named
                && !is_resized
                && is_declared
                && (!is_varying(variable)
                    || self
                        .named
                        .contains(&(variable.mode, without_counter(&variable.name).into())));
        })
    }

    fn initializer(&self, variable: &Variable, area: Area) -> Option<Initializer> {
        // These flip the window or a point upside down, and here they leave it as it is.
        let identity = |ones: [f32; 4]| {
            Initializer::Values(ones.map(|one| Scalar::new(one.to_bits().into())).into())
        };
        match (variable.name.as_str(), area) {
            ("gl_FbWposYTransform" | "gl_PntcYTransform", _) => {
                Some(identity([1.0, 0.0, 1.0, 0.0]))
            }
            (_, Area::Private | Area::Shared) => Initializer::of(variable, self.same_initializers),
            // A uniform struct's initializer cannot be read, but the program could replace it anyway.
            (_, Area::Uniform) => Initializer::of(variable, self.same_initializers)
                .filter(|i| !matches!(i, Initializer::Unknown)),
            _ => None,
        }
    }

    /// A variable that has no struct in it, as an object.
    pub fn variable(&self, world: &mut World, variable: &Variable) -> ObjectId {
        let numeric = variable.ty.numeric();
        let columns =
            numeric.map(|numeric| u32::from(numeric.columns)).filter(|&columns| columns > 1);
        let lengths = variable.ty.lengths.iter().copied().chain(columns).enumerate();
        let path =
            lengths.map(|(depth, length)| Segment::Elements(if depth == 0 { 0 } else { length }));
        let identity = (self.named_root(variable), path.collect());
        self.typed(
            world,
            identity,
            (self.area(variable.mode, &variable.ty), numeric),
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
        Some(if block.ty.lengths.is_empty() {
            name.into()
        } else {
            format_smolstr!("{name}[{}]", descriptor.element)
        })
    }

    pub fn blocks_at(&self, binding: u64) -> impl Iterator<Item = &Variable> {
        let is_block = move |v: &&Variable| {
            matches!(v.mode, Mode::Ubo | Mode::Ssbo) && v.binding() == Some(binding as i64)
        };
        self.shaders[0].variables.values().filter(is_block)
    }

    /// The object, the index and the half that a word of the inputs or outputs is.
    pub fn varying(
        &self,
        world: &mut World,
        output: bool,
        variant: SlotVariant,
        vertex: Option<u32>,
        word: u64,
    ) -> (ObjectId, u64, Option<&Layout>, u8) {
        let (mode, area) =
            if output { (Mode::ShaderOut, Area::Output) } else { (Mode::ShaderIn, Area::Input) };
        let covers = |layout: &&Layout| {
            layout.variable.mode == mode
                && layout.covers(word)
                && layout.per_vertex == vertex.is_some()
        };
        if let Some(layout) =
            self.varyings.iter().find(covers).filter(|_| variant == SlotVariant::Usual)
        {
            let part = layout.component(vertex, word);
            return (
                self.variable(world, &layout.variable),
                part.vector * 16 + part.component,
                Some(layout),
                part.shift,
            );
        }
        let slot = Slot { kind: SlotKind::of(self.stage, output), number: (word / 4) as u32 };
        let object = Object::Varying {
            stage: self.stage,
            output,
            variant,
            slot,
            component: (word % 4) as u8,
        };
        (world.object(object, area), vertex.map_or(0, |vertex| u64::from(vertex) + 1), None, 0)
    }

    /// The uniform that covers a word of the default block.
    pub fn uniform(&self, word: u64) -> Option<&Layout> {
        self.uniforms.iter().find(|layout| layout.covers(word))
    }

    /// The input that a snapshot declares at a word, whether or not the other has it too.
    pub fn input_at(&self, word: u64) -> Option<&Variable> {
        let inputs = self.shaders.iter().flat_map(|shader| shader.variables.values());
        let covers = |v: &&Variable| {
            v.mode == Mode::ShaderIn
                && Layout::of_varying(self.stage, v).is_some_and(|l| l.covers(word))
        };
        inputs.into_iter().find(covers)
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
            covering.next().filter(|_| covering.next().is_none())
        })
    }

    /// The slot of an output that goes by name.
    pub fn slot_of_output(&self, name: &str) -> Option<Slot> {
        let variables = self.shaders.iter().flat_map(|shader| shader.variables.values());
        let mut named = variables.filter(|v| {
            v.mode == Mode::ShaderOut && (v.name == name || without_counter(&v.name) == name)
        });
        named.find_map(|variable| Slot::parse(SlotKind::of(self.stage, true), variable.location()?))
    }
}

/// A texture or an image that has no name is known by its binding.
fn resource_binding(variable: &Variable) -> Option<i64> {
    let is_resource = matches!(variable.mode, Mode::Uniform | Mode::Image);
    variable.binding().filter(|_| is_resource && without_counter(&variable.name).is_empty())
}
