//! `info functions`, `info variables` and `info types`.

use symbols::{Class as Kind, ElfSymbol, Language, Position, Symbol};

use crate::shell::filter::Filter;
use crate::{Class, Command, Dashed, Result, Session, Shell, Style, outln, words};

/// What to look for. An empty expression matches everything.
pub struct Query<'a> {
    /// Functions, variables or types.
    pub kind: Kind,
    pub name: &'a str,
    pub type_name: &'a str,
    pub includes_undescribed: bool,
}

#[derive(Default)]
pub struct Found {
    /// By file and name. Base types have no position, and come last.
    pub symbols: Vec<(Option<Position>, Symbol)>,
    /// Those with no debug information, by address.
    pub undescribed: Vec<ElfSymbol>,
}

pub(super) fn register(shell: &Shell) {
    for (plural, kind) in [("functions", Kind::Function), ("variables", Kind::Variable)] {
        let help = format!(
            "List the {plural} whose names match a regular expression, or all.\n\
             Usage: info {plural} [-q] [-n] [-t TYPE-REGEX] [REGEX]\n\
             -q leaves out the heading, and -n those that have no debug information."
        );
        let run =
            move |session: &mut Session, arguments: &str| list(session, kind, plural, arguments);
        shell.add(Command::new(&format!("info {plural}"), Class::Files, run, &help));
    }
    let help = "List the types whose names match a regular expression, or all.\n\
                Usage: info types [-q] [REGEX]";
    let run =
        |session: &mut Session, arguments: &str| list(session, Kind::Type, "types", arguments);
    shell.add(Command::new("info types", Class::Files, run, help));
}

pub fn search_symbols(session: &mut Session, query: &Query) -> Result<Found> {
    let (name, type_name) = (words::basic_regex(query.name)?, words::basic_regex(query.type_name)?);
    let mut found = Found::default();
    let mut named = Vec::new();
    for module in session.engine.program().known_modules() {
        for symbol in module.symbols().filter(|symbol| symbol.class() == query.kind) {
            session.check_interrupt()?;
            let has_type =
                || type_name.is_match(&values::type_name(&symbol.ty(), symbol.language()));
            let full_name = symbol.full_name();
            if name.is_match(&full_name) && (query.type_name.is_empty() || has_type()) {
                let position = symbol.position();
                let file = position.as_ref().map(|position| position.file.name().to_owned());
                let is_static = query.kind != Kind::Type && !symbol.is_external();
                named.push(((file.is_none(), file, is_static, full_name), (position, symbol)));
            }
        }
        if query.includes_undescribed && query.type_name.is_empty() && !module.is_embedded() {
            let described: std::collections::HashSet<_> = module
                .symbols()
                .filter(|s| s.class() == query.kind)
                .filter_map(|s| Some(s.address()?.offset))
                .collect();
            found.undescribed.extend(module.elf_symbols().filter(|symbol| {
                symbol.is_code == (query.kind == Kind::Function)
                    && !described.contains(&symbol.address)
                    && name.is_match(&symbol.name())
            }));
        }
    }
    named.sort_by(|(a, _), (b, _)| a.cmp(b));
    named.dedup_by(|(a, _), (b, _)| a == b);
    found.symbols = named.into_iter().map(|(_, symbol)| symbol).collect();
    found.undescribed.sort_by_key(|symbol| symbol.address);
    Ok(found)
}

/// The functions with debug information whose names match, for `rbreak`.
pub fn matching_functions(session: &mut Session, name: &str) -> Result<Vec<Symbol>> {
    let query = Query { kind: Kind::Function, name, type_name: "", includes_undescribed: false };
    Ok(search_symbols(session, &query)?.symbols.into_iter().map(|(_, symbol)| symbol).collect())
}

fn list(session: &mut Session, kind: Kind, plural: &str, arguments: &str) -> Result {
    let filter = Filter::parse(&[Dashed::Flag("q"), Dashed::Flag("n")], arguments)?;
    let Filter { name, type_name, .. } = filter;
    let includes_undescribed = kind != Kind::Type && !filter.is_on("n");
    let found = search_symbols(session, &Query { kind, name, type_name, includes_undescribed })?;
    if !filter.is_on("q") {
        let typed = format!(" with type matching regular expression \"{type_name}\"");
        let typed = if type_name.is_empty() { "" } else { &typed };
        match name {
            "" if typed.is_empty() => outln!(session, "All defined {plural}:"),
            "" => outln!(session, "All defined {plural}{typed} :"),
            _ => outln!(session, "All {plural} matching regular expression \"{name}\"{typed}:"),
        }
    }
    let file = |position: &Option<Position>| position.as_ref().map(|p| p.file.name().to_owned());
    for group in found.symbols.chunk_by(|(a, _), (b, _)| file(a) == file(b)) {
        match file(&group[0].0) {
            Some(name) => outln!(session, "\nFile {}:", session.styled(Style::File, name)),
            None => outln!(session, ""),
        }
        for (position, symbol) in group {
            session.check_interrupt()?;
            let line = position.as_ref().map(|position| format!("{}:", position.line));
            outln!(session, "{}\t{}", line.unwrap_or_default(), declaration(symbol));
        }
    }
    if !found.undescribed.is_empty() {
        outln!(session, "\nNon-debugging symbols:");
    }
    for symbol in &found.undescribed {
        session.check_interrupt()?;
        let address = session.styled(Style::Address, format!("{:#018x}", symbol.address));
        outln!(session, "{address}  {}", symbol.name());
    }
    Ok(())
}

/// Such as `static int count;`.
pub fn declaration(symbol: &Symbol) -> String {
    let (ty, name) = (symbol.ty(), symbol.name());
    let storage = if symbol.is_external() { "" } else { "static " };
    match (symbol.class(), ty.kind()) {
        (Kind::Type, symbols::Kind::Typedef(target)) => {
            format!("typedef {};", target.declaration(name))
        }
        (Kind::Type, symbols::Kind::Enum(_)) if symbol.language() == Language::C => {
            format!("enum {name};")
        }
        (Kind::Type, symbols::Kind::Record(_) | symbols::Kind::Enum(_)) => ty.declaration("") + ";",
        (Kind::Type, _) => name.into(),
        (_, symbols::Kind::Function(signature)) if symbol.language().is_cpp() => {
            format!("{storage}{};", signature.returns.declaration(&symbol.full_name()))
        }
        _ => format!("{storage}{};", ty.declaration(name)),
    }
}
