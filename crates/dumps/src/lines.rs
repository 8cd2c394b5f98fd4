//! Turns pasted text into clean lines.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// A longer line is taken in pieces, so that a file with no line ends cannot fill the memory.
const LONGEST_LINE: u64 = 1 << 20;
/// So many bytes with no line end are no text.
const LONGEST_STRETCH: usize = 256 << 20;

/// Visits each line, whatever its line end, in UTF-8 or as a byte-order mark says. The visitor
/// is also told whether the line is surely whole, which it is if it has an end.
pub fn each(input: &mut dyn Read, visit: &mut dyn FnMut(&[u8], bool)) -> io::Result<()> {
    let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(input);
    let (mut reader, mut line) = (BufReader::with_capacity(1 << 16, decoded), Vec::new());
    let mut stretch = 0;
    while reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
        let has_end = line.ends_with(b"\n") || line.contains(&b'\r');
        stretch = if has_end { 0 } else { stretch + line.len() };
        if stretch > LONGEST_STRETCH {
            return Err(io::Error::other(format!(
                "it has no line end in {} MiB",
                LONGEST_STRETCH >> 20
            )));
        }
        let mut text = line.trim_ascii_end();
        let is_whole = text.len() < line.len();
        if text.contains(&b'\r') {
            let mut lines = text.split(|&byte| byte == b'\r');
            text = lines.next_back().unwrap_or_default();
            lines.for_each(|line| visit(line.trim_ascii_end(), true));
        }
        visit(text, is_whole);
        line.clear();
    }
    Ok(())
}

/// The line without colour codes or control characters, and with one space between its words.
pub fn clean(raw: &[u8]) -> String {
    let text = String::from_utf8_lossy(raw);
    // Terminals, pagers and syslog each have a way to write the escape character.
    let colour = pattern!(concat!(
        r"\x1b\[[0-?]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B",
        r"|(?:\^\[|\\033|\\e|\\x1[bB]|\\u001[bB]|#033|ESC|␛)\[[0-9;?]*[mK]"
    ));
    let plain = colour.replace_all(&text, "");
    let words = plain.split(|c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn input_with_no_line_end_is_refused() {
        let error = super::each(&mut std::io::repeat(0), &mut |_, _| {}).unwrap_err();
        assert_eq!(error.to_string(), "it has no line end in 256 MiB");
    }
}
