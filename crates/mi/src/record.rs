//! MI's output syntax. Text can get into a record only through `quoted`, so it stays text.

use std::fmt::{self, Display, Write};

use machine::Address;

/// A constant, a tuple or a list, as it is written.
pub struct Item(String);

/// Named items, as they are written, each after a comma.
#[derive(Default)]
pub struct Fields(String);

/// A C string.
pub fn quoted(text: impl Display) -> Item {
    let mut written = String::from('"');
    for byte in text.to_string().bytes() {
        match byte {
            b'"' | b'\\' => written.extend(['\\', byte.into()]),
            b'\n' => written.push_str("\\n"),
            b'\t' => written.push_str("\\t"),
            b'\r' => written.push_str("\\r"),
            b' '..=b'~' => written.push(byte.into()),
            _ => _ = write!(written, "\\{byte:03o}"),
        }
    }
    Item(written + "\"")
}

pub fn list(items: impl IntoIterator<Item = Item>) -> Item {
    Item(format!("[{}]", joined(items)))
}

/// A list in braces, which is no valid MI, but is what old versions have for a script.
pub fn braced_list(items: impl IntoIterator<Item = Item>) -> Item {
    Item(format!("{{{}}}", joined(items)))
}

fn joined(items: impl IntoIterator<Item = Item>) -> String {
    items.into_iter().map(|item| item.0).collect::<Vec<_>>().join(",")
}

/// An address with all its sixteen digits.
pub fn padded(address: Address) -> String {
    format!("{}{:#018x}", address.prefix(), address.offset)
}

pub fn code_address(address: u64) -> String {
    padded(Address::global(address))
}

/// Fields that start with this one.
pub fn field(name: &str, text: impl Display) -> Fields {
    Fields::default().text(name, text)
}

impl Item {
    /// As a member of a list whose members have names.
    pub fn named(self, name: &str) -> Self {
        Self(format!("{name}={}", self.0))
    }

    /// As the only field of a record.
    pub fn into_field(self, name: &str) -> Fields {
        Fields::default().item(name, self)
    }
}

impl Fields {
    pub fn item(self, name: &str, item: Item) -> Self {
        self.bare(item.named(name))
    }

    /// An item with no name, which is no valid MI, but is what MI 2 has for locations.
    pub fn bare(mut self, item: Item) -> Self {
        self.0.push(',');
        self.0.push_str(&item.0);
        self
    }

    pub fn text(self, name: &str, text: impl Display) -> Self {
        self.item(name, quoted(text))
    }

    pub fn optional(self, name: &str, text: Option<impl Display>) -> Self {
        text.into_iter().fold(self, |fields, text| fields.text(name, text))
    }

    pub fn and(mut self, more: Self) -> Self {
        self.0.push_str(&more.0);
        self
    }

    pub fn tuple(self) -> Item {
        Item(format!("{{{}}}", self.0.strip_prefix(',').unwrap_or_default()))
    }

    pub fn list(self) -> Item {
        Item(format!("[{}]", self.0.strip_prefix(',').unwrap_or_default()))
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Display for Fields {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_its_string_or_its_line() {
        let fields = field("a", "\",b=\"\n^done\x1b\\é").item("c", list([field("d", 1).tuple()]));
        assert_eq!(fields.to_string(), r#",a="\",b=\"\n^done\033\\\303\251",c=[{d="1"}]"#);
    }
}
