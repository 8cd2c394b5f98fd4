//! What the engine asks of Python: `stop` methods, pretty-printers, xmethods and functions.

use std::rc::Rc;

use commands::Session;
use engine::{BreakpointId, Engine};
use machine::Address;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use symbols::Type;
use values::{Context, Error, Hint, Printer, Result, Shown, Value};

use crate::api::{Call, Operand};
use crate::autoload;
use crate::bridge::{Interests, Python, Reach};

#[derive(Clone)]
pub struct Hooks(Rc<Python>);

/// One of Python's printer objects.
struct Remote {
    hooks: Hooks,
    incarnation: u32,
    key: u32,
    has_children: bool,
}

/// What a printer's `to_string` gives, or one of its children.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Printed {
    Text(String),
    Value(Operand),
    Lazy { address: Address, element: u32, length: Option<u64> },
}

/// Whether the type, or what it points or refers to, is libstdc++'s.
fn is_standard(ty: &Type) -> bool {
    let names = std::iter::successors(Some(ty), |ty| ty.target()).filter_map(Type::name);
    names.into_iter().any(|name| name.starts_with("std::") || name.starts_with("__gnu"))
}

impl Hooks {
    pub fn new(python: Rc<Python>) -> Self {
        Self(python)
    }

    fn enter<T>(
        &self,
        engine: &mut Engine,
        work: impl FnOnce(&mut Call) -> commands::Result<T>,
    ) -> Result<T> {
        let shell = self.0.shell.get().and_then(std::rc::Weak::upgrade);
        let mut session =
            Session::new(engine, shell.ok_or_else(|| Error::new("The session has ended."))?);
        self.0.hooks.update(|depth| depth + 1);
        let result = work(&mut Call::new(&mut session, &self.0, Json::Null));
        self.0.hooks.update(|depth| depth - 1);
        result.map_err(|error| match error {
            commands::Error::Interrupted => Error::Interrupted,
            other => Error::new(other.to_string()),
        })
    }

    /// Whether any extension of one kind may be for the type, once libstdc++'s are loaded if need be.
    fn reaches(&self, engine: &mut Engine, ty: &Type, kind: fn(&Interests) -> Reach) -> bool {
        let is_standard = is_standard(ty);
        if is_standard {
            let _ = self.enter(engine, |call| {
                autoload::run_deferred(call.session);
                Ok(())
            });
        }
        match kind(&self.0.interests()) {
            Reach::None => false,
            Reach::StandardLibrary => is_standard,
            Reach::All => true,
        }
    }

    /// Calls Python with values after `name`, for a value or for nothing.
    fn compute(
        &self,
        engine: &mut Engine,
        request: &str,
        name: &str,
        values: &[Value],
    ) -> Result<Option<Value>> {
        self.enter(engine, |call| {
            let handles: Vec<_> =
                values.iter().map(|value| call.give_value(value.clone())).collect();
            match self.0.call(call.session, request, json!([name, handles]))? {
                Json::Null => Ok(None),
                Json::Bool(_) => Ok(Some(Value::void())),
                result => call.operand(serde_json::from_value(result)?).map(Some),
            }
        })
    }
}

impl engine::Hooks for Hooks {
    fn should_stop(&self, engine: &mut Engine, id: BreakpointId) -> bool {
        let has_method = self.0.interests().stops.contains(&id.0);
        let ask = |call: &mut Call| {
            self.0
                .call(call.session, "should_stop", json!([id.0]))
                .inspect_err(|e| call.session.report(e))
        };
        !has_method || self.enter(engine, ask) != Ok(Json::Bool(false))
    }

    fn call_convenience(
        &self,
        engine: &mut Engine,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>> {
        if !self.0.is_running() {
            return Ok(None);
        }
        self.compute(engine, "call_function", name, arguments)
    }

    fn call_method(
        &self,
        engine: &mut Engine,
        object: &Value,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>> {
        if !self.reaches(engine, object.ty(), |interests| interests.xmethods) {
            return Ok(None);
        }
        self.compute(
            engine,
            "call_xmethod",
            name,
            &[std::slice::from_ref(object), arguments].concat(),
        )
    }

    fn type_alias(&self, engine: &mut Engine, ty: &Type) -> Option<String> {
        let ask =
            |call: &mut Call| self.0.call(call.session, "name_type", json!([call.give_type(ty)]));
        let name = self
            .reaches(engine, ty, |interests| interests.type_printers)
            .then(|| self.enter(engine, ask))?;
        Some(name.ok()?.as_str()?.into())
    }

    fn printer(&self, engine: &mut Engine, value: &Value) -> Result<Option<Rc<dyn Printer>>> {
        if !self.reaches(engine, value.ty(), |interests| interests.printers) {
            return Ok(None);
        }
        let found: Option<(u32, bool)> = self.enter(engine, |call| {
            let arguments = json!([
                call.give_value(value.clone()),
                call.give_type(value.ty()),
                self.0.dropped_printers.take()
            ]);
            Ok(serde_json::from_value(self.0.call(call.session, "find_printer", arguments)?)?)
        })?;
        let (hooks, incarnation) = (self.clone(), self.0.incarnation());
        Ok(found.map(|(key, has_children)| {
            Rc::new(Remote { hooks, incarnation, key, has_children }) as _
        }))
    }
}

impl Remote {
    fn ask<T>(
        &self,
        cx: &mut dyn Context,
        name: &str,
        argument: Json,
        convert: fn(&mut Call, Json) -> commands::Result<T>,
    ) -> Result<T> {
        let mut result = Err(Error::new("A pretty-printer cannot run here."));
        cx.with_owner(&mut |owner| {
            let Some(engine) = owner.downcast_mut() else { return };
            result = self.hooks.enter(engine, |call| {
                let answer = call.python.call_back(
                    self.incarnation,
                    call.session,
                    name,
                    json!([self.key, argument]),
                )?;
                convert(call, answer)
            });
        });
        result
    }
}

fn shown(call: &mut Call, printed: Printed) -> commands::Result<Shown> {
    Ok(match printed {
        Printed::Text(text) => Shown::Text(text),
        Printed::Value(operand) => Shown::Value(call.operand(operand)?),
        Printed::Lazy { address, element, length } => {
            let element = call.python.handles.borrow().ty(element).unwrap_or_else(Type::void);
            Shown::LazyString { address, element, length }
        }
    })
}

impl Printer for Remote {
    fn hint(&self, cx: &mut dyn Context) -> Option<Hint> {
        match self.ask(cx, "printer_hint", Json::Null, |_, hint| Ok(hint)).ok()?.as_str()? {
            "array" => Some(Hint::Array),
            "map" => Some(Hint::Map),
            "string" => Some(Hint::String),
            _ => None,
        }
    }

    fn summary(&self, cx: &mut dyn Context) -> Result<Option<Shown>> {
        self.ask(cx, "printer_summary", Json::Null, |call, answer| {
            serde_json::from_value::<Option<Printed>>(answer)?
                .map(|printed| shown(call, printed))
                .transpose()
        })
    }

    fn has_children(&self) -> bool {
        self.has_children
    }

    fn children(&self, cx: &mut dyn Context, limit: usize) -> Result<Vec<(String, Shown)>> {
        self.ask(cx, "printer_children", limit.min(u32::MAX as usize).into(), |call, answer| {
            let children: Vec<(String, Printed)> = serde_json::from_value(answer)?;
            children.into_iter().map(|(name, child)| Ok((name, shown(call, child)?))).collect()
        })
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if self.incarnation == self.hooks.0.incarnation() {
            self.hooks.0.dropped_printers.borrow_mut().push(self.key);
        }
    }
}
