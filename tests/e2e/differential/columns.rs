//! The columns of `t` that fields fill, and their types.

use super::dice::Dice;
use std::fmt;

#[derive(Clone)]
pub struct Column {
    pub name: &'static str,
    pub ty: Type,
    /// What follows the type in CREATE TABLE.
    pub options: String,
}

#[derive(Clone, Copy)]
pub struct Type {
    pub declared: &'static str,
    pub kind: Kind,
    /// Values for a column that no rule or constraint looks at.
    pub good: &'static [&'static str],
    /// Spellings that the type cannot hold.
    pub bad: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Integer {
        most: i64,
    },
    /// Five digits before the point and two after.
    Decimal,
    Float,
    Boolean,
    Text {
        most: usize,
    },
    Bytes,
    Other,
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.declared)
    }
}

type Texts = &'static [&'static str];

const fn ty(declared: &'static str, kind: Kind, good: Texts, bad: Texts) -> Type {
    Type { declared, kind, good, bad }
}

const WHOLE: Kind = Kind::Integer { most: i64::MAX };
const NO_INTEGERS: Texts = &["abc", "1.5", "12x"];
pub const INTEGER: Type = ty("integer", WHOLE, &[], NO_INTEGERS);
/// As SQLite's primary key, this one is not the row id.
const INT: Type = ty("int", WHOLE, &[], NO_INTEGERS);
const SMALLINT: Type = ty("smallint", Kind::Integer { most: 32_767 }, &[], &["abc", "40000"]);
const AMOUNT: Type = ty("amount", WHOLE, &[], NO_INTEGERS);
pub const TEXT: Type = ty("text", Kind::Text { most: usize::MAX }, &[], &[]);
const VARCHAR: Type = ty("varchar(7)", Kind::Text { most: 7 }, &[], &["far too long"]);
const LABEL: Type = Type { declared: "label", ..VARCHAR };
/// In PostgreSQL, spaces at the end of this one do not count.
const PADDED: Type = Type { declared: "char(7)", ..VARCHAR };
const PRICES: Texts = &["0.99", "1.1", "12", "-3.25", "0.07", "60000.5"];
const DECIMAL: Type = ty("numeric(7,2)", Kind::Decimal, PRICES, &["1,5", "123456.5"]);
const REAL: Type = ty("real", Kind::Float, &["0.5", "12", "-3.25"], &["1,5"]);
pub const SPAN: Type = ty("int4range", Kind::Other, &[], &["[5,1)", "5"]);

pub const ON_BOTH: [Type; 4] = [
    ty("date", Kind::Other, &["2026-02-03", "1999-12-31"], &["2026-02-30", "soon"]),
    ty("timestamp", Kind::Other, &["2026-02-03 14:30:05"], &["2026-02-03 25:00:00"]),
    ty("boolean", Kind::Boolean, &["true", "false"], &["perhaps"]),
    ty("text", TEXT.kind, &["", "it's", "a,\"b\"", "two\nlines", "\\N", "007", "żółć"], &[]),
];
const ON_SQLITE: [Type; 1] = [ty("blob", Kind::Bytes, &["\\x00ff", "\\x41"], &[])];
const ON_POSTGRES: [Type; 7] = [
    ty("bytea", Kind::Bytes, &["\\x00ff", "\\x41"], &[]),
    ty("uuid", Kind::Other, &["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"], &["a0eebc99"]),
    ty("mood", Kind::Other, &["sad", "glad"], &["mad"]),
    ty("integer[]", Kind::Other, &["{}", "{1,NULL,3}"], &["{1,x}"]),
    ty("char(3)", Kind::Other, &["a", "abc"], &["abcd"]),
    ty("\"char\"", Kind::Other, &["a", "b"], &["ab"]),
    ty("float8", Kind::Other, &["0.1", "NaN", "-Infinity"], &["1e999"]),
];

/// What PostgreSQL needs before it can declare a column with one of these words.
pub const DEFINITIONS: [(&str, &str); 4] = [
    ("amount", "CREATE DOMAIN amount AS integer DEFAULT 3 NOT NULL CHECK (VALUE <> 11)"),
    ("label", "CREATE DOMAIN label AS varchar(7) CHECK (VALUE COLLATE \"C\" NOT LIKE '%00')"),
    ("mood", "CREATE TYPE mood AS ENUM ('sad', 'glad')"),
    (
        "nocase",
        "CREATE COLLATION nocase \
         (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
    ),
];

impl Column {
    pub fn new(name: &'static str, ty: Type) -> Self {
        Self { name, ty, options: String::new() }
    }
}

/// `id`, `sub`, `code`, `qty`, `price` and `extra`. SQLite's STRICT tables know only a few types.
pub fn draw(dice: &mut Dice, postgres: bool, strict: bool) -> Vec<Column> {
    let mut of = |name, for_strict, for_sqlite: &[Type], for_postgres: &[Type]| {
        let ty = match () {
            () if strict => for_strict,
            () => dice.form(name, if postgres { for_postgres } else { for_sqlite }),
        };
        Column::new(name, ty)
    };
    let extras = |own: &[Type]| [&ON_BOTH, own].concat();
    vec![
        of("id", INTEGER, &[INTEGER, INT], &[INTEGER]),
        Column::new("sub", INTEGER),
        of("code", TEXT, &[TEXT, VARCHAR], &[TEXT, VARCHAR, LABEL]),
        of("qty", INTEGER, &[INTEGER, SMALLINT], &[INTEGER, SMALLINT, AMOUNT]),
        of("price", REAL, &[DECIMAL, DECIMAL, REAL], &[DECIMAL]),
        of("extra", ON_BOTH[3], &extras(&ON_SQLITE), &extras(&ON_POSTGRES)),
    ]
}

/// The same columns, of types that go by the bulk path as they are.
pub fn draw_plain(dice: &mut Dice, postgres: bool) -> Vec<Column> {
    let code = dice.pick(if postgres { &[TEXT, VARCHAR, PADDED] } else { &[TEXT, VARCHAR] });
    vec![
        Column::new("id", INTEGER),
        Column::new("sub", INTEGER),
        Column::new("code", code),
        Column::new("qty", dice.pick(&[INTEGER, SMALLINT])),
        Column::new("price", DECIMAL),
        Column::new("extra", dice.pick(&ON_BOTH)),
    ]
}
