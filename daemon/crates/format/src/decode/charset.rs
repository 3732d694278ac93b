//! What the name of an encoding stands for.
//!
//! The Encoding Standard, which the decoders follow, reads many names as a wider relative: `ascii`
//! and `latin1` as `windows-1252`, for one. Here a name keeps its own meaning, and the bytes that
//! only the relative has are not text.

use crate::delimited::starts_with;
use encoding_rs::{
    BIG5, EUC_JP, EUC_KR, Encoding, GBK, KOI8_U, SHIFT_JIS, UTF_8, UTF_16LE, WINDOWS_874,
    WINDOWS_1252, WINDOWS_1254, X_USER_DEFINED,
};

/// Bytes, as ranges that include both their ends.
pub type Bytes = &'static [(u8, u8)];

#[derive(Clone, Copy)]
pub struct Charset {
    pub encoding: &'static Encoding,
    pub limit: Limit,
}

/// How the named encoding falls short of its decoder's.
#[derive(Clone, Copy, PartialEq)]
pub enum Limit {
    None,
    Lacks(Bytes),
    /// The bytes that start a pair, those of them that it lacks, and the second bytes that it lacks.
    LacksPairs {
        leads: Bytes,
        first: Bytes,
        second: Bytes,
    },
    /// The name does not say in which order the bytes come.
    NeedsMark,
}

/// Windows code pages that the standard has only under another name.
const CODE_PAGES: [(&str, &Encoding); 5] = [
    ("cp874", WINDOWS_874),
    ("cp932", SHIFT_JIS),
    ("cp936", GBK),
    ("cp949", EUC_KR),
    ("cp51932", EUC_JP),
];

impl Charset {
    pub fn named(label: &str) -> Result<Self, String> {
        let word = label.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
        if let Some((_, encoding)) = CODE_PAGES.iter().find(|(name, _)| *name == word) {
            let limit = if *encoding == GBK { limit(GBK, "gbk") } else { Limit::None };
            return Ok(Self { encoding, limit });
        }
        // Python's and Java's spellings, such as `latin-1` and `utf_16_le`, are common in job files.
        let spellings = [label.to_owned(), label.replace(['-', '_'], ""), label.replace('_', "-")];
        let found =
            spellings.iter().find_map(|it| Encoding::for_label_no_replacement(it.as_bytes()));
        match found.filter(|encoding| *encoding != X_USER_DEFINED) {
            Some(encoding) => Ok(Self { encoding, limit: limit(encoding, &word) }),
            None => Err(format!(
                "{label:?} is not a known encoding; use a name such as utf-8, utf-16le, \
                 windows-1252, iso-8859-2, shift_jis or gb18030"
            )),
        }
    }

    pub fn whole(encoding: &'static Encoding) -> Self {
        Self { encoding, limit: Limit::None }
    }
}

/// `word` is the name's letters and digits, in lower case.
fn limit(encoding: &'static Encoding, word: &str) -> Limit {
    // ISO 8859 leaves these to control codes, which no text has. Windows has letters and signs there.
    const CONTROLS: Limit = Limit::Lacks(&[(0x80, 0x9F)]);
    const DIGITS: (u8, u8) = (b'0', b'9');
    let has = |any_of: &[&str]| any_of.iter().any(|it| word.contains(it));
    let pairs = |leads, first, second| Limit::LacksPairs { leads, first, second };
    match encoding {
        _ if has(&["1252", "1254", "874", "949", "5601", "932", "31j", "kanji", "hkscs"]) => {
            Limit::None
        }
        it if it == WINDOWS_1252 && has(&["ascii", "ansi"]) => Limit::Lacks(&[(0x80, 0xFF)]),
        it if it == WINDOWS_874 && has(&["tis"]) => Limit::Lacks(&[(0x80, 0xA0)]),
        it if [WINDOWS_1252, WINDOWS_1254, WINDOWS_874].contains(&it) => CONTROLS,
        it if it == KOI8_U && !has(&["ru"]) => Limit::Lacks(&[(0xAE, 0xAE), (0xBE, 0xBE)]),
        it if it == GBK && has(&["gbk"]) => pairs(&[(0x81, 0xFE)], &[], &[DIGITS]),
        it if it == GBK => {
            pairs(&[(0x80, 0xFE)], &[(0x80, 0xA0), (0xF8, 0xFE)], &[DIGITS, (0x40, 0xA0)])
        }
        it if it == EUC_KR => pairs(&[(0x81, 0xFE)], &[(0x81, 0xA0)], &[(0x41, 0xA0)]),
        it if it == BIG5 => pairs(&[(0x81, 0xFE)], &[(0x81, 0xA0), (0xFA, 0xFE)], &[]),
        it if it == SHIFT_JIS => {
            pairs(&[(0x81, 0x9F), (0xE0, 0xFC)], &[(0x87, 0x87), (0xEB, 0xFC)], &[])
        }
        it if it == EUC_JP => {
            pairs(&[(0x8E, 0x8E), (0xA1, 0xFE)], &[(0xAD, 0xAD), (0xF5, 0xFE)], &[])
        }
        it if it == UTF_16LE && !has(&["le", "feff"]) => Limit::NeedsMark,
        _ => Limit::None,
    }
}

/// A byte-order mark outranks the job's encoding. `None` asks for more bytes.
pub fn marked_encoding(bytes: &[u8], last: bool, named: Charset) -> Option<&'static Encoding> {
    // UTF-32 starts as UTF-16 does, and is left as it is to be refused by name.
    if starts_with(bytes, b"\xFF\xFE\0\0", last)? {
        return Some(UTF_8);
    }
    starts_with(bytes, b"\xEF\xBB\xBF", last).and(starts_with(bytes, b"\xFE\xFF", last))?;
    Some(Encoding::for_bom(bytes).map_or(named.encoding, |(encoding, _)| encoding))
}
