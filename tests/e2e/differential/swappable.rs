//! Drawing a target that a successor can replace, and whose keys the client can compare.

use super::columns;
use super::dice::Dice;
use super::schema::{Key, Schema};

impl Schema {
    /// The `load` operator needs an empty table, with a key that refuses a repeated record.
    pub fn draw_plain(dice: &mut Dice, postgres: bool, loads: bool, json: bool) -> Self {
        let keys =
            [Key::Id, Key::Id, Key::IdAndSub, Key::Code, Key::Code, Key::None, Key::Nullable];
        let count = if loads { 5 } else { 6 + usize::from(postgres) };
        let key = dice.form("plain key", &keys[..count]);
        // SQLite swaps no table that has a key beside its row id, and makes up a row id that is absent.
        let is_row_id = key == Key::Id && !json && !dice.one_in(4);
        let mut schema = Self {
            rows: if loads { 0 } else { dice.pick(&[0, 0, 6, 40]) },
            has_row_id: postgres || key == Key::None || is_row_id,
            made: vec!["note"],
            ..Self::bare(postgres, key, columns::draw_plain(dice, postgres))
        };
        for option in ["NOT NULL", "DEFAULT 5", "CHECK (qty >= 0)", "CHECK (qty < 18 * sub)"] {
            if dice.has(&format!("plain qty {option}"), 3) {
                schema.option("qty", option);
            }
        }
        let mut lines = vec!["note integer DEFAULT 0".to_owned()];
        if dice.one_in(4) {
            schema.made.push("total");
            lines.push("total integer GENERATED ALWAYS AS (qty + id) STORED".to_owned());
        }
        let kind = if key.is_primary() { "PRIMARY KEY" } else { "UNIQUE" };
        lines.extend((key != Key::None).then(|| format!("{kind} ({})", key.columns().join(", "))));
        // An insert that names no key would take a unique index for it.
        let rivals: &[_] = match key {
            Key::None => &[],
            Key::Code => &["id, sub", "id"],
            _ => &["code", "sub, code"],
        };
        for (n, columns) in rivals.iter().enumerate() {
            if dice.has("a further unique index", 2) {
                schema.has_rival = true;
                schema.additions.push(format!("CREATE UNIQUE INDEX rival{n} ON t ({columns})"));
            }
        }
        schema
            .additions
            .extend(dice.one_in(2).then(|| "CREATE INDEX by_qty ON t (qty)".to_owned()));
        schema.create(dice, lines, false);
        schema
    }
}
