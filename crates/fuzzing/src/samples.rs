//! Good inputs for each target.

use std::fs;
use std::ops::Range;
use std::sync::LazyLock;

use testkit::{Build, Compiler, repository};

pub const DEMO_CODE: &[u8] = include_bytes!("../../wavedbg/src/demo/blur.hsaco");
pub const DEMO_LAUNCH: &str = include_str!("../../wavedbg/src/demo/blur.toml");

/// Where in the demo's code object the sections are whose names start so.
fn span_of(prefix: &str) -> Range<usize> {
    use object::{Object, ObjectSection};
    let file = object::File::parse(DEMO_CODE).expect("an ELF file");
    let named = file.sections().filter(|it| it.name().is_ok_and(|name| name.starts_with(prefix)));
    let ranges: Vec<(u64, u64)> = named.filter_map(|section| section.file_range()).collect();
    let (last, size) = ranges[ranges.len() - 1];
    ranges[0].0 as usize..(last + size) as usize
}

pub fn debug_sections() -> Range<usize> {
    static SPAN: LazyLock<Range<usize>> = LazyLock::new(|| span_of(".debug_"));
    SPAN.clone()
}

pub fn debug_info() -> Vec<Vec<u8>> {
    vec![DEMO_CODE[debug_sections()].to_vec()]
}

pub fn instructions() -> Vec<Vec<u8>> {
    let pieces = DEMO_CODE[span_of(".text")].chunks(16).zip(0..=u8::MAX);
    pieces.map(|(code, chip)| [&[chip], code].concat()).collect()
}

pub fn bundles() -> Vec<Vec<u8>> {
    let flags = ["-x", "hip", "-g0", "--cuda-device-only", "-nogpulib", "-nogpuinc"];
    let source = "extern \"C\" __attribute__((global)) void kernel(int *out) { *out = 1; }";
    let plain = Build::from_text(Compiler::Clang, "one.hip", source).flags(&flags).arch("gfx90a");
    let builds = [plain.clone().flags(&["--offload-compress"]), plain];
    let built = builds.map(|build| fs::read(build.compile()).expect("the compiler's output"));
    built.into_iter().chain([DEMO_CODE.to_vec()]).collect()
}

pub fn launch_files() -> Vec<Vec<u8>> {
    let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (100,), }\n";
    let array = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), &[0; 400]];
    let from_array = DEMO_LAUNCH.replace("count = 100\nfill = 1", "file = \"data.npy\"");
    vec![DEMO_LAUNCH.into(), [from_array.as_bytes(), &[0], &array.concat()].concat()]
}

/// Each kind of request starts with its number, and zeros are valid for the rest.
pub fn messages() -> Vec<Vec<u8>> {
    (0..48).map(|kind| [&[kind], &[0; 160][..]].concat()).collect()
}

pub fn folder(path: &str) -> Vec<Vec<u8>> {
    let mut files: Vec<_> =
        fs::read_dir(repository(path)).into_iter().flatten().flatten().collect();
    files.sort_by_key(fs::DirEntry::path);
    files.iter().filter_map(|file| fs::read(file.path()).ok()).collect()
}

pub fn lines(name: &str) -> Vec<Vec<u8>> {
    let path = repository(&format!("crates/fuzzing/samples/{name}.txt"));
    fs::read_to_string(path).expect("a file of samples").lines().map(Vec::from).collect()
}
