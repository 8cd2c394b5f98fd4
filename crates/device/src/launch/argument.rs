//! Turns the arguments that a launch file gives into what its kernel takes.

use std::path::{Path, PathBuf};

use toml::Value;

use super::element::Element;
use super::{Files, format, npy};
use crate::memory::grouped;

pub struct Argument {
    /// Where it goes in the kernarg segment.
    pub offset: u32,
    pub content: Content,
}

pub enum Content {
    Bytes(Vec<u8>),
    Buffer(Buffer),
}

pub struct Buffer {
    pub name: String,
    pub element: Element,
    pub shape: Vec<u64>,
    pub bytes: u64,
    pub data: Data,
    pub save: Option<PathBuf>,
}

pub enum Data {
    Unwritten,
    /// Repeated until the buffer is full.
    Pattern(Vec<u8>),
    /// Each element is its own index.
    Indices,
}

/// Lays the arguments out. OpenCL's pointers to LDS are given room after `lds_bytes`.
pub fn place(
    given: &[format::Argument],
    kernel: &codeobj::Kernel,
    files: &Files,
    lds_bytes: &mut u32,
) -> Result<Vec<Argument>, String> {
    let explicit = kernel.metadata.as_ref().map(|metadata| {
        metadata.arguments.iter().filter(|argument| !argument.is_hidden()).collect::<Vec<_>>()
    });
    if let Some(explicit) = explicit.as_ref().filter(|explicit| explicit.len() != given.len()) {
        let list: Vec<String> = explicit.iter().map(|argument| summary(argument)).collect();
        let (name, count, list) = (&kernel.name, explicit.len(), list.join(", "));
        let plural = if count == 1 { "" } else { "s" };
        return Err(format!(
            "{name} takes {count} argument{plural} ({list}), and the file gives {}",
            given.len()
        ));
    }
    let (mut placed, mut end) = (Vec::new(), 0u32);
    for (index, given) in given.iter().enumerate() {
        let name = given.name.as_ref().map_or_else(String::new, |name| format!(" ({name})"));
        let label = format!("argument {}", index + 1);
        let argument = content(given, &label, files).and_then(|content| match &explicit {
            Some(explicit) => fit(given, content, explicit[index], lds_bytes),
            None => follow(given, content, &mut end, kernel.descriptor.kernarg_bytes()),
        });
        placed.push(argument.map_err(|why| format!("{label}{name}: {why}"))?);
    }
    Ok(placed)
}

fn summary(wanted: &codeobj::Argument) -> String {
    let kind = match wanted.kind.as_str() {
        "global_buffer" => "a pointer".into(),
        "by_value" => format!("a value of {} bytes", wanted.size),
        other => other.replace('_', " "),
    };
    wanted.name.as_ref().map_or_else(|| kind.clone(), |name| format!("{name}: {kind}"))
}

/// Checks an argument against the kernel's metadata.
fn fit(
    given: &format::Argument,
    content: Content,
    wanted: &codeobj::Argument,
    lds_bytes: &mut u32,
) -> Result<Argument, String> {
    if let Some((_, known)) = given.name.as_ref().zip(wanted.name.as_ref()).filter(|(a, b)| a != b)
    {
        return Err(format!("the kernel calls this one `{known}`"));
    }
    let is_address = given.element == Some(Element::U64);
    let content = match (wanted.kind.as_str(), content) {
        ("global_buffer", Content::Bytes(_)) if !is_address => {
            return Err("the kernel takes a pointer here: give a buffer, or a u64 address".into());
        }
        ("global_buffer" | "by_value", Content::Bytes(bytes)) => {
            if bytes.len() != wanted.size as usize {
                return Err(format!(
                    "it has {} bytes, and the kernel takes {}",
                    bytes.len(),
                    summary(wanted)
                ));
            }
            Content::Bytes(bytes)
        }
        ("global_buffer", buffer) => buffer,
        (
            "dynamic_shared_pointer",
            Content::Buffer(Buffer { bytes, data: Data::Unwritten, save: None, .. }),
        ) => {
            let start = lds_bytes.checked_next_multiple_of(16).unwrap_or(u32::MAX);
            *lds_bytes = start.saturating_add(bytes.try_into().unwrap_or(u32::MAX));
            Content::Bytes(start.to_le_bytes().into())
        }
        ("dynamic_shared_pointer", _) => {
            return Err("it points to LDS: give only `type` and `count`".into());
        }
        ("by_value", _) => {
            return Err(format!("the kernel takes {}: give `value`", summary(wanted)));
        }
        (other, _) => return Err(format!("arguments of kind {other} are not supported")),
    };
    Ok(Argument { offset: wanted.offset, content })
}

/// Without metadata, each argument follows the last, aligned as in C.
fn follow(
    given: &format::Argument,
    content: Content,
    end: &mut u32,
    room: u32,
) -> Result<Argument, String> {
    let (size, alignment) = match &content {
        Content::Bytes(bytes) => (bytes.len(), given.element.map_or(1, Element::size)),
        Content::Buffer(_) => (8, 8),
    };
    let offset = end.next_multiple_of(alignment as u32);
    let room = if room == 0 { super::KERNARG_LIMIT } else { room.min(super::KERNARG_LIMIT) };
    if offset as usize + size > room as usize {
        return Err(format!("the kernel takes only {room} bytes of arguments"));
    }
    *end = offset + size as u32;
    Ok(Argument { offset, content })
}

fn content(given: &format::Argument, label: &str, files: &Files) -> Result<Content, String> {
    let sources =
        [given.value.is_some(), given.fill.is_some(), given.values.is_some(), given.file.is_some()];
    if sources.iter().filter(|&&is_given| is_given).count() > 1 {
        return Err("give only one of `value`, `fill`, `values` and `file`".into());
    }
    let Some(value) = &given.value else { return buffer(given, label, files).map(Content::Buffer) };
    if given.count.is_some() || given.shape.is_some() || given.save.is_some() {
        return Err("`value` is for a scalar; a buffer takes `fill`, `values` or `file`".into());
    }
    element(given)?.encode(value).map(Content::Bytes)
}

fn element(given: &format::Argument) -> Result<Element, String> {
    given.element.ok_or_else(|| "it needs a `type`, such as \"f32\"".into())
}

fn buffer(given: &format::Argument, label: &str, files: &Files) -> Result<Buffer, String> {
    let (element, own_shape, data) = match (&given.file, &given.values, &given.fill) {
        (Some(name), ..) => {
            from_file(given, name, files).map_err(|why| format!("{name}: {why}"))?
        }
        (_, Some(values), _) => {
            whole(element(given)?, element(given)?.encode(&values.clone().into())?)?
        }
        (.., Some(Value::String(word))) if word == "index" => {
            (element(given)?, None, Data::Indices)
        }
        (.., Some(fill)) => (element(given)?, None, Data::Pattern(element(given)?.encode(fill)?)),
        _ => (element(given)?, None, Data::Unwritten),
    };
    let shapes = [given.shape.clone(), own_shape, given.count.map(|count| vec![count])];
    let count =
        |shape: &Vec<u64>| shape.iter().fold(1u64, |product, &size| product.saturating_mul(size));
    let mut shapes = shapes.into_iter().flatten();
    let shape = shapes.next().ok_or("give `value` for a scalar, or `count` for a buffer")?;
    if let Some(other) = shapes.find(|other| count(other) != count(&shape)) {
        return Err(format!(
            "its sizes disagree: {} elements, and {}",
            count(&shape),
            count(&other)
        ));
    }
    let bytes = count(&shape).saturating_mul(element.size() as u64);
    if !(1..=wire::GPU_MEMORY).contains(&bytes) || shape.len() > 64 {
        let limit = grouped(wire::GPU_MEMORY);
        return Err(format!("a buffer must have from 1 to {limit} bytes, in up to 64 dimensions"));
    }
    if matches!(&data, Data::Pattern(pattern) if pattern.is_empty()) {
        return Err("`fill` is empty".into());
    }
    let save = given.save.as_deref().map(|name| output(name, files)).transpose()?;
    let name = given.name.clone().unwrap_or_else(|| label.into());
    Ok(Buffer { name, element, shape, bytes, data, save })
}

type Filling = (Element, Option<Vec<u64>>, Data);

fn whole(element: Element, bytes: Vec<u8>) -> Result<Filling, String> {
    if !bytes.len().is_multiple_of(element.size()) {
        return Err(format!("its {} bytes are no whole number of {}", bytes.len(), element.name()));
    }
    Ok((element, Some(vec![(bytes.len() / element.size()) as u64]), Data::Pattern(bytes)))
}

fn from_file(given: &format::Argument, name: &str, files: &Files) -> Result<Filling, String> {
    let mut bytes = files.read(name)?;
    if !npy::is_one(&bytes) && !name.ends_with(".npy") {
        return whole(given.element.unwrap_or(Element::U8), bytes);
    }
    let array = npy::parse(&bytes)?;
    let element = given.element.unwrap_or(array.element);
    if element.numpy_code() != array.element.numpy_code() {
        return Err(format!("it holds {}, not {}", array.element.name(), element.name()));
    }
    let (header, shape) = (bytes.len() - array.data.len(), array.shape);
    bytes.drain(..header);
    Ok((element, Some(shape), Data::Pattern(bytes)))
}

/// Only `.npy` files are written, so that a stranger's launch file cannot replace others.
fn output(name: &str, files: &Files) -> Result<PathBuf, String> {
    let path = files.path(name);
    if !name.ends_with(".npy") {
        return Err(format!("`save` must name a .npy file, not {name:?}"));
    }
    if !path.parent().is_some_and(Path::is_dir) {
        return Err(format!("the folder for {} does not exist", path.display()));
    }
    Ok(path)
}

impl Buffer {
    /// Passes the initial bytes to `write` in parts, each with its offset.
    pub fn fill(&self, write: &mut dyn FnMut(u64, &[u8])) {
        const PART: usize = 1 << 16;
        match &self.data {
            Data::Unwritten => {}
            // New memory holds zeros, and costs nothing until it is touched.
            Data::Pattern(pattern) if pattern.iter().all(|&byte| byte == 0) => {}
            Data::Pattern(pattern) => {
                let repeated = (pattern.len() < PART).then(|| pattern.repeat(PART / pattern.len()));
                let part = repeated.as_ref().unwrap_or(pattern);
                for offset in (0..self.bytes).step_by(part.len()) {
                    write(offset, &part[..part.len().min((self.bytes - offset) as usize)]);
                }
            }
            Data::Indices => {
                let size = self.element.size();
                for (index, offset) in (0..).zip((0..self.bytes).step_by(size)) {
                    write(offset, &self.element.index_bits(index).to_le_bytes()[..size]);
                }
            }
        }
    }
}
