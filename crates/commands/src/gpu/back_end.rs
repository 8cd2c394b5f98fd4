//! Which GPU programs run on, and how exactly it reports faults.

use engine::{BackEnd, Engine, Installation};
use machine::gpu::Fault;
use target::Precision;

use crate::{Class, Command, Session, Setting, SettingValue, Shell, outln};

pub(super) fn register(shell: &Shell) {
    let help = "the GPU that the next program uses.\n\
                sim: the simulated one. hardware: a physical one. auto: a physical one if it can be debugged.";
    let read = |session: &Session| {
        let chosen = BackEnd::ALL.into_iter().find(|it| it.0 == session.engine.settings.back_end);
        SettingValue::Text(chosen.map_or("", |it| it.1).into())
    };
    shell.add_setting(
        Setting::choice("device", &BackEnd::ALL.map(|it| it.1), "auto", help)
            .read_with(read)
            .shows_with(|session, _| describe_back_end(session.engine))
            .on_change(|session, value| {
                session.engine.settings.back_end = value.to_string().parse().unwrap_or_default();
                Ok(())
            }),
    );
    shell.add(Command::prefix("set amdgpu", Class::Gpu, "Set how the GPU reports faults."));
    let precise = |name, what: Precision, faults| {
        let help = format!(
            "whether {faults} must stop at the exact instruction.\nOn the simulator they always do."
        );
        let show = move |session: &mut Session, value: &SettingValue| {
            let effect = if session.engine.is_precise(what) { "enabled" } else { "disabled" };
            format!("AMDGPU precise {} reporting is {value} (currently {effect}).", what.subject())
        };
        shell.add_setting(Setting::boolean(name, false, &help).shows_with(show).on_change(
            move |session, value| {
                session.engine.set_precise(what, value.is_on());
                Ok(())
            },
        ));
    };
    precise("amdgpu precise-memory", Precision::Memory, "memory faults");
    precise("amdgpu precise-alu-exceptions", Precision::Arithmetic, "arithmetic exceptions");
    let version = |session: &mut Session, _: &str| {
        match Installation::find() {
            Ok(it) => {
                outln!(session, "ROCdbgapi {}\nLoaded from `{}'", it.version, it.path.display())
            }
            Err(why) => outln!(session, "AMD's debugger library is not loaded: {why}"),
        }
        Ok(())
    };
    let help = "Show the version of AMD's debugger library, which only a physical GPU needs.";
    shell.add(Command::new("show amdgpu version", Class::Gpu, version, help));
}

/// One sentence that says which GPU the next program will use.
pub fn describe_back_end(engine: &Engine) -> String {
    match engine.hardware_chip() {
        Ok(Some(chip)) => format!("Programs run on this machine's {chip}."),
        Ok(None) => "Programs run on the simulated GPU.".into(),
        Err(error) => error.to_string(),
    }
}

pub fn warn_if_imprecise(session: &mut Session, fault: &Fault) {
    let (what, text) = match fault {
        Fault::Unlocated(_) => (
            Precision::Memory,
            "memory violation signal reporting is not enabled, reported\n\
             location may not be accurate.  See \"show amdgpu precise-memory\".",
        ),
        Fault::Arithmetic { .. } => (
            Precision::Arithmetic,
            "ALU exception reporting is not enabled, reported location\n\
             may not be accurate.  See \"show amdgpu precise-alu-exceptions\".",
        ),
        _ => return,
    };
    if session.engine.is_on_hardware() && !session.engine.is_precise(what) {
        outln!(session, "Warning: precise {text}");
    }
}

pub fn warn_of_late_watch(session: &Session) {
    let mut hits = session.engine.last_stop().into_iter().flat_map(|stop| stop.hits());
    if hits.any(|hit| hit.breakpoint.hardware) && !session.engine.is_precise(Precision::Memory) {
        outln!(
            session,
            "Warning: precise memory signal reporting is not enabled, watchpoint stop\n\
             location may not be accurate.  See \"show amdgpu precise-memory\"."
        );
    }
}
