//! Takes each snapshot's way of spelling an access to the place that both of them mean.
//!
//! A variable that both snapshots have is known by its name. Other inputs and outputs are known by
//! slot and component, and other uniforms by offset; a slot or offset that a shared variable covers
//! is that variable.

use super::initializer::Initializer;
use super::layout::{Layout, Unit, is_per_vertex};
use super::paths::Members;
use super::place::{Area, Cell, Kind, Name, PlaceId, Places};
use super::program::Program;
use crate::ir::{Base, Mode, Numeric, Slot, SlotKind, Stage, Variable, without_counter};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{SmolStr, format_smolstr};
use std::fmt;

/// Memory that is addressed by offset, and that exists outside one run.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Space {
    /// The default uniform block.
    Uniforms,
    Ubo(u64),
    Ssbo(u64),
    Counters(u64),
    Global,
    PushConstants,
    /// The data behind `load_constant`, which is not printed.
    Constants,
    /// A GPU's constant registers, which a preamble can write.
    ConstFile,
    /// What ir3 passes from stage to stage.
    Linked,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct Varying {
    pub output: bool,
    pub vertex: Option<u32>,
    /// Four to a slot.
    pub word: u64,
    /// Tells apart the upper 16 bits, or a second colour for blending, from the usual contents.
    pub variant: u8,
}

pub(crate) struct Interface {
    pub places: Places,
    stage: Stage,
    pub(super) unit: Unit,
    /// The names of the inputs and outputs that both snapshots have.
    shared: FxHashSet<(Mode, SmolStr)>,
    /// Those whose printed location another has too, as before linking or in dual-source blending.
    clashing: FxHashSet<(Mode, SmolStr)>,
    varyings: Vec<Layout>,
    uniforms: Vec<Layout>,
    pub(super) members: Members,
    /// Both snapshots have the same initializers, so neither knows their floats better.
    pub(super) same_initializers: bool,
    varying_cells: FxHashMap<Varying, Cell>,
    word_cells: FxHashMap<(Space, u64), Cell>,
}

impl Interface {
    /// The later snapshot comes last, and a lone one is given once.
    pub fn new(programs: &[Program], unit: Unit) -> Self {
        let stage = programs[0].shader.stage;
        let newest_first = || programs.iter().rev();
        let shared = shared_varyings(programs);
        let is_shared = |v: &&Variable| shared.contains(&(v.mode, without_counter(&v.name).into()));
        let clashing: FxHashSet<_> = programs.iter().flat_map(clashing_varyings).collect();
        let varyings = newest_first().flat_map(|program| program.variables()).filter(is_shared);
        let varyings = varyings.filter(|v| !clashing.contains(&(v.mode, v.name.clone())));
        let varyings =
            varyings.filter_map(|variable| Layout::of_varying(stage, variable)).collect();
        // Offsets are assigned just before they are used, and unused uniforms keep stale ones.
        let lowered = newest_first().filter(|program| program.has_lowered_uniforms());
        let declared = lowered.flat_map(Program::variables).filter(|v| v.mode == Mode::Uniform);
        let mut uniforms: Vec<_> = declared.filter_map(|v| Layout::of_uniform(v, unit)).collect();
        let mentioned = programs.iter().flat_map(Program::mentioned);
        let mentioned: FxHashSet<_> = mentioned.map(|v| without_counter(&v.name)).collect();
        uniforms.sort_by_key(|layout| !mentioned.contains(without_counter(&layout.variable.name)));
        let mut members = Members::default();
        for (owner, name, ty) in programs.iter().flat_map(Program::members) {
            let known = members.entry(owner.clone()).or_default();
            if known.iter().all(|member| member.0 != *name) {
                known.push((name.clone(), ty.clone()));
            }
        }
        let initialized = |program: &Program| {
            let variables = program.variables().filter(|variable| variable.initializer().is_some());
            Vec::from_iter(variables.map(|variable| variable.mode))
        };
        let first = initialized(&programs[0]);
        // Folding reads the initializer of a constant, and leaves it in place.
        let same_initializers = programs[1..]
            .iter()
            .all(|program| initialized(program) == first && !first.contains(&Mode::Constant));
        Self {
            places: Places::default(),
            stage,
            unit,
            varyings,
            shared,
            clashing,
            uniforms,
            members,
            same_initializers,
            varying_cells: FxHashMap::default(),
            word_cells: FxHashMap::default(),
        }
    }

    /// An input or output whose name does not tell which of the other snapshot's it is.
    pub(super) fn is_unshared(&self, variable: &Variable) -> bool {
        let key = (variable.mode, without_counter(&variable.name).into());
        matches!(variable.mode, Mode::ShaderIn | Mode::ShaderOut) && !self.shared.contains(&key)
    }

    fn layout(&self, variable: &Variable) -> Option<Layout> {
        let clashes = self.clashing.contains(&(variable.mode, variable.name.clone()));
        Layout::of_varying(self.stage, variable).filter(|_| !clashes)
    }

    /// The layout through which a deref of this variable has to go, unless its name will do.
    pub(super) fn unshared_layout(&self, variable: &Variable) -> Option<Layout> {
        self.layout(variable).filter(|_| self.is_unshared(variable))
    }

    /// Whether a lowered access to this variable would be taken back to it.
    pub(crate) fn can_follow(&self, variable: &Variable) -> bool {
        let same = |layout: &Layout| {
            without_counter(&layout.variable.name) == without_counter(&variable.name)
        };
        match variable.mode {
            _ if variable.ty.sampler().is_some() => true,
            Mode::Uniform => self.uniforms.iter().any(same),
            Mode::ShaderIn | Mode::ShaderOut => self.layout(variable).is_some(),
            _ => false,
        }
    }

    /// A component of a variable, by name. `initial` is its initializer and its index in that.
    pub(super) fn component(
        &mut self,
        (area, name): (Area, Name),
        numeric: Numeric,
        initial: Option<(&Variable, usize)>,
    ) -> PlaceId {
        let place = self.places.named(area, name, Kind::declared(numeric.base, numeric.bits));
        self.places.table[place].is_scalar = numeric.rows == 1;
        if let Some((variable, index)) = initial.filter(|_| self.places[place].fixed.is_none()) {
            // A uniform struct's initializer cannot be read, but the program could replace it anyway.
            let initializer = Initializer::of(variable, self.same_initializers);
            let readable = initializer.filter(|found| !matches!(found, Initializer::Unknown));
            self.places.table[place].fixed = readable.map(|initializer| initializer.at(index));
        }
        place
    }

    fn through(&mut self, layout: &Layout, area: Area, vertex: Option<u32>, word: u64) -> Cell {
        let component = layout.component(vertex, word);
        let initial = (area == Area::Uniform).then_some((&layout.variable, component.index));
        Cell {
            place: self.component((area, component.name), layout.numeric, initial),
            shift: component.shift,
        }
    }

    pub(super) fn varying(&mut self, varying: Varying, kind: Kind) -> Cell {
        if let Some(&cell) = self.varying_cells.get(&varying) {
            return cell;
        }
        let Varying { output, vertex, word, variant } = varying;
        let (mode, area) =
            if output { (Mode::ShaderOut, Area::Output) } else { (Mode::ShaderIn, Area::Input) };
        let covers = |layout: &&Layout| {
            layout.variable.mode == mode
                && layout.covers(word)
                && layout.per_vertex == vertex.is_some()
        };
        let slot = Slot { kind: SlotKind::of(self.stage, output), number: (word / 4) as u32 };
        let vertex_index = vertex.map(|vertex| format!("[{vertex}]")).unwrap_or_default();
        let name = format!("{slot}{vertex_index}{}", "'".repeat(variant.into()));
        let name = Name::new(name, (word % 4) as usize);
        let cell = match self.varyings.iter().find(covers).filter(|_| variant == 0).cloned() {
            Some(layout) => self.through(&layout, area, vertex, word),
            None => self.places.named(area, name, kind).into(),
        };
        self.varying_cells.insert(varying, cell);
        cell
    }

    /// The shared variable or else the slot that a word is in, and which word of that it is.
    pub(super) fn varying_name(&self, output: bool, word: u64) -> (SmolStr, u64) {
        let mode = if output { Mode::ShaderOut } else { Mode::ShaderIn };
        let slot = Slot { kind: SlotKind::of(self.stage, output), number: (word / 4) as u32 };
        match self
            .varyings
            .iter()
            .find(|layout| layout.variable.mode == mode && layout.covers(word))
        {
            Some(layout) => (without_counter(&layout.variable.name).into(), word - layout.first),
            None => (format_smolstr!("{slot}"), word % 4),
        }
    }

    pub(super) fn word(&mut self, space: Space, word: u64, kind: Kind) -> Cell {
        if let Some(&cell) = self.word_cells.get(&(space, word)) {
            return cell;
        }
        // An access at the very end of the address space wraps round.
        let start = (word / 4).wrapping_mul(16);
        let name = Name::new(format_smolstr!("{space}+{start}"), (word % 4) as usize);
        let layout =
            self.uniforms.iter().find(|layout| space == Space::Uniforms && layout.covers(word));
        let cell = match layout.cloned() {
            Some(layout) => self.through(&layout, Area::Uniform, None, word),
            None => self.places.named(space.area(), name, kind).into(),
        };
        self.word_cells.insert((space, word), cell);
        cell
    }

    /// A system value's name as its intrinsic has it, such as `frag_coord`.
    pub(super) fn system(&mut self, name: &str, lane: usize, base: Option<Base>) -> PlaceId {
        let floats = ["coord", "pos", "plane", "level", "color", "scale", "offset", "fsign"];
        let base = match name {
            "front_face" | "helper_invocation" => Base::Bool,
            _ if floats.iter().any(|word| name.contains(word)) && name != "pixel_coord" => {
                Base::Float
            }
            _ if name.starts_with('@') => base.unwrap_or(Base::Uint),
            _ => Base::Uint,
        };
        self.places.named(Area::System, Name::new(name, lane), Kind::declared(base, 32))
    }
}

/// The inputs and outputs whose name stands for one variable of the same form in every snapshot.
fn shared_varyings(programs: &[Program]) -> FxHashSet<(Mode, SmolStr)> {
    let forms = |program: &Program| {
        let mut forms = FxHashMap::default();
        let is_varying = |v: &&Variable| matches!(v.mode, Mode::ShaderIn | Mode::ShaderOut);
        for variable in program.variables().filter(is_varying) {
            let numeric = variable.ty.numeric().map(|n| (n.base, n.rows, n.columns));
            let per_vertex = is_per_vertex(program.shader.stage, variable);
            let form = Some((numeric, variable.ty.lengths.len(), per_vertex));
            let key = (variable.mode, SmolStr::from(without_counter(&variable.name)));
            forms.entry(key).and_modify(|clash| *clash = None).or_insert(form);
        }
        forms
    };
    let all: Vec<_> = programs.iter().map(forms).collect();
    let is_shared =
        |key: &_, form: &Option<_>| form.is_some() && all.iter().all(|f| f.get(key) == Some(form));
    all[0].iter().filter(|(key, form)| is_shared(key, form)).map(|(key, _)| key.clone()).collect()
}

fn clashing_varyings(program: &Program) -> Vec<(Mode, SmolStr)> {
    let (mut owners, mut clashing) = (FxHashMap::default(), Vec::new());
    for variable in
        program.variables().filter(|v| matches!(v.mode, Mode::ShaderIn | Mode::ShaderOut))
    {
        let Some(layout) = Layout::of_varying(program.shader.stage, variable) else { continue };
        for word in layout.words() {
            if let Some(other) = owners.insert((variable.mode, word), &variable.name) {
                clashing.extend([other, &variable.name].map(|name| (variable.mode, name.clone())));
            }
        }
    }
    clashing
}

impl Space {
    pub(super) fn area(self) -> Area {
        match self {
            Self::Ssbo(_) | Self::Counters(_) | Self::Global | Self::Linked => Area::Memory,
            _ => Area::Uniform,
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Uniforms => f.write_str("uniforms"),
            Self::Ubo(index) => write!(f, "ubo{index}"),
            Self::Ssbo(index) => write!(f, "ssbo{index}"),
            Self::Counters(index) => write!(f, "counters{index}"),
            Self::Global => f.write_str("global"),
            Self::PushConstants => f.write_str("push_constants"),
            Self::Constants => f.write_str("constants"),
            Self::ConstFile => f.write_str("const_file"),
            Self::Linked => f.write_str("linked"),
        }
    }
}
