//! Draws the README's picture from the real screen.
//!
//! `cargo run --example picture > docs/screen.svg`

use nirscope::Headless;
use ratatui::buffer::Cell;
use ratatui::style::{Color, Modifier};

const SIZE: (u16, u16) = (156, 27);

/// A character's width and height, in pixels.
const CELL: (usize, usize) = (8, 17);

const PAPER: &str = "#16181d";
const INK: &str = "#d7dae0";

fn main() -> anyhow::Result<()> {
    let log = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/miscompile.softpipe.log.zst");
    let mut screen = Headless::start(&[log, "--shader", "1"], "theme: dark", SIZE.0, SIZE.1)?;
    screen.settle()?.keys("b")?;
    let (width, height) = (usize::from(SIZE.0) * CELL.0, usize::from(SIZE.1) * CELL.1);
    println!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' font-size='13.3' \
         font-family='DejaVu Sans Mono, Menlo, Consolas, monospace' xml:space='preserve'>\n\
         <rect width='100%' height='100%' fill='{PAPER}'/>"
    );
    for (row, cells) in screen.buffer().content.chunks(SIZE.0.into()).enumerate() {
        let mut column = 0;
        for run in cells.chunk_by(|a, b| a.style() == b.style()) {
            draw(run, column * CELL.0, row * CELL.1);
            column += run.len();
        }
        println!();
    }
    println!("</svg>");
    Ok(())
}

/// Draws cells of one style.
fn draw(run: &[Cell], x: usize, y: usize) {
    let (has, width) = (|modifier| run[0].modifier.contains(modifier), run.len() * CELL.0);
    let mut colours = [colour(run[0].fg, INK), colour(run[0].bg, PAPER)];
    colours.rotate_left(has(Modifier::REVERSED).into());
    let [ink, paper] = colours;
    if paper != PAPER {
        print!("<rect x='{x}' y='{y}' width='{width}' height='{}' fill='{paper}'/>", CELL.1);
    }
    let text = String::from_iter(run.iter().map(Cell::symbol));
    let looks = [
        (Modifier::BOLD, " font-weight='bold'"),
        (Modifier::DIM, " opacity='.6'"),
        (Modifier::UNDERLINED, " text-decoration='underline'"),
    ];
    let looks = String::from_iter(looks.iter().filter(|look| has(look.0)).map(|look| look.1));
    if !text.trim().is_empty() {
        let (text, y) = (text.replace('&', "&amp;").replace('<', "&lt;"), y + 13);
        print!("<text x='{x}' y='{y}' textLength='{width}' fill='{ink}'{looks}>{text}</text>");
    }
}

fn colour(colour: Color, default: &str) -> String {
    match colour {
        Color::Red | Color::LightRed => "#e06c75".into(),
        Color::Green | Color::LightGreen => "#98c379".into(),
        Color::Yellow | Color::LightYellow => "#e5c07b".into(),
        Color::Blue | Color::LightBlue => "#61afef".into(),
        Color::Magenta | Color::LightMagenta => "#c678dd".into(),
        Color::Cyan | Color::LightCyan => "#56b6c2".into(),
        Color::Gray | Color::DarkGray => "#7f848e".into(),
        Color::Rgb(..) => colour.to_string(),
        // The colour cube and the greys of a 256-colour terminal.
        Color::Indexed(index @ 16..232) => {
            let level = |n: u8| if n.is_multiple_of(6) { 0 } else { 55 + 40 * (n % 6) };
            let index = index - 16;
            Color::Rgb(level(index / 36), level(index / 6), level(index)).to_string()
        }
        Color::Indexed(index @ 232..) => {
            let grey = 8 + 10 * (index - 232);
            Color::Rgb(grey, grey, grey).to_string()
        }
        _ => default.into(),
    }
}
