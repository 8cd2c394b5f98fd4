//! The console's commands and settings that concern MI.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::rc::Rc;

use commands::{Class, Command, Error, Result, Session, Setting, Shell, bail, outln, words};

use crate::channel::Channel;
use crate::interface::{Interface, error_fields};
use crate::notify::Notifier;
use crate::{connect, describe, record, request, version_of};

/// Adds the console commands that concern MI.
pub fn register(shell: &Shell) {
    let setting =
        Setting::boolean("mi-async", false, "whether MI takes commands while the program runs.");
    shell.add_setting(setting.shows("Whether MI is in asynchronous mode is {}."));
    shell.add_setting_alias("target-async", "mi-async");
    let help = "Open a machine interface on another terminal.\nUsage: new-ui mi[2|3|4] TTY";
    shell.add(Command::new("new-ui", Class::Support, new_ui, help).no_repeat());
    let help = "Run commands of the console or of the machine interface.\n\
                Usage: interpreter-exec console|mi[2|3|4] COMMAND...";
    shell.add(Command::new("interpreter-exec", Class::Support, interpret, help).no_repeat());
}

fn new_ui(session: &mut Session, arguments: &str) -> Result {
    let [interpreter, path] = &words::split_quoted(arguments)[..] else {
        bail!("Usage: new-ui INTERPRETER TTY")
    };
    let Some(version) = version_of(interpreter) else {
        bail!("Interpreter `{interpreter}' unrecognized")
    };
    let no_control = rustix::fs::OFlags::NOCTTY.bits() as i32;
    let terminal = File::options().read(true).write(true).custom_flags(no_control).open(path);
    let terminal = terminal.map_err(|error| Error::file("opening terminal failed", &error))?;
    let mi = Rc::new(Interface::new(version, Channel::new(terminal.try_clone()?, terminal)));
    connect(session, Notifier { mi: mi.clone(), has_console: false });
    mi.channel.prompt();
    session.shell.add_peer(mi);
    outln!(session, "New UI allocated");
    Ok(())
}

/// Holds the variable objects that `interpreter-exec` makes.
#[derive(Default)]
struct Clientless(Option<Rc<Interface>>);

fn interpret(session: &mut Session, arguments: &str) -> Result {
    let words = words::split_quoted(arguments);
    let [interpreter, lines @ ..] = &words[..] else {
        bail!("Usage: interpreter-exec INTERPRETER COMMAND...")
    };
    if interpreter == "console" {
        return lines.iter().try_for_each(|line| session.execute(line));
    }
    let Some(version) = version_of(interpreter) else {
        bail!("Could not find interpreter \"{interpreter}\".")
    };
    let nowhere = || File::options().read(true).write(true).open("/dev/null");
    let fresh = Rc::new(Interface::new(version, Channel::new(nowhere()?, nowhere()?)));
    let mi = session.shell.state::<Clientless>().borrow_mut().0.get_or_insert(fresh).clone();
    mi.dialect.set(describe::Dialect::of(version));
    for line in lines {
        let (token, command) = request::split_token(line);
        let result = match command.strip_prefix('-') {
            Some(request) => mi.run_operation(session, request),
            None => session.execute(command).map(|()| record::Fields::default()),
        };
        match result.and_then(|fields| session.wait().map(|()| fields)) {
            Ok(fields) => outln!(session, "{token}^done{fields}"),
            Err(error) => outln!(session, "{token}^error{}", error_fields(&error)),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_outside_ascii_comes_back_as_it_was_sent() {
        let mut engine = engine::Engine::default();
        let mut session = Session::start(&mut engine);
        let line = r#"mi '-environment-directory "/caf\\303\\251"'"#;
        let (result, output) = session.capture(|session| interpret(session, line));
        result.unwrap();
        assert_eq!(output, "^done,source-path=\"/caf\\303\\251:$cdir:$cwd\"\n");
    }
}
