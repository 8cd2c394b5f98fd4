//! Commands that need no program.

use commands::Session;
use engine::Engine;

/// What the script prints, and then its error.
fn run(script: &str) -> String {
    let mut engine = Engine::default();
    let (result, output) = Session::start(&mut engine).capture(|it| it.execute_script(script));
    output + &result.err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
fn a_switch_that_changes_nothing_is_still_a_switch() {
    assert_eq!(
        run("set auto-solib-add 0\nshow auto-solib-add"),
        "Autoloading of shared library symbols is off.\n"
    );
}
