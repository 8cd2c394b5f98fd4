//! Findings as SARIF 2.1.0, from which CI services annotate source lines.

use serde_json::{Value, json};

use super::text::relative;
use super::{Finding, Place, Report};
use crate::Kind;

impl Report {
    pub fn to_sarif(&self) -> String {
        let rules = Kind::ALL
            .map(|kind| json!({ "id": kind, "shortDescription": { "text": kind.description() } }));
        let driver =
            json!({ "name": "wavedbg", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
        let results: Vec<Value> = self.findings.iter().map(result).collect();
        let log = json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{ "tool": { "driver": driver }, "results": results }],
        });
        format!("{log:#}\n")
    }
}

fn result(finding: &Finding) -> Value {
    let mut locations = finding.places.iter().enumerate().map(location);
    json!({
        "ruleId": finding.kind,
        "ruleIndex": finding.kind as usize,
        "level": "error",
        "message": message(&finding.message),
        "occurrenceCount": finding.count.max(1),
        "locations": Vec::from_iter(locations.next()),
        "relatedLocations": Vec::from_iter(locations),
        "properties": { "seed": finding.seed, "ranks": finding.ranks },
    })
}

fn location((id, place): (usize, &Place)) -> Value {
    let mut location = json!({ "id": id, "message": message(&place.what) });
    if let Some((file, line)) = place.file.as_ref().zip(place.line) {
        location["physicalLocation"] =
            json!({ "artifactLocation": { "uri": uri(file) }, "region": { "startLine": line } });
    }
    if let Some(frame) = place.stack.first() {
        location["logicalLocations"] =
            json!([{ "kind": "function", "fullyQualifiedName": frame.function }]);
    }
    location
}

/// In SARIF's plain text, brackets make links and braces make placeholders.
fn message(text: &str) -> Value {
    let escaped = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    json!({ "text": escaped.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to)) })
}

/// Relative to the current folder if it can be, since that is how CI knows its files.
fn uri(file: &str) -> String {
    let path = relative(file);
    format!(
        "{}{}",
        if path.starts_with('/') { "file://" } else { "" },
        device::escaped_path(path.as_bytes())
    )
}
