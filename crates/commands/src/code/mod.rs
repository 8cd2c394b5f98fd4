//! Commands on machine code, and on where the waves stand in it.

mod disassemble;
mod lds;
mod read;
mod vm_disasm;
mod waves;

pub(crate) use disassemble::{examine_line, show_next_line};
pub use read::{
    Disassembled, LineGroup, Order, by_line, function_range, instruction_at, instructions,
    instructions_before,
};
pub(crate) use read::{chip_of, symbol_at};

use crate::{Class, Command, Setting, Shell, complete};

const DISASSEMBLE: &str = "\
Print the machine code of a function or of a range of addresses.
Usage: disassemble [/MODIFIERS] [ADDRESS | START,END | START,+LENGTH]
One address means the function around it, and none the selected frame's function.

  /s  put source lines between the instructions
  /m  the same, but in the order of the source, and without code from other files
  /r  show the bytes too (also /b)
  /w  count the waves that stand at each instruction";

const VM_DISASM: &str = "\
Print a shader as umr does, with the waves that stand at each instruction.
Usage: vm-disasm [-bits] [-early-term] [-offset N] [VMID@]ADDRESS [SIZE]
Without a SIZE in bytes, the shader ends with the first of five s_endpgm or s_code_end in a row,
or else with the last one in its code object. The program's VMID is 1.

  -bits        say where on the chip each wave is
  -early-term  end at the first s_endpgm or s_code_end
  -offset N    start N bytes into the shader";

const INFO_WAVES: &str = "\
Group the waves by what they are doing, and where.
Usage: info waves
On the simulator, a wave is said to spin only if it is proved to loop until memory changes.";

const INFO_LDS: &str = "\
Show the LDS banks that the instruction at the PC is about to use.
Usage: info lds
It gives each active lane's address and bank, the cycles against the ideal, and the lanes that collide.";

pub(crate) fn register(shell: &Shell) {
    let disassemble =
        Command::new("disassemble", Class::Data, disassemble::disassemble, DISASSEMBLE);
    shell.add(disassemble.completer(complete::location));
    let vm_disasm = Command::new("vm-disasm", Class::Gpu, vm_disasm::vm_disasm, VM_DISASM);
    shell.add(vm_disasm.completer(complete::expression));
    shell.add(Command::new("info waves", Class::Gpu, waves::info_waves, INFO_WAVES));
    shell.add(Command::new("info lds", Class::Gpu, lds::info_lds, INFO_LDS));
    shell.add_setting(
        Setting::choice("disassembly-flavor", &["att", "intel"], "att", "the syntax of x86 code.")
            .shows("The disassembly flavor is \"{}\"."),
    );
    shell.add_setting(
        Setting::choice(
            "disassemble-next-line",
            &["on", "off", "auto"],
            "off",
            "whether a stop also prints machine code.\n\
             With on, it prints that of the next line; with auto, the next instruction if it has no line.",
        )
        .shows("Debugger's willingness to use disassemble-next-line is {}."),
    );
    shell.add_setting(
        Setting::boolean(
            "print asm-demangle",
            false,
            "whether machine code shows demangled names.",
        )
        .shows("Demangling of C++/ObjC names in disassembly listings is {}."),
    );
}
