//! Between names, lines and addresses: `info line`, `info symbol`, `info address` and `info scope`.

use symbols::{Class as SymbolClass, Error, LineOffset, Module, Position, Site, Spec, Type};
use values::Value;

use crate::{Class, Command, Result, Session, Shell, Style, bail, complete, outln};

pub(super) fn register(shell: &Shell) {
    let help = "Show where the code of a source line starts and ends.\n\
                Usage: info line [LOCATION]\nWithout a location, the line is the one last shown. \
                $_ gets the starting address.";
    shell.add(
        Command::new("info line", Class::Files, info_line, help).completer(complete::location),
    );
    let help = "Name the symbol at an address.\nUsage: info symbol EXPRESSION";
    shell.add(
        Command::new("info symbol", Class::Files, info_symbol, help)
            .completer(complete::expression),
    );
    let help = "Show a mangled C++ name as it was written.\nUsage: demangle NAME";
    shell.add(Command::new("demangle", Class::Support, demangle, help));
    let help = "Say where a symbol is stored.\nUsage: info address NAME";
    shell.add(
        Command::new("info address", Class::Files, info_address, help)
            .completer(complete::expression),
    );
    let help =
        "List the variables that are local to a place in the code.\nUsage: info scope LOCATION";
    shell.add(
        Command::new("info scope", Class::Files, info_scope, help).completer(complete::location),
    );
}

/// Such as `0x1148 <f(int)+4>`.
fn address_text(session: &Session, address: u64) -> String {
    let text = session.styled(Style::Address, format!("{address:#x}"));
    match session.engine.program().describe(address) {
        Some((name, 0)) => format!("{text} <{}>", session.styled(Style::Function, name)),
        Some((name, offset)) => {
            format!("{text} <{}+{offset}>", session.styled(Style::Function, name))
        }
        None => text,
    }
}

fn line_text(session: &Session, position: &Position) -> String {
    format!("Line {} of \"{}\"", position.line, session.styled(Style::File, position.file.name()))
}

fn info_line(session: &mut Session, text: &str) -> Result {
    if let Some(address) = super::parse_address(session, text)? {
        return describe_address(session, address);
    }
    let default = session.engine.default_source();
    if text.is_empty() && default.is_none() {
        outln!(session, "No line number information available.");
        return Ok(());
    }
    let text = if session.is_repeating() { "+1" } else { text };
    let spec = super::parse_spec(session, text, default.as_ref())?;
    let sites = match (session.engine.program().sites(&spec), wanted_line(session, &spec)) {
        (Err(Error::NotFound(_)), Some(Position { file, line })) => {
            outln!(session, "Line number {line} is out of range for \"{}\".", file.name());
            return Ok(());
        }
        (sites, _) => sites?,
    };
    sites.iter().try_for_each(|site| describe_site(session, site, &spec))
}

fn wanted_line(session: &Session, spec: &Spec) -> Option<Position> {
    let (None, Some(LineOffset::Absolute(line))) = (&spec.function, spec.line) else { return None };
    let file = session.engine.program().files_named(spec.file.as_ref()?).into_iter().next()?;
    Some(Position { file, line })
}

fn describe_site(session: &mut Session, site: &Site, spec: &Spec) -> Result {
    let (Some(position), Some(row)) = (&site.position, site.module.line_at(site.address)) else {
        return describe_address(session, site.address);
    };
    let wanted = wanted_line(session, spec).map_or(position.line, |wanted| wanted.line);
    let position = Position { file: position.file.clone(), line: wanted };
    let (line, start) = (line_text(session, &position), address_text(session, site.address));
    if site.module.is_embedded() {
        outln!(session, "{line} is in GPU code that is not loaded yet.");
        return Ok(());
    } else if site.position.as_ref() == Some(&position) {
        let end = address_text(session, row.range.end);
        outln!(session, "{line} starts at address {start} and ends at {end}.");
    } else {
        outln!(session, "{line} is at address {start} but contains no code.");
    }
    remember(session, position, site.address);
    Ok(())
}

fn describe_address(session: &mut Session, address: u64) -> Result {
    let here = address_text(session, address);
    let Some(row) = session.engine.program().line_at(address) else {
        outln!(session, "No line number information available for address {here}");
        return Ok(());
    };
    let line = line_text(session, &row.position());
    let [start, end] =
        [row.range.start, row.range.end].map(|address| address_text(session, address));
    outln!(session, "{line} starts at address {start} and ends at {end}.");
    remember(session, row.position(), row.range.start);
    Ok(())
}

fn remember(session: &mut Session, position: Position, address: u64) {
    session.engine.set_default_source(Some(position));
    let pointer = Value::from_bytes(Type::void().pointer(), &address.to_le_bytes());
    session.engine.values.set_variable("_", pointer);
}

fn info_symbol(session: &mut Session, expression: &str) -> Result {
    if expression.is_empty() {
        bail!("Argument required (address).");
    }
    let address = session.evaluate_address(expression)?.offset;
    let program = session.engine.program();
    let section =
        |module: &Module| module.sections().into_iter().rfind(|s| s.range.contains(&address));
    let found =
        program.elf_symbol_at(address).and_then(|symbol| Some((section(&symbol.module)?, symbol)));
    let Some((section, symbol)) = found else {
        outln!(session, "No symbol matches {expression}.");
        return Ok(());
    };
    let offset = match address - symbol.address {
        0 => String::new(),
        offset => format!(" + {offset}"),
    };
    let module = if program.modules().len() == 1 {
        String::new()
    } else {
        format!(" of {}", symbol.module.name())
    };
    outln!(session, "{}{offset} in section {}{module}", symbol.name(), section.name);
    Ok(())
}

fn demangle(session: &mut Session, name: &str) -> Result {
    match symbols::demangle(name) {
        Some(demangled) => outln!(session, "{demangled}"),
        None if name.is_empty() => bail!("Usage: demangle NAME"),
        None => bail!("Can't demangle \"{name}\""),
    }
    Ok(())
}

fn info_address(session: &mut Session, name: &str) -> Result {
    if name.is_empty() {
        bail!("Argument required.");
    }
    let (name, scope) = (name.trim_matches('\''), super::scope(session));
    let program = session.engine.program();
    let is_field = || {
        let this = program.lookup_local("this", &scope)?.ty();
        this.strip()
            .target()?
            .members()?
            .fields
            .iter()
            .any(|field| field.name == name)
            .then_some(())
    };
    if program.lookup_local(name, &scope).is_none() && is_field().is_some() {
        outln!(session, "Symbol \"{name}\" is a field of the local class variable `this'");
    } else if let Some(symbol) = program.lookup(name, &scope) {
        outln!(session, "Symbol \"{}\" is {}.", symbol.full_name(), symbol.describe_location());
    } else if let Some(symbol) = program.lookup_elf(name, &scope) {
        let address = symbol.address;
        outln!(
            session,
            "Symbol \"{name}\" is at {address:#x} in a file compiled without debugging."
        );
    } else {
        bail!("No symbol \"{name}\" in current context.");
    }
    Ok(())
}

fn info_scope(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("requires an argument (function, line or *addr) specifying a scope");
    }
    let site = super::sites(session, text)?.into_iter().next();
    let block = site.and_then(|site| site.module.block_at(site.address));
    let symbols = block.iter().flat_map(symbols::Block::outward).flat_map(|block| block.symbols());
    let symbols: Vec<_> = symbols.filter(|symbol| symbol.class() != SymbolClass::Type).collect();
    match symbols.is_empty() {
        true => outln!(session, "Scope for {text}:\ncontains no locals and no arguments."),
        false => outln!(session, "Scope for {text}:"),
    }
    for symbol in symbols {
        let place = symbol.describe_location().replace("static storage", "in static storage");
        outln!(session, "Symbol {} is {place}, length {}.", symbol.name(), symbol.ty().size());
    }
    Ok(())
}
