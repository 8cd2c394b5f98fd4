//! Running, stopping and stepping.

mod host;
mod linkage;
mod lives;
mod waves;

/// `PREFIX N`, where N is the line of `source` that has the comment `marker`.
fn at(prefix: &str, source: &str, marker: &str) -> String {
    format!("{prefix} {}", testkit::line_of(source, &format!("// {marker}")))
}
