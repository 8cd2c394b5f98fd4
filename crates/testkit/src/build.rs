//! Compiles test programs, once for each source text and command line.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::repository;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compiler {
    Gcc,
    Gxx,
    /// clang 22, for host C++ or, given a target, for OpenCL C and assembly.
    Clang,
    /// Debian's hipcc: clang 15 and HIP 5.2.
    Hipcc,
    /// clang 22 and HIP 6.3.
    HipClang22,
    /// AMD's back end from ROCm 7.2, and HIP 6.3.
    HipAmd7,
    /// AMD's back end from ROCm 10.0, and HIP 6.3.
    HipAmd10,
}

impl Compiler {
    fn command(self) -> Command {
        let mut command = Command::new(match self {
            Self::Gcc => "gcc".into(),
            Self::Gxx => "g++".into(),
            Self::Clang => "clang++-22".into(),
            Self::Hipcc => "hipcc".into(),
            Self::HipClang22 => repository("tools/toolchain/hipcc-clang22"),
            Self::HipAmd7 | Self::HipAmd10 => repository("tools/toolchain/hipcc-amd"),
        });
        command.env("ROCM", if self == Self::HipAmd10 { "10.0" } else { "7.2" });
        command
    }
}

/// One source file to compile, with `-g -O0` unless later flags say otherwise.
#[derive(Clone, Debug, Hash)]
pub struct Build {
    compiler: Compiler,
    name: String,
    text: String,
    flags: Vec<String>,
}

impl Build {
    /// `source` is a path from the top of the repository, and includes no file beside it.
    pub fn new(compiler: Compiler, source: &str) -> Self {
        let path = repository(source);
        let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{source}: {error}"));
        Self::from_text(compiler, &path.file_name().expect("a file").to_string_lossy(), &text)
    }

    pub fn from_text(compiler: Compiler, name: &str, text: &str) -> Self {
        Self { compiler, name: name.into(), text: text.into(), flags: Vec::new() }
    }

    /// A HIP program for gfx90a, from Debian's hipcc.
    pub fn hip(source: &str) -> Self {
        Self::new(Compiler::Hipcc, source).arch("gfx90a")
    }

    pub fn arch(self, chip: &str) -> Self {
        self.flags(&[&format!("--offload-arch={chip}")])
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|&flag| flag.into()));
        self
    }

    /// The compiled file. Its debug information names the source by file name alone.
    pub fn compile(&self) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        let folder = cache().join(format!("{:016x}", hasher.finish()));
        fs::create_dir_all(&folder).expect("a cache folder");
        let lock = fs::File::open(&folder).expect("a cache folder");
        lock.lock().expect("a lock on the cache folder");

        let output = folder.join(self.name.split('.').next().expect("a name"));
        if !output.exists() {
            fs::write(folder.join(&self.name), &self.text).expect("a writable cache");
            let mut command = self.compiler.command();
            command.current_dir(&folder).args(["-g", "-O0", "-w", "-o", "partial", &self.name]);
            let done = command.args(&self.flags).output();
            let done = done.unwrap_or_else(|error| panic!("{command:?}: {error}"));
            assert!(
                done.status.success(),
                "{command:?}:\n{}",
                String::from_utf8_lossy(&done.stderr)
            );
            fs::rename(folder.join("partial"), &output).expect("the compiler's output");
        }
        output
    }
}

fn cache() -> PathBuf {
    env::var_os("WAVEDBG_TEST_CACHE").map_or_else(|| repository("target/programs"), PathBuf::from)
}
