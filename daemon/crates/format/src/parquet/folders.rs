//! The fields that folders such as `dt=2026-01-02` give to the files in them.

use crate::{Names, fold};
use percent_encoding::percent_decode_str;

/// What Hive and Spark write for NULL.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Each field's name and value. A column of the file outranks a folder, and an inner folder an outer one.
///
/// A folder that the job's path spells out counts only if the job has a use for its name, since it may
/// have nothing to do with the data.
pub fn fields(part: &str, names: &Names, columns: &[String]) -> Vec<(String, Option<Vec<u8>>)> {
    let has = |names: &[String], name: &str| names.iter().any(|it| fold(it) == fold(name));
    let fixed = named_folders(&names.location)
        .take_while(|(name, value)| !is_glob(name) && !is_glob(value));
    let fixed = fixed.filter(|(name, _)| names.creating || has(&names.known, name));
    let mut fields: Vec<(String, _)> = Vec::new();
    for (name, value) in fixed.chain(named_folders(part)) {
        let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
        if !has(columns, &name) {
            fields.retain(|(other, _)| fold(other) != fold(&name));
            fields.push((name, (value != NULL).then(|| percent_decode_str(value).collect())));
        }
    }
    fields
}

fn named_folders(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let folders = path.rsplit_once('/').unwrap_or_default().0.split('/');
    folders.filter_map(|folder| folder.split_once('=')).filter(|(name, _)| !name.is_empty())
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}
