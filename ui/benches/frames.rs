//! Times the debugger's first frame, and each frame while stepping forward.
//!
//! `cargo bench --bench frames -- /path/to/run.log --shader 0` takes the debugger's own arguments.

use anyhow::Result;
use nirscope::Headless;
use std::time::Instant;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/escape_loop.asahi.log.zst");

fn main() -> Result<()> {
    let given = Vec::from_iter(std::env::args().skip(1).filter(|argument| argument != "--bench"));
    let given = Vec::from_iter(given.iter().map(String::as_str));
    let arguments = if given.is_empty() { &[SAMPLE, "--shader", "1"] } else { &given[..] };

    let start = Instant::now();
    let mut screen = Headless::start(arguments, "", 200, 50)?;
    println!("first frame: {:.1?}", start.elapsed());
    screen.settle()?;
    println!("read and counted: {:.1?}", start.elapsed());

    let mut times = Vec::new();
    while screen.find("┌ Passes").is_some() && screen.find("the last step").is_none() {
        let start = Instant::now();
        screen.press("right")?;
        times.push(start.elapsed());
        screen.settle()?;
    }
    times.pop();
    times.sort();
    if let Some(slowest) = times.last() {
        println!(
            "{} steps: median {:.1?}, slowest {slowest:.1?}",
            times.len(),
            times[times.len() / 2]
        );
    }
    Ok(())
}
