//! MySQL's spelling of values and conditions.

use super::dialect::{MysqlDialect, string};
use super::fit::{Charset, Fit, Members, Text};
use crate::{Column, Expressions, Filled, Table, Type, joined};
use longshore_format::Kind;
use longshore_job::{Flavor, tokens};
use longshore_model::name::quote;

impl Expressions for MysqlDialect {
    fn cast(&self, sql: &str, ty: &Type) -> String {
        match (&ty.kind, Fit::of(ty)) {
            _ if sql == "NULL" => "NULL".into(),
            (_, Fit::Text(text)) => text.cast(sql),
            (Kind::Integer { .. } | Kind::Boolean, fit) => {
                // CAST AS SIGNED would wrap a large number round, and an assignment round a fraction.
                let whole = format!("CAST({sql} AS decimal(65,0))");
                let flaw =
                    format!("{} OR {whole} <> CAST({sql} AS decimal(65,30))", no_number(sql));
                match fit {
                    Fit::Year => unless(
                        &format!("{flaw} OR {whole} BETWEEN 1 AND 99"),
                        "no year",
                        sql,
                        &whole,
                    ),
                    _ => unless(&flaw, "no whole number", sql, &whole),
                }
            }
            (Kind::Decimal { digits: Some((precision, scale)) }, _) => {
                let value = format!("CAST({sql} AS decimal({precision},{scale}))");
                unless(&no_number(sql), "no number", sql, &value)
            }
            (Kind::Float32 | Kind::Float64, _) => {
                unless(&no_number(sql), "no number", sql, &format!("CAST({sql} AS {})", ty.cast))
            }
            (Kind::Bytes, &Fit::Bytes { least: least @ 1.., .. }) => {
                let bytes = format!("CAST({sql} AS BINARY)");
                unless(
                    &format!("length({bytes}) < {least}"),
                    "too few bytes",
                    &format!("hex({bytes})"),
                    &bytes,
                )
            }
            (Kind::Bytes, _) => format!("CAST({sql} AS BINARY)"),
            // The session is in UTC, and MariaDB reads no offset.
            (Kind::TimestampTz, _) if sql.ends_with("+00:00'") => {
                format!("CAST({} AS {})", sql.replace("+00:00'", "'"), ty.cast)
            }
            _ => format!("CAST({sql} AS {})", ty.cast),
        }
    }

    fn unstaged(&self, column: &str, ty: &Type) -> String {
        match Fit::of(ty) {
            _ if ty.cast == ty.staged => column.to_owned(),
            Fit::Text(text) if ty.checked_as.is_some() => text.collated(column),
            // MySQL reads a `longtext` column's `7x` as the number 7 with no warning, but not a function's.
            Fit::Text(_) => format!("concat({column})"),
            _ => format!("CAST({column} AS {})", ty.cast),
        }
    }

    fn as_integer(&self, sql: &str) -> String {
        format!("({sql} + 0)")
    }

    /// The server's text for a `float` has six digits.
    fn text_of(&self, column: &str, ty: &Type) -> String {
        match ty.kind {
            Kind::Bytes => format!(r"concat('\\x', lower(hex({column})))"),
            Kind::Float32 => format!("CAST({column} + 0e0 AS char)"),
            Kind::Integer { .. } | Kind::Boolean => format!("CAST({column} + 0 AS char)"),
            Kind::TimestampTz => format!("concat({column}, '+00:00')"),
            _ => format!("CAST({column} AS char)"),
        }
    }

    /// A sort sees only the start of a long value.
    fn exactly(&self, column: &str, ty: &Type) -> String {
        match ty.kind {
            Kind::Text { .. } | Kind::Json | Kind::Bytes | Kind::Other => {
                format!("sha2({column}, 256)")
            }
            _ => column.to_owned(),
        }
    }

    fn identical(&self, column: &str, value: &str, ty: &Type) -> String {
        match (&ty.kind, Fit::of(ty)) {
            (Kind::Text { .. } | Kind::Json, _) => {
                format!("({} <=> {})", in_utf8(column), in_utf8(value))
            }
            _ => format!("({column} <=> {value})"),
        }
    }

    /// Text is staged with its collation.
    fn unites_collations(&self) -> bool {
        false
    }

    /// MariaDB lets no derived table see the query around it, but HAVING sees its own query's names.
    fn is_true_of(
        &self,
        row: &[(String, String)],
        from: &str,
        table: &str,
        condition: &str,
    ) -> String {
        let (all, mut respelled, mut done) = (tokens(condition, Flavor::Mysql), String::new(), 0);
        let is = |token: &str, name: &str| {
            token.trim_matches(['"', '`']).to_lowercase() == name.to_lowercase()
        };
        let mut named =
            Vec::from_iter(row.iter().map(|(name, value)| format!("{value} AS {}", quote(name))));
        for run in all.windows(3).filter(|it| is(it[0].1, table) && it[1].1 == ".") {
            if let Some((_, value)) = row.iter().find(|(name, _)| is(run[2].1, name)) {
                let alias = format!("longshore_{}", named.len());
                named.push(format!("{value} AS {alias}"));
                respelled += &format!("{}{alias}", &condition[done..run[0].0.start]);
                done = run[2].0.end;
            }
        }
        let named = named.join(", ");
        format!("EXISTS (SELECT {named} {from} HAVING {respelled}{})", &condition[done..])
    }

    /// A work table has no index on the key, so each row would scan it. This goes by the target's.
    fn unmatched(&self, table: &str, key: &str, records: &str, matches: &str) -> String {
        let found = format!("SELECT DISTINCT {key} FROM {table}, {records} AND {matches}");
        format!(
            "CASE WHEN ({key}) IN (SELECT * FROM ({found}) AS longshore_k) THEN 1 ELSE 0 END = 0"
        )
    }

    fn hex_of(&self, column: &str) -> String {
        format!("hex({column})")
    }

    /// In place of NULL the server would store the next number, or the time. It refuses these values.
    fn keyed(&self, sql: String, _table: &Table, column: &Column) -> String {
        match makes_up(column) {
            true if column.filled == Filled::Sequence => {
                format!("coalesce({sql}, -{})", "9".repeat(30))
            }
            true => format!("coalesce({sql}, TIMESTAMP '0001-01-01 00:00:00')"),
            false => sql,
        }
    }
}

/// Whether the server would make up a value for a NULL.
pub fn makes_up(column: &Column) -> bool {
    column.filled == Filled::Sequence
        || (column.not_null && column.declared.starts_with("timestamp"))
}

/// True of blank text, and gives a warning for any other that is not all a number. MySQL's casts may
/// give none.
fn no_number(sql: &str) -> String {
    format!("char_length(trim({sql})) = 0 OR abs({sql} + 0e0) < 0")
}

fn in_utf8(sql: &str) -> String {
    format!("CAST(CONVERT({sql} USING utf8mb4) AS BINARY)")
}

/// `value`, made to fail if `flaw` holds. No function raises an error, but a text that is no number
/// gives a warning, which quotes it.
fn unless(flaw: &str, complaint: &str, shown: &str, value: &str) -> String {
    let failure = format!("CAST(concat('{complaint}: ', {shown}) AS SIGNED)");
    format!("CASE WHEN CASE WHEN {flaw} THEN {failure} ELSE 0 END = 0 THEN {value} END")
}

impl Text {
    fn cast(&self, sql: &str) -> String {
        let charset_name = &self.charset_name;
        let mut value = format!("CONVERT({sql} USING {charset_name})");
        if self.charset != Charset::Utf8 {
            let is_changed = format!("{} <> {}", in_utf8(&value), in_utf8(sql));
            value = unless(&is_changed, &format!("not in {charset_name}"), sql, &value);
        }
        if self.is_padded {
            value = format!("rtrim({value})");
        }
        if let Some(Members { labels, is_set }) = &self.members {
            // The server would take a number for a label's place.
            let labels = joined(labels.iter().map(|it| string(it)), ", ");
            let given = format!("CONVERT({sql} USING utf8mb4)");
            let is_place =
                format!("{given} REGEXP '^[ +0-9]+$' AND {} NOT IN ({labels})", in_utf8(sql));
            value = unless(&is_place, if *is_set { "no member" } else { "no label" }, sql, &value);
        }
        self.collated(&value)
    }

    fn collated(&self, sql: &str) -> String {
        format!("(CONVERT({sql} USING {}) COLLATE {})", self.charset_name, self.collation)
    }
}
