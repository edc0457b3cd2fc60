//! Random valid fragment shaders, as text. Their loops end and their array indices are in range.
//!
//! Few opcodes and constants are drawn from, so that repeats and other chances for a pass are
//! common.

use fastrand::Rng;
use std::fmt::Write;

const HEAD: &str = "shader: MESA_SHADER_FRAGMENT
inputs: 2
decl_var shader_in INTERP_MODE_SMOOTH none vec4 colour (VARYING_SLOT_COL0.xyzw, 0, 0)
decl_var shader_in INTERP_MODE_SMOOTH none vec4 place (VARYING_SLOT_TEX0.xyzw, 1, 0)
decl_var shader_out INTERP_MODE_NONE none vec4 result (FRAG_RESULT_DATA0.xyzw, 0, 0)
decl_var uniform INTERP_MODE_NONE none vec4[4] table (0, 0, 0)
decl_var uniform INTERP_MODE_NONE none sampler2D picture (4, 0, 0)
decl_function main (0 params)

impl main {
decl_var  INTERP_MODE_NONE none vec4[4] scratch
decl_var  INTERP_MODE_NONE none vec4 local
block b0:
";

const MAX_DEPTH: usize = 3;

/// The same seed and number of statements always give the same shader.
pub fn generate(seed: u64, statements: usize) -> String {
    let mut shader = Generator {
        rng: Rng::with_seed(seed),
        text: HEAD.into(),
        scope: Vec::new(),
        values: 0,
        block: 0,
        depth: 0,
        budget: statements,
        last: None,
        buffer: String::new(),
    };
    shader.buffer = shader.integer(0);
    shader.copy_table();
    let zero = shader.constant(Kind::Float, 4);
    let local = shader.local();
    shader.line(format!("@store_deref ({local}, {zero}) (wrmask=xyzw, access=none)"));
    while shader.budget > 0 {
        shader.statement();
    }
    let colour = shader.value(Kind::Float, 4);
    let result = shader.define("32", "deref_var &result (shader_out vec4)");
    shader.line(format!("@store_deref ({result}, {colour}) (wrmask=xyzw, access=none)"));
    shader.next_block("");
    shader.text + "}\n"
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Float,
    Int,
}

#[derive(Clone)]
struct Value {
    name: String,
    kind: Kind,
    width: usize,
}

struct Generator {
    rng: Rng,
    text: String,
    /// The values that dominate the current block.
    scope: Vec<Value>,
    values: usize,
    block: usize,
    depth: usize,
    budget: usize,
    /// The latest ALU instruction, for repeating it.
    last: Option<(Kind, usize, String)>,
    /// The index of the one buffer.
    buffer: String,
}

fn shape(width: usize) -> String {
    if width == 1 { "32".into() } else { format!("32x{width}") }
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.text, "{}", line.as_ref()).unwrap();
    }

    fn name(&mut self) -> String {
        self.values += 1;
        format!("%{}", self.values - 1)
    }

    fn define(&mut self, shape: &str, operation: impl AsRef<str>) -> String {
        let name = self.name();
        self.line(format!("{shape} {name} = {}", operation.as_ref()));
        name
    }

    /// Defines a value that later statements may read.
    fn offer(&mut self, kind: Kind, width: usize, operation: impl AsRef<str>) -> String {
        let name = self.define(&shape(width), operation);
        self.scope.push(Value { name: name.clone(), kind, width });
        name
    }

    /// Ends the current block with a line of control flow, and gives that block's number.
    fn next_block(&mut self, control: &str) -> usize {
        self.block += 1;
        self.line(format!("{control}\nblock b{}:", self.block));
        self.block - 1
    }

    fn integer(&mut self, number: u32) -> String {
        self.define("32", format!("load_const ({number:#x})"))
    }

    fn constant(&mut self, kind: Kind, width: usize) -> String {
        let lanes = (0..width).map(|_| match kind {
            Kind::Float => {
                format!("{:#x}", self.pick(&[0f32, 0.5, 1.0, -1.0, 2.0, -2.0]).to_bits())
            }
            Kind::Int => format!("{:#x}", self.rng.u32(..4)),
        });
        let lanes = lanes.collect::<Vec<_>>().join(", ");
        self.offer(kind, width, format!("load_const ({lanes})"))
    }

    /// An ALU operand: some lanes of a recent value.
    fn operand(&mut self, kind: Kind, lanes: usize) -> String {
        let recent = self.scope.iter().rev().filter(|value| value.kind == kind);
        let Some(value) = recent.take(self.rng.usize(1..8)).last().cloned() else {
            return self.constant(kind, lanes);
        };
        let swizzle: String =
            (0..lanes).map(|_| self.pick(&['x', 'y', 'z', 'w'][..value.width])).collect();
        if value.width == lanes && self.rng.bool() {
            value.name
        } else {
            format!("{}.{swizzle}", value.name)
        }
    }

    /// A whole value, for a user that takes no swizzle.
    fn value(&mut self, kind: Kind, width: usize) -> String {
        let operand = self.operand(kind, width);
        if operand.contains('.') {
            self.offer(kind, width, format!("mov {operand}"))
        } else {
            operand
        }
    }

    fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let (kind, width) =
            (self.pick(&[Kind::Float, Kind::Float, Kind::Int]), self.pick(&[1, 1, 2, 3, 4]));
        match self.rng.usize(..20) {
            0 | 1 => drop(self.constant(kind, width)),
            2..=4 => self.load(),
            5 | 6 => self.store(),
            7 => self.fetch(),
            8 | 9 if self.depth < MAX_DEPTH => self.branch(kind, width),
            10 if self.depth < MAX_DEPTH => self.repeat(kind, width),
            11 | 12 if let Some((kind, width, operation)) = self.last.clone() => {
                self.offer(kind, width, operation);
            }
            _ => self.alu(kind, width),
        }
    }

    fn alu(&mut self, kind: Kind, width: usize) {
        let vector = format!("vec{width}");
        let (opcode, count, input, lanes) = match (self.rng.usize(..8), kind) {
            (0, _) if width > 1 => (&*vector, width, kind, 1),
            (0 | 1, _) => ("mov", 1, kind, width),
            (2, Kind::Float) => (self.pick(&["fneg", "fabs", "fsat", "ffloor"]), 1, kind, width),
            (3, Kind::Float) => ("i2f32", 1, Kind::Int, width),
            (4, Kind::Float) if width == 1 => ("fdot3", 2, kind, 3),
            (4, Kind::Float) => ("ffma", 3, kind, width),
            (_, Kind::Float) => {
                (self.pick(&["fadd", "fmul", "fmul!", "fmin", "fmax"]), 2, kind, width)
            }
            (2, Kind::Int) => (self.pick(&["ineg", "inot"]), 1, kind, width),
            (_, Kind::Int) => {
                (self.pick(&["iadd", "isub", "imul", "ixor", "ishl"]), 2, kind, width)
            }
        };
        let operands: Vec<_> = (0..count).map(|_| self.operand(input, lanes)).collect();
        let operation = format!("{opcode} {}", operands.join(", "));
        self.offer(kind, width, &operation);
        self.last = Some((kind, width, operation));
    }

    /// An element of `table` or `scratch`, at a constant or a computed index.
    fn element(&mut self, variable: &str, mode: &str) -> String {
        let array = self.define("32", format!("deref_var &{variable} ({mode} vec4[4])"));
        let index = if self.rng.bool() {
            let index = self.rng.u32(..4);
            self.integer(index);
            index.to_string()
        } else {
            let (any, mask) = (self.operand(Kind::Int, 1), self.integer(3));
            self.define("32", format!("iand {any}, {mask}"))
        };
        self.define("32", format!("deref_array &(*{array})[{index}] ({mode} vec4)"))
    }

    /// A variable that is never indexed.
    fn local(&mut self) -> String {
        self.define("32", "deref_var &local (function_temp vec4)")
    }

    fn copy_table(&mut self) {
        let [to, from] =
            [("scratch", "function_temp"), ("table", "uniform")].map(|(name, mode)| {
                let array = self.define("32", format!("deref_var &{name} ({mode} vec4[4])"));
                self.define("32", format!("deref_array_wildcard &(*{array})[*] ({mode} vec4)"))
            });
        self.line(format!("@copy_deref ({to}, {from}) (dst_access=0, src_access=0)"));
    }

    /// A buffer and an offset into it.
    fn address(&mut self) -> String {
        let offset = self.pick(&[0, 4, 8, 16]);
        let offset = self.integer(offset);
        format!("{}, {offset}", self.buffer)
    }

    fn load(&mut self) {
        const ALIGNED: &str = "align_mul=4, align_offset=0";
        let pointer = match self.rng.usize(..8) {
            6 => self.local(),
            0 => self.element("table", "uniform"),
            1 => self.element("scratch", "function_temp"),
            2 => {
                let (address, access) = (self.address(), self.pick(&["none", "speculatable"]));
                let load = format!(
                    "@load_ubo ({address}) (access={access}, {ALIGNED}, range_base=0, range=64)"
                );
                return drop(self.offer(Kind::Int, 2, load));
            }
            3 | 4 => {
                let load = format!("@load_ssbo ({}) (access=none, {ALIGNED})", self.address());
                return drop(self.offer(Kind::Int, 1, load));
            }
            _ => {
                let input = self.pick(&["colour", "place"]);
                self.define("32", format!("deref_var &{input} (shader_in vec4)"))
            }
        };
        self.offer(Kind::Float, 4, format!("@load_deref ({pointer}) (access=none)"));
    }

    fn store(&mut self) {
        if self.rng.bool() {
            let pointer = if self.rng.bool() {
                self.local()
            } else {
                self.element("scratch", "function_temp")
            };
            let value = self.value(Kind::Float, 4);
            let mask = self.pick(&["xyzw", "xz", "w"]);
            self.line(format!("@store_deref ({pointer}, {value}) (wrmask={mask}, access=none)"));
        } else {
            let kind = self.pick(&[Kind::Float, Kind::Int]);
            let (value, address) = (self.value(kind, 2), self.address());
            self.line(format!(
                "@store_ssbo ({value}, {address}) (wrmask=xy, access=none, align_mul=4, \
             align_offset=0)"
            ));
        }
    }

    fn fetch(&mut self) {
        let (opcode, kind) =
            self.pick(&[("tex", Kind::Float), ("txl", Kind::Float), ("txf", Kind::Int)]);
        let picture = self.define("32", "deref_var &picture (uniform sampler2D)");
        let mut sources = format!(
            "{picture} (texture_deref), {picture} (sampler_deref), {} (coord)",
            self.value(kind, 2)
        );
        if opcode != "tex" {
            sources += &format!(", {} (lod)", self.integer(0));
        }
        if self.rng.bool() {
            sources += &format!(", {} (offset)", self.constant(Kind::Int, 2));
        }
        self.offer(Kind::Float, 4, format!("(float32){opcode} {sources}"));
    }

    /// A few statements in a scope of their own, and a value from their end.
    fn nested(&mut self, kind: Kind, width: usize) -> String {
        let (outer, last) = (self.scope.len(), self.last.clone());
        self.depth += 1;
        (0..self.rng.usize(..5)).for_each(|_| self.statement());
        let value = self.value(kind, width);
        self.depth -= 1;
        self.scope.truncate(outer);
        self.last = last;
        value
    }

    fn branch(&mut self, kind: Kind, width: usize) {
        let (a, b) = (self.operand(Kind::Float, 1), self.operand(Kind::Float, 1));
        let test = self.pick(&["flt", "fge", "fneu"]);
        let condition = match self.rng.usize(..8) {
            0 => format!("load_const ({})", self.rng.bool()),
            _ => format!("{test} {a}, {b}"),
        };
        let (condition, earlier) = (self.define("1", condition), self.value(kind, width));
        self.next_block(&format!("if {condition} {{"));
        let taken = self.nested(kind, width);
        let then = self.next_block("} else {");
        let other = self.nested(kind, width);
        let otherwise = self.next_block("}");
        self.offer(kind, width, format!("phi b{then}: {taken}, b{otherwise}: {other}"));
        if self.rng.usize(..4) == 0 {
            self.offer(kind, width, format!("phi b{then}: {earlier}, b{otherwise}: {earlier}"));
        }
        if self.rng.bool() {
            let negated = self.define("32", format!("fneg {b}"));
            self.offer(Kind::Float, 1, format!("fadd {a}, {negated}"));
        }
    }

    /// A counted loop that carries one value.
    fn repeat(&mut self, kind: Kind, width: usize) {
        let (start, rounds) = (self.value(kind, width), self.rng.u32(1..4));
        let [zero, one, rounds] = [0, 1, rounds].map(|number| self.integer(number));
        let entry = self.next_block("loop {");
        let (phis, counter, carried) = (self.text.len(), self.name(), self.name());
        self.scope.push(Value { name: counter.clone(), kind: Kind::Int, width: 1 });
        self.scope.push(Value { name: carried.clone(), kind, width });
        let done = self.define("1", format!("ige {counter}, {rounds}"));
        for control in [&format!("if {done} {{"), "break\n} else {", "}"] {
            self.next_block(control);
        }
        let next = self.nested(kind, width);
        let counted = self.define("32", format!("iadd {counter}, {one}"));
        let end = self.next_block("}");
        let header = format!(
            "32 {counter} = phi b{entry}: {zero}, b{end}: {counted}\n{} {carried} = phi \
             b{entry}: {start}, b{end}: {next}\n",
            shape(width)
        );
        self.text.insert_str(phis, &header);
    }
}
