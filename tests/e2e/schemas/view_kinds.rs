//! Each kind of view, beside a twin that gets one plain statement for each record.

use super::features::features;

const BASE: &str = "CREATE TABLE base (n text DEFAULT 'n', w text NOT NULL UNIQUE CHECK (w <> 'bad'), k integer PRIMARY KEY)";
const RENAMING: &str = "CREATE VIEW t AS SELECT k AS id, w AS v FROM base";

/// `v` lies in a second table.
const JOINING: &str = "CREATE TABLE base (k integer PRIMARY KEY);
    CREATE TABLE more (k integer PRIMARY KEY, w text NOT NULL CHECK (w <> 'bad'));
    CREATE VIEW t AS SELECT k AS id, w AS v FROM base JOIN more USING (k)";

const TO_BASE: [&str; 3] = [
    "INSERT INTO base (k, w) VALUES (new.id, new.v)",
    "UPDATE base SET w = new.v WHERE k = old.id",
    "DELETE FROM base WHERE k = old.id",
];

const TO_BOTH: [&str; 3] = [
    "INSERT INTO base VALUES (new.id); INSERT INTO more VALUES (new.id, new.v)",
    "UPDATE more SET w = new.v WHERE k = old.id",
    "DELETE FROM more WHERE k = old.id; DELETE FROM base WHERE k = old.id",
];

/// An insert of a key that is there changes its row.
const MERGING: [&str; 3] = [
    "INSERT INTO base (k, w) VALUES (new.id, new.v) ON CONFLICT (k) DO UPDATE SET w = excluded.w",
    TO_BASE[1],
    TO_BASE[2],
];

/// `make` gets INSERT, UPDATE and DELETE, each with what is to happen instead.
fn each(bodies: &[&str], make: impl Fn(&str, &str) -> String) -> String {
    ["INSERT", "UPDATE", "DELETE"].iter().zip(bodies).map(|(verb, body)| make(verb, body)).collect()
}

mod sqlite {
    use super::*;

    fn triggers(bodies: &[&str]) -> String {
        each(bodies, |verb, body| {
            format!("CREATE TRIGGER on{verb} INSTEAD OF {verb} ON t BEGIN {body}; END;")
        })
    }

    features! { Sqlite;
        no_trigger: format!("{BASE}; {RENAMING}") => "needs INSERT",
        only_an_insert_trigger: format!("{BASE}; {RENAMING}; {}", triggers(&TO_BASE[..1])) => "needs UPDATE",
        no_delete_trigger: format!("{BASE}; {RENAMING}; {}", triggers(&TO_BASE[..2])) => "needs DELETE",
        renamed_columns: format!("{BASE}; {RENAMING}; {}", triggers(&TO_BASE)),
        a_filter: format!("{BASE}; {RENAMING} WHERE k < 10; {}", triggers(&TO_BASE)),
        a_join: format!("{JOINING}; {}", triggers(&TO_BOTH)),
        an_insert_that_merges: format!("{BASE}; {RENAMING}; {}", triggers(&MERGING)),
        columns_with_no_type: format!(
            "CREATE TABLE base (k integer PRIMARY KEY, w); {RENAMING} LIMIT 99; {}", triggers(&TO_BASE)
        ),
        a_trigger_that_rolls_back: format!(
            "{BASE}; {RENAMING}; {}
             CREATE TRIGGER no INSTEAD OF INSERT ON t WHEN new.id = 17 BEGIN SELECT RAISE(ROLLBACK, 'no'); END",
            triggers(&TO_BASE)
        ),
    }
}

mod postgres {
    use super::*;

    fn triggers(bodies: &[&str], result: &str) -> String {
        each(bodies, |verb, body| {
            format!(
                "CREATE FUNCTION on{verb}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN {result}; END $$;
                 CREATE TRIGGER on{verb} INSTEAD OF {verb} ON t FOR EACH ROW EXECUTE FUNCTION on{verb}();"
            )
        })
    }

    fn rules(bodies: &[&str]) -> String {
        each(bodies, |verb, body| {
            format!("CREATE RULE on{verb} AS ON {verb} TO t DO INSTEAD ({body});")
        })
    }

    const ROW: &str = "coalesce(new, old)";

    features! { Postgres;
        renamed_columns: format!("{BASE}; {RENAMING}"),
        no_right_to_the_table: format!("{BASE}; {RENAMING}; REVOKE ALL ON base FROM $ROLE"),
        computed_columns: format!(
            "{BASE}; CREATE VIEW t AS SELECT upper(w) AS big, w AS v, (SELECT max(k) FROM base), k AS id FROM base ORDER BY n"
        ),
        a_filter: format!("{BASE}; {RENAMING} WHERE k < 10"),
        a_check_option: format!("{BASE}; {RENAMING} WHERE k < 17 AND w <> 'j' WITH CHECK OPTION"),
        a_check_option_that_counts_rows: format!(
            "{BASE}; {RENAMING} WHERE k = 1 OR k = 21 OR (SELECT count(*) FROM base) < 3 WITH CHECK OPTION"
        ),
        a_security_barrier: format!(
            "{BASE}; {RENAMING} WHERE k <> 2; ALTER VIEW t SET (security_barrier)"
        ),
        a_view_on_a_view: format!(
            "{BASE}; CREATE VIEW u (b, a) AS SELECT w, k FROM base WHERE k <> 16;
             CREATE VIEW t AS SELECT a AS id, b AS v FROM u WHERE a <> 3 WITH CASCADED CHECK OPTION"
        ),
        a_partitioned_table: format!(
            "CREATE TABLE base (k integer PRIMARY KEY, w text) PARTITION BY RANGE (k);
             CREATE TABLE low PARTITION OF base FOR VALUES FROM (0) TO (18); {RENAMING}"
        ),
        a_deferred_key: format!(
            "CREATE TABLE base (k integer PRIMARY KEY, w text UNIQUE DEFERRABLE INITIALLY DEFERRED); {RENAMING}"
        ),
        a_policy_on_the_table: format!(
            "{BASE}; ALTER TABLE base ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON base USING (k < 16);
             {RENAMING}; ALTER VIEW t SET (security_invoker)"
        ),
        a_join_with_triggers: format!("{JOINING}; {}", triggers(&TO_BOTH, ROW)),
        triggers_that_return_null: format!("{JOINING}; {}", triggers(&TO_BOTH, "NULL")),
        a_trigger_for_inserts_alone: format!("{BASE}; {RENAMING}; {}", triggers(&MERGING[..1], ROW)),
        a_view_on_a_view_with_triggers: format!(
            "{JOINING}; {} ALTER VIEW t RENAME TO u; CREATE VIEW t AS TABLE u", triggers(&TO_BOTH, ROW)
        ),
        rules_in_place_of_triggers: format!("{BASE}; {RENAMING} LIMIT 99; {}", rules(&TO_BASE)),
        a_rule_that_marks_in_place_of_deleting: format!(
            "{BASE}; {RENAMING} WHERE n = 'n'; {}",
            rules(&[TO_BASE[0], TO_BASE[1], "UPDATE base SET n = 'gone' WHERE k = old.id"])
        ),
        a_join: JOINING => "exactly one table",
        a_join_with_no_delete_trigger: format!("{JOINING}; {}", triggers(&TO_BOTH[..2], ROW)) => "needs DELETE",
        groups: format!("{BASE}; {RENAMING} GROUP BY k") => "GROUP BY",
        a_view_on_a_union: format!(
            "{BASE}; CREATE VIEW u AS TABLE base UNION TABLE base; CREATE VIEW t AS SELECT k AS id, w AS v FROM u"
        ) => "UNION",
        views_in_a_circle: format!(
            "{BASE}; {RENAMING}; CREATE VIEW u AS TABLE t; CREATE OR REPLACE VIEW t AS TABLE u"
        ) => "recursion",
        a_foreign_table: format!(
            "CREATE FOREIGN DATA WRAPPER far; CREATE SERVER far FOREIGN DATA WRAPPER far;
             CREATE FOREIGN TABLE base (k integer, w text) SERVER far; {RENAMING}"
        ) => "foreign",
    }
}
