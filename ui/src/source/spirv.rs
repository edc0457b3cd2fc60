//! What a SPIR-V module needs of a pipeline: its resources, and the varyings that it reads and writes.

use super::ShaderStage;
use anyhow::{Context, Result, anyhow, ensure};
use ash::vk::DescriptorType;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, Dim, ExecutionMode, Op, StorageClass, Word};
use rustc_hash::FxHashMap;

/// No GPU has more locations, which also ends the walk through a huge array.
const MAX_LOCATIONS: u32 = 64;

/// Only a type that contains itself is nested deeper.
const MAX_DEPTH: u32 = 32;

/// How many descriptors an array of no fixed size is given.
const UNSIZED_ARRAY: u32 = 16;

pub struct Module {
    module: dr::Module,
    /// The position of each type, constant and variable.
    globals: FxHashMap<Word, usize>,
}

/// A scalar or a vector that is passed in or out.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Varying {
    pub location: u32,
    pub component: u32,
    pub kind: Scalar,
    pub bits: u32,
    pub lanes: u32,
    pub is_per_patch: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Scalar {
    Float,
    Int,
    Uint,
}

pub struct Binding {
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorType,
    pub count: u32,
}

struct EntryPoint<'a> {
    stage: ShaderStage,
    name: &'a str,
    /// The variables that the entry point lists.
    interface: &'a [Operand],
}

pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    ash::util::read_spv(&mut std::io::Cursor::new(bytes)).context("it is no SPIR-V binary")
}

fn id(instruction: &Instruction, operand: usize) -> Option<Word> {
    instruction.operands.get(operand)?.id_ref_any()
}

fn number(instruction: &Instruction, operand: usize) -> Option<u32> {
    match instruction.operands.get(operand)? {
        Operand::LiteralBit32(number) => Some(*number),
        _ => None,
    }
}

impl Module {
    pub fn parse(words: &[u32]) -> Result<Self> {
        let module =
            dr::load_words(words).map_err(|error| anyhow!("its SPIR-V is broken: {error}"))?;
        ensure!(!module.functions.is_empty(), "its SPIR-V ends before any function");
        let globals = module.types_global_values.iter().enumerate();
        let globals =
            globals.filter_map(|(index, global)| Some((global.result_id?, index))).collect();
        Ok(Self { module, globals })
    }

    fn entry_points(&self) -> impl Iterator<Item = EntryPoint<'_>> {
        self.module.entry_points.iter().filter_map(|entry| match &entry.operands[..] {
            [Operand::ExecutionModel(model), _, Operand::LiteralString(name), interface @ ..] => {
                Some(EntryPoint { stage: ShaderStage::of_model(*model)?, name, interface })
            }
            _ => None,
        })
    }

    fn first_entry_point(&self, stage: ShaderStage) -> Option<EntryPoint<'_>> {
        self.entry_points().find(|entry| entry.stage == stage)
    }

    pub fn stages(&self) -> Vec<ShaderStage> {
        let mut stages = Vec::from_iter(self.entry_points().map(|entry| entry.stage));
        stages.sort();
        stages.dedup();
        stages
    }

    /// The name of a stage's first entry point.
    pub fn entry_point(&self, stage: ShaderStage) -> &str {
        self.first_entry_point(stage).map_or("main", |entry| entry.name)
    }

    pub fn has_mode(&self, mode: ExecutionMode) -> bool {
        let mut modes = self.module.execution_modes.iter();
        modes.any(|instruction| instruction.operands.contains(&Operand::ExecutionMode(mode)))
    }

    fn global(&self, id: Word) -> Option<&Instruction> {
        Some(&self.module.types_global_values[*self.globals.get(&id)?])
    }

    /// The global that an operand names.
    fn operand(&self, instruction: &Instruction, operand: usize) -> Option<&Instruction> {
        self.global(id(instruction, operand)?)
    }

    /// The literal of a decoration on a global or its member, or 0 if the decoration takes none.
    fn decoration(
        &self,
        target: &Instruction,
        member: Option<u32>,
        kind: Decoration,
    ) -> Option<u32> {
        let position = if member.is_some() { 2 } else { 1 };
        let annotation = self.module.annotations.iter().find(|annotation| {
            id(annotation, 0) == target.result_id
                && number(annotation, 1) == member
                && annotation.operands.get(position) == Some(&Operand::Decoration(kind))
        })?;
        Some(number(annotation, position + 1).unwrap_or(0))
    }

    /// Each variable with its storage class and the type that it points to.
    fn variables(&self) -> impl Iterator<Item = (&Instruction, StorageClass, &Instruction)> {
        self.module.types_global_values.iter().filter_map(|variable| {
            let (Op::Variable, Operand::StorageClass(class)) =
                (variable.class.opcode, variable.operands.first()?)
            else {
                return None;
            };
            let pointer_type = self.global(variable.result_type?)?;
            Some((variable, *class, self.operand(pointer_type, 1)?))
        })
    }

    pub fn has_push_constants(&self) -> bool {
        self.variables().any(|(_, class, _)| class == StorageClass::PushConstant)
    }

    pub fn bindings(&self) -> impl Iterator<Item = Binding> {
        self.variables().filter_map(|(variable, class, ty)| {
            let (element, count) = match ty.class.opcode {
                Op::TypeArray | Op::TypeRuntimeArray => (self.operand(ty, 0)?, self.length(ty)),
                _ => (ty, 1),
            };
            Some(Binding {
                set: self.decoration(variable, None, Decoration::DescriptorSet).unwrap_or(0),
                binding: self.decoration(variable, None, Decoration::Binding)?,
                kind: self.descriptor_type(class, element)?,
                count,
            })
        })
    }

    fn length(&self, array: &Instruction) -> u32 {
        self.operand(array, 1).and_then(|length| number(length, 0)).unwrap_or(UNSIZED_ARRAY)
    }

    fn descriptor_type(&self, class: StorageClass, ty: &Instruction) -> Option<DescriptorType> {
        let has_dim = |image: &Instruction, dim| image.operands.contains(&Operand::Dim(dim));
        // An image's sixth operand is 2 if it is read and written without a sampler.
        let is_storage = number(ty, 5) == Some(2);
        Some(match ty.class.opcode {
            Op::TypeStruct
                if class == StorageClass::StorageBuffer
                    || self.decoration(ty, None, Decoration::BufferBlock).is_some() =>
            {
                DescriptorType::STORAGE_BUFFER
            }
            Op::TypeStruct => DescriptorType::UNIFORM_BUFFER,
            Op::TypeSampler => DescriptorType::SAMPLER,
            Op::TypeAccelerationStructureKHR => DescriptorType::ACCELERATION_STRUCTURE_KHR,
            Op::TypeSampledImage if has_dim(self.operand(ty, 0)?, Dim::DimBuffer) => {
                DescriptorType::UNIFORM_TEXEL_BUFFER
            }
            Op::TypeSampledImage => DescriptorType::COMBINED_IMAGE_SAMPLER,
            Op::TypeImage if has_dim(ty, Dim::DimSubpassData) => DescriptorType::INPUT_ATTACHMENT,
            Op::TypeImage => match (has_dim(ty, Dim::DimBuffer), is_storage) {
                (true, true) => DescriptorType::STORAGE_TEXEL_BUFFER,
                (true, false) => DescriptorType::UNIFORM_TEXEL_BUFFER,
                (false, true) => DescriptorType::STORAGE_IMAGE,
                (false, false) => DescriptorType::SAMPLED_IMAGE,
            },
            _ => return None,
        })
    }

    pub fn inputs(&self, stage: ShaderStage) -> Vec<Varying> {
        use ShaderStage::{Geometry, TessCtrl, TessEval};
        self.varyings(stage, StorageClass::Input, matches!(stage, TessCtrl | TessEval | Geometry))
    }

    pub fn outputs(&self, stage: ShaderStage) -> Vec<Varying> {
        let is_per_vertex = matches!(stage, ShaderStage::TessCtrl | ShaderStage::Mesh);
        self.varyings(stage, StorageClass::Output, is_per_vertex)
    }

    /// A stage's inputs or outputs by location. Built-in variables have none, and are left out.
    fn varyings(
        &self,
        stage: ShaderStage,
        class: StorageClass,
        is_per_vertex: bool,
    ) -> Vec<Varying> {
        let interface = self.first_entry_point(stage).map_or(&[][..], |entry| entry.interface);
        let mut varyings = Vec::new();
        for (variable, variable_class, ty) in self.variables() {
            let is_listed =
                interface.iter().any(|listed| listed.id_ref_any() == variable.result_id);
            if variable_class != class || !is_listed {
                continue;
            }
            let decoration = |kind| self.decoration(variable, None, kind);
            let is_per_patch = decoration(Decoration::Patch).is_some()
                || self.decoration(ty, Some(0), Decoration::Patch).is_some();
            let is_arrayed =
                (is_per_vertex && !is_per_patch) || decoration(Decoration::PerVertexKHR).is_some();
            let ty = if is_arrayed { self.operand(ty, 0).unwrap_or(ty) } else { ty };
            let mut next = Varying {
                location: decoration(Decoration::Location).unwrap_or(MAX_LOCATIONS),
                component: decoration(Decoration::Component).unwrap_or(0),
                kind: Scalar::Float,
                bits: 32,
                lanes: 1,
                is_per_patch,
            };
            self.flatten(ty, &mut next, 0, &mut varyings);
        }
        varyings.sort_by_key(|varying| (varying.location, varying.component));
        varyings
    }

    /// Adds the vectors of a type, from the location of `next` on. Gives `None` to end the walk, at
    /// a limit or at a malformed type.
    fn flatten(
        &self,
        ty: &Instruction,
        next: &mut Varying,
        depth: u32,
        varyings: &mut Vec<Varying>,
    ) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        }
        match ty.class.opcode {
            Op::TypeArray | Op::TypeMatrix => {
                let count = number(ty, 1).unwrap_or_else(|| self.length(ty));
                for _ in 0..count.min(MAX_LOCATIONS) {
                    self.flatten(self.operand(ty, 0)?, next, depth + 1, varyings)?;
                }
            }
            Op::TypeStruct if !ty.operands.is_empty() => {
                for member in 0..ty.operands.len() {
                    let decoration = |kind| self.decoration(ty, Some(member as u32), kind);
                    next.location = decoration(Decoration::Location).unwrap_or(next.location);
                    next.component = decoration(Decoration::Component).unwrap_or(0);
                    self.flatten(self.operand(ty, member)?, next, depth + 1, varyings)?;
                }
            }
            _ if next.location >= MAX_LOCATIONS || varyings.len() >= 4 * MAX_LOCATIONS as usize => {
                return None;
            }
            opcode => {
                let is_vector = opcode == Op::TypeVector;
                let scalar = if is_vector { self.operand(ty, 0)? } else { ty };
                next.lanes = if is_vector { number(ty, 1)?.clamp(1, 4) } else { 1 };
                next.bits = number(scalar, 0)?;
                next.kind = match (scalar.class.opcode, number(scalar, 1)) {
                    (Op::TypeFloat, _) => Scalar::Float,
                    (_, Some(1)) => Scalar::Int,
                    _ => Scalar::Uint,
                };
                varyings.push(*next);
                next.location += if next.bits == 64 && next.lanes > 2 { 2 } else { 1 };
            }
        }
        Some(())
    }
}
