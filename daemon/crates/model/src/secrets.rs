//! Keeping known secrets out of messages.
//!
//! Nothing here decides what is a secret. A module declares which of its options are, and the `job`
//! crate knows it of a job's other keys.

use percent_encoding::percent_decode_str;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// What is shown in place of a secret that has no name.
pub const HIDDEN: &str = "***";
/// A database may cut, escape or split what it quotes, so any run of this many bytes of a secret is
/// hidden.
const PIECE: usize = 8;
/// A secret shorter than this is hidden only between quotes, or `1` would garble every count.
const SHORT: usize = 4;
/// The keys that libpq and ADO.NET have for credentials. They are matched as endings, so `password`
/// also covers `sslpassword`.
const CREDENTIAL_KEYS: [&str; 5] =
    ["password", "pwd", "oauth_client_secret", "scram_client_key", "scram_server_key"];

/// Values that no message may quote.
#[derive(Clone, Default)]
pub struct Secrets {
    /// By length: the pieces to look for, in lower case, each with its index in `stand_ins`.
    pieces: BTreeMap<usize, HashMap<Vec<u8>, usize>>,
    stand_ins: Vec<String>,
}

impl Secrets {
    pub fn add(&mut self, value: &str, stand_in: &str) {
        let spellings = [
            value.to_owned(),
            value.replace('\'', "''"),
            value.replace('\'', r"'\''"),
            value.escape_debug().to_string(),
            percent_decode_str(value).decode_utf8_lossy().into_owned(),
        ];
        for spelling in spellings.iter().filter(|it| !it.is_empty()) {
            let (bytes, length) = (spelling.to_ascii_lowercase(), spelling.len().min(PIECE));
            let pieces = bytes.as_bytes().windows(length);
            let known = self.pieces.entry(length).or_default();
            known.extend(pieces.map(|piece| (piece.to_vec(), self.stand_ins.len())));
        }
        self.stand_ins.push(stand_in.to_owned());
    }

    pub fn add_passwords_of(&mut self, url: &str) {
        passwords(url).into_iter().for_each(|place| self.add(&url[place], HIDDEN));
    }

    /// `message`, with a stand-in wherever it quotes a secret.
    pub fn conceal(&self, message: &str) -> String {
        if self.pieces.is_empty() {
            return message.to_owned();
        }
        let lower = message.to_ascii_lowercase().into_bytes();
        let is_quote = |at: usize| lower.get(at).is_some_and(|byte| b"'\"`".contains(byte));
        let mut owners = vec![None; lower.len()];
        for (&length, known) in &self.pieces {
            for (at, piece) in lower.windows(length).enumerate() {
                if let Some(&owner) = known.get(piece)
                    && (length >= SHORT || (is_quote(at.wrapping_sub(1)) && is_quote(at + length)))
                {
                    owners[at..at + length].fill(Some(owner));
                }
            }
        }
        let (mut shown, mut last) = (String::new(), None);
        for (at, c) in message.char_indices() {
            let owner = owners[at..at + c.len_utf8()].iter().find_map(|it| *it);
            match owner {
                None => shown.push(c),
                Some(index) if owner != last => shown += &self.stand_ins[index],
                Some(_) => {}
            }
            last = owner;
        }
        shown
    }
}

/// It never shows a value.
impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(HIDDEN)
    }
}

/// Where a URL or a connection string has secrets, in order: its passwords, and all of the query of
/// an HTTP URL, since any part of that may be a signature or a token.
pub fn passwords(url: &str) -> Vec<Range<usize>> {
    let scheme = url.split_once("://").unwrap_or_default().0;
    let is_http = ["http", "https"].iter().any(|it| scheme.eq_ignore_ascii_case(it));
    match url.split_once('?').filter(|(_, query)| is_http && !query.is_empty()) {
        Some((start, _)) => {
            let query = start.len() + 1..url.len();
            login_passwords(start).into_iter().chain([query]).collect()
        }
        None => login_passwords(url),
    }
}

/// Those after the user, and under [`CREDENTIAL_KEYS`].
fn login_passwords(url: &str) -> Vec<Range<usize>> {
    let mut places = Vec::new();
    let user = url.find("://").map(|at| at + 3);
    if let Some(user) = user
        && let Some(end) = url[user..].split('?').next().and_then(|it| it.rfind('@'))
        && let Some(colon) = url[user..user + end].find(':')
    {
        places.push(user + colon + 1..user + end);
    }
    let mut from = places.last().map_or(0, |it| it.end);
    while let Some(equals) = url[from..].find('=').map(|at| from + at) {
        let key = url[from..equals].trim_end().to_ascii_lowercase();
        from = equals + 1;
        if CREDENTIAL_KEYS.iter().any(|it| key.ends_with(it)) {
            let value = &url[from..];
            let length = if user.is_some() { value.find('&') } else { ado_value_length(value) };
            places.push(from..from + length.unwrap_or(value.len()));
            from = places[places.len() - 1].end;
        }
    }
    places.retain(|place| !place.is_empty());
    places
}

/// An ADO.NET value runs up to the first semicolon outside quotes and braces.
fn ado_value_length(value: &str) -> Option<usize> {
    let mut close = None;
    let mut ends = value.char_indices().filter(|&(_, c)| {
        close = match (close, c) {
            (None, '{') => Some('}'),
            (None, '\'' | '"') => Some(c),
            (close, c) => close.filter(|it| *it != c),
        };
        c == ';' && close.is_none()
    });
    ends.next().map(|(at, _)| at)
}

/// The rest of a query stays, so this is for a sealed digest and not for showing.
pub fn without_passwords(url: &str) -> String {
    let mut url = url.to_owned();
    login_passwords(&url).into_iter().rev().for_each(|place| url.replace_range(place, HIDDEN));
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_when_it_is_cut_escaped_or_folded() {
        let mut secrets = Secrets::default();
        secrets.add("Correct'Horse-Battery", "<1>");
        secrets.add("o'é", "<2>");
        secrets.add("7", "<3>");

        assert_eq!(secrets.conceal("near \"correct'horse-b…\""), "near \"<1>…\"");
        assert_eq!(secrets.conceal("'Correct''Horse-Battery' or 'o''é'"), "'<1>' or '<2>'");
        assert_eq!(secrets.conceal("line 7 has \"7\""), "line 7 has \"<3>\"");
    }

    #[test]
    fn all_of_an_http_query_is_a_secret() {
        let url = "HTTPS://u:p@h/a.csv?day=1&sig=x";
        assert_eq!(
            Vec::from_iter(passwords(url).into_iter().map(|it| &url[it])),
            ["p", "day=1&sig=x"]
        );
        assert_eq!(passwords("s3://b/a?.csv"), []);
    }

    #[test]
    fn only_the_passwords_of_a_url_or_a_connection_string_go() {
        for (url, bare) in [
            ("postgres://u:p@:/ss@h/db?user=a@b", "postgres://u:***@h/db?user=a@b"),
            ("postgres://h:1/db?password=x=y&host=b", "postgres://h:1/db?password=***&host=b"),
            ("PWD={a;b};Password = 'c;d';Server=h", "PWD=***;Password =***;Server=h"),
            ("postgres://h?oauth_client_secret=x", "postgres://h?oauth_client_secret=***"),
            ("postgres://u@h:5432/db", "postgres://u@h:5432/db"),
        ] {
            assert_eq!(without_passwords(url), bare);
        }
    }
}
