//! One variable object: its value, its text, and whether they have changed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use symbols::{Language, Type};
use values::{Context, Format, Hint, PrintOptions, Printer, Value, classify};

use super::Owner;
use super::children::{Origin, Slots};
use crate::describe::print_options;

pub struct Object {
    /// Unique: a child's starts with its parent's and a dot.
    pub name: String,
    /// A root's expression, or what a child is called in its parent.
    pub label: String,
    /// An expression for it, where there is one.
    pub path: String,
    /// Whether a printer made it or an object above it, so that no expression is known for it.
    pub is_under_printer: bool,
    pub ty: Type,
    pub owner: Option<Owner>,
    pub format: Option<Format>,
    pub is_frozen: bool,
    /// The children of a printer that updates look at.
    pub update_range: Range<u64>,
    pub dynamic: Option<Dynamic>,
    pub(super) origin: Origin,
    pub(super) language: Language,
    pub(super) uses_printers: bool,
    /// `None` when it cannot be read. An aggregate's is never fetched, so its parts read afresh.
    pub(super) value: Option<Value>,
    /// The text of a value that is no aggregate, as of the last update.
    pub(super) shown: Option<String>,
    pub(super) was_assigned: bool,
    /// Whether the client has asked for its printer's children.
    pub(super) was_listed: bool,
    /// For a section or an anonymous member, the nearest object above that has an expression.
    pub(super) holder: Option<(String, Type)>,
    pub(super) slots: Slots,
    /// Those that have been listed, by position.
    pub(super) children: BTreeMap<u64, Object>,
}

/// The state of an object that a pretty-printer shows.
pub struct Dynamic {
    pub hint: Option<&'static str>,
    pub(super) printer: Rc<dyn Printer>,
    /// How many children the printer is known to have.
    pub(super) known: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Presence {
    #[default]
    InScope,
    OutOfScope,
    /// The program no longer has what it names.
    Invalid,
}

#[derive(Clone, Default)]
pub struct Change {
    pub presence: Presence,
    pub has_new_type: bool,
    pub has_new_count: bool,
    pub new_children: Range<u64>,
}

/// Hears of each object that an update changed.
pub type Report<'a> = &'a mut dyn FnMut(&Object, Change);

impl Object {
    pub(super) fn root(
        name: String,
        text: &str,
        ty: Type,
        language: Language,
        owner: Option<Owner>,
        uses_printers: bool,
    ) -> Self {
        Self {
            name,
            label: text.into(),
            path: text.into(),
            is_under_printer: false,
            ty,
            owner,
            format: None,
            is_frozen: false,
            update_range: 0..u64::MAX,
            dynamic: None,
            origin: Origin::Expression,
            language,
            uses_printers,
            value: None,
            shown: None,
            was_assigned: false,
            was_listed: false,
            holder: None,
            slots: Slots::default(),
            children: BTreeMap::new(),
        }
    }

    /// A section of a class has no type.
    pub fn type_name(&self) -> Option<String> {
        (!self.is_section()).then(|| values::type_name(&self.ty, self.language))
    }

    pub fn language_name(&self) -> &'static str {
        if self.language == Language::C { "C" } else { "C++" }
    }

    pub(super) fn is_section(&self) -> bool {
        matches!(self.origin, Origin::Section(_))
    }

    fn is_aggregate(&self) -> bool {
        self.is_section() || !classify::is_scalar(&self.ty)
    }

    pub fn is_editable(&self) -> bool {
        let is_function = classify::as_function(&self.ty).is_some();
        !self.is_aggregate()
            && !is_function
            && self.value.as_ref().is_some_and(Value::is_assignable)
    }

    pub fn text(&self) -> String {
        match (&self.shown, classify::as_array(classify::referent(&self.ty))) {
            _ if self.is_section() => String::new(),
            (Some(text), _) => text.clone(),
            (None, Some(array)) => format!("[{}]", array.count.unwrap_or(0)),
            (None, None) if self.is_aggregate() => "{...}".into(),
            (None, None) => String::new(),
        }
    }

    pub fn text_in(&self, cx: &mut dyn Context, format: Option<Format>) -> String {
        self.render(cx, format).unwrap_or_else(|| self.text())
    }

    pub fn set_format(&mut self, cx: &mut dyn Context, format: Option<Format>) {
        self.format = format;
        self.shown = self.render(cx, format);
    }

    pub fn use_printers(&mut self, cx: &mut dyn Context, uses_printers: bool) {
        self.uses_printers = uses_printers;
        self.delete_children();
        self.take_value(cx, self.value.clone());
    }

    pub fn assign(&mut self, cx: &mut dyn Context, source: &Value) -> values::Result<()> {
        let assigned = self.value.as_ref().map(|target| target.assign(cx, source)).transpose()?;
        self.was_assigned |= self.take_value(cx, assigned);
        Ok(())
    }

    fn render(&self, cx: &mut dyn Context, format: Option<Format>) -> Option<String> {
        let options = PrintOptions {
            format,
            follow_references: false,
            raw: !self.uses_printers,
            ..print_options(cx)
        };
        let value = match &self.dynamic {
            Some(Dynamic { printer, .. }) if printer.has_children() => return Some("{...}".into()),
            None if self.is_aggregate() => return None,
            _ => self.value.as_ref()?,
        };
        values::format_bare(cx, value, &options).ok()
    }

    /// Says whether the client would see a difference.
    pub(super) fn take_value(&mut self, cx: &mut dyn Context, value: Option<Value>) -> bool {
        let before = (self.value.is_some(), self.shown.take());
        let value = value.map(|value| self.with_shown_type(cx, value));
        let value = value.and_then(|value| value.follow_reference(cx).ok());
        self.value = value.filter(|value| self.is_aggregate() || value.fetch(cx).is_ok());
        self.slots = Slots::of(cx, self);
        self.dynamic = self.find_printer(cx);
        self.shown = self.render(cx, self.format);
        before.0 != self.value.is_some() || before.1 != self.shown
    }

    /// Adopts the value's type, which with `set print object` is its most derived one.
    fn with_shown_type(&mut self, cx: &mut dyn Context, value: Value) -> Value {
        let is_base = matches!(self.origin, Origin::Part(variables::Part::Base(_)));
        let wants_dynamic = cx.state().print.object && !is_base && !self.is_section();
        let declared = value.ty().clone();
        let value = if wants_dynamic { value.with_dynamic_type(cx) } else { value };
        // A part keeps its type as declared, without the qualifiers of the whole.
        if let (Origin::Part(part), true) = (&self.origin, *value.ty() == declared) {
            self.ty = part.ty().clone();
        } else if !self.is_section()
            && classify::is_reference(&self.ty) == classify::is_reference(value.ty())
        {
            self.ty = value.ty().clone();
        }
        value
    }

    fn find_printer(&self, cx: &mut dyn Context) -> Option<Dynamic> {
        let value = self.value.as_ref().filter(|_| self.uses_printers && !self.is_section())?;
        let printer = cx.printer(&value.clone()).ok()??;
        let hint = printer.hint(cx).map(|hint| match hint {
            Hint::Array => "array",
            Hint::Map => "map",
            Hint::String => "string",
        });
        let first = printer.has_children().then(|| printer.children(cx, 1).ok()).flatten();
        let known = first.map_or(0, |first| first.len() as u64);
        Some(Dynamic { hint, printer, known })
    }

    /// Takes a new value, and then updates the children that are not frozen.
    pub(super) fn update(&mut self, cx: &mut dyn Context, value: Option<Value>, report: Report) {
        let (old_type, had_more) = (self.type_name(), self.has_more(self.update_range.end));
        let is_different = self.take_value(cx, value) | std::mem::take(&mut self.was_assigned);
        let mut change = Change { has_new_type: old_type != self.type_name(), ..Change::default() };
        if change.has_new_type {
            self.delete_children();
        }
        let printed = self.refresh_printed_children(cx, &mut change);
        let has_grown = self.dynamic.is_some() && had_more != self.has_more(self.update_range.end);
        if is_different || has_grown || change.has_new_type || change.has_new_count {
            report(self, change.clone());
        }
        let parent = self.value.clone();
        for (index, child) in self
            .children
            .iter_mut()
            .filter(|(index, it)| !it.is_frozen && !change.new_children.contains(index))
        {
            let value = child
                .origin
                .value(cx, parent.as_ref())
                .or_else(|| printed.get(*index as usize).cloned());
            child.update(cx, value, report);
        }
    }
}
