//! Completes the name at the end of an unfinished expression.

use symbols::{Language, Members, Type};

use crate::classify::{constructor_name, pointee, referent};
use crate::hierarchy::with_parts;
use crate::thread::HipVariable;
use crate::{Context, Expression, RegisterView, convenience_variables};

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Where the last word of `text` starts, and the sorted words that could replace it.
pub fn complete(cx: &mut dyn Context, text: &str) -> (usize, Vec<String>) {
    let before = text.trim_end_matches(is_name);
    let object = before.trim_end().strip_suffix('.').or(before.trim_end().strip_suffix("->"));
    let (start, mut words) = if let Some(object) = object {
        (before.len(), members(cx, last_operand(object)))
    } else if before.ends_with('$') {
        let mut names = RegisterView::names(cx.wave().is_some());
        names.extend(convenience_variables(cx).into_iter().map(|(name, _)| name));
        (before.len(), names)
    } else {
        let start = text.trim_end_matches(|c| is_name(c) || c == ':').len();
        let scope = cx.scope();
        let mut names = cx.program().complete_name(&text[start..], &scope);
        names.extend(cx.state().macros.keys().cloned());
        if let Some(macros) = cx.program().macros_in(&scope) {
            names.extend(macros.names().map(String::from));
        }
        if cx.language() == Language::Hip || cx.wave().is_some() {
            names.extend(HipVariable::NAMES.map(|(name, _)| name.into()));
        }
        if cx.program().lookup_local("this", &scope).is_some() {
            names.extend(members(cx, "this"));
        }
        (start, names)
    };
    words.retain(|word| word.starts_with(&text[start..]));
    words.sort();
    words.dedup();
    (start, words)
}

/// The postfix expression that `text` ends with.
fn last_operand(text: &str) -> &str {
    let mut depth = 0;
    for (at, c) in text.char_indices().rev() {
        let is_arrow = text[at..].starts_with("->") || c == '>' && text[..at].ends_with('-');
        match c {
            ')' | ']' => depth += 1,
            '(' | '[' if depth > 0 => depth -= 1,
            _ if depth > 0 || is_arrow || is_name(c) || ".:$".contains(c) => {}
            _ => return &text[at + c.len_utf8()..],
        }
    }
    text
}

fn members(cx: &mut dyn Context, object: &str) -> Vec<String> {
    let mut names = Vec::new();
    if let Ok(ty) = Expression::parse(cx, object).and_then(|object| object.evaluate_type(cx)) {
        let mut ty = referent(&ty);
        while let Some(target) = pointee(ty) {
            ty = target;
        }
        collect_members(&cx.program().complete(ty), &mut names);
    }
    names
}

fn collect_members(class: &Type, names: &mut Vec<String>) {
    for (class, members) in with_parts(class, anonymous_members) {
        let fields = members.fields.iter().filter(|field| !field.is_artificial);
        names.extend(fields.map(|field| field.name.clone()).filter(|name| !name.is_empty()));
        names.extend(members.statics.iter().map(|field| field.name.clone()));
        let methods =
            members.methods.iter().filter(|method| method.name != constructor_name(class));
        names.extend(methods.map(|method| method.name.clone()));
    }
}

fn anonymous_members(members: &Members) -> Vec<&Type> {
    let anonymous =
        members.fields.iter().filter(|field| field.name.is_empty() && !field.is_artificial);
    anonymous.map(|field| &field.ty).collect()
}
