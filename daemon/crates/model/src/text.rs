//! Small functions on text: making it safe and pleasant to show, and its checksum.

use std::borrow::Cow;

/// Escapes control characters, so that data cannot drive the terminal. Line feeds are kept.
pub fn printable(text: &str) -> Cow<'_, str> {
    let risky = |c: char| c.is_control() && c != '\n';
    if !text.contains(risky) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if risky(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// The first `limit` bytes of `text`, or fewer so as to end between characters.
pub fn cut(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// Like [`cut`], but shows that something is missing.
pub fn abridged(text: &str, limit: usize) -> String {
    if text.len() <= limit { text.to_owned() } else { format!("{}…", cut(text, limit)) }
}

/// Hides the password of any URL or connection string that one line of another program's message
/// quotes. Where that ends cannot be told, so the rest of the line may go too.
pub fn redacted(line: &str) -> String {
    let mut line = line.to_owned();
    if let Some(user) = line.find("://").map(|at| at + 3)
        && let Some(end) = line.rfind('@').filter(|end| *end > user)
        && let Some(colon) = line[user..end].find(':')
    {
        line.replace_range(user + colon + 1..end, "***");
    }
    let lower = line.to_ascii_lowercase();
    let words = lower.match_indices("password").chain(lower.match_indices("pwd"));
    let assigned = words.filter_map(|(at, word)| {
        let value = lower[at + word.len()..].trim_start().strip_prefix('=')?;
        Some(lower.len() - value.len())
    });
    if let Some(value) = assigned.min() {
        line.replace_range(value.., "***");
    }
    line
}

/// The runs of letters, digits and underscores in `text`, in lower case.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// The first few of `names`, and how many more there are.
pub fn some_of<T: AsRef<str>>(names: &[T]) -> String {
    const SHOWN: usize = 10;
    let shown: Vec<_> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {} more", shown.join(", "), grouped(more as u64)),
    }
}

/// The choice that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = cut(word, 100).to_lowercase();
    let likeness = |choice: &str| strsim::jaro_winkler(&word, &cut(choice, 100).to_lowercase());
    choices.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// The word that stands for a variant in job files, JSON and tables: its name for serde.
pub fn keyword(variant: impl serde::Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(word)) => word,
        _ => unreachable!("a variant with no fields is spelled as one word"),
    }
}

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    let mut digits = number.to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

/// `1 record`, `2,000 records`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// A short stand-in for `text`, for telling later whether it has changed.
pub fn digest(text: &str) -> String {
    format!("{:016x}", checksum(text))
}

pub fn checksum(text: &str) -> u64 {
    crc_fast::checksum(crc_fast::CrcAlgorithm::Crc64Nvme, text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_hidden_wherever_they_stand() {
        assert_eq!(redacted("postgres://u:p@:/ss@h/db"), "postgres://u:***@h/db");
        assert_eq!(redacted("postgres://h/db?password=x&a=b"), "postgres://h/db?password=***");
        assert_eq!(redacted("Password = 'é'"), "Password =***");
        assert_eq!(redacted("Server=h;PWD=x;Password=y"), "Server=h;PWD=***");
        assert_eq!(redacted("postgres://u@h:5432/db"), "postgres://u@h:5432/db");
    }

    #[test]
    fn digits_are_grouped_in_threes_from_the_right() {
        let shown = [0, 999, 1000, 123_456, 1_234_567].map(grouped);
        assert_eq!(shown, ["0", "999", "1,000", "123,456", "1,234,567"]);
    }

    #[test]
    fn escape_sequences_do_not_reach_the_terminal() {
        assert_eq!(printable("a\x1b[2J\r\nb"), "a\\u{1b}[2J\\r\nb");
    }
}
