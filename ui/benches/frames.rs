//! Times the debugger's first frame, each frame while stepping forward, and the first results of a
//! history and of a search.
//!
//! `cargo bench --bench frames -- /path/to/run.log --shader 0` takes the debugger's own arguments.

use anyhow::Result;
use nirscope::Headless;
use std::thread::sleep;
use std::time::{Duration, Instant};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/escape_loop.asahi.log.zst");

/// Nearly every shader has it, and in most only a late pass brings it in.
const SEARCHED: &str = "store_output";

fn main() -> Result<()> {
    let given = Vec::from_iter(std::env::args().skip(1).filter(|argument| argument != "--bench"));
    let given = Vec::from_iter(given.iter().map(String::as_str));
    let arguments = if given.is_empty() { &[SAMPLE, "--shader", "1"] } else { &given[..] };

    let start = Instant::now();
    let mut screen = Headless::start(arguments, "", 200, 50)?;
    println!("first frame: {:.1?}", start.elapsed());
    screen.settle()?;
    println!("read and counted: {:.1?}", start.elapsed());
    if screen.find("┌ Passes").is_none() {
        return Ok(());
    }

    step_through(&mut screen, "steps with a pause before each", true)?;
    screen.press("<")?.settle()?;
    step_through(&mut screen, "steps with the key held down", false)?;
    screen.settle()?.keys("n")?;
    first_results(&mut screen, "h", "History of")?;
    screen.keys(&format!("f{SEARCHED}"))?;
    first_results(&mut screen, "enter", "appears and disappears")
}

/// A pause lets the debugger compare the next step ahead.
fn step_through(screen: &mut Headless, label: &str, pauses: bool) -> Result<()> {
    let mut times = Vec::new();
    while screen.find("the last step").is_none() {
        let start = Instant::now();
        screen.press("right")?;
        times.push(start.elapsed());
        if pauses {
            screen.settle()?;
        }
    }
    times.pop();
    times.sort();
    if let Some(slowest) = times.last() {
        let median = times[times.len() / 2];
        println!("{} {label}: median {median:.1?}, slowest {slowest:.1?}", times.len());
    }
    Ok(())
}

/// Times how long after a key a list with some title opens, and when that list is whole.
fn first_results(screen: &mut Headless, key: &str, title: &str) -> Result<()> {
    let start = Instant::now();
    screen.press(key)?;
    while screen.find(title).is_none() {
        if screen.find("No step").is_some() || screen.find("no history").is_some() {
            return Ok(());
        }
        sleep(Duration::from_millis(1));
        screen.send_all(&[])?;
    }
    let first = start.elapsed();
    screen.settle()?;
    println!("{title}: first results after {first:.1?}, all after {:.1?}", start.elapsed());
    screen.keys("<esc>")?;
    Ok(())
}
