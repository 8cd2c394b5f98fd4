//! The file that silences known findings.

use regex::Regex;
use serde::Deserialize;

use super::Finding;
use crate::Kind;

const VERSION: u64 = 1;

#[derive(Default)]
pub struct Suppressions(Vec<Rule>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u64,
    #[serde(default)]
    suppress: Vec<Rule>,
}

/// A finding must match all that a rule gives.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    kind: Option<Kind>,
    kernel: Option<Pattern>,
    /// These three are matched by one frame of any of its stacks.
    function: Option<Pattern>,
    file: Option<Pattern>,
    line: Option<u32>,
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

/// Text in which `*` stands for anything.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    /// The folders or namespaces before it, and the parameters after it, may be left out.
    fn try_from(text: String) -> Result<Self, regex::Error> {
        let parts: Vec<String> = text.trim().split('*').map(regex::escape).collect();
        Regex::new(&format!("(^|/|::| ){}($|[(<])", parts.join(".*"))).map(Self)
    }
}

fn allows(pattern: &Option<Pattern>, text: Option<&String>) -> bool {
    pattern.as_ref().is_none_or(|pattern| text.is_some_and(|text| pattern.0.is_match(text)))
}

impl Suppressions {
    /// Adds the rules of a file.
    pub fn read(&mut self, text: &str) -> Result<(), String> {
        let text = text.trim_start_matches('\u{feff}');
        let table: toml::Table = toml::from_str(text).map_err(|error| error.to_string())?;
        match table.get("version") {
            Some(version) if version.as_integer() == Some(VERSION as i64) => {}
            Some(other) => {
                return Err(format!(
                    "it has version {other}, and this wavedbg reads version {VERSION}"
                ));
            }
            None => return Err(format!("it must start with `version = {VERSION}`")),
        }
        let File { suppress, .. } = toml::from_str(text).map_err(|error| error.to_string())?;
        for (rule, number) in suppress.iter().zip(1..) {
            if rule.line.is_some() && rule.file.is_none() {
                return Err(format!("rule {number} has a line but no file"));
            }
            if rule.kind.is_none()
                && rule.kernel.is_none()
                && rule.function.is_none()
                && rule.file.is_none()
            {
                return Err(format!(
                    "rule {number} would silence everything: give it a kind, kernel, function or file"
                ));
            }
        }
        self.0.extend(suppress);
        Ok(())
    }

    pub(crate) fn silence(&self, finding: &Finding) -> bool {
        self.0.iter().any(|rule| {
            let mut frames = finding.places.iter().flat_map(|place| &place.stack);
            let has_frame = rule.function.is_none() && rule.file.is_none()
                || frames.any(|frame| {
                    allows(&rule.function, Some(&frame.function))
                        && allows(&rule.file, frame.file.as_ref())
                        && rule.line.is_none_or(|line| frame.line == Some(line))
                });
            let has_kernel =
                finding.places.iter().any(|place| allows(&rule.kernel, place.kernel.as_ref()));
            rule.kind.is_none_or(|kind| kind == finding.kind) && has_kernel && has_frame
        })
    }
}
