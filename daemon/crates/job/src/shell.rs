//! Putting values into a shell command so that they stay text.
//!
//! Quotes, backslashes and `$(…)` are followed. Past anything else that changes how bash reads what
//! comes next, such as a here-document, only a plain word may be put in.

use crate::fragment::{Filled, Fragment};

const PLAIN: &str = "outside quotes, a value may have only letters, digits and _ . , : = + @ % / -";
const UNSURE: &str = "after a comment, a here-document, backquotes, eval, ssh, sh -c or the like, a \
                      value may have only letters, digits and _ . , : = + @ % / -";
const NESTED: &str = "its value has a quote or a backslash, and stands in quotes within quotes";

/// Outside single quotes, these start something whose quoting is not followed here.
const OPENINGS: [&str; 4] = ["`", "${", "$((", "$["];
/// So do these, outside any quotes.
const BARE_OPENINGS: [&str; 4] = ["<<", "$'", "((", "[["];
/// After these words the rest of the command is read a second time, or has unpaired brackets.
const WORDS: [&str; 3] = ["eval", "ssh", "case"];

/// How bash stands after the characters that it has read so far.
#[derive(Default)]
struct Reading {
    /// The quotes and brackets that are open, innermost last.
    open: Vec<char>,
    /// Within the innermost quotes, quotes of the other kind are open too, as in `psql -c "… '…'"`.
    is_nested: bool,
    is_escaped: bool,
    is_unsure: bool,
    /// The characters just read, and the word before the one that they end.
    recent: String,
    last_word: String,
}

pub(crate) fn fill_shell(fragments: &[Fragment]) -> Filled {
    let mut reading = Reading::default();
    let one = |(index, fragment): (usize, &Fragment)| {
        let text = match fragment.is_value {
            true => reading.escape(fragment.text).map_err(|why| (index, why.to_owned()))?,
            false => fragment.text.to_owned(),
        };
        text.chars().for_each(|c| reading.take(c));
        Ok(text)
    };
    fragments.iter().enumerate().map(one).collect()
}

/// Whether a value means itself to a shell, wherever it stands.
pub fn is_plain_in_shell(value: &str) -> bool {
    value.chars().all(|c| c.is_alphanumeric() || "_.,:=+@%/-".contains(c))
}

/// Whether a program and one of its options say that the next argument is a shell command.
pub(crate) fn takes_command(program: &str, option: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or_default();
    ["sh", "bash", "dash", "ksh", "zsh"].contains(&name)
        && option.strip_prefix('-').is_some_and(|it| it.ends_with('c') && !it.starts_with('-'))
}

impl Reading {
    fn escape(&self, value: &str) -> Result<String, &'static str> {
        match self.open.last() {
            _ if is_plain_in_shell(value) => Ok(value.to_owned()),
            _ if self.is_unsure || self.is_escaped || self.recent.ends_with('$') => Err(UNSURE),
            _ if self.is_nested && value.contains(['\'', '"', '\\']) => Err(NESTED),
            Some('\'') => Ok(value.replace('\'', r"'\''")),
            Some('"') => Ok(["\\", "$", "`", "\""]
                .iter()
                .fold(value.to_owned(), |text, sign| text.replace(sign, &format!("\\{sign}")))),
            _ => Err(PLAIN),
        }
    }

    fn take(&mut self, c: char) {
        let quote = self.open.last().copied().filter(|open| *open != '(');
        if std::mem::take(&mut self.is_escaped) {
            // An escaped line break is dropped, and may join two characters into an opening.
            return self.recent.extend((c != '\n').then_some('_'));
        }
        match (quote, c) {
            (Some(quote), _) if c == quote => (_, self.is_nested) = (self.open.pop(), false),
            (Some(_), '\'' | '"') => self.is_nested = !self.is_nested,
            (Some('\''), _) => return,
            (_, '\\') => return self.is_escaped = true,
            (None, '\'' | '"' | '(') => self.open.push(c),
            (Some(_), '(') if self.recent.ends_with('$') => self.open.push(c),
            (None, ')') => _ = self.open.pop(),
            (None, '#') => self.is_unsure |= self.recent.is_empty() || self.recent.ends_with('('),
            _ => {}
        }
        if quote.is_none() && (c.is_whitespace() || ";|&)".contains(c)) {
            return self.end_word();
        }
        self.recent.push(c);
        let opens = |openings: &[&str]| openings.iter().any(|it| self.recent.ends_with(it));
        self.is_unsure |= opens(&OPENINGS) || (quote.is_none() && opens(&BARE_OPENINGS));
    }

    fn end_word(&mut self) {
        let recent = std::mem::take(&mut self.recent);
        let word = recent.rsplit(['(', '/']).next().unwrap_or_default();
        self.is_unsure |= WORDS.contains(&word) || takes_command(&self.last_word, word);
        // Other options may come between a shell's name and its -c.
        if !word.is_empty() && !word.starts_with('-') && word != "pipefail" {
            word.clone_into(&mut self.last_word);
        }
    }
}
