//! The settings file.

use super::keys::{Action, Keymap};
use super::theme::Theme;
use crate::files::{disk, yaml};
use anyhow::{Context, Result, anyhow};
use directories::ProjectDirs;
use nirscope_core::bisect::Settings;
use nirscope_core::interp::Inputs;
use nirscope_core::passes::{Invocation, Pass, Pipeline};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const DEFAULT: &str = "default";

const PIPELINES: [(&str, &str); 2] = [
    (DEFAULT, "lower_var_copies,repeat(copy_prop,constant_folding,cse,dce),preamble"),
    ("cleanup", "repeat(copy_prop,constant_folding,cse,dce)"),
];

#[derive(Clone, PartialEq, Debug)]
pub struct Config {
    pub theme: Theme,
    pub mouse: bool,
    pub keys: Keymap,
    pub pipelines: BTreeMap<String, String>,
    /// The Mesa source tree to read algebraic rules from.
    pub mesa: Option<PathBuf>,
    bisect: BisectSection,
    /// The passes whose defaults were changed.
    options: Vec<Invocation>,
}

#[derive(Clone, PartialEq, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BisectSection {
    /// More passes that change a shader's meaning on purpose, as logs name them.
    by_design: Vec<String>,
}

/// The file as it is written. A section whose lines are all comments reads as null.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    theme: Theme,
    mouse: Option<bool>,
    keys: Option<BTreeMap<Action, Vec<String>>>,
    pipelines: Option<BTreeMap<String, String>>,
    options: Option<BTreeMap<String, BTreeMap<String, String>>>,
    bisect: Option<BisectSection>,
    mesa: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            theme: Theme::default(),
            mouse: true,
            keys: Keymap::default(),
            pipelines: PIPELINES.map(|(name, text)| (name.into(), text.into())).into(),
            bisect: BisectSection::default(),
            mesa: None,
            options: Vec::new(),
        }
    }
}

impl Config {
    /// Reads the given file, or else the one in the platform's config folder if there is one.
    pub fn load(given: Option<&Path>) -> Result<Self> {
        let default_path = || {
            let path = ProjectDirs::from("", "", "nirscope")?.config_dir().join("config.yaml");
            path.exists().then_some(path)
        };
        let Some(path) = given.map(Path::to_owned).or_else(default_path) else {
            return Ok(Self::default());
        };
        Self::parse(&disk::read(&path)?).with_context(|| path.display().to_string())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let text = &indented(text);
        // Only reading the text as a plain value notices a key that is given twice.
        yaml::parse::<serde_yaml::Value>(text)?;
        let file = yaml::parse::<Option<ConfigFile>>(text)?.unwrap_or_default();
        let error_at = |path: &[&str], error: String| {
            anyhow!("{}: {error} at line {}", path[0], line_of(text, path))
        };
        let mut config = Self::default();
        config.theme = file.theme;
        config.mesa = file.mesa;
        config.mouse = file.mouse.unwrap_or(config.mouse);
        config.bisect = file.bisect.unwrap_or_default();
        for (action, names) in file.keys.unwrap_or_default() {
            let key =
                |name: &String| name.parse().map_err(|error| error_at(&["keys", name], error));
            config.keys.bind(action, names.iter().map(key).collect::<Result<_>>()?);
        }
        for (name, pipeline) in file.pipelines.unwrap_or_default() {
            let parsed = pipeline.parse::<Pipeline>();
            parsed.map_err(|error| error_at(&["pipelines", &name], error.to_string()))?;
            config.pipelines.insert(name, pipeline);
        }
        for (name, values) in file.options.unwrap_or_default() {
            let unknown = || error_at(&["options", &name], format!("there is no pass `{name}`"));
            let mut invocation = Invocation::new(Pass::named(&name).ok_or_else(unknown)?);
            for (key, value) in values {
                let set = invocation.set(&key, &value);
                set.map_err(|error| error_at(&["options", &name, &key], error.to_string()))?;
            }
            config.options.push(invocation);
        }
        Ok(config)
    }

    /// The settings for bisecting with some inputs pinned.
    pub fn bisecting(&self, pinned: Vec<Inputs>) -> Settings {
        Settings { pinned, by_design: self.bisect.by_design.clone() }
    }

    /// Reads a pipeline or the name of one, and fills in the configured options.
    pub fn pipeline(&self, text: Option<&str>) -> Result<Pipeline> {
        let text = text.unwrap_or(DEFAULT).trim();
        let mut pipeline: Pipeline =
            self.pipelines.get(text).map_or(text, String::as_str).parse()?;
        for invocation in pipeline.invocations_mut() {
            let pass = invocation.pass();
            for configured in self.options.iter().filter(|configured| configured.pass() == pass) {
                for key in pass.all_options().map(|spec| spec.key) {
                    if configured.is_set(key) && !invocation.is_set(key) {
                        invocation.set(key, configured.get(key).unwrap_or_default())?;
                    }
                }
            }
        }
        Ok(pipeline)
    }
}

/// Restores the indentation of a file that has lost all of it. A key that is not a top-level key
/// belongs to the section above it.
fn indented(text: &str) -> String {
    const TOP_LEVEL: [&str; 7] =
        ["theme", "mouse", "keys", "pipelines", "options", "bisect", "mesa"];
    if text.lines().any(|line| without_comment(line).starts_with([' ', '\t'])) {
        return text.into();
    }
    let mut result = String::new();
    let mut section = None;
    for line in text.lines() {
        let (key, value) = without_comment(line).split_once(':').unwrap_or_default();
        // Some actions share a name with a top-level key, but their values are lists.
        let is_list = value.contains('[') && !value.contains('{');
        let depth = if TOP_LEVEL.contains(&key) && !is_list {
            section = if value.is_empty() { Some(key) } else { None };
            0
        } else if section == Some("options") && Pass::named(key).is_none() {
            2
        } else if section.is_some() {
            1
        } else {
            0
        };
        result += &format!("{}{line}\n", "  ".repeat(depth));
    }
    result
}

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim_end()
}

/// The line of a nested key. serde_yaml keeps no positions once it has read a value.
fn line_of(text: &str, path: &[&str]) -> usize {
    let lines: Vec<_> = text.lines().collect();
    let mentions =
        |line: &str, word: &str| !line.trim_start().starts_with('#') && line.contains(word);
    let mut index = 0;
    for key in path {
        index += lines.iter().skip(index).position(|line| mentions(line, key)).unwrap_or(0);
    }
    index + 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use nirscope_core::samples::EXAMPLE_CONFIG;

    #[test]
    fn the_example_gives_every_key_at_its_default() {
        assert_eq!(Config::parse(EXAMPLE_CONFIG).unwrap(), Config::default());
        assert_eq!(Config::parse("").unwrap(), Config::default());
        let file: ConfigFile = serde_yaml::from_str(EXAMPLE_CONFIG).unwrap();
        assert!(file.keys.unwrap().into_keys().eq(Action::all()));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let cases = [
            ("mouse: true\n\ntheem: dark", "theem", 3),
            ("theme: pink", "pink", 1),
            ("keys:\n  quit: [q]\n  qiut: [x]", "qiut", 3),
            ("keys:\n  quit: [q]\n  help: [ctrl-nope]", "ctrl-nope", 3),
            ("pipelines:\n  a: cse\n  b: cse,sce", "sce", 3),
            ("options:\n  cse:\n    limit: 1\n  dce:\n    limit: many", "many", 5),
            ("bisect:\n  design: []", "design", 2),
        ];
        for (text, word, line) in cases {
            let error = Config::parse(text).unwrap_err().to_string();
            assert!(error.contains(word) && error.contains(&format!("line {line}")), "{error}");
        }
        assert!(Config::parse("keys: {quit: [q], quit: [x]}").is_err());
    }

    #[test]
    fn a_mangled_file_reads_the_same() {
        let plain = "theme: dark\nmouse: false\n";
        let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
        let variants: [Vec<u8>; 4] = [
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.into_bytes(),
            plain.replace("dark", "\x1b[31mdark\x1b[0m").into_bytes(),
            format!("{plain}\0\0\0").into_bytes(),
        ];
        for bytes in variants {
            assert_eq!(crate::text::decode(&bytes), plain);
        }
    }
}
