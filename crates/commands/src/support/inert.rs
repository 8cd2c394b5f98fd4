//! GDB's settings that have nothing to act on here. Init files and editors set them all the same.

use crate::{Class, Command, Setting, SettingKind, SettingValue, Shell};

/// Each has its name, the values that change nothing here with the default first, and its help.
#[rustfmt::skip]
const CHOICES: [(&str, &[&str], &str); 6] = [
    ("print vtbl", &["off", "on"], "nothing: \"info vtbl\" lists an object's virtual functions."),
    ("print entry-values", &["no", "default"], "nothing: frames show only the present values of arguments."),
    ("demangle-style", &["auto", "gnu-v3"], "the style of mangled names, of which there is one."),
    ("cp-abi", &["auto", "gnu-v3"], "the C++ ABI, of which there is one."),
    ("opaque-type-resolution", &["on"], "whether declared types are completed, as they always are."),
    ("index-cache enabled", &["off", "on"], "nothing: symbols are found without an index."),
];

pub(super) fn register(shell: &Shell) {
    let help = |reason: &str| format!("a value that only GDB uses.\nIt changes nothing: {reason}.");
    let switch = |name, default, reason| Setting::boolean(name, default, &help(reason));
    let choice =
        |name, choices: &[&str], reason| Setting::choice(name, choices, choices[0], &help(reason));
    let limit = SettingKind::Limit { unlimited_as: -1 };
    let settings = [
        switch("auto-solib-add", true, "a library's symbols are read as they are needed")
            .shows("Autoloading of shared library symbols is {}."),
        switch("backtrace past-entry", false, "a stack ends at the entry point")
            .shows("Whether backtraces should continue past the entry point is {}."),
        switch("breakpoint always-inserted", false, "breakpoints always stay in the program")
            .shows("Always inserted breakpoint mode is {}."),
        switch("breakpoint auto-hw", true, "no breakpoint needs a debug register")
            .shows("Automatic usage of hardware breakpoints is {}."),
        choice(
            "breakpoint condition-evaluation",
            &["auto", "host", "target"],
            "the debugger evaluates conditions",
        )
        .shows("Breakpoint condition evaluation mode is {}."),
        switch("code-cache", true, "memory is read afresh")
            .shows("Cache use for code accesses is {}."),
        switch("stack-cache", true, "memory is read afresh")
            .shows("Cache use for stack accesses is {}."),
        Setting::integer(
            "complaints",
            0,
            &help("bad debug information shows in the value that needs it"),
        )
        .shows("Max number of complaints about incorrect symbols is {}."),
        Setting::filename("data-directory", "", &help("all of wavedbg's data is in its binary"))
            .shows("GDB's data directory is \"{}\"."),
        choice("follow-exec-mode", &["same", "new"], "there is one inferior")
            .shows("Follow exec mode is \"{}\"."),
        switch("schedule-multiple", false, "there is one inferior")
            .shows("Resuming the execution of threads of all processes is {}."),
        choice("target-wide-charset", &["auto", "UTF-32"], "a character's size tells its encoding")
            .shows("The target wide character set is \"{}; currently UTF-32\"."),
        switch("logging debugredirect", false, "there is no debug output")
            .shows("Whether debug output goes only to the log file is {}."),
        choice("print symbol-loading", &["full", "brief", "off"], "libraries load silently")
            .shows("Printing of symbol loading messages is \"{}\"."),
        Setting::new(
            "remotetimeout",
            limit,
            SettingValue::Integer(2),
            &help("there are no remote targets"),
        )
        .shows("Timeout limit to wait for target to respond is {}."),
        choice("multiple-symbols", &["all"], "a name that several functions have means them all")
            .shows("How the debugger handles ambiguities in expressions is \"{}\"."),
        choice("debuginfod enabled", &["off", "on", "ask"], "nothing is downloaded")
            .shows("Debuginfod functionality is currently set to \"{}\"."),
        switch("auto-load local-gdbinit", false, "the working directory's .gdbinit is never read"),
        switch("auto-load gdb-scripts", false, "only Python scripts come with programs"),
        switch("exec-done-display", false, "a background command's end is its stop"),
        switch("history expansion", false, "! is an operator"),
        switch("mem inaccessible-by-default", true, "there are no memory regions"),
        Setting::integer("tui tab-width", 8, &help("the source pane has one layout")),
        switch("range-stepping", true, "there are no remote targets"),
        switch("record full stop-at-limit", false, "\"set history-budget\" limits history"),
        switch("remotecache", false, "there are no remote targets"),
        switch("style sources", false, "source text is not highlighted"),
        switch("trust-readonly-sections", false, "memory is read afresh"),
        switch("tui compact-source", false, "the source pane has one layout"),
        choice("tui border-kind", &["acs", "ascii", "space"], "the panes have one kind of border"),
        choice("check range", &["auto", "off"], "C has no range checks"),
        choice("case-sensitive", &["auto", "on"], "C's names are case-sensitive"),
        choice("annotate", &["0"], "there are no annotations"),
        choice("osabi", &["auto", "GNU/Linux"], "the system is always Linux"),
        choice(
            "exec-file-mismatch",
            &["ask", "warn", "off"],
            "attach takes the process's own file",
        ),
        Setting::filename("index-cache directory", "", &help("symbols are found without an index")),
        Setting::filename("libthread-db-search-path", "", &help("libthread_db is not used")),
        switch("verbose", false, "there is no more to say").shows("Verbosity is {}."),
    ];
    let help = "Do nothing: symbols are found without an index.";
    shell.add(Command::new("save gdb-index", Class::Files, |_, _| Ok(()), help));
    settings.into_iter().for_each(|setting| shell.add_setting(setting));
    for (name, choices, help) in CHOICES {
        shell.add_setting(Setting::choice(name, choices, choices[0], help));
    }
}
