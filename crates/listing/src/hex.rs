//! Machine code that is written as text.

/// The code in a file: its own bytes, unless it is text. Text is hex numbers, with or without
/// `0x`: bytes of two digits, or words of eight. `#`, `;` and `//` start a comment, and a number
/// before a colon is an address, which is passed over.
pub fn code_in(file: Vec<u8>) -> Result<Vec<u8>, String> {
    let is_text = |text: &&str| text.chars().all(|c| !c.is_control() || c.is_whitespace());
    let Some(text) = std::str::from_utf8(&file).ok().filter(is_text) else { return Ok(file) };
    let mut code = Vec::new();
    for (line, number) in
        text.trim_start_matches('\u{feff}').replace("\r\n", "\n").split(['\n', '\r']).zip(1..)
    {
        let numbers = line.split(['#', ';', '/']).next().unwrap_or_default();
        let words = numbers.split(|c: char| c.is_whitespace() || ",[]{}".contains(c));
        for word in words.filter(|word| !word.is_empty() && !word.ends_with(':')) {
            let digits = word.strip_prefix("0x").or(word.strip_prefix("0X")).unwrap_or(word);
            let value =
                u32::from_str_radix(digits, 16).ok().filter(|_| matches!(digits.len(), 2 | 8));
            let shown: String = word.chars().take(40).collect();
            let value = value
                .ok_or_else(|| format!("line {number}: {shown:?} is not 2 or 8 hex digits"))?;
            code.extend(&value.to_le_bytes()[..digits.len() / 2]);
        }
    }
    if code.is_empty() { Err("it has no hex words".into()) } else { Ok(code) }
}

#[cfg(test)]
mod tests {
    use super::code_in;

    #[test]
    fn words_and_bytes_give_the_same_code() {
        let code = vec![0, 0, 0x81, 0xbf];
        for file in ["bf810000", "\u{feff}0x100: 0xBF810000, // end\r\n", "[0x00,0x00,0x81,0xbf]"] {
            assert_eq!(code_in(file.into()).unwrap(), code);
        }
        assert_eq!(code_in(code.clone()).unwrap(), code);
        let error = code_in("bf810000\r\nbf81".into()).unwrap_err();
        assert_eq!(error, "line 2: \"bf81\" is not 2 or 8 hex digits");
    }
}
