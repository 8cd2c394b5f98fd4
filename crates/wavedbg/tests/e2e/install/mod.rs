//! What a new user gets: the package, its manual page and completions, `doctor` and the demo.

use std::fs;
use std::path::Path;

use testkit::{Build, Finished, Wavedbg, repository};

use crate::wavedbg;

const BINARY: &str = env!("CARGO_BIN_EXE_wavedbg");

#[track_caller]
fn shell(script: &str, folder: &Path) -> Finished {
    let bash = Wavedbg::new("bash").current_dir(folder).env("TOP", repository(""));
    let done = bash.env("BINARY", BINARY).args(&["-euo", "pipefail", "-c", script]).finish();
    assert_eq!(done.status, 0, "{}{}", done.stdout, done.stderr);
    done
}

#[test]
fn the_package_works_for_another_user_with_a_read_only_home() {
    let folder = tempfile::tempdir().unwrap();
    let program = Build::hip("tests/programs/editors/scale.hip").compile();
    fs::copy(program, folder.path().join("scale")).unwrap();
    let script = r#"
        dpkg-deb -x "$("$TOP/packaging/build-deb" "$BINARY" .)" .
        mkdir -m 555 home && chmod 755 .
        user=(env -i HOME="$PWD/home" PATH="$PWD/usr/bin:/usr/bin:/bin")
        if ((EUID == 0)); then user=(setpriv --reuid 65534 --regid 65534 --clear-groups "${user[@]}"); fi
        "${user[@]}" wavedbg demo -batch -ex 'print n'
        "${user[@]}" wavedbg -batch -ex 'break scale' -ex run -ex 'print factor' scale
        zcat usr/share/man/man1/wavedbg.1.gz
    "#;
    shell(script, folder.path()).assert_prints(&[
        "$1 = 100",
        "$1 = 3",
        ".TH WAVEDBG",
        ".SH WAVEDBG RUN",
        r"\-\-timeout",
    ]);
}

#[test]
fn bash_completes_subcommands_and_their_options() {
    let script = r#"
        source "$TOP/packaging/completions/wavedbg.bash"
        try() { COMP_WORDS=(wavedbg "$@") COMP_CWORD=$#; _wavedbg "$BINARY"; echo "${COMPREPLY[*]}"; }
        try d; try -batch-; try run --time; try --time
    "#;
    let done = shell(script, Path::new("/"));
    assert_eq!(done.stdout, "disasm demo doctor\n-batch-silent\n--timeout\n\n");
}

#[test]
fn doctor_reports_what_is_there_and_mends_what_is_not() {
    let done = wavedbg().env("WAVEDBG_PYTHON", "/nonexistent").arg("doctor").finish();
    done.assert_prints(&[
        "ok       simulator",
        "ok       ptrace",
        "ok       HIP runtime",
        "libamdhip64.so",
        "missing  Python       /nonexistent: No such file",
        "set WAVEDBG_PYTHON",
    ]);
    assert_eq!(done.status, 0);
}

#[test]
fn the_demos_code_is_what_its_source_compiles_to() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"
        "$TOP/tools/build-demo" fresh.hsaco
        for file in fresh.hsaco "$TOP/crates/wavedbg/src/demo/blur.hsaco"; do
            llvm-objcopy-22 --dump-section .text=code --dump-section .debug_line_str=source "$file" copy
            cat code source | sha256sum
        done | uniq | wc -l
    "#;
    assert_eq!(shell(script, folder.path()).stdout, "1\n");
}
