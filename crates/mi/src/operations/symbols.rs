//! Source files, libraries and symbols.

use commands::{Result, Session, bail, source, words};
use symbols::{Class, Position, SourceFile, Symbol};

use super::{Call, Operation, operation};
use crate::describe;
use crate::record::{Fields, Item, code_address, field, list};

pub const OPERATIONS: &[Operation] = &[
    operation("file-list-exec-source-file", current_file),
    operation("file-list-exec-source-files", source_files),
    operation("file-list-shared-libraries", libraries),
    operation("symbol-list-lines", lines),
    operation("symbol-info-functions", |call| search(call, Class::Function)),
    operation("symbol-info-variables", |call| search(call, Class::Variable)),
    operation("symbol-info-types", |call| search(call, Class::Type)),
];

fn names(session: &mut Session, key: &str, file: &SourceFile) -> Fields {
    field(key, file.name()).text("fullname", source::full_name(session, file).display())
}

fn current_file(call: &mut Call) -> Result<Fields> {
    let Some(Position { file, line }) = call.session.engine.default_source() else {
        bail!("No symbol table is loaded.  Use the \"file\" command.");
    };
    let unit = call.session.engine.program().compilation_of(&file);
    let has_macros = u8::from(unit.is_some_and(|unit| unit.has_macros));
    Ok(field("line", line).and(names(call.session, "file", &file)).text("macro-info", has_macros))
}

fn source_files(call: &mut Call) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let options = arguments.take_options(&["--basename", "--dirname", "--group-by-objfile"])?;
    let pattern = words::regex(&arguments.words.join(" "))?;
    let is_wanted = |file: &SourceFile| {
        let path = file.path();
        let part = match (options.has("--basename"), options.has("--dirname")) {
            (true, _) => path.file_name(),
            (_, true) => path.parent().map(|folder| folder.as_os_str()),
            _ => Some(path.as_os_str()),
        };
        pattern.is_match(&part.unwrap_or_default().to_string_lossy())
    };
    let modules: Vec<_> = call.session.engine.program().known_modules().cloned().collect();
    let mut listed = Vec::new();
    for module in modules {
        let files = module.source_files();
        let state = if files.is_empty() { "none" } else { "fully-read" };
        let files = files
            .into_iter()
            .filter(is_wanted)
            .map(|file| names(call.session, "file", &file).text("debug-fully-read", true).tuple());
        if options.has("--group-by-objfile") {
            let group = field("filename", module.name()).text("debug-info", state);
            listed.push(group.item("sources", list(files)).tuple());
        } else {
            listed.extend(files);
        }
    }
    Ok(list(listed).into_field("files"))
}

fn libraries(call: &mut Call) -> Result<Fields> {
    let pattern = words::regex(&call.request.arguments()?.words.join(" "))?;
    let libraries =
        call.session.engine.libraries().into_iter().filter(|it| pattern.is_match(&it.name));
    Ok(list(libraries.map(|it| describe::library(&it, true).tuple()))
        .into_field("shared-libraries"))
}

fn lines(call: &mut Call) -> Result<Fields> {
    let arguments = call.request.arguments()?;
    let [name] = arguments.exactly("SOURCE_FILENAME")?;
    let program = call.session.engine.program();
    let Some(file) = program.files_named(&name).into_iter().next() else {
        return Err(arguments.error("Unknown source file name."));
    };
    let mut lines = program.lines_of(&file);
    lines.sort_by_key(|line| line.range.start);
    let lines = lines
        .iter()
        .map(|it| field("pc", code_address(it.range.start)).text("line", it.line).tuple());
    Ok(list(lines).into_field("lines"))
}

fn search(call: &mut Call, kind: Class) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let options =
        arguments.take_options(&["--name=", "--type=", "--max-results=", "--include-nondebug"])?;
    let [name, type_name] =
        ["--name", "--type"].map(|option| options.value(option).unwrap_or_default());
    let limit =
        options.value("--max-results").map_or(Ok(usize::MAX), |limit| arguments.number(limit))?;
    let query = source::Query {
        kind,
        name,
        type_name,
        includes_undescribed: options.has("--include-nondebug"),
    };
    let mut found = source::search_symbols(call.session, &query)?;
    found.symbols.truncate(limit);
    found.undescribed.truncate(limit - found.symbols.len());

    let file_of =
        |(position, _): &(Option<Position>, Symbol)| position.as_ref().map(|it| it.file.clone());
    let by_file = found.symbols.chunk_by(|a, b| file_of(a) == file_of(b)).map(|symbols| {
        let file = file_of(&symbols[0]).map(|file| names(call.session, "filename", &file));
        let symbols =
            symbols.iter().map(|(position, symbol)| describe_symbol(symbol, position.as_ref()));
        file.unwrap_or_default().item("symbols", list(symbols)).tuple()
    });
    let undescribed = found
        .undescribed
        .iter()
        .map(|it| field("address", code_address(it.address)).text("name", it.name()).tuple());
    let debug = (!found.symbols.is_empty()).then(|| list(by_file).into_field("debug"));
    let nondebug =
        (!found.undescribed.is_empty()).then(|| list(undescribed).into_field("nondebug"));
    Ok(debug.unwrap_or_default().and(nondebug.unwrap_or_default()).tuple().into_field("symbols"))
}

fn describe_symbol(symbol: &Symbol, position: Option<&Position>) -> Item {
    let fields = Fields::default()
        .optional("line", position.map(|it| it.line))
        .text("name", symbol.full_name());
    if symbol.class() == Class::Type {
        return fields.tuple();
    }
    let type_name = values::type_name(&symbol.ty(), symbol.language());
    fields.text("type", type_name).text("description", source::declaration(symbol)).tuple()
}
