//! Files of shader inputs: our own YAML, and the `uniform` lines of a piglit test.

use crate::files::{disk, yaml};
use anyhow::{Context, Result, anyhow, bail, ensure};
use nirscope_core::interp::{Inputs, Number};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use std::fmt;
use std::path::Path;

/// The keys that describe the file itself.
const VERSION_KEY: &str = "$version";
const SEED_KEY: &str = "$seed";
const VERSION: i128 = 1;

/// Reads a YAML file, or one set of inputs for each distinct draw of a `.shader_test`.
pub fn read(path: &Path) -> Result<Vec<Inputs>> {
    of_text(&read_text(path)?, path)
}

/// Reads the text of a file of inputs. A saved input, which starts with its version, may be far
/// larger than a file that a person wrote.
pub fn read_text(path: &Path) -> Result<String> {
    disk::read_large_if_starts_with(path, VERSION_KEY)
}

/// Does the rest of `read`, given the file's text.
pub fn of_text(text: &str, path: &Path) -> Result<Vec<Inputs>> {
    let is_test = text.lines().any(|line| line.trim() == "[test]");
    let sets =
        if is_test { of_shader_test(text) } else { of_yaml(text).map(|inputs| vec![inputs]) };
    sets.with_context(|| path.display().to_string())
}

/// Writes a file that `read` reads back, or else writes nothing.
pub fn save(path: &Path, inputs: &Inputs, overwrite: bool) -> Result<()> {
    let refusal = || format!("cannot save an input to {} that would not open", path.display());
    disk::save(path, &to_readable_yaml(inputs).with_context(refusal)?, overwrite)
}

/// Fails for inputs whose file `read` would refuse.
pub fn to_readable_yaml(inputs: &Inputs) -> Result<String> {
    let text = to_yaml(inputs);
    disk::ensure_size(text.len(), disk::MAX_LARGE_FILE, "it")?;
    of_yaml(&text)?;
    Ok(text)
}

/// A value in a YAML file of inputs.
enum Tree {
    Lane(Option<Number>),
    List(Vec<Tree>),
    Members(Vec<(String, Tree)>),
}

pub fn of_yaml(text: &str) -> Result<Inputs> {
    let mut inputs = Inputs::default();
    if text.len() > yaml::MAX_TEXT && text.starts_with(VERSION_KEY) {
        // The parser needs many times the memory of its text, so it gets one entry at a time.
        for (line, entry) in yaml::entries(text) {
            add_mapping(entry, &mut inputs)
                .with_context(|| format!("counting line {line} as line 1"))?;
        }
    } else {
        add_mapping(text, &mut inputs)?;
    }
    Ok(inputs)
}

fn add_mapping(text: &str, inputs: &mut Inputs) -> Result<()> {
    let members = match yaml::parse(text)? {
        Tree::Members(members) => members,
        Tree::Lane(None) => Vec::new(),
        _ => bail!("expected lines such as `tint: [1, 0.5, 0, 1]` at line 1"),
    };
    for (key, tree) in members {
        match (key.as_str(), tree) {
            (VERSION_KEY, Tree::Lane(Some(Number::Int(VERSION)))) => {}
            (VERSION_KEY, _) => bail!("this release reads only `{VERSION_KEY}: {VERSION}`"),
            (SEED_KEY, Tree::Lane(Some(Number::Int(seed @ 0..)))) => inputs.seed = seed as u64,
            (SEED_KEY, _) => bail!("`{SEED_KEY}` has to be a whole number"),
            (_, Tree::Lane(None)) => bail!("`{key}` has no value: are its members indented?"),
            (_, tree) if is_reserved(&key) => tree.flatten(key[1..].into(), inputs),
            (_, tree) => tree.flatten(key, inputs),
        }
    }
    Ok(())
}

/// Whether a name is one of the file's own keys, perhaps after further `$` signs. An input of such
/// a name is written with one more `$`.
fn is_reserved(name: &str) -> bool {
    let is_dollars = |prefix: &str| prefix.chars().all(|c| c == '$');
    [VERSION_KEY, SEED_KEY].iter().any(|key| name.strip_suffix(key).is_some_and(is_dollars))
}

impl Tree {
    /// Adds each vector under its full name, such as `lights[1].colour`.
    fn flatten(self, name: String, inputs: &mut Inputs) {
        match self {
            Self::Lane(lane) => {
                inputs.values.insert(name, vec![lane]);
            }
            Self::List(items) => {
                if let Some(lanes) = items.iter().map(Self::as_lane).collect() {
                    inputs.values.insert(name, lanes);
                    return;
                }
                for (index, item) in items.into_iter().enumerate() {
                    item.flatten(format!("{name}[{index}]"), inputs);
                }
            }
            Self::Members(members) => {
                for (key, member) in members {
                    member.flatten(format!("{name}.{key}"), inputs);
                }
            }
        }
    }

    fn as_lane(&self) -> Option<Option<Number>> {
        if let Self::Lane(lane) = self { Some(*lane) } else { None }
    }
}

/// A visitor is written out, since with an untagged enum an error would lose its line.
impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::Lane(None))
    }
}

impl<'de> Visitor<'de> for Tree {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, or a list of numbers")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_none<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Self, E> {
        Ok(Self::Lane(Some(Number::Bool(truth))))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self, E> {
        Ok(Self::Lane(Some(Number::Int(number.into()))))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self::Lane(Some(Number::Int(number.into()))))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self, E> {
        Ok(Self::Lane(Some(Number::Float(value))))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        text.parse().map(|number| Self::Lane(Some(number))).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Self::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Self::Members)
    }
}

/// A line such as `tint: [1.0, 0.5, ~, 1.0]` for each vector.
pub fn lines(inputs: &Inputs) -> Vec<String> {
    let vectors = inputs.values.iter();
    vectors.map(|(name, lanes)| format!("{}: {}", yaml_key(name), yaml_value(lanes))).collect()
}

pub fn to_yaml(inputs: &Inputs) -> String {
    let mut text = format!("{VERSION_KEY}: {VERSION}\n{SEED_KEY}: {}\n", inputs.seed);
    for (name, lanes) in &inputs.values {
        text += &yaml::entry(&yaml_key(name), &yaml_value(lanes));
    }
    text
}

fn yaml_key(name: &str) -> String {
    if is_reserved(name) { yaml::key(&format!("${name}")) } else { yaml::key(name) }
}

fn yaml_value(lanes: &[Option<Number>]) -> String {
    if let [Some(scalar)] = lanes {
        return scalar.to_string();
    }
    let words = lanes.iter().map(|lane| lane.map_or("~".into(), |number| number.to_string()));
    format!("[{}]", Vec::from_iter(words).join(", "))
}

pub fn to_json(inputs: &Inputs) -> serde_json::Value {
    let number = |number: Option<Number>| match number {
        None => serde_json::Value::Null,
        Some(number) => {
            serde_json::from_str(&number.to_string()).unwrap_or_else(|_| number.to_string().into())
        }
    };
    let vector = |lanes: &Vec<_>| lanes.iter().copied().map(number).collect::<serde_json::Value>();
    inputs.values.iter().map(|(name, lanes)| (name.clone(), vector(lanes))).collect()
}

fn of_shader_test(text: &str) -> Result<Vec<Inputs>> {
    let mut draws = Vec::new();
    let mut current = Inputs::default();
    let commands = (1..).zip(text.lines()).skip_while(|(_, line)| line.trim() != "[test]");
    for (number, line) in commands {
        let words: Vec<_> = line.split('#').next().unwrap_or_default().split_whitespace().collect();
        match words[..] {
            ["uniform", ty, name, ref values @ ..] => {
                set_uniform(&mut current, ty, name, values)
                    .with_context(|| format!("line {number}"))?;
            }
            ["draw" | "compute", ..] if draws.last() != Some(&current) => {
                draws.push(current.clone())
            }
            _ => {}
        }
    }
    Ok(if draws.is_empty() { vec![current] } else { draws })
}

fn set_uniform(inputs: &mut Inputs, ty: &str, name: &str, words: &[&str]) -> Result<()> {
    let is_float =
        ["float", "double", "vec", "dvec", "mat", "dmat"].iter().any(|t| ty.starts_with(t));
    let number = |word: &&str| piglit_number(word, is_float).map(Some);
    let lanes: Vec<_> = words.iter().map(number).collect::<Result<_>>()?;
    ensure!(!lanes.is_empty(), "{name} has no value");
    // A matrix type ends in its number of rows, as `mat4` and `mat2x3` do.
    let last_digit = ty.chars().next_back().and_then(|last| last.to_digit(10));
    if ty.contains("mat")
        && let Some(rows @ 1..) = last_digit
    {
        for (column, lanes) in lanes.chunks(rows as usize).enumerate() {
            inputs.values.insert(format!("{name}[{column}]"), lanes.into());
        }
    } else {
        inputs.values.insert(name.into(), lanes);
    }
    Ok(())
}

/// A number as piglit reads it, which allows a sign before hex digits and ignores C's suffixes.
fn piglit_number(word: &str, is_float: bool) -> Result<Number> {
    let word = word.trim_end_matches([',', ';']).to_ascii_lowercase();
    let magnitude = word.trim_start_matches(['-', '+']);
    let is_hex = magnitude.starts_with("0x");
    let is_numeral = magnitude.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    let suffixes: &[char] = if is_hex {
        &['u', 'l']
    } else if is_numeral {
        &['u', 'l', 'f']
    } else {
        &[]
    };
    let digits = if is_hex { magnitude } else { &word }.trim_end_matches(suffixes);
    Ok(match digits.parse().map_err(|error| anyhow!("{error}"))? {
        Number::Int(whole) if is_hex && word.starts_with('-') && is_float => {
            Number::Float(-whole as f64)
        }
        Number::Int(whole) if is_hex && word.starts_with('-') => Number::Int(-whole),
        // Piglit takes hex digits as a float's bits.
        Number::Int(bits) if is_hex && is_float => Number::Bits(bits as u64),
        Number::Int(whole) if is_float => Number::Float(whole as f64),
        number => number,
    })
}
