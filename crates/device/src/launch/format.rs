//! A launch file as it is written.

use serde::Deserialize;
use toml::Value;

use super::capture::Setting;
use super::element::Element;

pub const VERSION: i64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    #[serde(rename = "version")]
    _version: i64,
    pub code: String,
    /// May be left out if the code has one kernel.
    pub kernel: Option<String>,
    /// In work-groups.
    pub grid: Value,
    pub block: Value,
    /// Dynamic LDS for each work-group.
    #[serde(default)]
    pub lds: u32,
    /// Scratch for each work-item, beyond the kernel's fixed needs.
    pub stack: Option<u32>,
    #[serde(default, rename = "argument")]
    pub arguments: Vec<Argument>,
    pub capture: Option<Setting>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub element: Option<Element>,
    /// Makes it a scalar, or with an array, a structure passed by value.
    pub value: Option<Value>,
    /// The rest make it a buffer.
    pub count: Option<u64>,
    pub shape: Option<Vec<u64>>,
    pub fill: Option<Value>,
    pub values: Option<Vec<Value>>,
    pub file: Option<String>,
    pub save: Option<String>,
}

pub fn parse(text: &str) -> Result<Written, String> {
    let explain = |error: toml::de::Error| {
        let line = |at: usize| text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1;
        let place = error
            .span()
            .filter(|span| span.end > 0)
            .map(|span| format!("line {}: ", line(span.start)));
        format!("{}{}", place.unwrap_or_default(), error.message())
    };
    // The version comes first, since another version may have other keys.
    match text.parse::<toml::Table>().map_err(explain)?.get("version") {
        Some(Value::Integer(VERSION)) => toml::from_str(text).map_err(explain),
        Some(other) => {
            Err(format!("its version is {other}, and this wavedbg reads version {VERSION}"))
        }
        None => Err(format!("a launch file must begin with `version = {VERSION}`")),
    }
}

/// One number, or an array of up to three.
pub fn dimensions(key: &str, value: &Value) -> Result<[u32; 3], String> {
    let given = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let size = |value: &Value| u32::try_from(value.as_integer()?).ok().filter(|&size| size > 0);
    let sizes: Option<Vec<u32>> = given.iter().map(size).collect();
    let sizes = sizes.filter(|sizes| (1..=3).contains(&sizes.len()));
    let sizes = sizes.ok_or_else(|| {
        format!("`{key}` must be one to three whole numbers above 0, not {value}")
    })?;
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
}
