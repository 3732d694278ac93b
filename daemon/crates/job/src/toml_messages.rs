//! The messages of `toml` and `serde`, reworded for someone who is writing a job file.

use longshore_model::text::nearest;

pub(crate) fn unknown_key(message: &str) -> Option<&str> {
    message.split_once("unknown field `")?.1.split('`').next()
}

/// Drops the value from serde's "invalid type: string "x", expected …". It may be a secret; if
/// not, the excerpt of the line shows it.
pub(crate) fn without_value(message: &str) -> String {
    let parts = message.strip_prefix("invalid type: ").and_then(|it| it.rsplit_once(", expected "));
    let Some((found, expected)) = parts else { return message.to_owned() };
    let kind = found.split(['"', '`']).next().unwrap_or_default().trim_end();
    format!("invalid type: {kind}, expected {expected}")
}

pub(crate) fn misplaced(key: &str) -> String {
    format!("`{key}` does not belong here; it goes above the file's first [table]")
}

/// Rewords serde's "unknown field `x`, expected one of `a`, `b`" to name the nearest choice.
pub(crate) fn with_suggestion(message: &str) -> String {
    for (serde_word, word) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        let Some((before, rest)) = message.split_once(serde_word) else { continue };
        let mut quoted = rest.split('`').step_by(2);
        let unknown = quoted.next().unwrap_or_default();
        if let Some(choice) = nearest(unknown, quoted.clone()) {
            let all = quoted.collect::<Vec<_>>().join(", ");
            return format!(
                "{before}unknown {word} `{unknown}`; did you mean `{choice}`? (valid here: {all})"
            );
        }
    }
    (message.replace("missing field", "missing key"))
        .replace("map, expected a sequence", "one table; write its header in [[double brackets]]")
        .replace("expected a sequence", "expected a list in [square brackets]")
}
