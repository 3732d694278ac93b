//! What PostgreSQL's tables can have, beyond constraints, indexes and row triggers.

use super::features::features;

const COLUMNS: &str = "id integer PRIMARY KEY, v text CHECK (v <> 'bad')";

/// The plain table, a table `log`, and then `more`.
fn with(more: &str) -> String {
    format!("CREATE TABLE t ({COLUMNS}); CREATE TABLE log (id integer, v text); {more}")
}

fn function(name: &str, returns: &str, body: &str) -> String {
    format!(
        "CREATE FUNCTION {name}() RETURNS {returns} LANGUAGE plpgsql AS $$ BEGIN {body} END $$;"
    )
}

fn policies(policies: &str) -> String {
    with(&format!(
        "INSERT INTO t VALUES (7, 'theirs'), (99, 'theirs'); ALTER TABLE t ENABLE ROW LEVEL SECURITY; {policies}"
    ))
}

features! { Postgres;
    a_materialized_view: "CREATE MATERIALIZED VIEW t AS SELECT 1 AS id, 'a' AS v" => "materialized view",
    a_typed_table: "CREATE TYPE pair AS (id integer, v text);
        CREATE TABLE t OF pair (PRIMARY KEY (id), CHECK (v <> 'bad'))",
    an_unlogged_table_with_a_dropped_column: format!(
        "CREATE UNLOGGED TABLE t (gone integer, {COLUMNS}) WITH (fillfactor = 10); ALTER TABLE t DROP gone"
    ),
    a_parent_with_rows_in_a_child: with(
        "CREATE TABLE child (extra integer DEFAULT 1, CHECK (v <> 'i')) INHERITS (t);
         INSERT INTO child VALUES (7, 'x'), (19, 'x'), (99, 'x'), (99, 'y');
         ALTER TABLE t ADD CHECK (v <> 'x') NO INHERIT"
    ),
    a_child_of_two_parents: "CREATE TABLE one (id integer); CREATE TABLE two (v text CHECK (v <> 'bad'));
        CREATE TABLE t (PRIMARY KEY (id)) INHERITS (one, two); INSERT INTO one VALUES (1), (99)",
    a_partition_as_target: format!(
        "CREATE TABLE whole ({COLUMNS}) PARTITION BY RANGE (id);
         CREATE TABLE t PARTITION OF whole FOR VALUES FROM (0) TO (16);
         CREATE TABLE rest PARTITION OF whole DEFAULT"
    ),
    rows_that_move_between_partitions: "CREATE TABLE t (id integer, v text) PARTITION BY LIST (v);
        CREATE TABLE early (v text, id integer);
        ALTER TABLE t ATTACH PARTITION early FOR VALUES IN ('a', 'b', 'c', 'd', 'e', 'i', NULL);
        CREATE TABLE late PARTITION OF t FOR VALUES IN ('h', 'j', 'k', 'm') PARTITION BY HASH (id);
        CREATE TABLE leaf PARTITION OF late FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
    constraints_that_are_not_valid_yet: "CREATE TABLE t (id integer PRIMARY KEY, v text, n integer DEFAULT 1);
        INSERT INTO t VALUES (7, 'x', -1); ALTER TABLE t ADD CHECK (n > 0) NOT VALID",
    rules_that_also_write: with(
        "CREATE RULE i AS ON INSERT TO t DO ALSO INSERT INTO log VALUES (new.id, new.v);
         CREATE RULE u AS ON UPDATE TO t DO ALSO INSERT INTO log VALUES (old.id, old.v || new.v);
         CREATE RULE d AS ON DELETE TO t DO ALSO INSERT INTO log VALUES (-old.id, old.v)"
    ),
    a_rule_that_routes_some_inserts: with(
        "CREATE RULE i AS ON INSERT TO t WHERE new.id > 10 DO INSTEAD INSERT INTO log VALUES (new.id, new.v)"
    ),
    rules_that_forbid_change: with(
        "CREATE RULE u AS ON UPDATE TO t DO INSTEAD NOTHING;
         CREATE RULE d AS ON DELETE TO t WHERE old.id > 1 DO INSTEAD NOTHING"
    ),
    a_rule_that_marks_instead_of_deleting: with(
        "CREATE RULE d AS ON DELETE TO t WHERE old.id > 1 DO INSTEAD UPDATE t SET v = 'gone' WHERE id = old.id"
    ),
    statement_triggers_with_transition_tables: with(&format!(
        "{}
         CREATE TRIGGER i AFTER INSERT ON t REFERENCING NEW TABLE AS changed EXECUTE FUNCTION note();
         CREATE TRIGGER u AFTER UPDATE ON t REFERENCING OLD TABLE AS changed EXECUTE FUNCTION note();
         CREATE TRIGGER d AFTER DELETE ON t REFERENCING OLD TABLE AS changed EXECUTE FUNCTION note()",
        function(
            "note",
            "trigger",
            "INSERT INTO log SELECT sum(id), tg_op FROM changed HAVING count(*) > 0; RETURN NULL;"
        )
    )),
    triggers_on_a_column_on_truncate_and_for_replicas: with(&format!(
        "{}
         CREATE TRIGGER of_v AFTER UPDATE OF v ON t FOR EACH ROW EXECUTE FUNCTION note();
         CREATE TRIGGER of_id AFTER UPDATE OF id ON t FOR EACH ROW EXECUTE FUNCTION note();
         CREATE TRIGGER emptied BEFORE TRUNCATE ON t EXECUTE FUNCTION note();
         CREATE TRIGGER replica AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION note();
         ALTER TABLE t ENABLE REPLICA TRIGGER replica",
        function("note", "trigger", "INSERT INTO log VALUES (new.id, tg_name); RETURN NULL;")
    )),
    a_trigger_that_suppresses_redundant_updates: with(
        "CREATE TRIGGER same BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()"
    ),
    a_trigger_that_refuses_with_a_code_of_its_own: with(&format!(
        "{} CREATE TRIGGER judge BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION judge()",
        function(
            "judge",
            "trigger",
            "IF new.v = 'bad' THEN RAISE 'no' USING ERRCODE = 'U0001'; END IF;
             ASSERT new.v IS NOT NULL; RETURN new;"
        )
    )),
    event_triggers: with(&format!(
        "CREATE TABLE ddl_log (tag text); {}
         CREATE EVENT TRIGGER noted ON ddl_command_end EXECUTE FUNCTION note();
         CREATE EVENT TRIGGER dropped ON sql_drop EXECUTE FUNCTION note()",
        function("note", "event_trigger", "INSERT INTO public.ddl_log VALUES (tg_tag);")
    )),
    an_event_trigger_that_forbids_new_tables: with(&format!(
        "{} CREATE EVENT TRIGGER frozen ON ddl_command_start EXECUTE FUNCTION frozen()",
        function("frozen", "event_trigger", "RAISE 'the schema is frozen';")
    )) => "frozen",
    grants_on_columns: format!(
        "CREATE TABLE t ({COLUMNS}, secret text DEFAULT 's'); REVOKE ALL ON t FROM $ROLE;
         GRANT SELECT (id, v), INSERT (id, v), UPDATE (v), DELETE ON t TO $ROLE"
    ),
    a_grant_to_read_only_the_key: with(
        "REVOKE ALL ON t FROM $ROLE; GRANT SELECT (id), INSERT, UPDATE, DELETE ON t TO $ROLE"
    ),
    a_policy_that_hides_rows: policies("CREATE POLICY own ON t USING (v IS DISTINCT FROM 'theirs')"),
    a_restrictive_policy_that_binds_the_owner: policies(
        "CREATE POLICY every ON t USING (true); CREATE POLICY low ON t AS RESTRICTIVE WITH CHECK (id < 16);
         ALTER TABLE t OWNER TO $ROLE, FORCE ROW LEVEL SECURITY"
    ),
    a_publication_with_a_row_filter_and_a_column_list: with(
        "CREATE PUBLICATION part FOR TABLE t (id) WHERE (id > 5)"
    ),
}
