//! C++ names as text: demangling, one spelling for each name, and taking names apart.

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, Symbol};

pub(crate) const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)";

/// The name with its parameters, or `None` if it is not mangled.
pub fn demangle(linkage_name: &str) -> Option<String> {
    demangle_with(linkage_name, &DemangleOptions::new())
}

/// As [`demangle`], without the return type that a function template has.
pub(crate) fn demangle_function(linkage_name: &str) -> Option<String> {
    demangle_with(linkage_name, &DemangleOptions::new().no_return_type())
}

fn demangle_with(linkage_name: &str, options: &DemangleOptions) -> Option<String> {
    if !linkage_name.starts_with("_Z") {
        return None;
    }
    let text = Symbol::new(linkage_name).ok()?.demangle_with_options(options).ok()?;
    // The demangler leaves a comma for a parameter pack that is empty.
    let gaps = [(", , ", ", "), (">, >", "> >"), (", >", ">"), (", )", ")"), ("<, ", "<")];
    let text = gaps.iter().fold(text, |text, (gap, closed)| text.replace(gap, closed));
    let text = with_suffixes(&text);
    Some(respell_special(&text).unwrap_or(text))
}

/// Turns the demangler's `<(unsigned int)16>` into the usual `<16u>`.
fn with_suffixes(text: &str) -> String {
    const SUFFIXES: [(&str, &str); 5] = [
        ("(unsigned int)", "u"),
        ("(long)", "l"),
        ("(unsigned long)", "ul"),
        ("(long long)", "ll"),
        ("(unsigned long long)", "ull"),
    ];
    let respell = |argument: &str| {
        let (number, end) = argument.split_at(argument.trim_end_matches([',', '>']).len());
        SUFFIXES.iter().find_map(|(cast, suffix)| {
            let digits = number.trim_start().strip_prefix(cast)?;
            let space = if number.starts_with(' ') { " " } else { "" };
            digits.parse::<i128>().ok().map(|_| format!("{space}{digits}{suffix}{end}"))
        })
    };
    let arguments = text.split_inclusive(['<', ',', '>']);
    arguments.map(|it| respell(it).map_or(Cow::Borrowed(it), Cow::Owned)).collect()
}

/// gcc writes a template's argument as `16`, clang as `16U`, and the demangler as `16u`.
fn without_suffixes(text: &str) -> Cow<'_, str> {
    if !text.contains('<') {
        return text.into();
    }
    let bare = |piece| {
        let word = str::trim_end_matches(piece, |c| !is_word(c));
        let is_number = word.starts_with(|c: char| c.is_ascii_digit());
        let kept = if is_number { word.trim_end_matches(['u', 'U', 'l', 'L']) } else { word };
        [kept, &piece[word.len()..]]
    };
    text.split_inclusive(|c| !is_word(c)).flat_map(bare).collect()
}

/// Turns the demangler's `{vtable(A)}` into the usual `vtable for A`.
fn respell_special(text: &str) -> Option<String> {
    let inner = text.strip_prefix('{')?.strip_suffix(")}")?;
    let table = [("vtable(", "vtable for "), ("vtt(", "VTT for ")];
    table.iter().find_map(|(from, to)| Some(format!("{to}{}", inner.strip_prefix(from)?))).or_else(
        || {
            let (offsets, target) =
                inner.strip_prefix("virtual override thunk(")?.split_once("}, ")?;
            let kind = if offsets.contains("virtual") { "virtual" } else { "non-virtual" };
            Some(format!("{kind} thunk to {target}"))
        },
    )
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$' | '.' | '@')
}

const OPERATORS: [&str; 26] = [
    "<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++",
    "--", "->", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "\"\"",
];

/// Splits into words and punctuation. `operator<` and `(anonymous namespace)` are single tokens, so
/// that the brackets which remain are balanced.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let rest = text[end..].trim_start();
        let start = text.len() - rest.len();
        let first = rest.chars().next()?;
        let length = match rest.find(|c| !is_word(c)).unwrap_or(rest.len()) {
            0 if rest.starts_with("::") => 2,
            0 if rest.starts_with(ANONYMOUS_NAMESPACE) => ANONYMOUS_NAMESPACE.len(),
            0 => first.len_utf8(),
            word if &rest[..word] == "operator" => word + operator_length(&rest[word..]),
            word => word,
        };
        end = start + length;
        Some((start, &rest[..length]))
    })
}

fn operator_length(text: &str) -> usize {
    let symbol = text.trim_start();
    let single = || symbol.starts_with(|c| "+-*/%^&|~!=<>,".contains(c)).then_some(1);
    let length = OPERATORS.iter().find(|op| symbol.starts_with(**op)).map(|op| op.len());
    length.or_else(single).map_or(0, |length| text.len() - symbol.len() + length)
}

/// The tokens that no brackets surround, the outermost brackets included.
pub(crate) fn top_level(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut depth = 0u32;
    tokens(text).filter(move |(_, token)| match *token {
        "<" | "(" | "[" | "{" => {
            depth += 1;
            depth == 1
        }
        ">" | ")" | "]" | "}" => {
            depth = depth.saturating_sub(1);
            depth == 0
        }
        _ => depth == 0,
    })
}

/// `a::b<c::d>::e` gives `a`, `b<c::d>` and `e`.
pub(crate) fn components(name: &str) -> Vec<&str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    // The `::` of a conversion operator's type divides nothing.
    for (at, token) in top_level(name).take_while(|(_, token)| *token != "operator") {
        if token == "::" {
            parts.push(&name[start..at]);
            start = at + 2;
        }
    }
    parts.push(&name[start..]);
    parts
}

/// The arguments of the template that the last component names: `A<int, B<c> >` gives `int`, `B<c>`.
pub fn template_arguments(name: &str) -> Vec<&str> {
    let last = components(name).pop().unwrap_or_default();
    let Some(list) = last.split_once('<').and_then(|(_, rest)| rest.strip_suffix('>')) else {
        return Vec::new();
    };
    let commas = top_level(list).filter(|(_, token)| *token == ",").map(|(at, _)| at);
    let mut start = 0;
    let split = |end: usize| list[std::mem::replace(&mut start, end + 1)..end].trim();
    commas.chain([list.len()]).map(split).filter(|argument| !argument.is_empty()).collect()
}

/// `f(int) const` gives `f` and `(int) const`.
pub(crate) fn split_parameters(name: &str) -> (&str, &str) {
    let mut open = None;
    for (at, token) in top_level(name) {
        match token {
            "(" => open = Some(at),
            "::" => open = None,
            _ => {}
        }
    }
    name.split_at(open.unwrap_or(name.len()))
}

/// A component without template arguments, parameters or ABI tags: what the indexes are keyed by.
pub(crate) fn base(component: &str) -> &str {
    if !component.starts_with("operator") && component != ANONYMOUS_NAMESPACE {
        return component.split(['<', '[', '(']).next().unwrap_or_default().trim_end();
    }
    let mut tokens = tokens(component);
    let (_, first) = tokens.next().unwrap_or_default();
    match tokens.next() {
        Some((at, word @ ("new" | "delete"))) if first == "operator" => {
            &component[..at + word.len()]
        }
        _ => first,
    }
}

/// The key of a qualified name's last component.
pub(crate) fn last_base(name: &str) -> &str {
    base(components(name).pop().unwrap_or_default())
}

/// Removes `[abi:cxx11]` and its like.
pub(crate) fn without_abi_tags(name: &str) -> Cow<'_, str> {
    let mut parts = name.split("[abi:");
    let first = parts.next().unwrap_or_default();
    parts.fold(first.into(), |text: Cow<str>, part| {
        (text.into_owned() + part.split_once(']').map_or("", |(_, rest)| rest)).into()
    })
}

/// The one spelling of a name or type, which is the demangler's: `long`, `char const*`, `a<b<c> >`.
pub fn canonical(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b':') {
        return if name == "unsigned" { "unsigned int" } else { name }.into();
    }
    let words: Vec<_> = tokens(name).map(|(_, token)| token).collect();
    let words = unwrap_addresses(move_qualifiers(&merge_integers(&words)));
    let mut text = String::with_capacity(name.len());
    for (index, word) in words.iter().enumerate() {
        let previous = index.checked_sub(1).map_or("", |index| words[index]);
        let starts_word = word.starts_with(is_word);
        let spaced = match previous {
            "," => true,
            ">" => starts_word || *word == ">",
            "&" if index > 1 && matches!(words[index - 2], "<" | ",") => false,
            "*" | "&" | ")" => starts_word,
            _ if previous.starts_with("operator") && previous.ends_with('<') => *word == "<",
            _ => previous.ends_with(is_word) && starts_word,
        };
        let next = words.get(index + 1).copied();
        let is_declarator = *word == "(" && matches!(next, Some("*" | "&"));
        if spaced || is_declarator {
            text.push(' ');
        }
        match word.starts_with("operator") {
            true => text.extend(word.split_whitespace()),
            false => text.push_str(word),
        }
    }
    text.replace("(void)", "()").into()
}

/// gcc writes a template's argument `&name` as `(& name)`.
fn unwrap_addresses(mut words: Vec<&str>) -> Vec<&str> {
    while let Some(at) =
        words.windows(5).position(|run| matches!(run, ["<" | ",", "(", "&", _, ")"]))
    {
        words.remove(at + 4);
        words.remove(at + 1);
    }
    words
}

/// Respells each run of words such as `long unsigned int`.
fn merge_integers<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let is_integer = |word: &str| {
        matches!(word, "signed" | "unsigned" | "short" | "long" | "int" | "char" | "__int128")
    };
    let runs = words.chunk_by(|a, b| is_integer(a) && is_integer(b));
    let merged = runs.map(|run| {
        let count = |word| run.iter().filter(|other| **other == word).count();
        let [signed, unsigned] = match count("long") {
            _ if !is_integer(run[0]) => return run[0],
            _ if count("char") > 0 && count("signed") > 0 => return "signed char",
            _ if count("char") > 0 => ["char", "unsigned char"],
            _ if count("short") > 0 => ["short", "unsigned short"],
            _ if count("__int128") > 0 => ["__int128", "unsigned __int128"],
            0 => ["int", "unsigned int"],
            1 => ["long", "unsigned long"],
            _ => ["long long", "unsigned long long"],
        };
        if count("unsigned") > 0 { unsigned } else { signed }
    });
    merged.collect()
}

/// Moves `const` and `volatile` from before a type to after it.
fn move_qualifiers<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let mut moved = Vec::with_capacity(words.len());
    // The qualifiers that wait for their type to end, each with its depth in template arguments.
    let mut waiting: Vec<(u32, &str)> = Vec::new();
    let mut depth = 0u32;
    for &word in words.iter().chain(&[","]) {
        if matches!(word, "*" | "&" | "," | ">" | ")" | "(" | "[") {
            let done = waiting.partition_point(|(level, _)| *level < depth);
            moved.extend(waiting.drain(done..).map(|(_, qualifier)| qualifier));
        }
        let starts_type = matches!(moved.last(), None | Some(&("<" | "," | "(")));
        match word {
            "const" | "volatile" if starts_type => waiting.push((depth, word)),
            _ => moved.push(word),
        }
        depth = (depth + u32::from(word == "<")).saturating_sub(u32::from(word == ">"));
    }
    moved.pop();
    moved
}

/// Whether the user's `wanted` component names `actual`. Template arguments may be left out.
pub(crate) fn component_matches(wanted: &str, actual: &str, any_arguments: bool) -> bool {
    if wanted == actual {
        return true;
    }
    let plain = without_abi_tags(actual);
    let actual = canonical(&plain);
    let (wanted, actual) = (&*without_suffixes(wanted), without_suffixes(&actual));
    let rest = actual.strip_prefix(wanted).map(str::trim_start);
    rest.is_some_and(|rest| {
        let is_same_operator = base(wanted) == base(&actual);
        rest.is_empty() || any_arguments && is_same_operator && rest.starts_with(['<', '('])
    })
}

/// Whether the user's parameter list, if any, is `actual`. A trailing `const` may be left out.
pub(crate) fn parameters_match(wanted: &str, actual: &str) -> bool {
    wanted.is_empty()
        || without_suffixes(&canonical(&without_abi_tags(actual)))
            .strip_prefix(&*without_suffixes(wanted))
            .is_some_and(|rest| rest.is_empty() || wanted.ends_with(')') && !rest.contains('['))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_agree() {
        for (text, wanted) in [
            ("long unsigned int", "unsigned long"),
            ("long double", "long double"),
            ("A<int, (& name)>", "A<int, &name>"),
            ("A<const char *,B<short int>>", "A<char const*, B<short> >"),
            (
                "f(const std::pair<const int, unsigned> &)",
                "f(std::pair<int const, unsigned int> const&)",
            ),
            ("A::operator << (void) const", "A::operator<<() const"),
            ("operator< <int>", "operator< <int>"),
            ("g(int(*)(char),char*const)", "g(int (*)(char), char* const)"),
        ] {
            assert_eq!(canonical(text), wanted);
        }
    }

    #[test]
    fn names_come_apart_at_the_top_level_only() {
        let name = "(anonymous namespace)::A<B::C>::operator()";
        assert_eq!(components(name), [ANONYMOUS_NAMESPACE, "A<B::C>", "operator()"]);
        assert_eq!(split_parameters("A::operator()(int) const"), ("A::operator()", "(int) const"));
        assert_eq!(split_parameters("f(int)::count"), ("f(int)::count", ""));
        assert_eq!(components("A::operator B::C"), ["A", "operator B::C"]);
        let keys = ["f<int>", "operator<< <int>", "operator new []", "g[abi:cxx11]"].map(base);
        assert_eq!(keys, ["f", "operator<<", "operator new", "g"]);
    }

    #[test]
    fn special_names_read_as_in_binutils() {
        assert_eq!(demangle("_ZTV1A").unwrap(), "vtable for A");
        assert_eq!(demangle("_ZThn8_N1B1fEv").unwrap(), "non-virtual thunk to B::f()");
        assert_eq!(demangle("_Z1fIiJEEvT_DpT0_").unwrap(), "void f<int>(int)");
        assert_eq!(demangle("_Z1fILj16ELln2EEvl").unwrap(), "void f<16u, -2l>(long)");
        assert!(
            ["f<16>", "f<16U>", "f<16u>"].iter().all(|it| component_matches("f<16u>", it, false))
        );
        assert_eq!(demangle("main"), None);
    }
}
