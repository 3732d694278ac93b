//! Keys that come from flags or a script, as the text of a job file.

use toml::{Table, Value};

/// The job file that has these keys. Its tables come in the manual's order, and nothing
/// in a value is taken for a variable.
pub fn written(keys: &Table) -> String {
    let mut text = String::new();
    write_table("", keys, &mut text);
    text.replace("${", "$${")
}

fn write_table(prefix: &str, keys: &Table, text: &mut String) {
    const ORDER: [&str; 8] =
        ["source", "format", "database", "checkpoint", "apply", "tables", "stream", "step"];
    const FIRST: [&str; 4] = ["name", "module", "table", "mode"];
    let is_section = |key: &str, value: &Value| {
        let of_tables = value.as_array().is_some_and(|items| items.iter().all(Value::is_table));
        matches!(prefix, "" | "step.") && ORDER.contains(&key) && (value.is_table() || of_tables)
    };
    let mut plain: Vec<_> = keys.iter().filter(|(key, value)| !is_section(key, value)).collect();
    plain
        .sort_by_key(|(key, _)| FIRST.iter().position(|first| first == key).unwrap_or(FIRST.len()));
    for (key, value) in plain {
        let is_bare =
            !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        *text += &format!(
            "{} = {value}\n",
            if is_bare { key.clone() } else { serde_json::json!(key).to_string() }
        );
    }
    for (key, value) in ORDER
        .iter()
        .filter_map(|key| keys.get_key_value(*key))
        .filter(|(key, value)| is_section(key, value))
    {
        let (brackets, tables) =
            value.as_array().map_or((1, std::slice::from_ref(value)), |items| (2, items));
        for table in tables.iter().filter_map(Value::as_table) {
            *text += &format!("\n{}{prefix}{key}{}\n", "[".repeat(brackets), "]".repeat(brackets));
            write_table(&format!("{prefix}{key}."), table, text);
        }
    }
}

/// The value of a flag that stands for a key: TOML if it reads as that, and else a string.
pub fn flag_value(text: &str) -> Value {
    text.parse().ok().filter(|it: &Value| !it.is_datetime()).unwrap_or_else(|| text.into())
}
