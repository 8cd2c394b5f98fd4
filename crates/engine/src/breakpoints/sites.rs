//! Turns locations into addresses, and binds conditions to them.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use symbols::{Position, Spec, Symbol};
use values::Expression;

use super::Record;
use crate::context::Context;
use crate::error::refuse;
use crate::{BreakpointKind, BreakpointLocation, Engine, Error, Place, Result};

#[derive(Default)]
pub struct Sites {
    anchor: Option<Anchor>,
    /// For a code breakpoint, one for each of its locations.
    pub list: Vec<Site>,
    /// The locations that the user disabled, in a form that outlasts a run.
    disabled: FxHashSet<FilePlace>,
}

/// A module's name and an address in its file.
type FilePlace = (String, u64);

/// A location in a form that means the same wherever the program stands.
enum Anchor {
    Spec(Spec),
    /// `*EXPRESSION`, whose value may change as code is loaded.
    Expression(String),
    Address(u64),
}

pub struct Site {
    pub address: u64,
    /// The function that was asked for, which may be an inlined copy.
    pub function: Option<Symbol>,
    pub condition: Option<Rc<Expression>>,
    position: Option<Position>,
    in_file: FilePlace,
}

impl Sites {
    /// `FILE:LINE` for a location that was given without its file.
    pub fn line_with_file(&self) -> Option<String> {
        let Some(Anchor::Spec(spec)) = &self.anchor else { return None };
        let file = spec.file.as_deref().filter(|_| spec.is_in_default_file)?;
        let name = file.rsplit('/').next().map(String::from);
        Some(Spec { file: name, ..spec.clone() }.to_string())
    }

    pub fn remember_enabled(&mut self, index: usize, enabled: bool) {
        let place = &self.list[index].in_file;
        _ = if enabled { self.disabled.remove(place) } else { self.disabled.insert(place.clone()) };
    }
}

impl Engine {
    /// Where a breakpoint on `location`, which may be `*EXPRESSION` or empty, would be.
    pub fn resolve_location(&mut self, location: &str) -> Result<Vec<Place>> {
        let anchor = self.parse_anchor(location)?;
        Ok(self.sites_of(&anchor)?.iter().map(|site| self.place_of(site)).collect())
    }

    /// Checks a new breakpoint's location.
    pub(super) fn anchor(&mut self, location: &str, allow_pending: bool) -> Result<Sites> {
        let anchor = match (self.parse_anchor(location), location.trim().strip_prefix('*')) {
            (Err(Error::Value(_)), Some(text)) if allow_pending => Anchor::Expression(text.into()),
            (Err(Error::NotFound(_)), None) if allow_pending => {
                Anchor::Spec(Spec::parse(location)?.0)
            }
            (anchor, _) => anchor?,
        };
        match self.sites_of(&anchor) {
            Ok(_) | Err(Error::Symbols(symbols::Error::NotLoaded(_))) => {}
            Err(Error::NotFound(_) | Error::Value(_)) if allow_pending => {}
            Err(error) => return Err(error),
        }
        Ok(Sites { anchor: Some(anchor), ..Sites::default() })
    }

    fn parse_anchor(&mut self, location: &str) -> Result<Anchor> {
        let location = location.trim();
        if location.is_empty() {
            let frame = self
                .selected_frame()
                .or_else(|_| refuse("No default breakpoint location now selected."))?;
            return Ok(Anchor::Address(frame.pc));
        }
        let location = &self.with_line_variable(location)?;
        let mut context = self.context();
        if let Some(text) = location.strip_prefix('*') {
            let expression = Expression::parse(&mut context, text)?;
            let address = expression.evaluate(&mut context)?.to_address(&mut context)?.offset;
            let is_fleeting = expression.block().is_some() || text.contains('$');
            return Ok(if is_fleeting {
                Anchor::Address(address)
            } else {
                Anchor::Expression(text.into())
            });
        }
        let scope = values::Context::scope(&mut context);
        let (spec, rest) = Spec::parse(location)?;
        if !rest.trim().is_empty() {
            return refuse(format!("Junk at end of arguments: {}", rest.trim()));
        }
        let needs_default = spec.file.is_none() && spec.function.is_none();
        let default = if needs_default { self.default_source() } else { None };
        Ok(Anchor::Spec(self.program().anchor(&spec, default.as_ref(), &scope)?))
    }

    /// Puts the number in place of a line that is given as `$name`.
    fn with_line_variable(&mut self, location: &str) -> Result<String> {
        let (file, line) = location.split_at(location.rfind(':').map_or(0, |colon| colon + 1));
        let line = line.trim();
        if location.starts_with('*') || !line.starts_with('$') {
            return Ok(location.into());
        }
        let value = self.evaluate(line)?;
        if values::classify::is_void(value.ty()) {
            return Err(Error::NotFound(format!(
                "Undefined convenience variable or function \"{line}\" not defined."
            )));
        }
        if !values::classify::is_integer(value.ty()) {
            return refuse("Convenience variables used in line specs must have integer values.");
        }
        Ok(format!("{file}{}", value.to_integer(&mut self.context())?))
    }

    fn sites_of(&mut self, anchor: &Anchor) -> Result<Vec<Site>> {
        let address = match anchor {
            Anchor::Spec(spec) => {
                let found = self.program().resolve(spec)?.into_iter();
                return Ok(found
                    .map(|it| self.site(it.address, it.function, it.position))
                    .collect());
            }
            Anchor::Address(address) => *address,
            Anchor::Expression(text) => {
                let mut context = Context::without_frame(self, None);
                values::evaluate(&mut context, text)?.to_address(&mut context)?.offset
            }
        };
        Ok(vec![self.site_at(address)])
    }

    pub(super) fn site_at(&self, address: u64) -> Site {
        let known = self.program().site_at(address);
        self.site(address, None, known.and_then(|site| site.position))
    }

    fn site(&self, address: u64, function: Option<Symbol>, position: Option<Position>) -> Site {
        let in_file = match self.program().module_at(address) {
            Some(module) => (module.name().into(), address.wrapping_sub(module.bias())),
            None => (String::new(), address),
        };
        Site { address, function, condition: None, position, in_file }
    }

    fn place_of(&self, site: &Site) -> Place {
        let place = self.place(site.address);
        Place {
            function: site.function.as_ref().map(Symbol::full_name).or(place.function),
            source: site.position.clone(),
            ..place
        }
    }

    /// Finds the sites of a record among the modules that are loaded now.
    pub(super) fn locate(&mut self, record: &mut Record) {
        if let BreakpointKind::Catch(catch) = &record.public.kind {
            record.sites.list = self.catch_sites(catch, &record.catcher);
        }
        let Some(anchor) = &record.sites.anchor else { return };
        record.sites.list = self.sites_of(anchor).unwrap_or_default();
        let location = |site: &Site| BreakpointLocation {
            place: self.place_of(site),
            enabled: !record.sites.disabled.contains(&site.in_file),
            condition_error: None,
        };
        record.public.locations = record.sites.list.iter().map(location).collect();
    }

    /// Parses the condition in the scope of each site. Fails if it is valid at none, unless forced.
    pub(super) fn bind_condition(&mut self, record: &mut Record, force: bool) -> Result<()> {
        let text = record.public.options.condition.as_deref();
        if let Some(watcher) = &mut record.watcher {
            let parsed = text.map(|text| Expression::parse(&mut self.context(), text));
            watcher.condition = parsed.transpose()?.map(Rc::new);
            return Ok(());
        }
        let (mut failure, mut is_valid_somewhere) = (None, false);
        // A catchpoint has no locations to disable, so its condition is parsed when it is hit.
        for (site, shown) in record.sites.list.iter_mut().zip(&mut record.public.locations) {
            let parsed = text.map(|text| self.parse_at(site, text)).transpose();
            site.condition = parsed.as_ref().ok().cloned().flatten();
            shown.condition_error = parsed.as_ref().err().map(ToString::to_string);
            is_valid_somewhere |= parsed.is_ok();
            failure = failure.or(parsed.err());
        }
        failure.filter(|_| !is_valid_somewhere && !force).map_or(Ok(()), Err)
    }

    fn parse_at(&mut self, site: &Site, text: &str) -> Result<Rc<Expression>> {
        let mut scope = self.program().scope_at(site.address);
        if let Some(function) = &site.function {
            let mut frames = self.program().frames_at(site.address).into_iter();
            let asked_for = frames.find(|frame| frame.function.name() == function.name());
            scope.block = asked_for.map(|frame| frame.block).or(scope.block);
        }
        Ok(Rc::new(Expression::parse_in(&mut Context::without_frame(self, None), text, &scope)?))
    }

    /// After modules came or went.
    pub(crate) fn resolve_breakpoints(&mut self) {
        for id in self.breakpoints.those(|record| record.watcher.is_none()) {
            let has_moved = self.edit(id, |engine, record| {
                let addresses = |record: &Record| -> Vec<u64> {
                    record.public.locations.iter().map(|it| it.place.address).collect()
                };
                let before = addresses(record);
                engine.locate(record);
                _ = engine.bind_condition(record, true);
                let has_moved = addresses(record) != before;
                if has_moved && before.is_empty() {
                    engine.warn_of_invalid_condition(record);
                }
                has_moved
            });
            if has_moved.unwrap_or(false) {
                self.modified(id);
            }
        }
        self.wake_watchers();
        self.breakpoints_changed();
    }

    /// A pending breakpoint's condition could not be checked when it was given.
    fn warn_of_invalid_condition(&mut self, record: &Record) {
        for (number, location) in (1..).zip(&record.public.locations) {
            if let Some(why) = &location.condition_error {
                let id = record.public.id;
                self.warn(format!(
                    "failed to validate condition at location {id}.{number}, disabling: {why}"
                ));
            }
        }
    }
}
