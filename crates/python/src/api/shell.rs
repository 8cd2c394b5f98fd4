//! Running commands, writing text, and the commands, settings and functions that scripts define.

use std::rc::Rc;

use commands::{
    Class, Command, Completions, Result, Session, Setting, SettingKind, SettingValue, Stream,
    complete, words,
};
use mi::scripted;
use serde_json::{Value as Json, json};

use super::{Call, raise, unknown};
use crate::bridge::Python;

impl Call<'_, '_> {
    /// In one of the engine's hooks, events must wait until the engine is done.
    pub(super) fn deliver_events(&mut self) {
        if self.python.hooks.get() == 0 {
            self.session.deliver_events();
        }
    }
}

pub fn serve(call: &mut Call, name: &str) -> Result<Json> {
    match name {
        "execute" => return execute(call),
        "write" => {
            call.session
                .shell
                .write(if call.get(0)? { Stream::Error } else { Stream::Output }, &call.text(1)?);
            call.session.check_interrupt()?;
        }
        "flush" => call.session.flush(),
        "read_line" => return Ok(json!(call.session.read_line(&call.text(0)?)?)),
        "dont_repeat" => call.session.dont_repeat(),
        "split" => return Ok(words::split_quoted(&call.text(0)?).into()),
        "language" => return Ok(values::Context::language(&mut call.context()).to_string().into()),
        "exit" => call.session.shell.request_exit(call.get(0)?),
        "parameter" => {
            let value = setting(call)?.value(call.session);
            return Ok(parameter_value(value));
        }
        "store_parameter" => {
            let (setting, text) = (setting(call)?, call.text(1)?);
            setting.store(match setting.kind() {
                SettingKind::Text | SettingKind::EscapedText | SettingKind::Filename => {
                    SettingValue::Text(text)
                }
                kind => kind.parse(call.session, &text)?,
            });
        }
        "add_command" => add_command(call)?,
        "define_mi_command" => define_mi_command(call)?,
        "add_parameter" => add_parameter(call)?,
        "add_function" => {
            let name = call.text(0)?;
            call.session.engine.values.declare_function(&name);
        }
        _ => return Err(unknown(name)),
    }
    Ok(Json::Null)
}

fn execute(call: &mut Call) -> Result<Json> {
    let (text, is_interactive, is_captured) = (call.text(0)?, call.get::<bool>(1)?, call.get(2)?);
    let is_in_hook = call.python.hooks.get() > 0;
    let run = |session: &mut Session| match text.trim().contains('\n') {
        _ if is_in_hook => session.execute_in_hook(&text),
        true => session.execute_script(&text),
        false => session.execute_as(&text, is_interactive),
    };
    let (result, output) = match is_captured {
        true => call.session.capture(run),
        false => (run(call.session), String::new()),
    };
    if call.session.shell.exit_status().is_some() {
        return Err(raise("Quitting", ""));
    }
    result.map(|()| output.into())
}

fn setting(call: &Call) -> Result<Rc<Setting>> {
    let name = call.text(0)?;
    call.session
        .shell
        .setting(&name)
        .ok_or_else(|| raise("RuntimeError", format!("Could not find parameter `{name}'.")))
}

fn parameter_value(value: SettingValue) -> Json {
    match value {
        SettingValue::Boolean(is_on) => is_on.into(),
        SettingValue::Auto | SettingValue::Unlimited => Json::Null,
        SettingValue::Integer(number) => number.into(),
        SettingValue::Text(text) => text.into(),
    }
}

/// The prefix words of a new command or setting must name a command already.
fn check_prefix(call: &Call, name: &str) -> Result<String> {
    let Some((prefix, last)) = name.rsplit_once(' ') else { return Ok(name.into()) };
    let found = call.session.shell.find(prefix);
    let found = found
        .map_err(|_| raise("RuntimeError", format!("Could not find command prefix {prefix}.")))?;
    Ok(format!("{} {last}", found.name()))
}

fn add_command(call: &mut Call) -> Result {
    let (key, name) = (call.get::<u32>(0)?, check_prefix(call, &call.text(1)?)?);
    let class = match call.text(2)?.as_str() {
        "RUNNING" => Class::Running,
        "DATA" => Class::Data,
        "STACK" => Class::Stack,
        "FILES" => Class::Files,
        "SUPPORT" => Class::Support,
        "STATUS" => Class::Status,
        "BREAKPOINTS" | "TRACEPOINTS" => Class::Breakpoints,
        "MAINTENANCE" => Class::Internals,
        "USER" => Class::UserDefined,
        "TUI" => Class::TextUserInterface,
        _ => Class::Obscure,
    };
    let (help, incarnation) = (call.text(3)?, call.python.incarnation());
    let invoke = move |session: &mut Session, arguments: &str| {
        let arguments = json!([key, arguments, session.is_interactive()]);
        Python::of(session).call_back(incarnation, session, "invoke_command", arguments).map(drop)
    };
    let complete = move |session: &mut Session, text: &str| {
        let word = text.rsplit(' ').next().unwrap_or_default();
        let answer = Python::of(session).call_back(
            incarnation,
            session,
            "complete_command",
            json!([key, text, word]),
        );
        completions(session, text, answer.unwrap_or_default())
    };
    call.session.shell.add(match call.get(4)? {
        true => Command::new(&name, class, invoke, &help).completer(complete),
        false => Command::prefix(&name, class, &help),
    });
    Ok(())
}

/// `answer` is a list of words, or the end of the name of one of GDB's `COMPLETE_` constants.
fn completions(session: &mut Session, text: &str, answer: Json) -> Completions {
    match answer.as_str() {
        Some("FILENAME") => complete::filename(session, text),
        Some("LOCATION") => complete::location(session, text),
        Some("COMMAND") => complete::command(session, text),
        Some("SYMBOL" | "EXPRESSION") => complete::expression(session, text),
        _ => Completions {
            start: text.rfind(' ').map_or(0, |space| space + 1),
            candidates: serde_json::from_value(answer).unwrap_or_default(),
        },
    }
}

fn define_mi_command(call: &mut Call) -> Result {
    let (name, incarnation) = (call.text(0)?, call.python.incarnation());
    let own_name = name.clone();
    let invoke = move |session: &mut Session, words: Vec<String>| -> Result<Vec<_>> {
        let (python, request) = (Python::of(session), json!([own_name, words]));
        let result = python.call_back(incarnation, session, "invoke_mi_command", request)?;
        Ok(serde_json::from_value(result)?)
    };
    let handler = call.get::<bool>(1)?.then(|| Rc::new(invoke) as scripted::Handler);
    scripted::define(&call.session.shell, &name, handler)
        .map_err(|error| raise("RuntimeError", error.to_string()))
}

fn add_parameter(call: &mut Call) -> Result {
    let (key, name, help) = (call.get::<u32>(0)?, call.text(1)?, call.text(3)?);
    let number =
        |range| Setting::new(&name, SettingKind::Integer(range), SettingValue::Integer(0), &help);
    let setting = match call.text(2)?.as_str() {
        "BOOLEAN" => Setting::boolean(&name, false, &help),
        "AUTO_BOOLEAN" => Setting::auto_boolean(&name, &help),
        "UINTEGER" | "INTEGER" => Setting::new(
            &name,
            SettingKind::Limit { unlimited_as: 0 },
            SettingValue::Unlimited,
            &help,
        ),
        "ZINTEGER" => number(i32::MIN.into()..=i32::MAX.into()),
        "ZUINTEGER" => number(0..=u32::MAX.into()),
        "ZUINTEGER_UNLIMITED" => Setting::limit_from_zero(&name, 0, &help),
        "STRING" => {
            Setting::new(&name, SettingKind::EscapedText, SettingValue::Text(String::new()), &help)
        }
        "FILENAME" | "OPTIONAL_FILENAME" => Setting::filename(&name, "", &help),
        "ENUM" => {
            let choices: Vec<String> = call.get(4)?;
            let choices: Vec<_> = choices.iter().map(String::as_str).collect();
            Setting::choice(&name, &choices, choices.first().copied().unwrap_or_default(), &help)
        }
        _ => Setting::text(&name, "", &help),
    };
    let incarnation = call.python.incarnation();
    let changed = move |session: &mut Session, _: &SettingValue| {
        Python::of(session)
            .call_back(incarnation, session, "parameter_changed", json!([key]))
            .map(drop)
    };
    let show = move |session: &mut Session, value: &SettingValue| match Python::of(session)
        .call_back(incarnation, session, "show_parameter", json!([key, value.to_string()]))
    {
        Ok(text) => text.as_str().unwrap_or_default().into(),
        Err(error) => error.to_string(),
    };
    call.session.shell.add_setting(setting.on_change(changed).shows_with(show));
    Ok(())
}
