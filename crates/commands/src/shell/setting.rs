//! Typed settings, each with a `set` and a `show` command.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use crate::{Class, Command, Completions, Result, Session, Shell, bail, complete, outln, words};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingKind {
    Boolean,
    /// On, off or `auto`.
    AutoBoolean,
    /// A number in a range.
    Integer(std::ops::RangeInclusive<i64>),
    /// A count or `unlimited`, which is also written as `unlimited_as`: 0 or -1.
    Limit {
        unlimited_as: i64,
    },
    Choice(Vec<String>),
    /// Text, taken as it is.
    Text,
    /// Text in which backslash escapes count.
    EscapedText,
    Filename,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingValue {
    Boolean(bool),
    Auto,
    Integer(i64),
    Unlimited,
    Text(String),
}

impl SettingValue {
    pub fn is_on(&self) -> bool {
        *self == Self::Boolean(true)
    }

    /// The number, or `None` for `unlimited`.
    pub fn limit(&self) -> Option<usize> {
        match *self {
            Self::Integer(number) => usize::try_from(number).ok(),
            _ => None,
        }
    }
}

impl fmt::Display for SettingValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Boolean(on) => f.write_str(if *on { "on" } else { "off" }),
            Self::Auto => f.write_str("auto"),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Unlimited => f.write_str("unlimited"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

type OnChange = Box<dyn Fn(&mut Session, &SettingValue) -> Result>;
type Describe = Box<dyn Fn(&mut Session, &SettingValue) -> String>;

pub struct Setting {
    name: String,
    kind: SettingKind,
    value: RefCell<SettingValue>,
    help: String,
    describe: Option<Describe>,
    on_change: Option<OnChange>,
    read: Option<fn(&Session) -> SettingValue>,
}

/// In each constructor, `name` is what follows `set`, and the first line of `help` is what
/// follows "Set" or "Show": `whether structures print one member a line.`
impl Setting {
    pub fn new(name: &str, kind: SettingKind, default: SettingValue, help: &str) -> Self {
        let (name, value, help) = (name.into(), RefCell::new(default), help.into());
        Self { name, kind, value, help, describe: None, on_change: None, read: None }
    }

    pub fn boolean(name: &str, default: bool, help: &str) -> Self {
        Self::new(name, SettingKind::Boolean, SettingValue::Boolean(default), help)
    }

    pub fn auto_boolean(name: &str, help: &str) -> Self {
        Self::new(name, SettingKind::AutoBoolean, SettingValue::Auto, help)
    }

    /// A number from 0 up.
    pub fn integer(name: &str, default: u32, help: &str) -> Self {
        let kind = SettingKind::Integer(0..=u32::MAX.into());
        Self::new(name, kind, SettingValue::Integer(default.into()), help)
    }

    /// A count for which 0 means `unlimited`.
    pub fn limit(name: &str, default: u32, help: &str) -> Self {
        let value = if default == 0 {
            SettingValue::Unlimited
        } else {
            SettingValue::Integer(default.into())
        };
        Self::new(name, SettingKind::Limit { unlimited_as: 0 }, value, help)
    }

    /// A count for which 0 is itself, and -1 means `unlimited`.
    pub fn limit_from_zero(name: &str, default: u32, help: &str) -> Self {
        let kind = SettingKind::Limit { unlimited_as: -1 };
        Self::new(name, kind, SettingValue::Integer(default.into()), help)
    }

    pub fn choice(name: &str, choices: &[&str], default: &str, help: &str) -> Self {
        let kind = SettingKind::Choice(choices.iter().map(|&choice| choice.into()).collect());
        Self::new(name, kind, SettingValue::Text(default.into()), help)
    }

    pub fn text(name: &str, default: &str, help: &str) -> Self {
        Self::new(name, SettingKind::Text, SettingValue::Text(default.into()), help)
    }

    pub fn filename(name: &str, default: &str, help: &str) -> Self {
        Self::new(name, SettingKind::Filename, SettingValue::Text(default.into()), help)
    }

    /// The sentence that `show` prints, with `{}` for the value.
    #[must_use]
    pub fn shows(self, sentence: &'static str) -> Self {
        self.shows_with(move |_, value| sentence.replace("{}", &value.to_string()))
    }

    #[must_use]
    pub fn shows_with(
        mut self,
        describe: impl Fn(&mut Session, &SettingValue) -> String + 'static,
    ) -> Self {
        self.describe = Some(Box::new(describe));
        self
    }

    /// Runs after the value is stored. An error puts the old value back.
    #[must_use]
    pub fn on_change(
        mut self,
        apply: impl Fn(&mut Session, &SettingValue) -> Result + 'static,
    ) -> Self {
        self.on_change = Some(Box::new(apply));
        self
    }

    /// For a value that lives elsewhere and can change without `set`.
    #[must_use]
    pub fn read_with(mut self, read: fn(&Session) -> SettingValue) -> Self {
        self.read = Some(read);
        self
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn kind(&self) -> &SettingKind {
        &self.kind
    }

    pub fn value(&self, session: &Session) -> SettingValue {
        self.read.map_or_else(|| self.value.borrow().clone(), |read| read(session))
    }

    /// Stores a value without running `on_change` or telling the listeners.
    pub fn store(&self, value: SettingValue) {
        self.value.replace(value);
    }

    pub fn set(&self, session: &mut Session, value: SettingValue) -> Result {
        let changed = self.value(session) != value;
        let previous = self.value.replace(value.clone());
        if let Some(apply) = &self.on_change {
            apply(session, &value).inspect_err(|_| self.store(previous))?;
        }
        if changed {
            session.tell_listeners(&|listener, session| {
                listener.setting_changed(session, &self.name, &value)
            });
        }
        Ok(())
    }

    /// What `show` prints, without the newline.
    pub fn describe(&self, session: &mut Session) -> String {
        let value = self.value(session);
        if let Some(describe) = &self.describe {
            return describe(session, &value);
        }
        let subject = self.help.lines().next().unwrap_or_default().trim_end_matches('.');
        let mut letters = subject.chars();
        let subject: String =
            letters.next().iter().flat_map(|c| c.to_uppercase()).chain(letters).collect();
        match value {
            SettingValue::Text(text) => format!("{subject} is \"{text}\"."),
            value => format!("{subject} is {value}."),
        }
    }
}

impl SettingKind {
    pub fn parse(&self, session: &mut Session, text: &str) -> Result<SettingValue> {
        Ok(match self {
            Self::Boolean if text.is_empty() => SettingValue::Boolean(true),
            Self::Boolean => match words::boolean(text) {
                Some(on) => SettingValue::Boolean(on),
                None => bail!("\"on\" or \"off\" expected."),
            },
            Self::AutoBoolean => match words::boolean(text) {
                Some(on) => SettingValue::Boolean(on),
                None if words::abbreviates(text, "auto") || text == "-1" => SettingValue::Auto,
                None => bail!("\"on\", \"off\" or \"auto\" expected."),
            },
            Self::Integer(_) if text.is_empty() => {
                bail!("Argument required (integer to set it to).")
            }
            Self::Integer(range) => match session.evaluate_integer(text)? {
                number if range.contains(&number) => SettingValue::Integer(number),
                number => bail!("integer {number} out of range"),
            },
            Self::Limit { unlimited_as } => parse_limit(session, text, *unlimited_as)?,
            Self::Choice(choices) => SettingValue::Text(words::choose(text, choices)?.into()),
            Self::Text => SettingValue::Text(text.into()),
            Self::EscapedText => SettingValue::Text(words::unescape(text)),
            Self::Filename => SettingValue::Text(words::expand_tilde(text)),
        })
    }

    fn complete(&self, session: &mut Session, text: &str) -> Completions {
        match self {
            Self::Boolean => Completions::last_word(text, ["off", "on"]),
            Self::AutoBoolean => Completions::last_word(text, ["auto", "off", "on"]),
            Self::Limit { .. } => Completions::last_word(text, ["unlimited"]),
            Self::Choice(choices) => Completions::last_word(text, choices),
            Self::Filename => complete::filename(session, text),
            Self::Integer(_) | Self::Text | Self::EscapedText => Completions::default(),
        }
    }
}

fn parse_limit(session: &mut Session, text: &str, unlimited_as: i64) -> Result<SettingValue> {
    let (word, junk) = words::split_first(text);
    if text.is_empty() {
        bail!("Argument required (integer to set it to, or \"unlimited\").");
    } else if words::abbreviates(word, "unlimited") {
        if !junk.is_empty() {
            bail!("Junk after \"{word}\": {junk}");
        }
        return Ok(SettingValue::Unlimited);
    }
    match session.evaluate_integer(text)? {
        number if number == unlimited_as => Ok(SettingValue::Unlimited),
        ..0 if unlimited_as < 0 => bail!("only -1 is allowed to set as unlimited"),
        number @ 0..0xffff_ffff => Ok(SettingValue::Integer(number)),
        number => bail!("integer {number} out of range"),
    }
}

impl Shell {
    /// Adds the setting with its `set` and `show` commands.
    pub fn add_setting(&self, setting: Setting) {
        let setting = Rc::new(setting);
        let Setting { name, help, .. } = &*setting;
        let [changed, completed, shown] = [(); 3].map(|()| setting.clone());
        let set = move |session: &mut Session, text: &str| {
            let value = changed.kind.parse(session, text)?;
            changed.set(session, value)
        };
        let show = move |session: &mut Session, _: &str| {
            outln!(session, "{}", shown.describe(session));
            Ok(())
        };
        self.add(
            Command::new(&format!("set {name}"), Class::Support, set, &format!("Set {help}"))
                .completer(move |session, text| completed.kind.complete(session, text)),
        );
        self.add(Command::new(
            &format!("show {name}"),
            Class::Status,
            show,
            &format!("Show {help}"),
        ));
        self.settings.borrow_mut().insert(name.clone(), setting.clone());
    }

    /// Gives a setting its older name too.
    pub fn add_setting_alias(&self, alias: &str, name: &'static str) {
        for (verb, class) in [("set", Class::Support), ("show", Class::Status)] {
            let run = move |session: &mut Session, text: &str| {
                session.execute(&format!("{verb} {name} {text}"))
            };
            let help = format!("The same as \"{verb} {name}\".");
            self.add(Command::new(&format!("{verb} {alias}"), class, run, &help));
        }
    }

    /// The setting with this name, which may be abbreviated.
    pub fn setting(&self, name: &str) -> Option<Rc<Setting>> {
        let settings = self.settings.borrow();
        let abbreviated = || {
            let found = self.registry.borrow().find_under("show", name).ok()?;
            let name = found.command.name.strip_prefix("show ")?;
            settings.get(name).filter(|_| found.arguments.is_empty())
        };
        settings.get(name).or_else(abbreviated).cloned()
    }

    /// All of them, by name.
    pub fn settings(&self) -> Vec<Rc<Setting>> {
        self.settings.borrow().values().cloned().collect()
    }

    /// Stores a setting's value, without any of the effects of `set`.
    pub fn store(&self, name: &str, value: SettingValue) {
        self.settings.borrow().get(name).inspect(|setting| setting.store(value));
    }

    fn stored(&self, name: &str) -> Option<SettingValue> {
        self.settings.borrow().get(name).map(|setting| setting.value.borrow().clone())
    }

    /// Whether the setting of this full name is on.
    pub fn boolean(&self, name: &str) -> bool {
        self.stored(name).is_some_and(|value| value.is_on())
    }

    /// A number, or `None` for `unlimited`.
    pub fn limit(&self, name: &str) -> Option<usize> {
        self.stored(name)?.limit()
    }

    /// Any setting's value as text.
    pub fn text(&self, name: &str) -> String {
        self.stored(name).map(|value| value.to_string()).unwrap_or_default()
    }
}

impl Session<'_> {
    /// Does `work` with a setting changed to what `text` says.
    pub fn with_setting<T>(
        &mut self,
        name: &str,
        text: &str,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(setting) = self.shell.setting(name) else {
            bail!("There is no setting \"{name}\".")
        };
        let (previous, value) = (setting.value(self), setting.kind.parse(self, text)?);
        setting.set(self, value)?;
        let result = work(self);
        if let Err(error) = setting.set(self, previous) {
            self.warn(format_args!("Couldn't restore setting: {error}"));
        }
        result
    }
}
