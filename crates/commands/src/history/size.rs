//! Amounts of memory, as people write them.

use crate::{Result, bail};

const UNITS: [(&str, u32); 3] = [("G", 30), ("M", 20), ("K", 10)];

/// `4096`, `64k`, `1.5 GiB`. All units are powers of 1,024.
pub fn parse(text: &str) -> Result<u64> {
    let upper = text.trim().to_ascii_uppercase();
    let (number, unit) = upper.split_at(upper.find(char::is_alphabetic).unwrap_or(upper.len()));
    let is_named = |name: &str| matches!(unit.strip_prefix(name), Some("" | "B" | "IB"));
    let shift = match unit {
        "" | "B" | "BYTES" => Some(0),
        _ => UNITS.iter().find(|(name, _)| is_named(name)).map(|(_, shift)| *shift),
    };
    match (number.trim().parse::<f64>(), shift) {
        (Ok(number), Some(shift)) if number >= 0.0 => {
            Ok((number * f64::from(1 << shift)).ceil() as u64)
        }
        _ => bail!("\"{text}\" is not a size, such as 0, 65536, 512M or 2G."),
    }
}

pub fn text(bytes: u64) -> String {
    match UNITS.iter().find(|(_, shift)| bytes >> shift > 0) {
        Some((name, shift)) => {
            let number = format!("{:.1}", bytes as f64 / f64::from(1 << shift));
            format!("{} {name}iB", number.trim_end_matches(".0"))
        }
        None => format!("{bytes} bytes"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_they_are_written_and_shown() {
        for (written, bytes) in [("0", 0), ("900", 900), ("64k", 65_536), ("1.5 GiB", 3 << 29)] {
            assert_eq!(parse(written).unwrap(), bytes);
            assert_eq!(parse(&text(bytes)).unwrap(), bytes);
        }
        for bad in ["", "-1", "M", "12 parsecs", "1e3", "inf"] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }
}
