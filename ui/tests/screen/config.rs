//! Settings, as the screen shows them.

use crate::{Screen, sample};

#[test]
fn a_rebound_key_works_and_is_shown() {
    let mut screen =
        Screen::open(&[&sample("cse.nir"), "-p", "cse"], "keys: {next_step: [n]}", (80, 24));
    screen.shows("←n step").keys("<right>").shows("step 0").keys("n").shows("step 1");
    screen.keys("?").shows("n next step").lacks("n next change");
}

#[test]
fn named_pipelines_take_the_configured_options() {
    let config = "pipelines: {mine: 'cse,cse(limit=2)'}\noptions: {cse: {limit: 1}}";
    let mut screen = Screen::open(&[&sample("cse.nir"), "-p", "mine"], config, (180, 50));
    screen.keys(">=").shows("cse(limit=1),cse(limit=2)");
}
