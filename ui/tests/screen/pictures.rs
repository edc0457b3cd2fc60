//! The graph and the trees beside the code.

use crate::{Screen, file, name, sample};

fn looping() -> Screen {
    Screen::open(&[&sample("dce.nir"), "-p", "cse"], "", (100, 28))
}

#[test]
fn the_graph_has_its_back_edge_and_the_path_that_an_input_took() {
    let inputs = file("depth: 0");
    let arguments = [&*sample("comparison_pre.nir"), "-p", "dce", "--input", name(&inputs)];
    insta::assert_snapshot!(Screen::open(&arguments, "", (80, 24)).keys("V").0.text());
    insta::assert_snapshot!(looping().keys("V").0.text());
}

#[test]
fn the_cursor_moves_in_the_graph_and_in_the_code_alike() {
    let mut screen = looping();
    screen.keys("VFjj").cursor_is_on("block b2").keys("Fj").cursor_is_on("break");
    screen
        .keys("/%13 = <enter>Fk")
        .cursor_is_on("block b3")
        .click("b1 if")
        .cursor_is_on("block b1");
    screen.keys("<esc><esc>").lacks("Control flow");
}

#[test]
fn the_dominator_tree_puts_the_block_after_a_loop_under_its_break() {
    looping().keys("VV").shows("└─b1").shows("  ├─b2").shows("  │ └─b5").shows("    └─b4");
}

#[test]
fn an_expression_shows_each_value_once_and_keeps_its_root_while_it_is_walked() {
    let mut screen = looping();
    screen
        .keys("VVV/%11 = <enter>")
        .shows(" %11 = fmul %8, %5")
        .shows("└─%8 = phi")
        .shows("└─%11 again");
    screen.keys("Fjj").cursor_is_on("%1 = @load_deref").shows("%11 again");
    screen.keys("<enter>").shows(" └─%0 = deref_var").lacks("%11 again");
}

#[test]
fn the_table_has_the_values_of_a_loop_round_by_round() {
    let inputs = crate::file("{n: 2, x: 3}");
    let mut screen = Screen::wide(&[&sample("starter.nir"), "--input", crate::name(&inputs)]);
    screen.keys("VVVV").shows("Put the cursor in a loop").keys("/%sum =<enter>");
    screen.shows("%sum      0.0    6.0  12.0").shows("%more     6.0   12.0     ·");
}

#[test]
fn the_dominator_tree_has_the_frontiers() {
    Screen::wide(&[&sample("starter.nir")]).keys("VV").shows("b4  frontier b1");
}
