//! Drawing the triggers of `t`. They write to the tables `side` and `audit`.

use super::dice::Dice;
use super::schema::{Deferred, Schema};

#[derive(Clone, Copy, Debug)]
enum Deed {
    Change,
    Refuse,
    /// Refuses by what the table holds so far.
    Ration,
    Skip,
    Route,
    Audit,
}

const EVENTS: [&str; 5] = ["INSERT", "INSERT", "UPDATE", "UPDATE OF qty", "DELETE"];

struct Trigger {
    time: &'static str,
    event: &'static str,
    when: String,
    body: String,
}

pub fn draw(dice: &mut Dice, schema: &mut Schema) {
    use Deed::*;
    let count = if dice.one_in(3) { dice.random.usize(1..=3) } else { 0 };
    for n in 0..count {
        let deed =
            dice.form("trigger", &[Change, Refuse, Refuse, Ration, Skip, Skip, Route, Audit]);
        let trigger = Trigger::draw(dice, schema, deed);
        schema.additions.push(trigger.sql(schema.postgres, &format!("trigger{n}")));
    }
    if schema.postgres && dice.has("a statement's trigger with a transition table", 16) {
        add_table(schema, "audit", AUDIT);
        schema.additions.push(
            "CREATE FUNCTION each_statement() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
             INSERT INTO audit SELECT 0, 0, id, qty FROM added; RETURN NULL; END $$;\n\
             CREATE TRIGGER each_statement AFTER INSERT ON t REFERENCING NEW TABLE AS added \
             EXECUTE FUNCTION each_statement()"
                .to_owned(),
        );
    }
    if schema.deferred == Some(Deferred::Trigger) {
        schema.additions.push(
            "CREATE FUNCTION later() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
             IF NEW.id % 19 = 0 THEN RAISE 'refused later'; END IF; RETURN NULL; END $$;\n\
             CREATE CONSTRAINT TRIGGER later AFTER INSERT OR UPDATE ON t \
             DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION later()"
                .to_owned(),
        );
    }
}

const AUDIT: &str = "(n integer, event integer, id integer, qty integer)";
const SIDE: &str = "(id integer, qty integer CHECK (qty <> 15))";

fn add_table(schema: &mut Schema, name: &'static str, definition: &str) {
    if !schema.tables.contains(&name) {
        schema.tables.push(name);
        schema.base.push(format!("CREATE TABLE {name} {definition}"));
    }
}

impl Trigger {
    fn draw(dice: &mut Dice, schema: &mut Schema, deed: Deed) -> Self {
        let postgres = schema.postgres;
        let time = match deed {
            Deed::Skip | Deed::Route => "BEFORE",
            // SQLite's triggers cannot change the row on its way in.
            Deed::Change if postgres => "BEFORE",
            Deed::Change => "AFTER",
            _ => dice.form("trigger's time", &["BEFORE", "AFTER"]),
        };
        let event = match deed {
            Deed::Route | Deed::Ration => "INSERT",
            Deed::Change => dice.pick(&["INSERT", "UPDATE"]),
            _ => dice.form("trigger's event", &EVENTS),
        };
        let row = if event == "DELETE" { "OLD" } else { "NEW" };
        let at = |qty: u32, every: u32| match event {
            "DELETE" => format!("OLD.id % {every} = 0"),
            _ => format!("NEW.qty = {qty}"),
        };
        let skip = if postgres { "RETURN NULL;" } else { "SELECT RAISE(IGNORE);" };
        let (when, body) = match deed {
            Deed::Change => ("NEW.qty % 2 = 0".to_owned(), change(dice, schema)),
            Deed::Refuse => {
                schema.can_be_emptied &= event != "DELETE";
                (at(13, 4), refusal(dice, postgres))
            }
            Deed::Ration => (
                "(SELECT count(*) FROM t WHERE qty = NEW.qty) > 3".to_owned(),
                refusal(dice, postgres),
            ),
            Deed::Skip => {
                schema.can_be_emptied &= event != "DELETE";
                (at(7, 3), skip.to_owned())
            }
            Deed::Route => ("NEW.qty % 5 = 0".to_owned(), route(dice, schema) + " " + skip),
            Deed::Audit => {
                add_table(schema, "audit", AUDIT);
                // A table is emptied in no set order.
                let n = if event == "DELETE" { "0" } else { "count(*)" };
                let event = EVENTS.iter().position(|it| *it == event);
                let values = format!("{n}, {}, {row}.id, {row}.qty", event.unwrap());
                let from = if n == "0" { "" } else { " FROM audit" };
                ("1 = 1".to_owned(), format!("INSERT INTO audit SELECT {values}{from};"))
            }
        };
        Self { time, event, when, body }
    }

    fn sql(&self, postgres: bool, name: &str) -> String {
        let Self { time, event, when, body } = self;
        let head = format!("CREATE TRIGGER {name} {time} {event} ON t FOR EACH ROW");
        if !postgres {
            return format!("{head} WHEN {when} BEGIN {body} END");
        }
        let row = if *event == "DELETE" { "OLD" } else { "NEW" };
        format!(
            "CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
             IF {when} THEN {body} END IF; RETURN {row}; END $$;\n\
             {head} EXECUTE FUNCTION {name}()"
        )
    }
}

fn change(dice: &mut Dice, schema: &Schema) -> String {
    if !schema.postgres {
        return "UPDATE t SET note = note + 1 WHERE id = NEW.id;".to_owned();
    }
    let changes = ["NEW.qty := NEW.qty - 3;", "NEW.note := NEW.note + 1;", "NEW.code := 'c1';"];
    // A history cannot follow a row from one key to another.
    let moves_key = schema.period.is_some() && schema.key.columns() == ["code"];
    dice.pick(&changes[..if schema.deferred.is_some() || moves_key { 2 } else { 3 }]).to_owned()
}

fn refusal(dice: &mut Dice, postgres: bool) -> String {
    match postgres {
        true => "RAISE 'not this one';".to_owned(),
        false => {
            let way = dice.form("RAISE", &["ABORT", "FAIL", "ROLLBACK"]);
            format!("SELECT RAISE({way}, 'not this one');")
        }
    }
}

fn route(dice: &mut Dice, schema: &mut Schema) -> String {
    let can_inherit = schema.postgres && !schema.partitioned && schema.deferred.is_none();
    let inherits = can_inherit && !schema.tables.contains(&"side") && dice.has("INHERITS", 2);
    add_table(schema, "side", if inherits { "() INHERITS (t)" } else { SIDE });
    let mut columns = vec!["id", "qty"];
    if schema.base.iter().any(|sql| sql.contains("INHERITS")) {
        columns = schema.columns.iter().map(|column| column.name).collect();
        columns.extend(schema.made.iter().filter(|name| **name != "total"));
    }
    format!("INSERT INTO side ({}) VALUES (NEW.{});", columns.join(", "), columns.join(", NEW."))
}
