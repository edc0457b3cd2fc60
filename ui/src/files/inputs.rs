//! Files of shader inputs: our own YAML, and the `uniform` lines of a piglit test.

use crate::files::{disk, yaml};
use anyhow::{Context, Result, anyhow, bail, ensure};
use nirscope_core::interp::{Inputs, Number};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use std::fmt::{self, Write};
use std::path::Path;

/// Keys of the file itself. No shader's variable can start with `$`.
const VERSION_KEY: &str = "$version";
const SEED_KEY: &str = "$seed";
const VERSION: i128 = 1;

/// Reads a YAML file, or one set of inputs for each distinct draw of a `.shader_test`.
pub fn read(path: &Path) -> Result<Vec<Inputs>> {
    of_text(&disk::read(path)?, path)
}

/// The same, for a file that has been read.
pub fn of_text(text: &str, path: &Path) -> Result<Vec<Inputs>> {
    let is_test = text.lines().any(|line| line.trim() == "[test]");
    let sets =
        if is_test { of_shader_test(text) } else { of_yaml(text).map(|inputs| vec![inputs]) };
    sets.with_context(|| path.display().to_string())
}

enum Tree {
    Lane(Option<Number>),
    List(Vec<Tree>),
    Members(Vec<(String, Tree)>),
}

pub fn of_yaml(text: &str) -> Result<Inputs> {
    let mut inputs = Inputs::default();
    let members = match yaml::parse(text)? {
        Tree::Members(members) => members,
        Tree::Lane(None) => Vec::new(),
        _ => bail!("expected lines such as `tint: [1, 0.5, 0, 1]` at line 1"),
    };
    for (name, tree) in members {
        match (name.as_str(), tree) {
            (VERSION_KEY, Tree::Lane(Some(Number::Int(VERSION)))) => {}
            (VERSION_KEY, _) => bail!("this release reads only `{VERSION_KEY}: {VERSION}`"),
            (SEED_KEY, Tree::Lane(Some(Number::Int(seed @ 0..)))) => inputs.seed = seed as u64,
            (SEED_KEY, _) => bail!("`{SEED_KEY}` has to be a whole number"),
            (_, Tree::Lane(None)) => bail!("`{name}` has no value: are its members indented?"),
            (_, tree) => tree.flatten(name, &mut inputs),
        }
    }
    Ok(inputs)
}

impl Tree {
    fn flatten(self, name: String, inputs: &mut Inputs) {
        let lane = |tree: &Self| if let Self::Lane(lane) = tree { Some(*lane) } else { None };
        match self {
            Self::Lane(lane) => drop(inputs.values.insert(name, vec![lane])),
            Self::List(items) => match items.iter().map(lane).collect() {
                Some(lanes) => drop(inputs.values.insert(name, lanes)),
                None => (0..)
                    .zip(items)
                    .for_each(|(i, item)| item.flatten(format!("{name}[{i}]"), inputs)),
            },
            Self::Members(members) => {
                members
                    .into_iter()
                    .for_each(|(key, item)| item.flatten(format!("{name}.{key}"), inputs));
            }
        }
    }
}

/// By a visitor of its own, so that an error keeps its line.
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
    let line = |(name, lanes): (&String, &Vec<Option<Number>>)| {
        let words: Vec<_> =
            lanes.iter().map(|lane| lane.map_or("~".into(), |n| n.to_string())).collect();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.+[](),".contains(c);
        let is_word = name.starts_with(char::is_alphabetic) && name.chars().all(is_plain);
        let name =
            if is_word { name.clone() } else { serde_json::Value::from(name.as_str()).to_string() };
        if let [word] = &words[..] {
            format!("{name}: {word}")
        } else {
            format!("{name}: [{}]", words.join(", "))
        }
    };
    inputs.values.iter().map(line).collect()
}

pub fn to_yaml(inputs: &Inputs) -> String {
    let head = format!("{VERSION_KEY}: {VERSION}\n{SEED_KEY}: {}\n", inputs.seed);
    lines(inputs).iter().fold(head, |mut text, line| {
        let _ = writeln!(text, "{line}");
        text
    })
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
    let (mut draws, mut current) = (Vec::new(), Inputs::default());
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
    match ty.contains("mat").then(|| ty.chars().next_back()?.to_digit(10)).flatten() {
        Some(rows @ 1..) => (0..).zip(lanes.chunks(rows as usize)).for_each(|(column, lanes)| {
            inputs.values.insert(format!("{name}[{column}]"), lanes.into());
        }),
        _ => drop(inputs.values.insert(name.into(), lanes)),
    }
    Ok(())
}

/// A number as piglit reads it, which allows a sign before hex digits and ignores C's suffixes.
fn piglit_number(word: &str, is_float: bool) -> Result<Number> {
    let word = word.trim_end_matches([',', ';']).to_ascii_lowercase();
    let magnitude = word.trim_start_matches(['-', '+']);
    let is_hex = magnitude.starts_with("0x");
    let suffixes: &[char] = match magnitude.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        true if is_hex => &['u', 'l'],
        true => &['u', 'l', 'f'],
        false => &[],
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
