//! The parsers that work inside a session, which is stopped in the demo's kernel.
//!
//! Requests that could run a console command or touch a file are left out, since a fuzzer would
//! find `shell` in the end.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;

use commands::Session;
use device::LaunchFile;
use engine::Engine;

use crate::samples::{DEMO_CODE, DEMO_LAUNCH};

fn in_kernel(code: &[u8], work: impl FnOnce(&mut Session)) {
    let mut engine = Engine::default();
    let files = [("blur.hsaco", code)];
    let file = LaunchFile::from_memory(DEMO_LAUNCH, &files, &engine.settings.device);
    Session::start(&mut engine).capture(|session| {
        if let Ok(file) = file {
            _ = session.engine.load_launch_file(Path::new("blur.toml"), file);
        }
        run_each(session, &["tbreak mean", "run"]);
        assert!(code != DEMO_CODE || session.evaluate_integer("last").is_ok());
        work(session);
    });
}

fn run_each(session: &mut Session, commands: &[&str]) {
    commands.iter().for_each(|command| _ = session.execute_as(command, false));
}

/// The input replaces the demo's debug sections: DWARF, its expressions, lines and call frames.
pub fn debug_info(input: &[u8]) {
    let mut code = DEMO_CODE.to_vec();
    code[crate::samples::debug_sections()].iter_mut().zip(input).for_each(|(old, new)| *old = *new);
    in_kernel(&code, |session| {
        let look =
            ["backtrace full", "info frame", "info scope mean", "ptype mean", "list", "info line"];
        run_each(session, &look);
        run_each(session, &["info functions", "info types", "next", "finish", "info locals"]);
    });
}

pub fn expression(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if !text.contains("shell") {
        in_kernel(DEMO_CODE, |session| {
            // The text is also tried as a macro's definition, which the last expansion then uses.
            let readers = ["print", "print/x", "ptype", "x/2", "info line", "complete print"];
            for command in readers.into_iter().chain(["macro define", "macro expand"]) {
                _ = session.execute_as(&format!("{command} {text}"), false);
            }
        });
    }
}

/// The ends of a connection whose client sends `text` and hangs up.
fn client(text: &str) -> (File, File) {
    let mut input = tempfile::tempfile().expect("a temporary file");
    input.write_all(text.as_bytes()).and_then(|()| input.rewind()).expect("a writable file");
    (input, File::create("/dev/null").expect("/dev/null"))
}

pub fn mi(input: &[u8]) {
    const ALLOWED: &[&str] = &[
        "-data-",
        "-var-",
        "-stack-",
        "-thread-",
        "-lane-",
        "-symbol-",
        "-break-insert ",
        "-break-watch ",
        "-break-list",
        "-dispatch-",
        "-complete ",
    ];
    let text = String::from_utf8_lossy(input);
    let is_allowed =
        |line: &&str| ALLOWED.iter().any(|it| line.starts_with(it)) && !line.contains("shell");
    let lines: Vec<&str> = text.split(';').flat_map(str::lines).filter(is_allowed).collect();
    in_kernel(DEMO_CODE, |session| {
        let (input, output) = client(&lines.join("\n"));
        mi::Frontend::over(session, 4, input, output).serve(session);
    });
}

pub fn dap(input: &[u8]) {
    let is_allowed = |body: &&str| {
        let request: serde_json::Value = serde_json::from_str(body).unwrap_or_default();
        let is_console =
            request["command"] == "evaluate" && request["arguments"]["context"] != "watch";
        !is_console
            && !["launch", "attach", "shell"].iter().any(|it| request.to_string().contains(it))
    };
    let frame = |body: &str| format!("Content-Length: {}\r\n\r\n{body}", body.len());
    let framed: String =
        String::from_utf8_lossy(input).split(';').filter(is_allowed).map(frame).collect();
    in_kernel(DEMO_CODE, |session| {
        let (input, output) = client(&framed);
        dap::Frontend::over(session, input, output).serve(session);
    });
}

pub fn core_of_demo() -> Vec<u8> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let path = folder.path().join("core");
    in_kernel(DEMO_CODE, |session| run_each(session, &[&format!("gcore {}", path.display())]));
    std::fs::read(path).expect("a core")
}

pub fn core(input: &[u8]) {
    let mut file = tempfile::NamedTempFile::new().expect("a temporary file");
    file.write_all(input).expect("a writable file");
    Session::start(&mut Engine::default()).capture(|session| {
        if session.open_core(&[file.path().into()]).is_ok() {
            let look =
                ["info threads", "info dispatches", "backtrace full", "print $v0", "x local#0"];
            run_each(session, &look);
        }
    });
}
