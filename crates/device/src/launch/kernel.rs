//! Finds the kernel that a launch file names.

use codeobj::{CodeObject, Kernel};
use isa::Chip;

use crate::target::Target;

/// An executable has a code object for each source file, and the kernel may be in any.
pub fn find_kernel<'a>(
    file: &'a [u8],
    name: Option<&str>,
    chip: Option<&'static Chip>,
) -> Result<(Target, codeobj::Embedded<'a>, Kernel), String> {
    let objects = codeobj::embedded(file).map_err(|error| error.to_string())?;
    if objects.is_empty() {
        return Err("it holds no AMD GPU code".into());
    }
    let (target, first) = Target::choose(&objects, chip)?;
    let mut kernels = Vec::new();
    for object in objects.iter().filter(|object| object.target == first.target) {
        let found =
            CodeObject::parse(&object.bytes).and_then(|code| code.image_size().and(code.kernels()));
        kernels.extend(
            found.map_err(|error| error.to_string())?.into_iter().map(|kernel| (object, kernel)),
        );
    }
    let exact = kernels.iter().find(|(_, kernel)| Some(kernel.name.as_str()) == name);
    let matches = |kernel: &Kernel| name.is_none_or(|name| is_called(&kernel.name, name));
    let matching: Vec<_> = kernels.iter().filter(|(_, kernel)| matches(kernel)).collect();
    let list = |kernels: Vec<&(_, Kernel)>| {
        let names: Vec<&str> =
            kernels.iter().take(20).map(|(_, kernel)| kernel.name.as_str()).collect();
        format!("{}{}", names.join(", "), if kernels.len() > names.len() { ", ..." } else { "" })
    };
    match (exact, &matching[..]) {
        (Some((object, kernel)), _) | (_, &[(object, kernel)]) => {
            Ok((target, (*object).clone(), kernel.clone()))
        }
        _ if kernels.is_empty() => Err("it has no kernel".into()),
        (_, []) => {
            let (name, all) = (name.unwrap_or_default(), list(kernels.iter().collect()));
            Err(format!("it has no kernel `{name}`, only {all}"))
        }
        _ => Err(format!("say which `kernel` to run: {}", list(matching))),
    }
}

/// Whether a symbol is that of the C++ function `name`, which may have namespaces.
fn is_called(symbol: &str, name: &str) -> bool {
    let parts: String = name.split("::").map(|part| format!("{}{part}", part.len())).collect();
    let rest = ["_ZN", "_ZL", "_Z"]
        .iter()
        .find_map(|prefix| symbol.strip_prefix(prefix)?.strip_prefix(&parts));
    // A nested name goes on until an `E`, or its template arguments.
    rest.is_some_and(|rest| !symbol.starts_with("_ZN") || rest.starts_with(['E', 'I']))
}
