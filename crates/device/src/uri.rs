//! The URIs by which ROCr names code objects.

/// For one that lies in a file.
pub fn file_uri(path: &[u8], offset: u64, bytes: u64) -> String {
    format!("file://{}#offset={offset}&size={bytes}", escaped_path(path))
}

/// A path as it stands in a URI.
pub fn escaped_path(path: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b'/' | b'.' | b'_' | b'-' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.iter().map(escape).collect()
}

/// For one that lies in a process's memory.
pub fn memory_uri(pid: u32, address: u64, bytes: u64) -> String {
    format!("memory://{pid}#offset={address:#x}&size={bytes}")
}
