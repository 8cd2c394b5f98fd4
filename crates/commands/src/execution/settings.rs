//! Settings of how the program runs.

use engine::{SchedulerLocking, Settings};

use crate::{Class, Command, Setting, SettingValue, Shell, bail};

pub(super) fn register(shell: &Shell) {
    register_switches(shell);
    shell.add_setting(
        Setting::boolean("non-stop", false, "whether the other threads run on when one stops.")
            .shows("Controlling the inferior in non-stop mode is {}.")
            .on_change(|session, value| {
                if session.engine.is_live() {
                    bail!("Cannot change this setting while the inferior is running.");
                }
                session.engine.settings.non_stop = value.is_on();
                Ok(())
            }),
    );
    let help = "which threads run when one is resumed.\n\
                on: only that thread, and no new wave starts. step: the same, but only during steps.\n\
                off and replay: all of them.";
    shell.add_setting(
        Setting::choice("scheduler-locking", &["off", "on", "replay", "step"], "replay", help)
            .shows("Mode for locking scheduler during execution is \"{}\".")
            .on_change(|session, value| {
                session.engine.settings.scheduler_locking = match value.to_string().as_str() {
                    "off" => SchedulerLocking::Off,
                    "on" => SchedulerLocking::On,
                    "step" => SchedulerLocking::Step,
                    _ => SchedulerLocking::Replay,
                };
                Ok(())
            }),
    );
    shell.add_setting(
        Setting::integer(
            "stop-on-solib-events",
            0,
            "whether loading a library or GPU code stops the program.",
        )
        .shows("Stopping for shared library events is {}.")
        .on_change(|session, value| {
            session.engine.settings.stop_on_library_events = *value != SettingValue::Integer(0);
            Ok(())
        }),
    );
    let help = "which way steps, \"continue\" and \"finish\" go.";
    shell.add_setting(
        Setting::choice("exec-direction", &["forward", "reverse"], "forward", help).shows_with(
            |_, value| if value.to_string() == "reverse" { "Reverse." } else { "Forward." }.into(),
        ),
    );
    let help = "whether a breakpoint is stepped over out of line.\n\
                Either way, no other thread can miss the breakpoint meanwhile.";
    shell.add_setting(
        Setting::auto_boolean("displaced-stepping", help).shows(
            "Debugger's willingness to use displaced stepping to step over breakpoints is {}.",
        ),
    );
    let help = "which process is debugged after a fork.\nThe other one runs on by itself.";
    shell.add_setting(
        Setting::choice("follow-fork-mode", &["child", "parent"], "parent", help)
            .shows("Debugger response to a program call of fork or vfork is \"{}\".")
            .on_change(|session, value| {
                session.engine.settings.follow_children = value.to_string() == "child";
                Ok(())
            }),
    );
    register_fixed(shell);
    for (name, help, sentence) in [
        (
            "print finish",
            "whether \"finish\" prints the function's result.",
            "Printing of return value after `finish' is {}.",
        ),
        (
            "print thread-events",
            "whether host threads are announced as they begin and end.",
            "Printing of thread events is {}.",
        ),
        (
            "print inferior-events",
            "whether forks and the program's end are announced.",
            "Printing of inferior events is {}.",
        ),
    ] {
        shell.add_setting(Setting::boolean(name, true, help).shows(sentence));
    }
}

fn register_switches(shell: &Shell) {
    let switch = |name, default, help, sentence, apply: fn(&mut Settings, bool)| {
        Setting::boolean(name, default, help).shows(sentence).on_change(move |session, value| {
            apply(&mut session.engine.settings, value.is_on());
            Ok(())
        })
    };
    shell.add_setting(switch(
        "step-mode",
        false,
        "whether a step stops in a function that has no line information.",
        "Mode of the step operation is {}.",
        |settings, is_on| settings.step_into_undebuggable = is_on,
    ));
    shell.add_setting(switch(
        "disable-randomization",
        true,
        "whether the program has the same addresses in every run.",
        "Disabling randomization of debuggee's virtual address space is {}.",
        |settings, is_on| settings.launch.randomize_addresses = !is_on,
    ));
    shell.add_setting(switch(
        "unwindonsignal",
        false,
        "whether a function that an expression calls is abandoned when it gets a signal.",
        "Unwinding of stack if a signal is received while in a call dummy is {}.",
        |settings, is_on| settings.unwind_on_signal = is_on,
    ));
    shell.add_setting(switch(
        "unwind-on-terminating-exception",
        true,
        "whether a function that an expression calls is abandoned when an exception leaves it.",
        "Unwind stack if a C++ exception is unhandled while in a call dummy is {}.",
        |settings, is_on| settings.unwind_on_exception = is_on,
    ));
    shell.add_setting(switch(
        "startup-with-shell",
        true,
        "whether a shell expands the program's arguments.",
        "Use of shell to start subprocesses is {}.",
        |settings, is_on| settings.launch.has_plain_arguments = !is_on,
    ));
    let set_divergence = |session: &mut crate::Session, word: &str| {
        let Some(is_on) = crate::words::boolean(word).or(word.is_empty().then_some(true)) else {
            bail!("\"on\" or \"off\" expected.");
        };
        session.engine.settings.lane_divergence = is_on;
        Ok(())
    };
    let show_divergence = |session: &mut crate::Session, _: &str| {
        let state = SettingValue::Boolean(session.engine.settings.lane_divergence);
        crate::outln!(session, "Lane divergence support is {state}.");
        Ok(())
    };
    let help = "whether steps and breakpoints pass over code in which the lanes are inactive.";
    shell.add(Command::new(
        "maintenance set lane-divergence-support",
        Class::Internals,
        set_divergence,
        &format!("Set {help}"),
    ));
    shell.add(Command::new(
        "maintenance show lane-divergence-support",
        Class::Internals,
        show_divergence,
        &format!("Show {help}"),
    ));
}

/// Scripts set this, and only GDB's default is on offer.
fn register_fixed(shell: &Shell) {
    let help = "whether the other process runs on by itself after a fork.";
    let setting = Setting::boolean("detach-on-fork", true, help)
        .shows("Whether gdb will detach the child of a fork is {}.");
    shell.add_setting(setting.on_change(|_, value| match value.is_on() {
        true => Ok(()),
        false => bail!(
            "Only one process is debugged, and the other runs on by itself. Attach a second wavedbg to it."
        ),
    }));
}
