//! Location specs: how a user names a place in the code.
#![allow(unused_variables)]

use crate::Result;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    pub file: Option<String>,
    pub function: Option<String>,
    pub label: Option<String>,
    pub line: Option<LineOffset>,
    /// `-qualified`: the function's name is complete, and matches in no other scope.
    pub is_qualified: bool,
    /// Written with `-source`, `-function`, `-label` or `-line`.
    pub is_explicit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineOffset {
    Absolute(u32),
    /// `+N` or `-N`.
    Relative(i64),
}

impl Spec {
    /// Parses the spec at the start of `text`, and returns the rest: from a comma, or from one of the
    /// words `if`, `thread`, `task`, `lane`, `inferior` and `-force-condition`.
    /// `*ADDRESS` is an expression, and the caller's to handle. Empty text gives the default spec.
    pub fn parse(text: &str) -> Result<(Self, &str)> {
        Ok((Self::default(), text))
    }
}

impl std::fmt::Display for Spec {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        Ok(())
    }
}
