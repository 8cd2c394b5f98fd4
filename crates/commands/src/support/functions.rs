//! `$_gdb_setting` and `$_gdb_setting_str`, which let expressions read settings.

use std::rc::Rc;

use engine::{Engine, Hooks};
use values::{Error, Value};

use crate::{Session, SettingKind, SettingValue, Shell};

const AS_VALUE: &str = "_gdb_setting";
const AS_TEXT: &str = "_gdb_setting_str";

struct SettingFunctions(Rc<Shell>);

pub(crate) fn install(engine: &mut Engine, shell: Rc<Shell>) {
    engine.values.declare_function(AS_VALUE);
    engine.values.declare_function(AS_TEXT);
    engine.add_hooks(Rc::new(SettingFunctions(shell)));
}

impl Hooks for SettingFunctions {
    fn call_convenience(
        &self,
        engine: &mut Engine,
        function: &str,
        arguments: &[Value],
    ) -> values::Result<Option<Value>> {
        if function != AS_VALUE && function != AS_TEXT {
            return Ok(None);
        }
        let [name] = arguments else {
            return Err(Error::new(format!("You must provide one argument to ${function}")));
        };
        let name = String::from_utf8_lossy(name.bytes(&mut engine.context())?);
        let Some(setting) = self.0.setting(name.trim_end_matches('\0')) else {
            return Err(Error::new(format!(
                "First argument of ${function} must be a valid setting of the 'show' command."
            )));
        };
        let number = match (setting.value(&Session::new(engine, self.0.clone())), setting.kind()) {
            (SettingValue::Boolean(on), _) if function == AS_VALUE => on.into(),
            (SettingValue::Auto, _) if function == AS_VALUE => -1,
            (SettingValue::Integer(number), _) if function == AS_VALUE => number,
            (SettingValue::Unlimited, &SettingKind::Limit { unlimited_as })
                if function == AS_VALUE =>
            {
                unlimited_as
            }
            (value, _) => return Ok(Some(Value::text(&value.to_string()))),
        };
        let wide = || Value::from_integer(symbols::Type::int("long", 8, true), number.into());
        Ok(Some(i32::try_from(number).map_or_else(|_| wide(), Value::int)))
    }
}
