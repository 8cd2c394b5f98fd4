//! `$_caller_is` and its kin, which let expressions ask about the stack.

use std::rc::Rc;

use engine::{Engine, Hooks};
use values::Value;

use crate::{Result, Session, Shell, bail};

type Function = fn(&mut Session, &[Value]) -> Result<Value>;

const FUNCTIONS: [(&str, Function); 4] = [
    ("_caller_is", |session, arguments| caller(session, arguments, false, false)),
    ("_caller_matches", |session, arguments| caller(session, arguments, false, true)),
    ("_any_caller_is", |session, arguments| caller(session, arguments, true, false)),
    ("_any_caller_matches", |session, arguments| caller(session, arguments, true, true)),
];

struct Functions(Rc<Shell>);

pub(crate) fn install(engine: &mut Engine, shell: &Rc<Shell>) {
    FUNCTIONS.iter().for_each(|(name, _)| engine.values.declare_function(name));
    engine.add_hooks(Rc::new(Functions(shell.clone())));
}

impl Hooks for Functions {
    fn call_convenience(
        &self,
        engine: &mut Engine,
        name: &str,
        arguments: &[Value],
    ) -> values::Result<Option<Value>> {
        let Some((_, function)) = FUNCTIONS.iter().find(|known| known.0 == name) else {
            return Ok(None);
        };
        let result = function(&mut Session::new(engine, self.0.clone()), arguments);
        result.map(Some).map_err(|error| values::Error::new(error.to_string()))
    }
}

/// Whether the function some frames up, or any as far as that, has a name or matches a pattern.
fn caller(
    session: &mut Session,
    arguments: &[Value],
    is_any: bool,
    is_pattern: bool,
) -> Result<Value> {
    let cx = &mut session.engine.context();
    let (wanted, depth) = match arguments {
        [name] => (name.to_text(cx)?, 1),
        [name, depth] => (name.to_text(cx)?, depth.to_integer(cx)?),
        _ => bail!("You must provide a name, and optionally a number of frames."),
    };
    let Ok(depth) = u32::try_from(depth).map(|depth| depth as usize) else {
        bail!("nframes must be >= 0")
    };
    let pattern = if is_pattern {
        regex::Regex::new(&format!("^(?:{wanted})"))
    } else {
        regex::Regex::new(&format!("^{}$", regex::escape(&wanted)))
    }?;
    let frames = session.engine.backtrace(session.engine.focus()?, depth + 1)?.frames;
    let mut names =
        frames.iter().skip(if is_any { 0 } else { depth }).filter_map(|frame| frame.name.as_ref());
    Ok(Value::int(names.any(|name| pattern.is_match(name)).into()))
}
