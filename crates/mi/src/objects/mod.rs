//! Variable objects: named expressions, with their parts, whose changes a client can ask for.

mod children;
mod object;

use commands::{Result, Session, bail};
use engine::{Engine, Focus, FrameId, ThreadId, ThreadState};
use symbols::Scope;
use values::{Context, Expression, Value};

pub use object::{Change, Object, Presence, Report};

#[derive(Default)]
pub struct Objects {
    /// In order of creation.
    roots: Vec<Root>,
    generated_names: u32,
    pub uses_printers: bool,
}

struct Root {
    object: Object,
    binding: Binding,
    /// As of the last update.
    is_in_scope: bool,
}

/// Where a root's expression is evaluated.
enum Binding {
    /// It needs no frame, only the scope that it was made in.
    Global(Scope),
    /// In the selected frame, whichever that is.
    Floating,
    Frame {
        focus: Focus,
        id: FrameId,
        expression: Expression,
    },
}

/// The thread that an object belongs to, and its lane if it is a wave.
#[derive(Clone, Copy)]
pub struct Owner {
    pub thread: ThreadId,
    pub lane: Option<u32>,
}

impl Objects {
    /// `None` if the text is no expression.
    pub fn create(
        &mut self,
        session: &mut Session,
        name: Option<String>,
        text: &str,
        focus: Option<Focus>,
        is_floating: bool,
    ) -> Result<Option<&Object>> {
        let name = name.unwrap_or_else(|| {
            self.generated_names += 1;
            format!("var{}", self.generated_names)
        });
        if self.find(&name).is_ok() {
            bail!("Duplicate variable object name");
        }
        let Ok(expression) = Expression::parse(&mut context(session.engine, focus), text) else {
            return Ok(None);
        };
        if expression.as_type().is_some() {
            session.report("Attempt to use a type name as an expression.");
            return Ok(None);
        }
        let needs_frame =
            !is_floating && (expression.block().is_some() || expression.uses_registers());
        let frame =
            focus.filter(|_| needs_frame).map(|focus| session.engine.frame(focus)).transpose()?;
        let owner = frame.as_ref().map(|frame| Owner {
            thread: frame.focus.thread,
            lane: (frame.architecture.wave_size() > 1).then_some(frame.focus.lane),
        });

        let cx = &mut context(session.engine, focus);
        let value = expression.evaluate(cx).ok();
        let ty = value
            .as_ref()
            .map_or_else(|| expression.evaluate_type(cx), |value| Ok(value.ty().clone()))?;
        let mut object = Object::root(name, text, ty, cx.language(), owner, self.uses_printers);
        object.take_value(cx, value);
        let binding = match frame {
            Some(frame) => Binding::Frame { focus: frame.focus, id: frame.id, expression },
            None if is_floating => Binding::Floating,
            None => Binding::Global(cx.scope()),
        };
        let is_in_scope = object.value.is_some();
        self.roots.push(Root { object, binding, is_in_scope });
        Ok(self.roots.last().map(|root| &root.object))
    }

    fn root_of(&mut self, name: &str) -> Result<&mut Root> {
        let index = self.roots.iter_mut().position(|root| root.object.descendant(name).is_some());
        index.map(|index| &mut self.roots[index]).ok_or_else(not_found)
    }

    pub fn find(&mut self, name: &str) -> Result<&mut Object> {
        self.root_of(name)?.object.descendant(name).ok_or_else(not_found)
    }

    pub fn remove(&mut self, name: &str) {
        self.roots.retain(|root| root.object.name != name);
        self.roots.iter_mut().for_each(|root| root.object.remove_descendant(name));
    }

    /// Works on an object in the lane and frame that it belongs to, if they are still there.
    pub fn within<T>(
        &mut self,
        session: &mut Session,
        name: &str,
        work: impl FnOnce(&mut dyn Context, &mut Object) -> Result<T>,
    ) -> Result<T> {
        let focus = self.root_of(name)?.frame(session.engine);
        work(&mut context(session.engine, focus), self.find(name)?)
    }

    /// Brings the named object up to date, or with `*` all that are not frozen, or with `@` all
    /// of those that float.
    pub fn update(&mut self, session: &mut Session, name: &str, report: Report) -> Result {
        if !matches!(name, "*" | "@") {
            return self.update_one(session, name, report);
        }
        for root in self.roots.iter_mut().rev() {
            let is_wanted = name == "*" || matches!(root.binding, Binding::Floating);
            if is_wanted && !root.object.is_frozen && !root.is_running(session.engine) {
                root.update(session.engine, report);
            }
        }
        Ok(())
    }

    fn update_one(&mut self, session: &mut Session, name: &str, report: Report) -> Result {
        let root = self.root_of(name)?;
        if root.object.name == name {
            root.update(session.engine, report);
            return Ok(());
        }
        let focus = root.frame(session.engine);
        root.object.update_descendant(&mut context(session.engine, focus), name, report);
        Ok(())
    }
}

impl Root {
    /// Where its frame is now.
    fn frame(&self, engine: &mut Engine) -> Option<Focus> {
        let Binding::Frame { focus, id, .. } = self.binding else { return None };
        engine.find_frame(focus.at_level(0), id)
    }

    fn is_running(&self, engine: &mut Engine) -> bool {
        let thread = self
            .object
            .owner
            .map(|owner| owner.thread)
            .or(engine.selection().map(|focus| focus.thread));
        thread.is_some_and(|id| {
            engine.thread(id).is_ok_and(|thread| thread.state == ThreadState::Running)
        })
    }

    fn evaluate(
        &self,
        engine: &mut Engine,
        focus: Option<Focus>,
    ) -> std::result::Result<Value, Presence> {
        let reparsed;
        let expression = match &self.binding {
            Binding::Frame { expression, .. } => {
                let frame =
                    focus.and_then(|focus| engine.frame(focus).ok()).ok_or(Presence::OutOfScope)?;
                Some(expression)
                    .filter(|it| it.block().is_none_or(|block| block.contains(frame.lookup_pc)))
                    .ok_or(Presence::OutOfScope)?
            }
            // Parsed again, since the program may have moved or changed.
            Binding::Global(scope) => {
                reparsed = Expression::parse_in(&mut engine.context(), &self.object.label, scope)
                    .map_err(|_| Presence::Invalid)?;
                &reparsed
            }
            Binding::Floating => {
                reparsed = Expression::parse(&mut engine.context(), &self.object.label)
                    .map_err(|_| Presence::OutOfScope)?;
                &reparsed
            }
        };
        expression.evaluate(&mut context(engine, focus)).map_err(|_| Presence::OutOfScope)
    }

    fn update(&mut self, engine: &mut Engine, report: Report) {
        let focus = self.frame(engine);
        let value = self.evaluate(engine, focus);
        let was_in_scope = std::mem::replace(&mut self.is_in_scope, value.is_ok());
        let cx = &mut context(engine, focus);
        match value {
            Ok(value) => self.object.update(cx, Some(value), report),
            Err(presence) => {
                self.object.take_value(cx, None);
                if was_in_scope || presence == Presence::Invalid {
                    report(&self.object, Change { presence, ..Change::default() });
                }
            }
        }
    }
}

fn context(engine: &mut Engine, focus: Option<Focus>) -> engine::Context<'_> {
    match focus {
        Some(focus) => engine.context_at(focus),
        None => engine.context(),
    }
}

fn not_found() -> commands::Error {
    commands::Error::new("Variable object not found")
}
