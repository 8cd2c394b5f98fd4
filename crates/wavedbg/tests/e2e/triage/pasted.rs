//! Dumps as they are after a terminal, a log and a bug tracker have had them.

use dumps::{Dump, Reader, Skipped};
use regex::Regex;

use super::{SAMPLES, sample, triage};

fn read(mut bytes: &[u8]) -> Dump {
    let mut reader = Reader::default();
    reader.add(&mut bytes).unwrap();
    reader.finish().unwrap()
}

fn variants(text: &str) -> Vec<Vec<u8>> {
    let replaced = |pattern, by| Regex::new(pattern).unwrap().replace_all(text, by).into_owned();
    let prefixed = |prefix: fn(usize) -> String| -> String {
        text.lines()
            .enumerate()
            .map(|(number, line)| format!("{}{line}\n", prefix(number)))
            .collect()
    };
    let texts = [
        replaced(r"\b[0-9a-f]{8}\b", "\x1b[34;1m$0\x1b[0m"),
        replaced(r"(?m)^.+$", "\x1b]0;title\x07\x1b[2K^[[1;33m$0\x1b(B\x1b[m"),
        replaced("\n", "\r\n"),
        replaced("\n", "\r"),
        replaced("\n", "  \n\n"),
        replaced("[ \t]+", " "),
        replaced(" ", " \t\u{a0}"),
        format!("\u{feff}GPU hang in 3 of 4 runs\n```\n{text}```\nAny idea?"),
        text.trim_end().into(),
        prefixed(|_| "> ".into()),
        prefixed(|_| " 12: ".into()),
        prefixed(|_| "[1,0]<stderr>:".into()),
        prefixed(|number| format!("[{:5}.{number:06}] ", 8 + number)),
        prefixed(|number| format!("2026-01-02T03:04:{:02}.1234567Z ", number % 60)),
        prefixed(|number| format!("Jan  2 03:04:{:02} node7 app[812]: ", number % 60)),
    ];
    let wide = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    texts.into_iter().map(String::into_bytes).chain([wide.collect()]).collect()
}

#[test]
fn colours_prefixes_line_ends_and_spacing_change_nothing() {
    for text in SAMPLES.map(sample) {
        let clean = read(text.as_bytes());
        for variant in variants(&text) {
            assert_eq!(read(&variant), clean, "{}", String::from_utf8_lossy(&variant));
        }
    }
}

#[test]
fn a_cut_loses_waves_but_invents_none() {
    for text in SAMPLES.map(sample) {
        let whole = read(text.as_bytes());
        let mut cuts_counted = 0;
        for length in (0..text.len()).rev().step_by(7) {
            let cut = read(&text.as_bytes()[..length]);
            for group in &cut.groups {
                let same = whole.groups.iter().find(|other| other.stand == group.stand);
                assert!(same.is_some_and(|same| group.waves <= same.waves), "{}", &text[..length]);
            }
            let Skipped { junk: 0, repeated: 0, cut_off: count @ (0 | 1) } = cut.skipped else {
                panic!("{:?} in {}", cut.skipped, &text[..length])
            };
            cuts_counted += count;
        }
        assert!(cuts_counted > 0);
    }
}

#[test]
fn junk_rows_are_skipped_and_counted() {
    let clean = sample("umr-table.txt");
    let row = clean.lines().find(|line| line.starts_with("0 0 1 2 0")).unwrap();
    let junk = [
        format!("0 0 2 0 15{}", " bebebeef".repeat(18)),
        format!("0 0 2 1 0{}", " 00000000".repeat(18)),
        "[ERROR]: Could not open ring debugfs file".into(),
        format!("0 0 2 2 3{}", " 000f000f".repeat(18)),
        row.into(),
        "0 0 3 0 0 00012000 00007f00 0040".into(),
    ];
    let expected = triage(&clean).stdout.replacen(
        '\n',
        "\nSkipped 5 waves: 3 junk, 1 repeated, 1 cut off.\n",
        1,
    );
    assert_eq!(triage(&(clean + &junk.join("\n"))).stdout, expected);
}

#[test]
fn no_control_character_gets_through() {
    let log = sample("debug-agent.log");
    let hostile = Regex::new("stuck|s_barrier|VIOLATION|for \\(|Page").unwrap();
    let run = triage(&hostile.replace_all(&log, "$0\x1bc\x07\u{9b}2J\x08"));
    assert!(run.stdout.starts_with("4 waves in 2 groups") && run.stdout.contains("2J"), "{run:#?}");
    assert!(!run.stdout.contains(|c: char| c.is_control() && !"\t\n".contains(c)), "{run:#?}");
}
