//! Debug information in each form that compilers and packagers give it, and damaged.

use std::fs;
use std::path::Path;
use std::process::Command;

use object::{Object, ObjectSection};
use testkit::{Build, Compiler, Finished};

use super::{HOST, break_at};
use crate::wavedbg;

fn inspect(program: &Path) -> Finished {
    let stop = break_at(HOST, "// in the method");
    let commands = [&stop, "run", "bt", "print radius", "frame function main", "info locals"];
    let more = ["ptype circle", "print grid", "list measure"];
    wavedbg().batch(program, &[&commands[..], &more].concat())
}

#[track_caller]
fn assert_readable(program: &Path) {
    inspect(program).assert_prints(&[
        "geometry::Circle::area (this=0x",
        " in measure (disc=..., times=2) at host.cpp:",
        "$1 = 2\n",
        "ring = {items = {10, 20, 30}, head = 1, turns = -5}\n",
        "flags = (geometry::Visible | geometry::Locked)\n",
        "type = class geometry::Circle : public geometry::Shape, public virtual geometry::Named {",
        "$2 = {{1, 2, 3}, {4, 5, 6}}\n",
        "\tdouble measure(const Disc &disc",
    ]);
}

fn objcopy(folder: &Path, arguments: &str) {
    let mut command = Command::new("objcopy");
    assert!(command.current_dir(folder).args(arguments.split(' ')).status().unwrap().success());
}

#[test]
fn every_version_and_layout_reads_the_same() {
    for (compiler, flags) in [
        (Compiler::Gxx, "-gdwarf-4 -fdebug-types-section"),
        (Compiler::Gxx, "-gdwarf-5 -gz -gdwarf64"),
        (Compiler::Gxx, "-gdwarf-4 -gsplit-dwarf"),
        (Compiler::Gxx, "-gdwarf-5 -gsplit-dwarf"),
        (Compiler::Clang, "-gdwarf-4"),
        (Compiler::Clang, "-gdwarf-5 -gsplit-dwarf"),
    ] {
        println!("{compiler:?} {flags}");
        assert_readable(
            &Build::new(compiler, HOST).flags(&flags.split(' ').collect::<Vec<_>>()).compile(),
        );
    }
}

#[test]
fn a_separate_file_is_found_by_its_link_and_must_match() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, program) = (folder.path(), folder.path().join("host"));
    fs::copy(Build::new(Compiler::Gxx, HOST).compile(), &program).unwrap();
    objcopy(folder, "--only-keep-debug --compress-debug-sections=zstd host host.debug");
    objcopy(folder, "--strip-all --add-gnu-debuglink=host.debug host");
    assert_readable(&program);

    objcopy(folder, "--decompress-debug-sections host.debug");
    assert!(!inspect(&program).stdout.contains("host.cpp:78"));
}

#[test]
fn a_class_may_be_defined_only_in_a_library() {
    let base = "struct Base { int number = 7; virtual int twice(); };\n";
    let library = format!("{base}int Base::twice() {{ return 2 * number; }}");
    let library =
        Build::from_text(Compiler::Gxx, "base.cpp", &library).flags(&["-shared", "-fPIC"]);
    let main = format!("{base}struct Derived : Base {{}} object;\nint main() {{}}");
    let main = Build::from_text(Compiler::Gxx, "main.cpp", &main);
    let program = main.flags(&[library.compile().to_str().unwrap()]).compile();
    let commands = ["print object", "start", "print object.number", "print object.twice()"];
    wavedbg().batch(&program, &commands).assert_prints(&["<incomplete type>", "$2 = 7\n$3 = 14\n"]);
}

#[test]
fn text_that_multiplies_at_each_level_is_bounded() {
    let tower = |name: &str, member: &str| {
        let floor = |n| format!("union {name}{n} {{ {name}{} {member}, b; }};\n", n - 1);
        let floors: String = (1..=16).map(floor).collect();
        format!("union {name}0 {{ int a; }};\n{floors}{name}16 {name};\n")
    };
    // Long names reach the bound in few steps.
    let text = tower("wordy", &"a".repeat(10_000)) + &tower("terse", "a") + "int main() {}";
    let program = Build::from_text(Compiler::Gxx, "towers.cpp", &text).compile();
    let session = wavedbg().batch(&program, &["print wordy", "ptype/o terse"]);
    assert!(session.stderr.contains("The value takes more than 256 MiB to print."));
    assert_eq!(session.stdout.matches(" {\n").count(), 10_000);
    assert!(session.stdout.contains(" terse15 b;\n"));
}

/// The file offsets of the sections of debug information.
fn debug_sections(program: &Path) -> Vec<std::ops::Range<usize>> {
    let listing = Command::new("objdump").arg("-h").arg(program).output().unwrap().stdout;
    let range = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let [size, start] = [2, 5].map(|at| usize::from_str_radix(words[at], 16).unwrap());
        start..start + size
    };
    let lines = str::from_utf8(&listing).unwrap().lines();
    lines.filter(|line| line.contains(" .debug_")).map(range).collect()
}

#[test]
fn damage_never_ends_the_session() {
    let program = Build::new(Compiler::Gxx, HOST).compile();
    let (sections, folder) = (debug_sections(&program), tempfile::tempdir().unwrap());
    assert!(sections.len() >= 5);
    let damaged = folder.path().join("host");
    fs::copy(&program, &damaged).unwrap();
    for seed in 0..12 {
        let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), fs::read(&program).unwrap());
        for section in &sections {
            for _ in 0..random.usize(..=section.len() / 1000 + 1) {
                bytes[random.usize(section.clone())] = random.u8(..);
            }
        }
        fs::write(&damaged, bytes).unwrap();
        println!("seed {seed}");
        let commands = ["info functions", "info types", "print grid", "ptype geometry::Circle"];
        let running = ["break _Z7measureRKN8geometry6CircleEm", "run", "bt -full", "echo alive\\n"];
        wavedbg().batch(&damaged, &[commands, running].concat()).assert_prints(&["alive\n"]);
    }
}

#[test]
fn a_section_that_cannot_be_decompressed_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("host");
    let mut bytes = fs::read(Build::new(Compiler::Gxx, HOST).flags(&["-gz"]).compile()).unwrap();
    let elf = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes).unwrap();
    let (header, _) = elf.section_by_name(".debug_info").unwrap().file_range().unwrap();
    for (size, why) in [(1u64 << 40, "it would decompress to more than 4 GiB"), (1 << 26, "size")] {
        bytes[header as usize + 8..][..8].copy_from_slice(&size.to_le_bytes());
        fs::write(&program, &bytes).unwrap();
        let stderr = wavedbg().batch(&program, &["list main"]).stderr;
        let warning = format!("Ignoring section .debug_info of {}: ", program.display());
        assert!(stderr.contains(&warning) && stderr.contains(why), "{stderr}");
    }
}
