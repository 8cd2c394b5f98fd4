//! The MI commands that scripts define.

use std::collections::HashMap;
use std::rc::Rc;

use commands::{Result, Session, Shell, bail};

use super::{Call, Operation, operation};
use crate::record::{Fields, Item, list, quoted};

/// A part of a scripted command's result.
#[derive(serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Text(String),
    List(Vec<Reply>),
    Tuple(Vec<(String, Reply)>),
}

/// Takes the arguments, and gives the fields of the result record.
pub type Handler = Rc<dyn Fn(&mut Session, Vec<String>) -> Result<Vec<(String, Reply)>>>;

#[derive(Default)]
struct Scripted(HashMap<String, Handler>);

/// Defines, replaces or with `None` removes a command, whose `name` has no leading dash.
pub fn define(shell: &Shell, name: &str, handler: Option<Handler>) -> Result {
    if super::built_in(name).is_some() {
        bail!("unable to add command, name is already in use");
    }
    let scripted = shell.state::<Scripted>();
    match handler {
        Some(handler) => scripted.borrow_mut().0.insert(name.into(), handler),
        None => scripted.borrow_mut().0.remove(name),
    };
    Ok(())
}

pub(super) fn find(shell: &Shell, name: &str) -> Option<&'static Operation> {
    const ANY: &Operation = &operation("", run);
    shell.state::<Scripted>().borrow().0.contains_key(name).then_some(ANY)
}

fn run(call: &mut Call) -> Result<Fields> {
    let handler = call.session.shell.state::<Scripted>().borrow().0[call.request.operation].clone();
    fields(handler(call.session, call.request.arguments()?.words)?)
}

fn fields(members: Vec<(String, Reply)>) -> Result<Fields> {
    members.into_iter().try_fold(Fields::default(), |fields, (name, reply)| {
        // A name is written without quotes, so it must not be able to pass for syntax.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_plain) {
            bail!("Error occurred in Python: Invalid key in MI result: {name}");
        }
        Ok(fields.item(&name, item(reply)?))
    })
}

fn item(reply: Reply) -> Result<Item> {
    Ok(match reply {
        Reply::Text(text) => quoted(text),
        Reply::List(all) => list(all.into_iter().map(item).collect::<Result<Vec<_>>>()?),
        Reply::Tuple(members) => fields(members)?.tuple(),
    })
}
