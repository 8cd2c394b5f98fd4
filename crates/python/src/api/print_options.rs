//! Print options by the names that `Value.format_string` gives them.

use commands::{Result, bail};
use serde_json::{Map, Value as Json, json};
use values::{Format, PrintOptions};

use super::raise;

/// `options`, with those that a script has `given` in their place.
pub fn apply(mut options: PrintOptions, given: &Map<String, Json>) -> Result<PrintOptions> {
    for (name, setting) in given {
        let count = |unlimited: i64| {
            setting.as_i64().filter(|n| *n != unlimited).map_or(usize::MAX, |n| n as usize)
        };
        let switch = match name.as_str() {
            "raw" => &mut options.raw,
            "pretty_arrays" => &mut options.pretty_arrays,
            "pretty_structs" => &mut options.pretty_structures,
            "array_indexes" => &mut options.array_indexes,
            "symbols" => &mut options.symbol,
            "unions" => &mut options.unions,
            "address" => &mut options.address,
            "nibbles" => &mut options.nibbles,
            "actual_objects" => &mut options.object,
            "static_members" => &mut options.static_members,
            "summary" => &mut options.summary,
            other => {
                match other {
                    "max_elements" => options.elements = count(0),
                    "max_characters" => options.characters = Some(count(0)),
                    "max_depth" => options.max_depth = count(-1),
                    "repeat_threshold" => options.repeats = count(0),
                    "format" => {
                        let letter = setting.as_str().and_then(|text| text.parse().ok());
                        let letter = letter.ok_or_else(|| {
                            raise("ValueError", "a single character is required.")
                        })?;
                        let Some(format) = Format::from_letter(letter) else {
                            bail!("Undefined output format \"{letter}\".")
                        };
                        options.format = Some(format);
                    }
                    _ => {}
                }
                continue;
            }
        };
        *switch = *setting == true;
    }
    Ok(options)
}

pub fn describe(options: &PrintOptions) -> Json {
    let count = |count: usize, unlimited: i64| i64::try_from(count).unwrap_or(unlimited);

    json!({
        "raw": options.raw,
        "pretty_arrays": options.pretty_arrays,
        "pretty_structs": options.pretty_structures,
        "array_indexes": options.array_indexes,
        "symbols": options.symbol,
        "unions": options.unions,
        "address": options.address,
        "deref_refs": options.follow_references,
        "actual_objects": options.object,
        "static_members": options.static_members,
        "nibbles": options.nibbles,
        "summary": options.summary,
        "max_elements": count(options.elements, 0),
        "max_depth": count(options.max_depth, -1),
        "repeat_threshold": count(options.repeats, 0),
        "format": options.format.map(Format::letter),
    })
}
