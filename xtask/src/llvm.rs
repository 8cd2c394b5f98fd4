//! LLVM 22's disassembler, the one behind `llvm-mc` and `llvm-objdump`, called as a library.
//!
//! It crashes on some garbage, so it is only ever given words that we made.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use isa::table::Words;
use isa::{Chip, Generation};
use libloading::Library;

const LIBRARY: &str = "libLLVM.so.22.1";

/// On gfx12, LLVM 22 knows these only with `+real-true16`. Later compilers emit them by default.
const ONLY_ON_HALVES: [&str; 2] = ["v_mov_b16", "v_swap_b16"];

type Pointer = *mut c_void;
type Text = *const c_char;
type Initialize = unsafe extern "C" fn();
type Create = unsafe extern "C" fn(Text, Text, Text, Pointer, c_int, Pointer, Pointer) -> Pointer;
type Disassemble = unsafe extern "C" fn(Pointer, *const u32, u64, u64, *mut u8, usize) -> usize;

fn load() -> Result<(Create, Disassemble), libloading::Error> {
    // SAFETY: the types are those that llvm-c/Target.h and llvm-c/Disassembler.h declare, and the
    // library is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(Library::new(LIBRARY)?));
        for part in ["TargetInfo", "TargetMC", "Disassembler"] {
            library.get::<Initialize>(format!("LLVMInitializeAMDGPU{part}"))?();
        }
        Ok((*library.get("LLVMCreateDisasmCPUFeatures")?, *library.get("LLVMDisasmInstruction")?))
    }
}

/// A disassembler for one chip and wave size. It lives as long as the process.
pub struct Llvm {
    context: Pointer,
    /// For [`ONLY_ON_HALVES`].
    on_halves: Option<Pointer>,
    disassemble: Disassemble,
}

impl Llvm {
    pub fn new(chip: &Chip, wave_size: u32) -> Self {
        static FUNCTIONS: OnceLock<(Create, Disassemble)> = OnceLock::new();
        let &(create, disassemble) =
            FUNCTIONS.get_or_init(|| load().expect("the package llvm-22 is installed"));
        let name = CString::new(chip.name).expect("a chip's name has no NUL");
        let (triple, none) = (c"amdgcn-amd-amdhsa".as_ptr(), null_mut());
        let context = |more: &str| {
            let features =
                CString::new(format!("+wavefrontsize{wave_size}{more}")).expect("no NUL");
            // SAFETY: the strings are NUL-terminated, and the callbacks may be null.
            let context =
                unsafe { create(triple, name.as_ptr(), features.as_ptr(), none, 0, none, none) };
            assert!(!context.is_null(), "LLVM has no disassembler for {chip}");
            context
        };
        let on_halves = (chip.generation == Generation::Gfx12).then(|| context(",+real-true16"));
        Self { context: context(""), on_halves, disassemble }
    }

    /// The size and text of the instruction that `words` start with, unless LLVM finds fault.
    pub fn disassemble(&self, words: &Words) -> Option<(usize, String)> {
        self.ask(self.context, words).or_else(|| {
            let (size, text) = self.ask(self.on_halves?, words)?;
            let is_wanted = ONLY_ON_HALVES.iter().any(|mnemonic| text.starts_with(mnemonic));
            is_wanted.then(|| (size, text.replace(".l", "")))
        })
    }

    fn ask(&self, context: Pointer, words: &Words) -> Option<(usize, String)> {
        let mut buffer = [0; 400];
        let (text, capacity, length) =
            (buffer.as_mut_ptr(), buffer.len(), size_of_val(words) as u64);
        // SAFETY: the context is live, and both buffers have the lengths given.
        let size =
            unsafe { (self.disassemble)(context, words.as_ptr(), length, 0, text, capacity) };
        let text = CStr::from_bytes_until_nul(&buffer).ok()?.to_str().ok()?.trim_ascii();
        (size != 0 && !text.contains("/*") && !text.contains("; ")).then(|| (size, text.to_owned()))
    }
}
