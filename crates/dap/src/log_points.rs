//! Log points, which are dprintfs. `printf` prints nothing if one argument fails, so each expression
//! goes as text to a convenience function, which gives its value or else its error.

use std::cell::Cell;
use std::rc::Rc;

use engine::{Engine, Hooks};
use values::{Context, Error, Result, Value};

const FUNCTION: &str = "_log_text";

#[derive(Default)]
struct Function {
    /// An expression that calls the function on itself would never end.
    is_running: Cell<bool>,
}

pub fn install(engine: &mut Engine) {
    engine.values.declare_function(FUNCTION);
    engine.add_hooks(Rc::new(Function::default()));
}

/// A log message, with expressions in braces, as what `printf` takes.
pub fn printf_arguments(mut message: &str) -> String {
    let escaped = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let literal = |text: &str| escaped(text).replace('%', "%%");
    let (mut format, mut arguments) = (String::new(), String::new());
    while let Some((before, rest)) = message.split_once('{')
        && let Some((expression, after)) = rest.split_once('}')
    {
        format += &(literal(before) + "%s");
        arguments += &format!(",${FUNCTION}(\"{}\")", escaped(expression));
        message = after;
    }
    format!("\"{format}{}\\n\"{arguments}", literal(message))
}

fn value_text(cx: &mut dyn Context, expression: &Value) -> Result<String> {
    let expression = expression.to_text(cx)?;
    let (value, options) = (values::evaluate(cx, &expression)?, cx.state().print);
    let value = value.follow_reference(cx)?;
    values::format_bare(cx, &value, &options)
}

impl Hooks for Function {
    fn call_convenience(
        &self,
        engine: &mut Engine,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>> {
        let (FUNCTION, [expression]) = (name, arguments) else { return Ok(None) };
        if self.is_running.replace(true) {
            return Err(Error::new("A log message cannot be made inside another."));
        }
        let text = value_text(&mut engine.context(), expression);
        self.is_running.set(false);
        Ok(Some(Value::text(&text.unwrap_or_else(|error| format!("<{error}>")))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(message: &str) -> String {
        let mut engine = Engine::default();
        install(&mut engine);
        values::printf(&mut engine.context(), &printf_arguments(message)).unwrap()
    }

    #[test]
    fn a_message_stays_text_outside_its_braces() {
        assert_eq!(logged(r#"5% of "{1, 7 % 4}" \ {sizeof "a\n"} {c"#), "5% of \"3\" \\ 3 {c\n");
    }

    #[test]
    fn a_bad_expression_spoils_only_its_own_place() {
        assert_eq!(logged("a {1/0} b {6*7}"), "a <Division by zero> b 42\n");
        for bad in ["nonsense", "1 +", "1)", "\"", "é", r#"$_log_text("1")"#] {
            let text = logged(&format!("a {{{bad}}} b {{6*7}}"));
            assert!(text.starts_with("a <") && text.ends_with("> b 42\n"), "{text}");
        }
    }

    #[test]
    fn a_long_expression_is_not_cut_short() {
        assert_eq!(logged(&format!("{{1{}+1}}", " ".repeat(1000))), "2\n");
    }
}
