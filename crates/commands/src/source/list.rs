//! `list`, the searches, and the source line that a stop shows.

use std::ops::RangeInclusive;

use symbols::{Class as SymbolClass, LineOffset, Position, SourceFile, Spec};

use super::text::{self, Source};
use crate::{
    Class, Command, Error, Result, Session, Setting, Shell, Style, bail, complete, outln, words,
};

/// What was shown last.
#[derive(Clone)]
struct Shown {
    file: SourceFile,
    lines: RangeInclusive<u32>,
    /// It was a frame's line, so `list` goes on with the lines around it.
    is_frame: bool,
}

#[derive(Default)]
struct Cursor {
    shown: Option<Shown>,
    /// The engine's default position after that. Once it differs, the program has stopped elsewhere.
    default: Option<Position>,
    /// The file last reported missing; it is said only once.
    missing: Option<SourceFile>,
}

/// A place that `list` was given.
pub(super) struct Target {
    pub position: Position,
    symbol: Option<String>,
}

pub(super) fn register(shell: &Shell) {
    let help = "Show source lines.\n\
                Usage: list [LOCATION | FIRST,LAST | FIRST, | ,LAST | + | - | .]\n\
                With a location, shows the lines around it. Alone or with \"+\" it goes on from the \
                last lines shown, with \"-\" it goes back, and with \".\" it returns to the selected \
                frame. \"set listsize\" says how many lines.";
    shell.add(
        Command::new("list", Class::Files, list, help)
            .aliases(&["l"])
            .completer(complete::location),
    );
    let help = "Show the next source line that matches a regular expression.\n\
                Usage: forward-search REGEX\nIts number goes into $_.";
    let forward = |session: &mut Session, pattern: &str| search(session, pattern, true);
    shell.add(
        Command::new("forward-search", Class::Files, forward, help).aliases(&["search", "fo"]),
    );
    let help = "Show the previous source line that matches a regular expression.\n\
                Usage: reverse-search REGEX\nIts number goes into $_.";
    let reverse = |session: &mut Session, pattern: &str| search(session, pattern, false);
    shell.add(Command::new("reverse-search", Class::Files, reverse, help).aliases(&["rev"]));
    shell.add_setting(
        Setting::limit("listsize", 10, "how many lines \"list\" shows.")
            .shows("Number of source lines gdb will list by default is {}."),
    );
}

fn size(session: &Session) -> u32 {
    session.shell.limit("listsize").and_then(|size| size.try_into().ok()).unwrap_or(u32::MAX)
}

fn remember(session: &mut Session, shown: Shown) {
    let default = Some(Position { file: shown.file.clone(), line: *shown.lines.end() });
    session.engine.set_default_source(default.clone());
    let cursor = session.shell.state::<Cursor>();
    let mut cursor = cursor.borrow_mut();
    (cursor.shown, cursor.default) = (Some(shown), default);
}

fn last_shown(session: &mut Session) -> Option<Shown> {
    let default = session.engine.default_source();
    let cursor = session.shell.state::<Cursor>();
    let known = cursor.borrow().shown.clone().filter(|_| cursor.borrow().default == default);
    known.or_else(|| {
        let Position { file, line } = default?;
        if session.engine.is_live() {
            return Some(Shown { file, lines: line..=line, is_frame: true });
        }
        // At first, the listing ends with the start of `main`.
        let before = line.saturating_sub(size(session));
        Some(Shown { file, lines: before + 1..=before, is_frame: false })
    })
}

/// The file that the user last saw, and the last line of it.
pub(super) fn current(session: &mut Session) -> Option<Position> {
    let has_seen =
        session.engine.is_live() || session.shell.state::<Cursor>().borrow().shown.is_some();
    session.engine.default_source().filter(|_| has_seen)
}

/// Prints a frame's line after `prefix`, and makes it the default for `list` and `break`.
pub fn print_frame_line(session: &mut Session, position: &Position, prefix: &str) {
    let Position { file, line } = position;
    session.write(prefix);
    if let Err(error) = print_lines(session, file, *line..=*line) {
        outln!(session, "{error}");
    }
    remember(session, Shown { file: file.clone(), lines: *line..=*line, is_frame: true });
}

fn print_lines(session: &mut Session, file: &SourceFile, wanted: RangeInclusive<u32>) -> Result {
    let (first, mut last) = wanted.into_inner();
    match &Source::of(session, file).lines {
        Ok(lines) if first as usize > lines.len() => {
            return Err(Error::new(text::out_of_range(file, first, lines.len())));
        }
        Ok(lines) => {
            last = last.min(lines.len() as u32);
            for (number, line) in (first..=last).zip(&lines[first.max(1) as usize - 1..]) {
                session.check_interrupt()?;
                outln!(session, "{}\t{line}", session.styled(Style::Metadata, number));
            }
        }
        Err(why) => {
            let before = session.shell.state::<Cursor>().borrow_mut().missing.replace(file.clone());
            match before.as_ref() == Some(file) {
                true => outln!(session, "{first}\tin {}", session.styled(Style::File, file.name())),
                false => outln!(session, "{first}\t{why}"),
            }
        }
    }
    remember(session, Shown { file: file.clone(), lines: first..=last, is_frame: false });
    Ok(())
}

fn print_from(session: &mut Session, file: &SourceFile, first: u32) -> Result {
    print_lines(session, file, first..=first.saturating_add(size(session) - 1))
}

fn print_until(session: &mut Session, file: &SourceFile, last: u32) -> Result {
    print_lines(session, file, last.saturating_sub(size(session) - 1).max(1)..=last)
}

fn print_around(session: &mut Session, position: &Position) -> Result {
    print_from(session, &position.file, position.line.saturating_sub(size(session) / 2).max(1))
}

fn list(session: &mut Session, arguments: &str) -> Result {
    session.repeat_with(if arguments == "-" { "-" } else { "" });
    match arguments {
        "" | "+" | "-" => go_on(session, arguments == "-"),
        "." => {
            let frame = session.engine.selected_frame().ok().and_then(|frame| frame.source);
            let here = frame.or_else(|| session.engine.program().main_position());
            print_around(session, &here.ok_or_else(no_symbols)?)
        }
        _ if arguments.starts_with('*') => list_address(session, arguments),
        _ => {
            let rest = Spec::parse(arguments)?.1;
            let first = arguments[..arguments.len() - rest.len()].trim();
            match rest.strip_prefix(',') {
                Some(last) => list_range(session, first, last.trim()),
                None => list_places(session, arguments),
            }
        }
    }
}

pub(super) fn no_symbols() -> Error {
    Error::new("No symbol table is loaded.  Use the \"file\" command.")
}

fn go_on(session: &mut Session, is_backward: bool) -> Result {
    let Shown { file, lines, is_frame } = last_shown(session).ok_or_else(no_symbols)?;
    match (is_backward, *lines.start()) {
        (_, line) if is_frame && !(is_backward && size(session) == 1) => {
            print_around(session, &Position { file, line })
        }
        (false, _) => print_from(session, &file, lines.end().saturating_add(1)),
        (true, ..=1) => bail!("Already at the start of {}.", file.name()),
        (true, first) => print_until(session, &file, first - 1),
    }
}

fn list_address(session: &mut Session, text: &str) -> Result {
    let address = super::parse_address(session, text)?.unwrap_or_default();
    let site = session.engine.program().site_at(address);
    let Some((position, function)) = site.and_then(|site| Some((site.position?, site.function)))
    else {
        bail!("No source file for address {address:#x}.");
    };
    let place = format!("{}:{}", position.file.name(), position.line);
    match function {
        Some(function) => outln!(session, "{address:#x} is in {} ({place}).", function.full_name()),
        None => outln!(session, "{address:#x} is at {place}."),
    }
    print_around(session, &position)
}

fn list_places(session: &mut Session, text: &str) -> Result {
    let default = session.engine.default_source();
    let targets = targets(session, text, default.as_ref())?;
    for target in &targets {
        if targets.len() > 1 {
            print_heading(session, target);
        }
        print_around(session, &target.position)?;
    }
    Ok(())
}

pub(super) fn print_heading(session: &Session, target: &Target) {
    let Position { file, line } = &target.position;
    let symbol = target.symbol.as_deref().unwrap_or("???");
    outln!(session, "file: \"{}\", line number: {line}, symbol: \"{symbol}\"", file.name());
}

fn list_range(session: &mut Session, first: &str, last: &str) -> Result {
    let mut default = session.engine.default_source();
    let mut ends = [None, None];
    for (end, (which, text)) in ends.iter_mut().zip([("first", first), ("last", last)]) {
        if text.is_empty() {
            continue;
        }
        let targets = targets(session, text, default.as_ref())?;
        let [target] = &targets[..] else {
            outln!(session, "Specified {which} line '{text}' is ambiguous:");
            targets.iter().for_each(|target| print_heading(session, target));
            return Ok(());
        };
        default = Some(target.position.clone());
        end.clone_from(&default);
    }
    match ends {
        [Some(first), Some(last)] if first.file != last.file => {
            bail!("Specified first and last lines are in different files.")
        }
        [Some(first), Some(last)] => {
            print_lines(session, &first.file, first.line.max(1)..=last.line)
        }
        [Some(first), None] => print_from(session, &first.file, first.line.max(1)),
        [None, Some(last)] => print_until(session, &last.file, last.line),
        [None, None] => bail!("Two empty args do not say what lines to list."),
    }
}

/// Unlike a breakpoint, a listing can be of a line with no code, or of a variable or type.
pub(super) fn targets(
    session: &mut Session,
    text: &str,
    default: Option<&Position>,
) -> Result<Vec<Target>> {
    if let Some(address) = super::parse_address(session, text)? {
        let Some(line) = session.engine.program().line_at(address) else {
            bail!("No source file for address {address:#x}.");
        };
        return Ok(vec![Target { position: line.position(), symbol: None }]);
    }
    let (spec, scope) = (super::parse_spec(session, text, default)?, super::scope(session));
    let program = session.engine.program();
    if let (Some(name), None, Some(LineOffset::Absolute(line))) =
        (&spec.file, &spec.function, spec.line)
    {
        let files = program.files_named(name).into_iter();
        let targets: Vec<_> =
            files.map(|file| Target { position: Position { file, line }, symbol: None }).collect();
        if !targets.is_empty() {
            return Ok(targets);
        }
    }
    let mut targets: Vec<_> = match program.sites(&spec) {
        Ok(sites) => sites.into_iter().filter_map(|site| function_target(site, &spec)).collect(),
        Err(error) => {
            let name =
                spec.function.as_ref().filter(|_| spec.label.is_none()).ok_or(error.clone())?;
            let symbols = program.lookup(name, &scope).into_iter().chain(program.definitions(name));
            let others = symbols.filter(|symbol| symbol.class() != SymbolClass::Function);
            let target = |symbol: symbols::Symbol| {
                Some(Target { position: symbol.position()?, symbol: Some(symbol.full_name()) })
            };
            Some(others.filter_map(target).collect::<Vec<_>>())
                .filter(|all| !all.is_empty())
                .ok_or(error)?
        }
    };
    targets.sort_by(|a, b| {
        (a.position.file.path(), a.position.line).cmp(&(b.position.file.path(), b.position.line))
    });
    targets.dedup_by(|a, b| a.position == b.position);
    if targets.is_empty() {
        bail!("No line number known for {text}.");
    }
    Ok(targets)
}

fn function_target(site: symbols::Site, spec: &Spec) -> Option<Target> {
    let function = site.function.as_ref();
    // An inlined copy starts at some line of its body.
    let is_inlined =
        function.and_then(symbols::Symbol::block).is_some_and(|body| body.is_inlined());
    let declared =
        function.filter(|_| is_inlined && spec.label.is_none()).and_then(symbols::Symbol::position);
    Some(Target {
        symbol: function.map(symbols::Symbol::full_name),
        position: declared.or(site.position)?,
    })
}

fn search(session: &mut Session, pattern: &str, is_forward: bool) -> Result {
    #[derive(Default)]
    struct LastPattern(String);
    let last = session.shell.state::<LastPattern>();
    if !pattern.is_empty() {
        last.borrow_mut().0 = pattern.into();
    } else if last.borrow().0.is_empty() {
        bail!("No previous regular expression");
    }
    let regex = words::basic_regex(&last.borrow().0)?;
    let Shown { file, lines: shown, .. } = last_shown(session).ok_or_else(no_symbols)?;
    let lines = Source::of(session, &file).lines.clone().map_err(Error::new)?;
    let mut matches =
        (1..).zip(lines.iter()).filter(|(_, text)| regex.is_match(text)).map(|(line, _)| line);
    let found = match is_forward {
        true => matches.find(|line| line > shown.end()),
        false => matches.take_while(|line| line < shown.end()).last(),
    };
    let Some(line) = found else { bail!("Expression not found") };
    session.set_variable("_", line.try_into().ok());
    print_lines(session, &file, line..=line)
}
