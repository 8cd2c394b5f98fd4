//! The page of `--html`, as headless Chromium lays it out.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use testkit::repository;

/// What `tests/clients/profile_page.html` finds.
fn rendered(page: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let probe = folder.path().join("probe.html");
    fs::write(folder.path().join("profile.html"), page).unwrap();
    fs::copy(repository("tests/clients/profile_page.html"), &probe).unwrap();
    let mut browser = Command::new("timeout");
    browser.args([
        "300",
        "chromium",
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--no-first-run",
    ]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    browser.args(["--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files"]);
    browser.arg(format!("--user-data-dir={}", folder.path().join("browser").display()));
    let output = browser.arg("--dump-dom").arg(&probe).output().unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let facts = dom.split_once("<body>").and_then(|(_, rest)| rest.split_once("</body>"));
    let (facts, _) = facts.unwrap_or_else(|| panic!("{output:?}"));
    serde_json::from_str(facts).unwrap_or_else(|error| panic!("{error}: {dom}"))
}

#[test]
fn the_page_shows_heat_and_banks_and_keeps_text_as_text() {
    let facts = rendered(&super::profile("gfx942", &["--html"]).1);
    let text = facts["text"].as_str().unwrap();
    assert!(
        text.contains(
            r#"// <b>strided</b> & "sparse" </table><script>document.title = 1</script>"#
        )
    );
    assert!(text.contains("void transpose<32>(float const*, float*)"));
    assert!(facts["title"].as_str().unwrap().starts_with("Profile of /"));
    assert_eq!([&facts["foreign"], &facts["brokenLinks"]], [0, 0]);
    assert_eq!(facts["overflows"], json!([false, false]));

    let mut heat: Vec<(u64, f64)> = serde_json::from_value(facts["heat"].clone()).unwrap();
    heat.sort_by_key(|&(executions, _)| executions);
    assert!(heat.is_sorted_by_key(|&(_, colour)| colour) && heat[0].1 < heat[heat.len() - 1].1);

    // Lane `l` is work-item (l % 32, l / 32), and reads word `pitch * x + y`.
    let marks = |pitch: u32, colour: &str| -> Value {
        (0..64).map(|lane| json!([lane, (pitch * (lane % 32) + lane / 32) % 32, colour])).collect()
    };
    let pictures = facts["pictures"].as_array().unwrap();
    assert_eq!(pictures[0]["caption"], "32-way conflict: 1024 cycles against an ideal 32");
    assert_eq!(pictures[0]["marks"], marks(32, "red"));
    let column = format!(":{}", testkit::line_of(super::SOURCE, "// column"));
    let is_padded = |place: &str| place.contains("<33>") && place.ends_with(&column);
    let padded = pictures.iter().find(|each| is_padded(each["place"].as_str().unwrap())).unwrap();
    assert_eq!(padded["marks"], marks(33, "blue"));
}
