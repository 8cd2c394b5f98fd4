//! Runs the transcripts in the README and the manual, and follows their links.

mod transcript;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use testkit::repository;

use transcript::{PROMPT, Run};

/// All of them, or the one that `WAVEDBG_PAGE` names.
fn pages() -> Vec<PathBuf> {
    let manual = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let wanted = std::env::var("WAVEDBG_PAGE").ok();
    let is_wanted = |page: &PathBuf| wanted.as_ref().is_none_or(|name| page.ends_with(name));
    let is_page = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "md");
    manual.chain([repository("README.md")]).filter(is_page).filter(is_wanted).collect()
}

/// Both output streams, in the order in which a terminal would show them.
fn output_of(run: &Run, folder: &Path) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_wavedbg")).parent().unwrap();
    let typed = tempfile::NamedTempFile::new().unwrap();
    fs::write(&typed, run.typed.iter().map(|line| format!("{line}\n")).collect::<String>())
        .unwrap();
    let command = run.command.replace("cargo run --release --", "wavedbg");
    let done = Command::new("timeout")
        .args(["--signal=KILL", "300", "sh", "-c", &format!("exec 2>&1; {command}")])
        .env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
        .env("XDG_CONFIG_HOME", folder)
        .env("HOME", folder)
        .current_dir(folder)
        .stdin(typed.reopen().unwrap())
        .output();
    String::from_utf8_lossy(&done.unwrap().stdout).replace(&format!("{}/", folder.display()), "")
}

/// What is wrong with the page's transcripts.
fn disagreements(page: &Path) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let copied =
        Command::new("cp").arg("-rT").arg(repository("examples")).arg(folder.path()).status();
    assert!(copied.unwrap().success());
    let mut found = Vec::new();
    for run in transcript::runs(&fs::read_to_string(page).unwrap()) {
        let output = output_of(&run, folder.path());
        let mut outputs = output.split(PROMPT);
        for (command, shown) in [&run.command].into_iter().chain(&run.typed).zip(&run.outputs) {
            let output = outputs.next().unwrap_or("(the debugger has ended)");
            if !transcript::agrees(shown, output) {
                found.push(format!("{}: `{command}` prints:\n{output}", page.display()));
            }
        }
    }
    found
}

#[test]
fn transcripts_show_what_the_commands_print() {
    let found: Vec<String> = pages().iter().flat_map(|page| disagreements(page)).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn links_lead_to_files() {
    let link = Regex::new(r"\]\(([\w./-]+\.\w+)(#[\w-]+)?\)").unwrap();
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = page.with_file_name(&found[1]);
            assert!(target.exists(), "{} links to {}", page.display(), &found[1]);
        }
    }
}
