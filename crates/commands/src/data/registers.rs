//! `info registers` and `info all-registers`.

use machine::{Architecture, Register, X86Register as X86};
use symbols::Kind;
use values::{Context, Format, PrintOptions, RegisterView};

use crate::{Class, Command, Completions, Result, Session, Shell, bail, outln};

pub const GROUPS: [&str; 8] =
    ["all", "general", "vector", "scalar", "system", "trap", "float", "sse"];

pub(super) fn register(shell: &Shell) {
    let add = |name, default: &'static str, summary, aliases| {
        let help = format!(
            "{summary}\nUsage: {name} [REGISTER | GROUP]...\nThe groups are {}.",
            GROUPS.join(", ")
        );
        let handler = move |session: &mut Session, text: &str| {
            list(session, if text.is_empty() { default } else { text })
        };
        shell.add(
            Command::new(name, Class::Status, handler, &help).aliases(aliases).completer(complete),
        );
    };
    add(
        "info registers",
        "general",
        "Show the general registers of the selected frame.",
        &["info r"],
    );
    add("info all-registers", "all", "Show every register of the selected frame.", &[]);
    add("info vector", "vector", "Show the vector registers of the selected frame.", &[]);
    add("info float", "float", "Show the x87 registers of the selected frame.", &[]);
    let help = "List the registers, with their sizes and groups.";
    shell.add(Command::new("maintenance print register-groups", Class::Internals, describe, help));
}

/// Scripts such as gdb-dashboard split its rows into GDB's seven columns.
fn describe(session: &mut Session, _: &str) -> Result {
    outln!(session, " Name         Nr  Rel Offset    Size  Type            Groups");
    let (architecture, mut offset) = (session.engine.architecture(), 0);
    for (number, (name, register)) in named_registers(session)?.into_iter().enumerate() {
        let size = architecture.register_size(register);
        let ty = format!("int{}_t", size * 8);
        let groups = Vec::from_iter(GROUPS.into_iter().filter(|it| is_in_group(register, it)));
        let groups = groups.join(",");
        outln!(session, " {name:10} {number:4} {number:4} {offset:6} {size:7} {ty:15} {groups}");
        offset += size;
    }
    Ok(())
}

/// Whether `info registers GROUP` lists it.
pub fn is_in_group(register: Register, group: &str) -> bool {
    let groups: &[&str] = match register {
        Register::Vector(_) | Register::Accumulator(_) => &["general", "vector"],
        Register::Scalar(_) => &["general", "scalar"],
        Register::Trap(_) => &["trap"],
        Register::Status | Register::Mode | Register::TrapStatus => &["system"],
        Register::FlatScratch | Register::XnackMask | Register::X86(X86::OrigRax) => &["system"],
        Register::X86(X86::St(_)) => &["float"],
        Register::X86(X86::Xmm(_) | X86::Mxcsr) => &["vector", "sse"],
        _ => &["general"],
    };
    group == "all" && register != Register::X86(X86::OrigRax) || groups.contains(&group)
}

/// The name that GDB lists a register by.
pub(crate) fn register_name(architecture: Architecture, register: Register) -> String {
    match (architecture, register) {
        (Architecture::X86_64, Register::Pc) => "rip".into(),
        _ => register.to_string(),
    }
}

/// The selected thread's registers, with their names.
pub fn named_registers(session: &mut Session) -> Result<Vec<(String, Register)>> {
    let architecture = session.engine.architecture();
    let thread = session.engine.selection().map(|focus| focus.thread);
    let registers = session.engine.registers(thread)?.into_iter();
    Ok(registers.map(|register| (register_name(architecture, register), register)).collect())
}

fn complete(session: &mut Session, text: &str) -> Completions {
    let names = named_registers(session).unwrap_or_default().into_iter().map(|(name, _)| name);
    Completions::last_word(text, names.chain(GROUPS.map(String::from)))
}

fn list(session: &mut Session, text: &str) -> Result {
    if session.engine.selection().is_none() {
        bail!("The program has no registers now.");
    }
    let registers = named_registers(session)?;
    let is_gpu = session.engine.architecture() != Architecture::X86_64;
    for word in text.split_whitespace() {
        let name = word.strip_prefix('$').unwrap_or(word);
        if let Some(view) = RegisterView::named(name, is_gpu) {
            show(session, name, view)?;
        } else if let Some(group) =
            GROUPS.iter().find(|group| !name.is_empty() && group.starts_with(name))
        {
            for (name, register) in
                registers.iter().filter(|(_, register)| is_in_group(*register, group))
            {
                session.check_interrupt()?;
                show(session, name, (*register).into())?;
            }
        } else {
            bail!("Invalid register `{name}'");
        }
    }
    Ok(())
}

fn show(session: &mut Session, name: &str, view: RegisterView) -> Result {
    let cx = &mut session.engine.context();
    let value = view.value(cx)?;
    let natural = PrintOptions { raw: true, ..cx.state().print };
    let hex = |padded| PrintOptions { format: Some(Format::Hex), padded, ..natural };
    let mut text = |options| values::format_bare(cx, &value, &options);
    let (first, second) = match value.ty().kind() {
        _ if value.absence().is_some() => (text(natural)?, String::new()),
        Kind::Float(_) => (text(natural)?, format!("(raw {})", text(hex(true))?)),
        _ if value.ty().size() > 8 => (text(hex(false))?, String::new()),
        _ => (text(hex(false))?, text(natural)?),
    };
    outln!(session, "{}", format!("{name:14} {first:19} {second}").trim_end());
    Ok(())
}
