//! How each database spells a type and a default. `docs/copying.md` has the same as a table.

use super::target::Target;
use crate::schema::{Preset, Ty};
use crate::values::Values;
use longshore_format::Value;
use longshore_job::{Flavor, ZeroDates};
use longshore_model::packed_rows::Cell;

pub fn declared(ty: Ty, target: &Target) -> String {
    let sized = |name: &str, length: u32| format!("{name}({length})");
    // Six decimals are PostgreSQL's default, and the most that MySQL has.
    let timed = |name: &str, decimals: u8| match (target.flavor, decimals) {
        (Flavor::Sqlite, _) | (Flavor::Postgres, 6..) | (Flavor::Mysql, 0) => name.to_owned(),
        (Flavor::Mssql, _) => sized(name, decimals.min(7).into()),
        _ => sized(name, decimals.min(6).into()),
    };
    let pick = |sqlite: &str, postgres: &str, mysql: &str, mssql: &str| {
        String::from(match target.flavor {
            Flavor::Sqlite => sqlite,
            Flavor::Postgres => postgres,
            Flavor::Mysql => mysql,
            Flavor::Mssql => mssql,
        })
    };
    let longest = match target.flavor {
        Flavor::Sqlite | Flavor::Postgres => 10 << 20,
        Flavor::Mysql | Flavor::Mssql => 4000,
    };
    match ty {
        Ty::Boolean | Ty::Flag => pick("boolean", "boolean", "boolean", "bit"),
        Ty::Integer(1) => pick("integer", "smallint", "tinyint", "smallint"),
        Ty::Integer(2) => pick("integer", "smallint", "smallint", "smallint"),
        Ty::Integer(4) => pick("integer", "integer", "int", "int"),
        Ty::Integer(_) | Ty::Unsigned => pick("integer", "bigint", "bigint", "bigint"),
        Ty::Decimal(Some((precision, scale))) => {
            pick("numeric", "numeric", "decimal", "decimal") + &format!("({precision},{scale})")
        }
        Ty::Decimal(None) => "numeric".into(),
        Ty::Float32 => pick("real", "real", "float", "real"),
        Ty::Float64 => pick("real", "double precision", "double", "float"),
        // MySQL would take the spaces off a `char`.
        Ty::Padded(length) if length <= longest => {
            sized(&pick("char", "char", "varchar", "nchar"), length)
        }
        Ty::Text(Some(length)) if length <= longest => {
            sized(&pick("varchar", "varchar", "varchar", "nvarchar"), length)
        }
        Ty::Text(_) | Ty::Padded(_) | Ty::Any => pick("text", "text", "longtext", "nvarchar(max)"),
        Ty::Bytes(Some(length)) if length <= longest && longest == 4000 => {
            sized("varbinary", length)
        }
        Ty::Bytes(_) => pick("blob", "bytea", "longblob", "varbinary(max)"),
        Ty::Date => "date".into(),
        Ty::Time(decimals) => timed("time", decimals),
        Ty::Timestamp(decimals) => {
            timed(&pick("timestamp", "timestamp", "datetime", "datetime2"), decimals)
        }
        // MySQL's `timestamp` ends in 2038.
        Ty::Instant(decimals) => {
            timed(&pick("timestamptz", "timestamptz", "datetime", "datetimeoffset"), decimals)
        }
        Ty::Duration(_) => pick("text", "interval", "time(6)", "nvarchar(20)"),
        Ty::Uuid => pick("uuid", "uuid", "char(36)", "uniqueidentifier"),
        // MySQL's own `json` rounds long numbers, and so would SQLite's affinity for that word.
        Ty::Json if target.is_mariadb => "json".into(),
        Ty::Json if target.from == Some(Flavor::Mysql) => {
            pick("json text", "jsonb", "json", "nvarchar(max)")
        }
        Ty::Json => pick("json text", "json", "longtext", "nvarchar(max)"),
    }
}

/// What follows DEFAULT. `None` if the target's column cannot have it.
pub fn default(preset: &Preset, ty: Ty, target: &Target) -> Option<String> {
    let flavor = target.flavor;
    let text = match preset {
        Preset::Now => return now(ty, flavor),
        Preset::NowInUtc => return now_in_utc(ty, flavor),
        Preset::NewUuid => {
            let call = match flavor {
                Flavor::Sqlite => None,
                Flavor::Postgres => Some("gen_random_uuid()"),
                Flavor::Mysql => Some("(uuid())"),
                Flavor::Mssql => Some("newid()"),
            };
            return call.map(Into::into);
        }
        Preset::Value(text) => text,
    };
    let mut values = Values::new(target.dialect, ZeroDates::Reject).ok()?;
    let literal = match values.convert(Cell::Text(text.as_bytes()), &ty.kind()).ok()? {
        Value::Boolean(truth) if flavor == Flavor::Postgres => truth.to_string(),
        Value::Boolean(truth) => u8::from(truth).to_string(),
        number @ (Value::Integer(_) | Value::Decimal(_)) => number.to_string(),
        Value::Float32(_) | Value::Float64(_) if text.parse().is_ok_and(f64::is_finite) => {
            text.clone()
        }
        Value::Bytes([]) if flavor == Flavor::Sqlite => "x''".into(),
        Value::Bytes([]) if flavor != Flavor::Mssql => "''".into(),
        Value::Far(_) if flavor == Flavor::Postgres => flavor.string(text),
        Value::Bytes(_) | Value::Float32(_) | Value::Float64(_) | Value::Far(_) => return None,
        Value::TimestampTz(at) if flavor == Flavor::Mysql => {
            flavor.string(&Value::Timestamp(at).to_string())
        }
        // With a space, the login's language says which of a `datetime`'s numbers is the month.
        at @ Value::Timestamp(_) if flavor == Flavor::Mssql => {
            flavor.string(&at.to_string().replace(' ', "T"))
        }
        Value::Text(text) if text.contains('\0') => return None,
        other => flavor.string(&other.to_string()),
    };
    // MySQL takes a default for a long value only as an expression.
    let is_long =
        matches!(ty, Ty::Json | Ty::Any | Ty::Text(None | Some(4001..)) | Ty::Bytes(None));
    Some(if flavor == Flavor::Mysql && is_long { format!("({literal})") } else { literal })
}

fn now_in_utc(ty: Ty, flavor: Flavor) -> Option<String> {
    let usual = now(ty, flavor)?;
    Some(match (flavor, ty) {
        (Flavor::Mssql, _) => "SYSUTCDATETIME()".into(),
        (Flavor::Sqlite, _) | (Flavor::Postgres, Ty::Instant(_)) => usual,
        (Flavor::Postgres, _) => "(CURRENT_TIMESTAMP AT TIME ZONE 'UTC')".into(),
        (Flavor::Mysql, _) => format!("({})", usual.replace("CURRENT", "UTC")),
    })
}

fn now(ty: Ty, flavor: Flavor) -> Option<String> {
    Some(match (flavor, ty) {
        (Flavor::Sqlite | Flavor::Postgres, Ty::Date) => "CURRENT_DATE".into(),
        (Flavor::Sqlite | Flavor::Postgres, Ty::Time(_)) => "CURRENT_TIME".into(),
        (Flavor::Sqlite, _)
        | (Flavor::Postgres, Ty::Timestamp(_) | Ty::Instant(_) | Ty::Text(None)) => {
            "CURRENT_TIMESTAMP".into()
        }
        (Flavor::Mysql, Ty::Date) => "(CURRENT_DATE)".into(),
        (Flavor::Mysql, Ty::Timestamp(decimals) | Ty::Instant(decimals)) => {
            format!("CURRENT_TIMESTAMP({})", decimals.min(6))
        }
        (Flavor::Mssql, Ty::Instant(_)) => "SYSDATETIMEOFFSET()".into(),
        (Flavor::Mssql, Ty::Date | Ty::Time(_) | Ty::Timestamp(_)) => "SYSDATETIME()".into(),
        _ => return None,
    })
}
