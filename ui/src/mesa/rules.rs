//! Reads the algebraic rules of a Mesa source tree, by running its generators.

use crate::text;
use anyhow::{Context, Result, ensure};
use directories::ProjectDirs;
use nirscope_core::rules::RuleBook;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const SCRIPT: &str = include_str!("rules.py");
const MAIN_GENERATOR: &str = "src/compiler/nir/nir_opt_algebraic.py";

/// Reads a tree's rules, from the cache while none of the files that they came from has changed.
pub fn rules(tree: &Path) -> Result<RuleBook> {
    ensure!(
        tree.join(MAIN_GENERATOR).is_file(),
        "{} is no Mesa source tree: it has no {MAIN_GENERATOR}",
        tree.display()
    );
    let cache = cache_file(tree);
    let rules = match cache.as_ref().and_then(|cache| read_cache(cache, tree)) {
        Some(rules) => rules,
        None => {
            let rules = generate(tree)?;
            if let Some(cache) = &cache {
                // Without a cache the next run is only slower.
                _ = write_cache(cache, tree, &rules);
            }
            rules
        }
    };
    for failure in rules.lines().filter_map(|line| line.strip_prefix("# failed ")) {
        text::remark(format_args!(
            "the rules of one driver are missing, since its generator failed: {failure}"
        ));
    }
    let book = RuleBook::parse(&rules);
    if book.unread > 0 {
        text::remark(format_args!(
            "{} of Mesa's rules are left out: nirscope lacks their opcodes",
            book.unread
        ));
    }
    Ok(book)
}

fn cache_file(tree: &Path) -> Option<PathBuf> {
    let name = format!("rules-{:016x}.tsv", FxBuildHasher.hash_one(tree.canonicalize().ok()?));
    Some(ProjectDirs::from("", "", "nirscope")?.cache_dir().join(name))
}

/// The cached rules, unless the stamp on the first line shows them to be stale.
fn read_cache(cache: &Path, tree: &Path) -> Option<String> {
    let text = std::fs::read_to_string(cache).ok()?;
    let (cached_stamp, rules) = text.split_once('\n')?;
    if cached_stamp == stamp(tree, rules) { Some(rules.into()) } else { None }
}

fn write_cache(cache: &Path, tree: &Path, rules: &str) -> std::io::Result<()> {
    if let Some(folder) = cache.parent() {
        std::fs::create_dir_all(folder)?;
    }
    std::fs::write(cache, format!("{}\n{rules}", stamp(tree, rules)))
}

/// A hash of the rules, the script, and every file that the rules name.
fn stamp(tree: &Path, rules: &str) -> String {
    let files = rules.lines().filter_map(|line| line.strip_prefix("# file "));
    let contents = Vec::from_iter(files.map(|file| std::fs::read(tree.join(file)).ok()));
    format!("{:016x}", FxBuildHasher.hash_one((SCRIPT, rules, contents)))
}

fn generate(tree: &Path) -> Result<String> {
    let mut python = Command::new("python3");
    // With -I the current folder is not searched for modules, and with -B the tree stays clean.
    python.args(["-I", "-B", "-c", SCRIPT]).arg(tree).stdin(Stdio::null());
    let output =
        python.output().context("reading Mesa's rules needs python3, which did not start")?;
    let stderr = text::decode(&output.stderr);
    let cause = stderr.lines().last().unwrap_or("it gave no cause");
    ensure!(
        output.status.success(),
        "the generator of the rules in {} failed: {cause}",
        tree.display()
    );
    Ok(text::decode(&output.stdout))
}
