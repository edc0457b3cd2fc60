//! Writes a trace as a log: each pass by name, with a dump if it changed the shader.

use crate::mesa::environment::selects_stages;
use crate::mesa::trace::Tracing;
use nirscope_core::log::StepNote;
use rustc_hash::FxHashMap;
use std::io::{self, Write};
use xxhash_rust::xxh3::xxh3_64;

/// The names of the steps that are no passes.
const INITIAL: &str = "initial_state";
const UNTRACED: &str = "untraced_code";

/// What follows `print_` in `NIR_DEBUG`, for each stage.
const STAGES: [(&str, &str); 15] = [
    ("vs", "VERTEX"),
    ("tcs", "TESS_CTRL"),
    ("tes", "TESS_EVAL"),
    ("gs", "GEOMETRY"),
    ("fs", "FRAGMENT"),
    ("cs", "COMPUTE"),
    ("ts", "TASK"),
    ("ms", "MESH"),
    ("rgs", "RAYGEN"),
    ("ahs", "ANY_HIT"),
    ("chs", "CLOSEST_HIT"),
    ("mhs", "MISS"),
    ("is", "INTERSECTION"),
    ("cbs", "CALLABLE"),
    ("ks", "KERNEL"),
];

/// Where a `nir_shader` is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ShaderAddress {
    pub process: libc::pid_t,
    pub pointer: u64,
}

/// A shader instance as it was after some number of dumps.
#[derive(Clone, Copy)]
pub struct Revision {
    instance: u32,
    dumps: usize,
}

/// What a shader was copied from.
#[derive(Clone, Copy)]
pub struct Origin {
    /// The name of the function that made the copy.
    pub copier: &'static str,
    pub source: Revision,
}

/// One `nir_shader` in memory.
#[derive(Default)]
struct Instance {
    number: u32,
    dumps: usize,
    /// The hash of the code in the last dump.
    code_hash: u64,
    origin: Option<Origin>,
    /// `NIR_DEBUG` does not ask for this shader.
    is_hidden: bool,
}

pub struct Journal<'a> {
    log: &'a mut dyn Write,
    tracing: &'a Tracing,
    instances: FxHashMap<ShaderAddress, Instance>,
    /// How many instances have been given a number.
    numbered: u32,
}

impl<'a> Journal<'a> {
    pub fn new(log: &'a mut dyn Write, tracing: &'a Tracing) -> Self {
        Self { log, tracing, instances: FxHashMap::default(), numbered: 0 }
    }

    /// Notes a new shader, whose address an earlier one may have had.
    pub fn create(&mut self, shader: ShaderAddress, origin: Option<Origin>) {
        self.instances.insert(shader, Instance { origin, ..Instance::default() });
    }

    /// What a copy of a shader would start from.
    pub fn revision(&self, shader: ShaderAddress) -> Option<Revision> {
        let instance = self.instances.get(&shader)?;
        match instance.dumps {
            0 => Some(instance.origin?.source),
            dumps => Some(Revision { instance: instance.number, dumps }),
        }
    }

    pub fn knows(&self, shader: ShaderAddress) -> bool {
        self.instances.contains_key(&shader)
    }

    pub fn is_hidden(&self, shader: ShaderAddress) -> bool {
        self.instances.get(&shader).is_some_and(|instance| instance.is_hidden)
    }

    /// Logs a shader before a pass, if it is new or has changed. `within` is the calling pass.
    pub fn before(
        &mut self,
        shader: ShaderAddress,
        dump: &[u8],
        within: Option<&str>,
    ) -> io::Result<()> {
        let is_wanted = self.is_wanted(dump);
        let instance = self.instances.entry(shader).or_default();
        let is_new = instance.dumps == 0;
        if is_new && !is_wanted {
            instance.is_hidden = true;
            return Ok(());
        }
        if !is_new && instance.code_hash == code_hash(dump) {
            return Ok(());
        }
        let name = if is_new {
            instance.origin.map_or(INITIAL, |origin| origin.copier)
        } else {
            within.unwrap_or(UNTRACED)
        };
        self.write(shader, name, Some(dump), true)
    }

    /// Logs a shader after a pass. What a pass returns is not used: some return nothing.
    pub fn after(
        &mut self,
        shader: ShaderAddress,
        pass: &str,
        dump: &[u8],
        has_called_others: bool,
    ) -> io::Result<()> {
        match self.instances.get(&shader) {
            Some(instance) if instance.code_hash != code_hash(dump) => {
                self.write(shader, pass, Some(dump), false)
            }
            _ if has_called_others => Ok(()),
            _ => self.name_only(shader, pass),
        }
    }

    /// Writes a step that has no dump.
    pub fn name_only(&mut self, shader: ShaderAddress, name: &str) -> io::Result<()> {
        self.write(shader, name, None, false)
    }

    pub fn remark(&mut self, text: &str) -> io::Result<()> {
        self.log.write_all(format!("{}{text}\n", StepNote::MARK).as_bytes())
    }

    fn write(
        &mut self,
        shader: ShaderAddress,
        name: &str,
        dump: Option<&[u8]>,
        is_between_passes: bool,
    ) -> io::Result<()> {
        let instance = self.instances.entry(shader).or_default();
        if instance.is_hidden || (instance.dumps == 0 && dump.is_none()) {
            return Ok(());
        }
        let mut source = None;
        if instance.dumps == 0 {
            self.numbered += 1;
            instance.number = self.numbered;
            source = instance.origin.map(|origin| (origin.source.instance, origin.source.dumps));
        }
        if let Some(dump) = dump {
            instance.dumps += 1;
            instance.code_hash = code_hash(dump);
        }
        let note = StepNote {
            instance: instance.number,
            address: Some(shader.pointer),
            source,
            is_between_passes,
        };
        self.log
            .write_all(&[format!("{note}\n{name}\n").as_bytes(), dump.unwrap_or_default()].concat())
    }

    /// Whether a debug build would log this shader.
    fn is_wanted(&self, dump: &[u8]) -> bool {
        let header = String::from_utf8_lossy(&dump[..header_length(dump)]);
        let flags = &self.tracing.debug_flags;
        let has = |flag: &str| flags.iter().any(|given| given == flag);
        let is_chosen = |(short, long): &(&str, &str)| {
            has(&format!("print_{short}"))
                && header.starts_with(&format!("shader: MESA_SHADER_{long}\n"))
        };
        let wants_all = has("print") || !flags.iter().any(|flag| selects_stages(flag));
        (wants_all || STAGES.iter().any(is_chosen))
            && (has("print_internal") || !header.contains("\ninternal: true"))
    }
}

fn header_length(dump: &[u8]) -> usize {
    memchr::memmem::find(dump, b"\ndecl_").unwrap_or(0)
}

/// Hashes a dump without its header, which drivers change all the time between passes.
fn code_hash(dump: &[u8]) -> u64 {
    xxh3_64(&dump[header_length(dump)..])
}
