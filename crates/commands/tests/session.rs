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

#[test]
fn a_bare_prefix_lists_its_subcommands_even_if_it_is_named_help() {
    assert!(run("define help\nend\ndefine-prefix help\nhelp").contains("List of help subcommands"));
}

#[test]
fn completion_follows_commands_inside_commands_only_so_far() {
    assert_eq!(run("complete help help backtr"), "help help backtrace\n");
    assert_eq!(run(&format!("complete {}backtr", "help ".repeat(100_000))), "");
}

#[test]
fn arguments_cannot_double_for_ever() {
    let output = run("define twice\ntwice $arg0$arg0\nend\ntwice x");
    assert!(output.starts_with("Arguments may add at most"), "{output}");
}

#[test]
fn an_endless_file_is_not_sourced() {
    assert_eq!(run("source /dev/zero"), "/dev/zero: larger than 256 MiB.");
}

/// The same on a stack as large as the main thread's.
fn run_deeply(script: String) -> String {
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(move || run(&script));
    thread.unwrap().join().unwrap()
}

#[test]
fn endless_recursion_ends_within_the_stack() {
    for call in ["again", "with confirm off -- again", "eval \"again\"", "if 1\nagain\nend"] {
        let output = run_deeply(format!(
            "set max-user-call-depth unlimited\ndefine again\n{call}\nend\nagain"
        ));

        assert!(output.starts_with("Commands are nested more than"), "{output}");
    }
}

#[test]
fn the_stack_has_room_for_the_default_call_depth() {
    let output = run_deeply("define again\nagain\nend\nagain".into());
    assert_eq!(output, "Max user call depth exceeded -- command aborted.");
}
