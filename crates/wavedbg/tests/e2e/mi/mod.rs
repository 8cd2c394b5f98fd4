//! The machine interface.

use std::path::Path;
use std::process::Command;

use regex::Regex;
use testkit::{Build, Compiler, line_of, repository};

use crate::wavedbg;

/// Runs one of the scripts in `tests/clients`, which checks a whole session in a kernel.
pub fn drive_kernel(interpreter: &str, script: &[&str]) {
    const SOURCE: &str = "tests/programs/editors/scale.hip";
    let mut client = Command::new("timeout");
    client.args(["300", interpreter]).args(script).current_dir(repository("tests/clients"));
    client.arg(env!("CARGO_BIN_EXE_wavedbg")).arg(Build::hip(SOURCE).compile());
    let done = client.arg(line_of(SOURCE, "// multiply").to_string()).output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&done.stdout),
        "ok\n",
        "{}",
        String::from_utf8_lossy(&done.stderr)
    );
}

#[test]
fn pygdbmi_debugs_a_kernel() {
    drive_kernel("python3", &["pygdbmi_session.py"]);
}

#[test]
fn eclipses_adapter_debugs_a_kernel() {
    drive_kernel("node", &["dap_session.js", "cdt"]);
}

/// The result and `*stopped` records, without what differs from run to run.
fn records(debugger: &str, program: &Path, commands: &str) -> Vec<String> {
    let script = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&script, commands).unwrap();
    let mut command = Command::new("timeout");
    command
        .args(["300", debugger, "-nx", "-q", "-i=mi"])
        .arg(program)
        .stdin(script.reopen().unwrap());
    let output = String::from_utf8(command.output().unwrap().stdout).unwrap();
    let varying = Regex::new(r#"0x7ff[0-9a-f]+|,core="\d+"|LWP \d+"#).unwrap();
    let kept = output.lines().filter(|line| line.starts_with('^') || line.starts_with("*stopped"));
    kept.map(|line| varying.replace_all(line, "").into()).collect()
}

#[test]
fn a_host_session_has_gdbs_records() {
    let program = Build::new(Compiler::Gxx, "tests/programs/editors/shapes.cpp").compile();
    let commands = std::fs::read_to_string(repository("tests/programs/editors/shapes.mi")).unwrap();
    let (ours, theirs) = (
        records(env!("CARGO_BIN_EXE_wavedbg"), &program, &commands),
        records("gdb", &program, &commands),
    );
    assert!(theirs.len() > commands.lines().count(), "gdb did not run the session: {theirs:?}");
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert_eq!(ours, theirs);
    }
    assert_eq!(ours.len(), theirs.len());
}

#[test]
fn a_scripts_listeners_leave_the_records_in_order() {
    let commands = [
        "python gdb.events.cont.connect(lambda _: gdb.execute('echo going'))",
        "python gdb.events.stop.connect(lambda _: gdb.execute('echo stopped'))",
        "display n",
        "-exec-next",
        "-break-insert -t 19",
        "-exec-continue",
    ];
    let debugger = wavedbg().args(&["demo", "-nx", "-q", "-i=mi"]);
    debugger.input(&(commands.join("\n") + "\n")).finish().assert_prints(&[
        "^running",
        "~\"going",
        "~\"1: n = 100",
        "*stopped,reason=\"end-stepping-range\"",
        "~\"stopped",
        "^running",
        "~\"going",
        "*stopped,reason=\"breakpoint-hit\"",
        "~\"stopped",
    ]);
}

#[test]
fn a_variable_object_belongs_to_the_frame_at_its_address() {
    let program = Build::new(Compiler::Gxx, "tests/programs/python/containers.cpp").compile();
    let commands = "break report\nrun\nup\nset $caller = $fp\ndown\n\
                    -var-create a $caller number\n-var-create b 8 count\n";
    wavedbg().args(&["-nx", "-q", "-i=mi"]).arg(program).input(commands).finish().assert_prints(&[
        r#"^done,name="a",numchild="0",value="1""#,
        r#"^error,msg="-var-create: no frame has that address""#,
    ]);
}

#[test]
fn writes_name_the_owner_of_each_address_space() {
    let commands = ["private_lane#0", "private_wave#0", "generic#0x2000000000000"]
        .map(|address| format!("-data-evaluate-expression --lane 5 \"*(int *){address} = 1\"\n"));
    wavedbg().args(&["demo", "-nx", "-q", "-i=mi"]).input(&commands.concat()).finish().assert_prints(&[
        r#"=memory-changed,thread-id="1",lane-id="5",addr="private_lane#0x0000000000000000",len="0x4""#,
        r#"=memory-changed,thread-id="1",addr="private_wave#0x0000000000000000",len="0x4""#,
        r#"=memory-changed,thread-id="1",lane-id="5",addr="generic#0x0002000000000000",len="0x4""#,
    ]);
}

#[test]
fn malformed_commands_get_errors_and_the_session_goes_on() {
    let bad = [
        "-nonsense",
        "-data-evaluate-expression \"open",
        "-stack-list-frames --thread x",
        "-stack-list-frames --lane 64",
        "-var-list-children nothing",
        "-data-read-memory 0 x 0 0 0",
        "-data-read-memory-bytes 0 99999999999",
        "-data-write-memory-bytes $pc é",
        "-break-insert -c",
        "-lane-info 1 2",
        "-",
    ];
    let input: String =
        bad.iter().zip(1..).map(|(line, token)| format!("{token}{line}\r\n")).collect();
    let done = wavedbg()
        .args(&["demo", "-nx", "-q", "-i=mi"])
        .input(&(input + "-data-evaluate-expression n"))
        .finish();
    let errors: Vec<String> =
        (1..=bad.len()).map(|token| format!("\n{token}^error,msg=\"")).collect();
    done.assert_prints(
        &errors.iter().map(String::as_str).chain(["^done,value=\"100\""]).collect::<Vec<_>>(),
    );
}

#[test]
fn a_scripts_command_answers_as_in_gdb() {
    let program = Build::new(Compiler::Gxx, "tests/programs/editors/shapes.cpp").compile();
    let commands = r#"python Echo = type("Echo", (gdb.MICommand,), {"invoke": lambda _, words: eval(words[0])})
python echo = Echo("-echo")
-echo "{'a': [1, {'b': 'x\"y'}], 'c-d': None}"
-echo None
-echo 3
-echo "{'a,b': 1}"
-info-gdb-mi-command echo
python Echo("-exec-run")
python echo.installed = False
-echo None
"#;
    let ours = records(env!("CARGO_BIN_EXE_wavedbg"), &program, commands);
    assert_eq!(ours[2], r#"^done,a=["1",{b="x\"y"}],c-d="None""#);
    assert_eq!(ours, records("gdb", &program, commands));
}

/// VS Code's C/C++ extension gives up if one fails, and Emacs picks its mode by the target's features.
#[test]
fn what_editors_send_before_they_run_a_program_is_answered_as_in_gdb() {
    let program = Build::new(Compiler::Gxx, "tests/programs/editors/shapes.cpp").compile();
    let commands = r#"-gdb-set mi-async on
-gdb-set target-async off
-gdb-show mi-async
-list-target-features
-enable-pretty-printing
-interpreter-exec console "set pagination off"
set debuginfod enabled on
-gdb-set auto-solib-add on
-gdb-set solib-absolute-prefix /
-gdb-set solib-search-path /a folder:
-gdb-show solib-search-path
-gdb-set stop-on-solib-events 1
-interpreter-exec console "show configuration"
-interpreter-exec console "show architecture"
-environment-cd /
"#;
    let ours = records(env!("CARGO_BIN_EXE_wavedbg"), &program, commands);
    assert!(ours.len() >= 14 && ours.iter().all(|it| !it.starts_with("^error")), "{ours:?}");
    assert_eq!(ours, records("gdb", &program, commands));
}

#[test]
fn a_printers_child_has_no_expression_and_this_process_can_be_attached_to() {
    let source = "#include <vector>\nint main() {\n std::vector<int> v{4};\n return v[0];\n}";
    let program = Build::from_text(Compiler::Gxx, "listed.cpp", source).compile();
    let commands = "-enable-pretty-printing\n-break-insert 4\n-exec-run\n-var-create v * v\n\
                    -var-list-children v\n-var-info-path-expression v.[0]\n\
                    -list-thread-groups --available\n";
    let ours = records(env!("CARGO_BIN_EXE_wavedbg"), &program, commands).join("\n");
    assert!(ours.contains("^error,msg=\"Invalid variable object (child of a dyn"), "{ours}");
    assert!(ours.contains(&format!("{{id=\"{}\",type=\"process\"", std::process::id())), "{ours}");
}

/// KDevelop and Qt Creator take the first number, and VS Code all that follows "Yes".
#[test]
fn editors_find_gdbs_version_and_the_libraries_names() {
    let version = wavedbg().args(&["--version"]).finish().stdout;
    assert!(Regex::new(r"^\D*GNU gdb \D*16\.3\n").unwrap().is_match(&version), "{version}");
    wavedbg().args(&["--configuration"]).finish().assert_prints(&["--target=x86_64-linux-gnu "]);

    let program = Build::new(Compiler::Gxx, "tests/programs/editors/shapes.cpp").compile();
    let listed = |options: &[&str]| {
        let commands = ["-nx", "-batch", "-ex", "start", "-ex", "info sharedlibrary"];
        wavedbg().args(options).args(&commands).arg(&program).finish().stdout
    };
    let (plain, marked) = (listed(&["-i=mi"]), listed(&[]));
    assert!(plain.contains("libc.so") && !plain.contains("(*)") && marked.contains("Yes (*)"));
}
