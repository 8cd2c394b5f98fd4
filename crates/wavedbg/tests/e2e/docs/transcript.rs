//! The `console` blocks of a Markdown page, as commands to run and the output to expect.

use regex::Regex;

pub const PROMPT: &str = "(gdb) ";

/// A shell command, and what is typed into it if it is a debugger.
#[derive(Default)]
pub struct Run {
    pub command: String,
    pub typed: Vec<String>,
    /// What comes before the first prompt, and then after each typed line.
    pub outputs: Vec<Vec<String>>,
}

pub fn runs(page: &str) -> Vec<Run> {
    let (mut runs, mut is_inside) = (Vec::<Run>::new(), false);
    for line in page.lines() {
        if line.starts_with("```") {
            is_inside = line == "```console";
        } else if let Some(command) = line.strip_prefix("$ ").filter(|_| is_inside) {
            runs.push(Run { command: command.into(), typed: vec![], outputs: vec![vec![]] });
        } else if is_inside {
            let run = runs.last_mut().expect("a transcript starts with a shell command");
            if let Some(typed) = line.strip_prefix(PROMPT) {
                run.typed.push(typed.into());
                run.outputs.push(vec![]);
            } else {
                run.outputs.last_mut().expect("one is there from the start").push(line.into());
            }
        }
    }
    runs
}

/// Whether the output is as shown, but for spacing, addresses, process ids and `...` lines.
pub fn agrees(shown: &[String], output: &str) -> bool {
    let varying = Regex::new(r"0x[0-9a-f]+|(process|LWP|memory://) ?\d+|\s+").unwrap();
    let tidy = |line: &str| {
        let mask = |found: &regex::Captures| if found[0].trim().is_empty() { " " } else { "#" };
        varying.replace_all(line.trim(), mask).into_owned()
    };
    let lines = |lines: &mut dyn Iterator<Item = &str>| -> Vec<String> {
        lines.map(tidy).filter(|line| !line.is_empty()).collect()
    };
    matches(&lines(&mut shown.iter().map(String::as_str)), &lines(&mut output.lines()))
}

fn matches(shown: &[String], output: &[String]) -> bool {
    match shown.split_first() {
        None => output.is_empty(),
        Some((gap, rest)) if gap == "..." => {
            (0..=output.len()).any(|skipped| matches(rest, &output[skipped..]))
        }
        Some((line, rest)) => output.first() == Some(line) && matches(rest, &output[1..]),
    }
}

#[test]
fn only_the_stated_differences_are_overlooked() {
    let shown = ["at  0x10", "...", "process 5 ended"].map(String::from);
    assert!(agrees(&shown, "at 0x7f00\n\na\nb\nprocess 77 ended\n"));
    assert!(!agrees(&shown, "at 0x7f00\nprocess 77 ended\nmore\n"));
    assert!(!agrees(&shown, "at 16\nprocess 77 ended\n"));
}
