//! Lays out what a pretty-printer says about a value.

use super::{MAX_DEPTH, Spelling, Writer, format_string_at};
use crate::{Error, Hint, Printer, Result, Shown, Value};

impl Writer<'_> {
    /// False if no printer takes the value.
    pub(super) fn with_printer(&mut self, value: &Value, depth: usize) -> Result<bool> {
        let is_wanted = !self.options.raw && self.printers < MAX_DEPTH;
        let Some(printer) = (if is_wanted { self.cx.printer(value)? } else { None }) else {
            return Ok(false);
        };
        self.printers += 1;
        // What the printer formats for itself follows the options of the command that runs it.
        let settings = std::mem::replace(&mut self.cx.state_mut().print, self.options);
        let result = self.printed(&*printer, depth);
        self.cx.state_mut().print = settings;
        self.printers -= 1;
        match result {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => self.put(&format!("<error reading variable: {error}>")),
            Ok(()) => {}
        }
        Ok(true)
    }

    fn printed(&mut self, printer: &dyn Printer, depth: usize) -> Result<()> {
        let hint = printer.hint(self.cx);
        let summary = printer.summary(self.cx)?;
        match &summary {
            Some(Shown::Text(text)) if hint == Some(Hint::String) => {
                self.out += &Spelling::NARROW.string(text.as_bytes(), false, &self.options);
            }
            Some(shown) => self.shown(shown, depth, false)?,
            None => {}
        }
        if !printer.has_children() {
            return Ok(());
        }
        let is_elided = self.options.summary || self.is_too_deep(depth);
        let max_depth = self.options.max_depth;
        let limit = if is_elided { 0 } else { self.options.elements };
        let children = printer.children(self.cx, limit.saturating_add(1))?;
        if children.is_empty() {
            return Ok(());
        }
        self.put(if summary.is_some() { " = {" } else { "{" });
        let is_pretty = match hint {
            Some(Hint::Array) => self.options.pretty_arrays,
            _ => self.options.pretty_structures,
        };
        for (index, (name, child)) in children.iter().take(limit).enumerate() {
            let is_mapped = hint == Some(Hint::Map) && index % 2 == 1;
            if !is_mapped {
                self.separate(index == 0, is_pretty, depth);
            }
            match hint {
                Some(Hint::Map) => self.put(if is_mapped { "] = " } else { "[" }),
                Some(Hint::Array) if self.options.array_indexes => {
                    self.put(&format!("[{index}] = "))
                }
                Some(Hint::Array) => {}
                _ => self.put(&format!("{name} = ")),
            }
            // A key is shown even where its value is too deep.
            let is_key = hint == Some(Hint::Map) && !is_mapped && self.is_too_deep(depth + 1);
            self.options.max_depth += usize::from(is_key && depth < MAX_DEPTH - 1);
            let result = self.shown(child, depth + 1, true);
            self.options.max_depth = max_depth;
            result?;
        }
        if children.len() > limit {
            if is_pretty && !is_elided {
                self.new_line(depth + 1);
            }
            self.put("...");
        }
        if is_pretty && !is_elided {
            self.new_line(depth);
        }
        self.put("}");
        Ok(())
    }

    fn shown(&mut self, shown: &Shown, depth: usize, is_child: bool) -> Result<()> {
        match shown {
            Shown::Text(text) => self.put(text),
            Shown::LazyString { address, element, length } => {
                self.out += &format_string_at(self.cx, element, *address, *length, &self.options).0;
            }
            Shown::Value(value) => {
                let has_addresses = self.options.address;
                self.options.address &= is_child;
                let result = self.inner(Ok(value.clone()), depth);
                self.options.address = has_addresses;
                result?;
            }
        }
        Ok(())
    }
}
