//! NumPy's `.npy` files.

use super::element::Element;

const MAGIC: &[u8] = b"\x93NUMPY";

pub struct Array<'a> {
    pub element: Element,
    pub shape: Vec<u64>,
    pub data: &'a [u8],
}

pub fn is_one(file: &[u8]) -> bool {
    file.starts_with(MAGIC)
}

pub fn parse(file: &[u8]) -> Result<Array<'_>, String> {
    let damaged = || "its .npy header is damaged".to_owned();
    let (header, data) = split(file).ok_or_else(damaged)?;
    // The header is a Python dictionary, of three keys.
    let header: String =
        header.chars().filter(|c| !c.is_whitespace() && !"'\"".contains(*c)).collect();
    let value = |key: &str, ends: &[char]| header.split_once(key)?.1.split(ends).next();
    let descr = value("descr:", &[',', '}']).ok_or_else(damaged)?;
    let element = descr.strip_prefix(['<', '|', '=']).and_then(Element::from_numpy);
    let element =
        element.ok_or_else(|| format!("its type {descr:?} is not a little-endian number"))?;
    let sizes = value("shape:(", &[')']).ok_or_else(damaged)?.split_terminator(',');
    let shape: Vec<u64> = sizes.map(str::parse).collect::<Result<_, _>>().map_err(|_| damaged())?;
    let is_transposed = value("fortran_order:", &[',', '}']).ok_or_else(damaged)? == "True";
    if is_transposed && shape.iter().filter(|&&size| size > 1).count() > 1 {
        return Err("it is in Fortran order; save numpy.ascontiguousarray of it".into());
    }
    let bytes =
        shape.iter().try_fold(element.size() as u64, |product, &size| product.checked_mul(size));
    if bytes != Some(data.len() as u64) {
        return Err(format!(
            "it has {} bytes of data, which do not fit its shape {shape:?}",
            data.len()
        ));
    }
    Ok(Array { element, shape, data })
}

fn split(file: &[u8]) -> Option<(&str, &[u8])> {
    let (size, rest) = match file.strip_prefix(MAGIC)? {
        [1, _, low, high, rest @ ..] => (u16::from_le_bytes([*low, *high]).into(), rest),
        [2 | 3, _, rest @ ..] => (u32::from_le_bytes(*rest.first_chunk()?), &rest[4..]),
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(size as usize)?;
    Some((str::from_utf8(header).ok()?, data))
}

/// What goes before the data.
pub fn header(element: Element, shape: &[u64]) -> Vec<u8> {
    let order = if element.size() == 1 { '|' } else { '<' };
    let sizes: Vec<String> = shape.iter().map(u64::to_string).collect();
    let (code, sizes, comma) =
        (element.numpy_code(), sizes.join(", "), if shape.len() == 1 { "," } else { "" });
    let text = format!(
        "{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({sizes}{comma}), }}"
    );
    let before = MAGIC.len() + 4;
    let size = (before + text.len() + 1).next_multiple_of(64) - before;
    let text = format!("{text:width$}\n", width = size - 1);
    [MAGIC, &[1, 0], &(size as u16).to_le_bytes(), text.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str, data: &[u8]) -> Vec<u8> {
        [MAGIC, &[1, 0, text.len() as u8, 0], text.as_bytes(), data].concat()
    }

    #[test]
    fn headers_are_as_numpy_writes_them() {
        let text = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }";
        let numpy = file(&format!("{text:117}\n"), &[0; 24]);
        assert_eq!(header(Element::F32, &[2, 3]), numpy[..128]);
        let array = parse(&numpy).unwrap();
        assert_eq!(
            (array.element, &array.shape[..], array.data.len()),
            (Element::F32, &[2, 3][..], 24)
        );
    }

    #[test]
    fn what_would_be_misread_is_refused() {
        let error = |descr, order, shape| {
            let text =
                format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}}}");
            parse(&file(&text, &[0; 8])).err().unwrap()
        };
        assert!(error(">f4", "False", "(2,)").contains("little-endian"));
        assert!(error("<u2", "True", "(2, 2)").contains("Fortran"));
        assert!(error("<f4", "False", "(3,)").contains("8 bytes"));
        assert!(error("<f4", "False", "(4611686018427387906,)").contains("8 bytes"));
    }
}
