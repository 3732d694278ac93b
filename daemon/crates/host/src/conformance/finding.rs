//! What a check comes to.

use longshore_model::fault::Result;
use serde::Serialize;

#[derive(Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub result: Verdict,
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed,
    /// The check does not apply to what the module declares, or has nothing to go on.
    Skipped,
}

/// A check's detail, and whether it could be made.
pub(super) type Checked = Result<(Verdict, String)>;

pub(super) fn passed(detail: impl Into<String>) -> Checked {
    Ok((Verdict::Passed, detail.into()))
}

pub(super) fn failed(detail: impl Into<String>) -> Checked {
    Ok((Verdict::Failed, detail.into()))
}

pub(super) fn skipped(detail: &str) -> Checked {
    Ok((Verdict::Skipped, detail.into()))
}
