//! Compiles an exported test against the NIR library in a Mesa build folder, and runs it.
//!
//! Nothing in that folder is changed or built, and it need not have Mesa's tests enabled.

use super::process;
use crate::text;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const MAIN_SOURCE: &str = "src/compiler/nir/nir.c";
const LIBRARY: &str = "src/compiler/nir/libnir.a";

/// What NIR's library needs, as patterns.
const DEPENDENCIES: [&str; 4] = [
    "src/compiler/libcompiler.a",
    "src/util/libmesa_util*.a",
    "src/util/blake3/libblake3.a",
    "src/c11/impl/libmesa_util_c11.a",
];

/// The flags of NIR's own compile that a test has to share.
const SHARED_FLAGS: [&str; 6] = ["-I", "-D", "-U", "-m", "-pthread", "-fsanitize"];

/// A pass that takes longer than this on one shader is taken not to end.
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// An entry of `compile_commands.json`.
#[derive(Deserialize)]
struct CompileCommand {
    file: String,
    command: String,
}

pub struct MesaBuild {
    folder: PathBuf,
    tree: PathBuf,
    flags: Vec<String>,
    libraries: Vec<PathBuf>,
    /// Holds the test, and Google Test and the headers once they are compiled.
    scratch: TempDir,
}

pub struct TestRun {
    pub status: ExitStatus,
    pub output: String,
}

impl MesaBuild {
    /// Checks a build folder without compiling anything, so that a command can refuse it before a
    /// long search.
    pub fn open(folder: &Path) -> Result<Self> {
        let name = folder.display();
        let commands = fs::read(folder.join("compile_commands.json")).with_context(|| {
            format!(
                "{name} is no folder that Mesa was built in: cannot read its compile_commands.json"
            )
        })?;
        let commands: Vec<CompileCommand> = serde_json::from_slice(&commands)
            .with_context(|| format!("cannot read the compile_commands.json in {name}"))?;
        let nir = commands.iter().find(|entry| entry.file.ends_with(MAIN_SOURCE));
        let nir = nir.with_context(|| format!("the build in {name} does not have NIR"))?;
        ensure!(folder.join(LIBRARY).is_file(), "NIR is not built yet: run `ninja -C {name}`");
        let words = shlex::split(&nir.command).context("cannot read how Mesa compiles NIR")?;
        let is_shared = |word: &String| SHARED_FLAGS.iter().any(|flag| word.starts_with(flag));
        let folder = folder.canonicalize()?;
        let mut libraries = vec![folder.join(LIBRARY)];
        for pattern in DEPENDENCIES {
            let root = glob::Pattern::escape(&folder.to_string_lossy());
            libraries.extend(glob::glob(&format!("{root}/{pattern}"))?.flatten());
        }
        Ok(Self {
            tree: folder.join(nir.file.trim_end_matches(MAIN_SOURCE)),
            flags: words.into_iter().filter(is_shared).collect(),
            libraries,
            folder,
            scratch: TempDir::with_prefix("nirscope").context("cannot make a temporary folder")?,
        })
    }

    /// The source tree that Mesa was built from.
    pub fn tree(&self) -> &Path {
        &self.tree
    }

    /// Runs a test that checks nothing, for what it prints.
    pub fn print(&self, test: &str) -> Result<TestRun> {
        let scratch = self.scratch.path();
        let header = scratch.join("headers.h");
        let compiled = scratch.join("headers.h.gch");
        if !compiled.exists() {
            fs::create_dir_all(scratch.join("gtest"))?;
            fs::write(scratch.join("gtest/gtest.h"), include_str!("no_gtest.h"))?;
            fs::write(&header, "#include \"nir_test.h\"\n")?;
            let mut compiler = self.compiler();
            compiler.arg("-I").arg(scratch).args(["-x", "c++-header"]).arg(&header);
            run_compiler(compiler.arg("-o").arg(compiled))
                .context("cannot compile Mesa's headers")?;
        }
        let mut compiler = self.compiler();
        compiler.arg("-I").arg(scratch).arg("-include").arg(header);
        self.run(compiler, test)
    }

    /// Runs a test under Mesa's copy of Google Test, and tells whether it passes.
    pub fn passes(&self, test: &str) -> Result<bool> {
        let object = self.scratch.path().join("gtest.o");
        let gtest = self.tree.join("src/gtest");
        let include = gtest.join("include");
        if !object.exists() {
            let source = object.with_extension("cpp");
            fs::write(&source, "#include \"src/gtest-all.cc\"\n#include \"src/gtest_main.cc\"\n")?;
            let mut compiler = self.compiler();
            compiler.arg("-I").arg(&include).arg("-I").arg(gtest).arg("-c").arg(source);
            run_compiler(compiler.arg("-o").arg(&object)).context("cannot compile Google Test")?;
        }
        let mut compiler = self.compiler();
        compiler.arg("-I").arg(include).arg(object);
        Ok(self.run(compiler, test)?.status.success())
    }

    fn run(&self, mut compiler: Command, test: &str) -> Result<TestRun> {
        let scratch = self.scratch.path();
        let source = scratch.join("test.cpp");
        let program = scratch.join("test");
        fs::write(&source, test)?;
        compiler.arg(source).arg("-o").arg(&program);
        compiler.args(["-Wl,--gc-sections,--strip-debug", "-Wl,--start-group"]);
        compiler.args(&self.libraries).args(["-Wl,--end-group", "-ldl"]);
        run_compiler(&mut compiler).context("the test does not build against that Mesa")?;
        let mut command = Command::new(program);
        command.current_dir(scratch).env_remove("NIR_DEBUG").env_remove("NIR_SKIP");
        let start = Instant::now();
        let mut output = Vec::new();
        let status = process::run(command, None, &mut output, &|_| start.elapsed() > TIME_LIMIT)?;
        Ok(TestRun { status, output: text::decode(&output) })
    }

    fn compiler(&self) -> Command {
        let named = std::env::var("CXX").ok().and_then(|words| shlex::split(&words));
        let words = named.filter(|words| !words.is_empty()).unwrap_or(vec!["c++".into()]);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.folder);
        command.args(["-std=c++20", "-w"]).args(&self.flags);
        command.arg("-I").arg(self.tree.join("src/compiler/nir/tests"));
        command
    }
}

/// Runs a compiler, and fails with its first errors if it does.
fn run_compiler(compiler: &mut Command) -> Result<()> {
    let name = compiler.get_program().display().to_string();
    let output =
        compiler.output().with_context(|| format!("cannot run {name}; CXX names another"))?;
    let stderr = text::decode(&output.stderr);
    let errors = stderr.lines().filter(|line| line.contains("error") || line.contains("undefined"));
    let errors = text::indented(errors.take(3));
    ensure!(output.status.success(), "{name} {}{errors}", process::describe_exit(output.status));
    Ok(())
}
