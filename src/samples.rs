//! The files that are built into the program.

/// Every setting at its default, with comments.
pub const EXAMPLE_CONFIG: &str = include_str!("../config.example.yaml");

pub struct Sample {
    pub name: &'static str,
    pub summary: &'static str,
    /// The passes that show it off. A recorded log needs none.
    pub pipeline: Option<&'static str>,
    /// A dump as text, or a log compressed with zstd.
    pub bytes: &'static [u8],
}

macro_rules! shader {
    ($name:literal, $pipeline:literal, $summary:literal) => {
        Sample {
            name: $name,
            summary: $summary,
            pipeline: Some($pipeline),
            bytes: include_bytes!(concat!("../samples/", $name, ".nir")),
        }
    };
}

pub const SAMPLES: &[Sample] = &[
    shader!("cse", "cse,dce", "Repeats that merge, and three that must not"),
    shader!("copy_prop", "copy_prop,dce", "Swizzles composed through mov and vec"),
    shader!("dce", "dce", "A sum that circles a loop and is never read"),
    shader!("constant_folding", "constant_folding,dce", "Pi over 180, worked out while compiling"),
    shader!(
        "lower_tex",
        "lower_tex(filter=tg4,txf_offset=true),copy_prop,cse,dce",
        "Texel offsets turned into arithmetic"
    ),
    shader!(
        "lower_drawpixels",
        "lower_drawpixels(scale_and_bias=true),copy_prop,cse,dce",
        "gl_Color becomes a texture fetch"
    ),
    shader!("preamble", "preamble", "Uniform work moves out; a bindless handle stays"),
    shader!("lower_var_copies", "lower_var_copies,cse,dce", "An array copy through a cast"),
    shader!(
        "lower_indirect_derefs",
        "lower_indirect_derefs(modes=function_temp),cse,dce",
        "A varying index becomes a binary search"
    ),
    shader!(
        "comparison_pre",
        "comparison_pre,copy_prop,dce",
        "A test and a subtraction share work"
    ),
    shader!("starter", "licm", "A loop written by hand, to copy and change"),
    Sample {
        name: "escape_loop.log",
        summary: "A whole compile by Mesa's Asahi driver",
        pipeline: None,
        bytes: include_bytes!("../samples/escape_loop.asahi.log.zst"),
    },
    Sample {
        name: "miscompile.log",
        summary: "A compile by softpipe with a bug planted in one pass",
        pipeline: None,
        bytes: include_bytes!("../samples/miscompile.softpipe.log.zst"),
    },
];

macro_rules! lessons {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../samples/lessons/", $name, ".yaml")))),*]
    };
}

/// Each lesson's name and text, in the order of the numbers that open them.
pub const LESSONS: &[(&str, &str)] = lessons!(
    "reading",
    "control-flow",
    "cse",
    "cleanup",
    "derefs",
    "lowering",
    "drawpixels",
    "preamble",
    "one-rewrite",
    "real-log",
    "ssa",
    "liveness",
    "algebra",
    "flatten",
    "loops",
    "out-of-ssa",
    "driver",
    "subgroups"
);
