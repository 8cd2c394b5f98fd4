//! The children of a variable object, which come from its type or from its pretty-printer.

use std::ops::Range;

use commands::{Result, bail};
use symbols::{Access, Language, Type};
use values::{Context, Value};
use variables::{Part, Parts};

use super::object::{Change, Object, Report};

/// The most children that one command makes.
const MOST_CHILDREN: u64 = 1 << 20;

/// How an object gets its value.
#[derive(Clone)]
pub enum Origin {
    Expression,
    Part(Part),
    /// It groups the members of a C++ class that have one access, and has that class's value.
    Section(Access),
    Printer,
}

impl Origin {
    pub fn value(&self, cx: &mut dyn Context, parent: Option<&Value>) -> Option<Value> {
        match self {
            Self::Part(part) => part.value(cx, parent?).ok(),
            Self::Section(_) => parent.cloned(),
            Self::Expression | Self::Printer => None,
        }
    }
}

/// The children that an object's type gives it: parts, then sections.
pub struct Slots {
    parts: Parts,
    sections: Vec<Access>,
}

impl Default for Slots {
    fn default() -> Self {
        Self { parts: Parts::Listed(Vec::new()), sections: Vec::new() }
    }
}

impl Slots {
    pub fn of(cx: &dyn Context, object: &Object) -> Self {
        let mut sections = Vec::new();
        let mut parts = Parts::of(cx, &object.ty);
        match (&mut parts, &object.origin) {
            (Parts::Listed(parts), Origin::Section(access)) => {
                parts.retain(|it| it.access() == Some(*access))
            }
            (Parts::Listed(parts), _) if object.language != Language::C => {
                let all = [Access::Public, Access::Private, Access::Protected].into_iter();
                sections.extend(
                    all.filter(|&access| parts.iter().any(|it| it.access() == Some(access))),
                );
                parts.retain(|it| it.access().is_none());
            }
            _ => {}
        }
        Self { parts, sections }
    }

    fn count(&self) -> u64 {
        self.parts.count() + self.sections.len() as u64
    }
}

impl Object {
    /// Of a printer's children, only those that have been listed count.
    pub fn child_count(&self) -> u64 {
        if self.dynamic.is_some() { self.children.len() as u64 } else { self.slots.count() }
    }

    /// Whether it has children from position `end` on that the client has not been shown.
    pub fn has_more(&self, end: u64) -> bool {
        match &self.dynamic {
            Some(dynamic) => dynamic.known > end.min(self.child_count()),
            None => end > 0 && self.slots.count() > end,
        }
    }

    pub fn children_in(&self, range: Range<u64>) -> impl Iterator<Item = &Self> {
        self.children.range(range.start.min(range.end)..range.end).map(|(_, child)| child)
    }

    pub fn list_children(
        &mut self,
        cx: &mut dyn Context,
        range: Range<u64>,
    ) -> Result<impl Iterator<Item = &Self> + use<'_>> {
        if self.dynamic.is_some() {
            self.print_children(cx, range.end);
            return Ok(self.children_in(range));
        }
        let wanted = range.start..range.end.min(self.slots.count());
        if wanted.end.saturating_sub(wanted.start) > MOST_CHILDREN {
            bail!("Give a range: one command lists at most {MOST_CHILDREN} children.");
        }
        for index in wanted {
            if !self.children.contains_key(&index) {
                let mut child = self.slot_child(index);
                let value = child.origin.value(cx, self.value.as_ref());
                child.take_value(cx, value);
                self.children.insert(index, child);
            }
        }
        Ok(self.children_in(range))
    }

    fn child(&self, suffix: &str, label: &str, ty: Type, origin: Origin) -> Self {
        let name = format!("{}.{suffix}", self.name);
        let child = Self::root(name, label, ty, self.language, self.owner, self.uses_printers);
        let is_under_printer = self.is_under_printer || matches!(origin, Origin::Printer);
        Self { origin, path: String::new(), is_under_printer, ..child }
    }

    fn slot_child(&self, index: u64) -> Self {
        let Some(part) = self.slots.parts.get(index) else {
            let access = self.slots.sections[(index - self.slots.parts.count()) as usize];
            let label = format!("{access:?}").to_lowercase();
            return Self {
                holder: self.holder(),
                ..self.child(&label, &label, self.ty.clone(), Origin::Section(access))
            };
        };
        let label = part.label(&self.label);
        let suffix = if part.is_anonymous() { format!("{index}_anonymous") } else { label.clone() };
        let (path, holder) = match self.holder() {
            holder if part.is_anonymous() => (String::new(), holder),
            holder => (
                holder.map(|(path, ty)| part.path(&path, &ty, self.language)).unwrap_or_default(),
                None,
            ),
        };
        Self { path, holder, ..self.child(&suffix, &label, part.ty().clone(), Origin::Part(part)) }
    }

    /// The expression, and its type, from which the children's expressions start.
    fn holder(&self) -> Option<(String, Type)> {
        if self.path.is_empty() {
            self.holder.clone()
        } else {
            Some((self.path.clone(), self.ty.clone()))
        }
    }

    /// Makes the printer's children before `end`, and returns their values.
    fn print_children(&mut self, cx: &mut dyn Context, end: u64) -> Vec<Value> {
        let Some(dynamic) = self.dynamic.as_mut().filter(|it| it.printer.has_children()) else {
            return Vec::new();
        };
        // A container that is not constructed yet can seem endless.
        let end =
            if end == u64::MAX { cx.state().print.elements as u64 } else { end }.min(MOST_CHILDREN);
        let printed = dynamic.printer.children(cx, end as usize + 1).unwrap_or_default();
        dynamic.known = printed.len() as u64;
        let mut values = Vec::new();
        for (index, (label, shown)) in (0..end).zip(printed) {
            let Ok(value) = variables::value_of(cx, shown) else { break };
            if !self.children.contains_key(&index) {
                let mut child = self.child(&label, &label, value.ty().clone(), Origin::Printer);
                child.take_value(cx, Some(value.clone()));
                self.children.insert(index, child);
            }
            values.push(value);
        }
        self.was_listed = true;
        values
    }

    /// Asks the printer again, if its children have been listed, and returns their values.
    pub(super) fn refresh_printed_children(
        &mut self,
        cx: &mut dyn Context,
        change: &mut Change,
    ) -> Vec<Value> {
        if self.dynamic.is_none() || !self.was_listed {
            return Vec::new();
        }
        let before = self.child_count();
        let values = self.print_children(cx, self.update_range.end);
        let after = values.len() as u64;
        self.children.split_off(&after);
        change.has_new_count = before != after;
        change.new_children = before.max(self.update_range.start)..after;
        values
    }

    /// Itself, or the object below it that has this name.
    pub(super) fn descendant(&mut self, name: &str) -> Option<&mut Self> {
        if self.name == name {
            return Some(self);
        }
        name.strip_prefix(&self.name)?.strip_prefix('.')?;
        self.children.values_mut().find_map(|child| child.descendant(name))
    }

    pub(super) fn remove_descendant(&mut self, name: &str) {
        self.children.retain(|_, child| child.name != name);
        self.children.values_mut().for_each(|child| child.remove_descendant(name));
    }

    pub(super) fn update_descendant(&mut self, cx: &mut dyn Context, name: &str, report: Report) {
        for child in self.children.values_mut() {
            if child.name == name {
                let value =
                    child.origin.value(cx, self.value.as_ref()).or_else(|| child.value.clone());
                return child.update(cx, value, report);
            }
            child.update_descendant(cx, name, report);
        }
    }

    /// Returns how many objects went.
    pub fn delete_children(&mut self) -> usize {
        self.was_listed = false;
        std::mem::take(&mut self.children)
            .into_values()
            .map(|mut child| 1 + child.delete_children())
            .sum()
    }
}
