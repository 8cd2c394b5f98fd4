//! `gdb.Value`, the value history and convenience variables.

use commands::{Result, bail};
use engine::{Context, Focus, ThreadState};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use symbols::{Kind, Machine};
use values::{Binary, Builtin, Cast, Context as _, PrintOptions, Unary, Value, classify};

use super::{Call, from_hex, print_options, raise, stale, to_hex, unknown};
use crate::handles::Held;

/// A `gdb.Value`, or a Python object that stands for one.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operand {
    Handle(u32),
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    /// The bits of a double, since JSON has no NaN.
    Float(u64),
    Text(String),
}

impl Call<'_, '_> {
    pub fn operand(&mut self, operand: Operand) -> Result<Value> {
        Ok(match operand {
            Operand::Handle(handle) => {
                let Some(Held::Value(value, lane)) = self.python.handles.borrow().get(handle)
                else {
                    return Err(stale());
                };
                self.lane = self.lane.or(lane);
                value
            }
            Operand::Bool(truth) => self.truth(truth),
            Operand::Signed(number) => Value::from_integer(Builtin::LongLong.ty(), number.into()),
            Operand::Unsigned(number) => {
                Value::from_integer(Builtin::UnsignedLongLong.ty(), number.into())
            }
            Operand::Float(bits) => Value::double(f64::from_bits(bits)),
            Operand::Text(text) => Value::text(&text),
        })
    }

    fn truth(&mut self, truth: bool) -> Value {
        let ty = if self.context().language().is_cpp() { Builtin::Bool } else { Builtin::Int };
        Value::from_integer(ty.ty(), truth.into())
    }

    pub(super) fn value(&mut self, index: usize) -> Result<Value> {
        self.operand(self.get(index)?)
    }

    pub fn give_value(&mut self, value: Value) -> Json {
        let lane = self.lane.or_else(|| {
            let is_wave = self.session.engine.architecture().wave_size() > 1;
            self.session.engine.selection().filter(|_| is_wave)
        });
        self.hold(Held::Value(value, lane.map(|focus| focus.at_level(0))))
    }

    /// That of the values' own lane while it is stopped, and otherwise the selected frame's.
    pub(super) fn context(&mut self) -> Context<'_> {
        let engine = &mut *self.session.engine;
        let is_selected = |lane: &Focus| {
            engine.selection().is_some_and(|focus| focus.at_level(0) == lane.at_level(0))
        };
        let lane = self.lane.filter(|lane| lane.level != 0 || !is_selected(lane));
        match lane.filter(|lane| {
            engine.thread(lane.thread).is_ok_and(|t| t.state == ThreadState::Stopped)
        }) {
            Some(lane) => engine.context_at(lane),
            None => engine.context(),
        }
    }
}

pub fn serve(call: &mut Call, name: &str) -> Result<Json> {
    let made = match name {
        "evaluate" => Some(call.session.engine.evaluate(&call.text(0)?)?),
        "from_bytes" => Some(Value::from_bytes(call.ty(0)?, &from_hex(&call.text(1)?))),
        "optimized_out" => Some(Value::absent(call.ty(0)?, values::Absence::OptimizedOut)),
        "history" if call.session.engine.values.history().is_empty() => {
            return Err(raise("error", "The history is empty."));
        }
        "history" => Some(call.session.engine.values.history_value(call.get(0)?)?),
        "print_options" => return Ok(print_options::describe(&call.session.engine.values.print)),
        "history_count" => return Ok(call.session.engine.values.history().len().into()),
        "variable" => {
            let value = call.session.engine.evaluate(&format!("${}", call.text(0)?))?;
            Some(value).filter(|value| !classify::is_void(value.ty()))
        }
        "set_variable" => {
            let operand: Option<Operand> = call.get(1)?;
            let value = operand.map_or(Ok(Value::void()), |operand| call.operand(operand))?;
            let (name, value) = (call.text(0)?, value.detached(&mut call.context())?);
            call.session.engine.values.set_variable(&name, value);
            None
        }
        _ => {
            let value = call.value(0)?;
            let answer = match derive(call, name, &value)? {
                Some(derived) => call.give_value(derived),
                None => inspect(call, name, &value)?,
            };
            if let Operand::Handle(handle) = call.get(0)? {
                call.python.handles.borrow_mut().refresh(handle, &value);
            }
            return Ok(answer);
        }
    };
    Ok(made.map_or(Json::Null, |value| call.give_value(value)))
}

/// Serves the request if it makes one value out of another.
fn derive(call: &mut Call, name: &str, value: &Value) -> Result<Option<Value>> {
    Ok(Some(match name {
        "copy" => value.clone(),
        "dereference" => value.dereference(&mut call.context())?,
        "referenced" if classify::is_reference(value.ty()) => {
            value.follow_reference(&mut call.context())?
        }
        "referenced" if classify::pointee(value.ty()).is_some() => {
            value.dereference(&mut call.context())?
        }
        "referenced" => bail!(
            "Trying to get the referenced value from a value which is neither a pointer nor a reference."
        ),
        "reference" => {
            let is_rvalue = call.get(1)?;
            value.reference(&mut call.context(), is_rvalue)?
        }
        "const" => {
            value.cast(&mut call.context(), &value.ty().qualified(symbols::Qualifiers::CONST))?
        }
        "cast" => {
            let cast = match call.text(2)?.as_str() {
                "dynamic" => Cast::Dynamic,
                "reinterpret" => Cast::Reinterpret,
                _ => Cast::Plain,
            };
            let ty = call.ty(1)?;
            value.cast_as(&mut call.context(), cast, &ty)?
        }
        "member" => {
            let member = call.text(1)?;
            value.member(&mut call.context(), &member)?
        }
        "field" => field(call, value)?,
        "index" => index(call, value)?,
        "unary" => {
            let operator = match call.text(1)?.as_str() {
                "-" => Unary::Negate,
                "~" => Unary::Complement,
                _ => Unary::Plus,
            };
            value.unary(&mut call.context(), operator)?
        }
        "binary" => binary(call, value)?,
        "assign" => {
            let source = call.value(1)?;
            value.assign(&mut call.context(), &source)?
        }
        "call" => {
            let operands: Vec<Operand> = call.get(1)?;
            let arguments: Result<Vec<_>> =
                operands.into_iter().map(|one| call.operand(one)).collect();
            value.call(&mut call.context(), &arguments?)?
        }
        _ => return Ok(None),
    }))
}

fn inspect(call: &mut Call, name: &str, value: &Value) -> Result<Json> {
    let is_aggregate = !classify::is_scalar(value.ty()) && !values::is_flags(value.ty());
    Ok(match name {
        "type" => call.give_type(value.ty()),
        "dynamic_type" => {
            let ty = value.dynamic_type(&mut call.context());
            call.give_type(&ty)
        }
        "address" => match value.address_of(&mut call.context()) {
            Ok(address) => call.give_value(address),
            Err(_) => Json::Null,
        },
        "is_lazy" => value.is_lazy().into(),
        "is_optimized_out" => (value.absence().is_some() || value.is_partly_absent()).into(),
        "fetch" => value.fetch(&mut call.context())?.into(),
        "bytes" => to_hex(value.bytes(&mut call.context())?),
        "truth" => (is_aggregate || value.is_true(&mut call.context())?).into(),
        "integer" | "float" if is_aggregate => {
            bail!("Cannot convert value to {}.", if name == "float" { name } else { "long" })
        }
        "integer" => value.to_integer(&mut call.context())?.to_string().into(),
        "float" => value.to_f64(&mut call.context())?.to_bits().into(),
        "target" => json!(value.to_address(&mut call.context())?),
        "compare" => {
            let (operator, other) = (operator(&call.text(1)?)?, call.value(2)?);
            value.compare(&mut call.context(), operator, &other)?.into()
        }
        "record" => value.record(&mut call.context())?.into(),
        "format" => {
            let options = print_options::apply(call.session.engine.values.print, &call.get(1)?)?;
            let options = PrintOptions {
                follow_references: call.arguments[1]["deref_refs"] == true,
                ..options
            };
            value.fetch(&mut call.context()).or_else(|error| {
                if classify::is_scalar(value.ty()) { Err(error) } else { Ok(()) }
            })?;
            // A printer that asks for its parts' text wants them in full.
            let options = PrintOptions { summary: call.arguments[1]["summary"] == true, ..options };
            values::format_bare(&mut call.context(), value, &options)?.into()
        }
        "string" => string(call, value)?,
        _ => return Err(unknown(name)),
    })
}

fn operator(symbol: &str) -> Result<Binary> {
    Ok(match symbol {
        "+" => Binary::Add,
        "-" => Binary::Subtract,
        "*" => Binary::Multiply,
        "/" => Binary::Divide,
        "%" => Binary::Remainder,
        "<<" => Binary::ShiftLeft,
        ">>" => Binary::ShiftRight,
        "&" => Binary::And,
        "|" => Binary::Or,
        "^" => Binary::Xor,
        "==" => Binary::Equal,
        "!=" => Binary::NotEqual,
        "<" => Binary::Less,
        "<=" => Binary::LessOrEqual,
        ">" => Binary::Greater,
        ">=" => Binary::GreaterOrEqual,
        _ => return Err(unknown(symbol)),
    })
}

fn binary(call: &mut Call, left: &Value) -> Result<Value> {
    let (symbol, right) = (call.text(1)?, call.value(2)?);
    let is_text = |value: &Value| {
        classify::as_array(value.ty()).is_some_and(|a| !a.is_vector) && value.address().is_none()
    };
    if is_text(left) || is_text(&right) {
        bail!("Argument to arithmetic operation not a number or boolean.");
    }
    Ok(left.binary(&mut call.context(), operator(&symbol)?, &right)?)
}

fn index(call: &mut Call, value: &Value) -> Result<Value> {
    let (index, ty) = (call.value(1)?, classify::referent(value.ty()));
    if classify::as_array(ty).is_none() && classify::pointee(ty).is_none() {
        bail!("Cannot subscript requested type.");
    }
    Ok(value.subscript(&mut call.context(), &index)?)
}

/// By its position among what `Type.fields` gives for the type in argument 1.
fn field(call: &mut Call, value: &Value) -> Result<Value> {
    let (owner, position) = (call.ty(1)?, call.get::<usize>(2)?);
    let cx = &mut call.context();
    let object = match classify::pointee(value.ty()) {
        Some(_) => value.dereference(cx)?,
        None => value.follow_reference(cx)?,
    };
    let members = owner.members().filter(|_| *object.ty() == owner);
    let members = members.ok_or_else(|| {
        raise("TypeError", "Invalid lookup for a field not contained in the value.")
    })?;
    Ok(match super::types::entries(members).get(position).ok_or_else(stale)? {
        super::types::Entry::Base(base) => object.base(cx, base)?,
        super::types::Entry::Field(field) => object.field(field),
        super::types::Entry::Static(field) => Value::static_member(cx, &owner, field)?,
    })
}

/// The bytes of a string, and the size of its characters. Without a length, it ends at a zero.
fn string(call: &mut Call, value: &Value) -> Result<Json> {
    let length: Option<u64> = call.get(1)?;
    let cx = &mut call.context();
    let value = value.follow_reference(cx)?;
    let element = value.ty().strip().target().filter(|element| classify::is_integer(element));
    let Some(width) = element.map(symbols::Type::size).filter(|size| (1..=4).contains(size)) else {
        bail!(
            "Trying to read string with inappropriate type `{}'",
            values::type_name(value.ty(), cx.language())
        );
    };
    let bound = match value.ty().strip().kind() {
        Kind::Array(array) => array.count.filter(|count| *count > 0),
        _ => None,
    };
    let mut bytes = match (length, bound) {
        (_, Some(bound)) if length.is_none_or(|length| length <= bound) => {
            value.bytes(cx)?.to_vec()
        }
        (Some(length), _) => {
            let address = value.decay(cx)?.to_address(cx)?;
            super::memory::read(cx, address, length.saturating_mul(width))?
        }
        (None, _) => {
            let address = value.to_address(cx)?;
            read_terminated(cx, address, width as usize)?
        }
    };
    let terminator =
        || bytes.chunks(width as usize).position(|unit| unit.iter().all(|byte| *byte == 0));
    let count = length.map(|length| length as usize).or_else(terminator);
    bytes.truncate(count.map_or(usize::MAX, |count| count * width as usize));
    Ok(json!([to_hex(&bytes), width]))
}

fn read_terminated(
    machine: &mut dyn Machine,
    start: machine::Address,
    width: usize,
) -> Result<Vec<u8>> {
    const CHUNK: u64 = 64;
    let mut bytes = Vec::new();
    loop {
        // An aligned chunk lies in one page, so the read fails only if the string does.
        let at = start.wrapping_add(bytes.len() as u64);
        let checked = bytes.len() / width * width;
        bytes.extend(super::memory::read(machine, at, CHUNK - at.offset % CHUNK)?);
        if bytes[checked..].chunks_exact(width).any(|unit| unit.iter().all(|byte| *byte == 0)) {
            return Ok(bytes);
        }
    }
}
