//! Which of a driver's functions to stop at. Symbols have no types, so this goes by names.

use smol_str::SmolStr;

/// A pass has one of these words in its name.
const VERBS: &str = "add align apply blockify clamp cleanup clear compact convert copy fix fixup flag \
    fuse inline kill legalize link lower mark merge move normalize opt optimize propagate rebase \
    recompute remap remove repair scale schedule shrink split tag trim trivialize unlower vectorize zero";

/// These take a shader and have such a word, but they are parts of passes or lists of them.
const NO_PASSES: [&str; 6] = [
    "nir_metadata_",
    "nir_shader_",
    "nir_lower_io_passes",
    "nir_remove_varying",
    "nir_lower_deref_copy_instr",
    "nir_inline_function_impl",
];

/// A pass calls these on IR that it has left invalid.
const REPAIRS: [&str; 4] =
    ["nir_fixup_deref_modes", "nir_fixup_deref_types", "nir_repair_ssa", "nir_remove_dead_derefs"];

#[derive(Clone, PartialEq, Debug)]
pub enum Hook {
    /// The dynamic loader calls this whenever it has loaded or unloaded a library.
    Loader,
    Create,
    Clone,
    Serialize,
    Deserialize,
    /// A function that is a pass if its first argument turns out to be a shader.
    Pass(Pass),
}

#[derive(Clone, PartialEq, Debug)]
pub struct Pass {
    pub name: SmolStr,
}

impl Hook {
    pub fn of(symbol: &str) -> Option<Self> {
        // A compiler adds such endings to its copies of a function. A cold or a split-off part is no
        // whole function.
        let mut parts = symbol.split('.');
        let name = demangled(parts.next()?)?;
        let is_copy = |part: &str| ["isra", "constprop", "lto_priv", "llvm"].contains(&part);
        if !parts.all(|part| is_copy(part) || part.parse::<u64>().is_ok()) {
            return None;
        }
        // A copy may have lost arguments, which only a pass can do without.
        Some(match symbol {
            "nir_shader_create" => Self::Create,
            "nir_shader_clone" => Self::Clone,
            "nir_serialize" => Self::Serialize,
            "nir_deserialize" => Self::Deserialize,
            _ if is_pass_name(name) => Self::Pass(Pass { name: name.into() }),
            _ => return None,
        })
    }
}

/// The name of a C function, or of a C++ one outside any namespace.
fn demangled(symbol: &str) -> Option<&str> {
    let Some(mangled) = symbol.strip_prefix("_Z") else { return Some(symbol) };
    let name = mangled.trim_start_matches(|c: char| c.is_ascii_digit());
    let length = &mangled[..mangled.len() - name.len()];
    name.get(..length.parse().ok()?)
}

fn is_pass_name(name: &str) -> bool {
    let words = Vec::from_iter(name.split('_'));
    let has_verb = if words.contains(&"nir") {
        VERBS.split_whitespace().any(|verb| words.contains(&verb))
    } else {
        // A driver's own pass, such as `lvp_lower_pipeline_layout`.
        matches!(words[..], [_, "lower" | "opt", _, ..])
    };
    has_verb && !NO_PASSES.iter().any(|start| name.starts_with(start))
}

impl Pass {
    /// Whether the IR is whole enough to be printed where this pass is called by another.
    pub fn can_be_seen_in(&self, outer: &Self) -> bool {
        !outer.name.starts_with("nir_")
            && self.name.contains("nir_")
            && !REPAIRS.contains(&self.name.as_str())
    }

    /// Whether the second argument is the next stage, which the pass changes too.
    pub fn links_stages(&self) -> bool {
        self.name.starts_with("nir_") && self.name.contains("varying")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_are_told_by_their_symbols() {
        let pass = |name: &str| Some(Hook::Pass(Pass { name: name.into() }));
        assert_eq!(Hook::of("nir_opt_cse"), pass("nir_opt_cse"));
        assert_eq!(Hook::of("ac_nir_lower_tex.isra.0"), pass("ac_nir_lower_tex"));
        assert_eq!(Hook::of("lvp_lower_pipeline_layout"), pass("lvp_lower_pipeline_layout"));
        assert_eq!(
            Hook::of("_Z22r600_nir_lower_int_tg4P10nir_shader"),
            pass("r600_nir_lower_int_tg4")
        );
        for other in [
            "nir_opt_cse.cold",
            "nir_opt_if.part.0",
            "nir_alu_instr_create",
            "lower_instr",
            "_ZN3aco8optimizeE",
        ] {
            assert_eq!(Hook::of(other), None, "{other}");
        }
    }
}
