//! One spelling for all the ways to write a JSON value.

use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// Anything deeper is compared as it is written.
const DEPTH: usize = 64;

/// Appends `json` with its keys in order, no spaces, and each string and number in one spelling.
pub fn respell(json: &str, depth: usize, out: &mut Vec<u8>) {
    let json = json.trim_ascii();
    if depth >= DEPTH || parts(json, depth, out).is_none() {
        out.extend(json.as_bytes());
    }
}

fn parts(json: &str, depth: usize, out: &mut Vec<u8>) -> Option<()> {
    let first = *json.as_bytes().first()?;
    out.push(if matches!(first, b'{' | b'[') { first } else { b'=' });
    match first {
        b'{' => {
            for (key, value) in serde_json::from_str::<BTreeMap<String, &RawValue>>(json).ok()? {
                out.extend(format!("{key:?}").as_bytes());
                respell(value.get(), depth + 1, out);
            }
        }
        b'[' => {
            let items = serde_json::from_str::<Vec<&RawValue>>(json).ok()?;
            items.iter().for_each(|item| respell(item.get(), depth + 1, out));
        }
        b'"' => out.extend(format!("{:?}", serde_json::from_str::<String>(json).ok()?).as_bytes()),
        b'-' | b'0'..=b'9' => out.extend(number(json)?.as_bytes()),
        _ => return None,
    }
    out.push(b';');
    Some(())
}

/// Its digits with no zeros at either end, and its power of ten.
fn number(text: &str) -> Option<String> {
    let (sign, text) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let digits = all.trim_end_matches('0');
    let power =
        i128::from(exponent.parse::<i64>().ok()?) + whole.len() as i128 - digits.len() as i128;
    Some(match digits.trim_start_matches('0') {
        "" => "0".into(),
        digits => format!("{sign}{digits}e{power}"),
    })
}

#[cfg(test)]
mod tests {
    fn respelled(json: &str) -> Vec<u8> {
        let mut out = Vec::new();
        super::respell(json, 0, &mut out);
        out
    }

    #[test]
    fn only_spelling_is_overlooked() {
        assert_eq!(
            respelled(r#"{"b": [1.50, "\u00e9"], "a": 1e2}"#),
            respelled(r#"{"a":100,"b":[15e-1,"é"]}"#)
        );
        let different = [
            "1",
            "-1",
            "10",
            "\"1\"",
            "[1]",
            "[[1]]",
            "[1,1]",
            "[]",
            "{}",
            "null",
            "true",
            "0.1",
            "12345678901234567890123",
            "12345678901234567890124",
            "[[],1]",
            "[[1],1]",
            "[[1,1]]",
        ];
        let all: std::collections::HashSet<_> = different.iter().map(|it| respelled(it)).collect();
        assert_eq!(all.len(), different.len());
    }
}
