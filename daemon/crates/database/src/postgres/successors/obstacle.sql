-- The first reason why a successor could not take a table's place unnoticed, or NULL.
-- $1 is the table's quoted name, and $2 its name in messages.
WITH
target AS (SELECT pg_class.*, nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE pg_class.oid = $1::regclass),
attribute AS (SELECT * FROM pg_attribute WHERE attrelid = $1::regclass),
index AS (SELECT * FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = $1::regclass),
condition AS (SELECT * FROM pg_constraint WHERE conrelid = $1::regclass),
sequence AS (
    SELECT pg_class.*, deptype = 'i' AS is_identity FROM pg_depend JOIN pg_class ON oid = objid AND relkind = 'S'
    WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = $1::regclass),
type AS (SELECT pg_type.* FROM pg_type
    WHERE oid = ANY (ARRAY(SELECT unnest(ARRAY[oid, typarray]) FROM pg_type WHERE oid = (SELECT reltype FROM target)))),
-- What is dropped with the table, and made anew for its successor.
part (class, id) AS (
    SELECT 'pg_class'::regclass::oid, unnest(ARRAY[oid, nullif(reltoastrelid, 0)]) FROM target
    UNION ALL SELECT 'pg_class'::regclass, indexrelid FROM target, pg_index WHERE indrelid IN (oid, reltoastrelid)
    UNION ALL SELECT 'pg_class'::regclass, oid FROM sequence WHERE is_identity
    -- Before version 14, these have row types too.
    UNION ALL SELECT 'pg_type'::regclass, reltype FROM sequence WHERE is_identity
    UNION ALL SELECT 'pg_type'::regclass, reltype FROM pg_class WHERE oid = (SELECT reltoastrelid FROM target)
    UNION ALL SELECT 'pg_type'::regclass, oid FROM type
    UNION ALL SELECT 'pg_constraint'::regclass, oid FROM condition
    UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE adrelid = $1::regclass),
dependent (name) AS (
    SELECT coalesce(
        (SELECT pg_describe_object('pg_class'::regclass, ev_class, 0) FROM pg_rewrite
            WHERE classid = 'pg_rewrite'::regclass AND oid = objid AND rulename = '_RETURN'),
        pg_describe_object(classid, objid, objsubid))
    FROM part JOIN pg_depend ON refclassid = class AND refobjid = id
    -- An expression of the table's own that names it would go on naming the old one.
    WHERE (NOT EXISTS (SELECT FROM part WHERE class = classid AND id = objid) OR (deptype = 'n' AND refobjsubid = 0))
        AND NOT (classid = 'pg_class'::regclass AND objid IN (SELECT oid FROM sequence))),
grants (acl) AS (
    SELECT relacl FROM target UNION ALL SELECT attacl FROM attribute
    UNION ALL SELECT relacl FROM sequence WHERE is_identity)
SELECT replace(CASE
    WHEN relkind <> 'r' OR relispartition OR EXISTS (SELECT FROM pg_inherits WHERE target.oid IN (inhrelid, inhparent))
        THEN '{} has partitions, a parent or children'
    WHEN relpersistence <> 'p' THEN '{} is unlogged'
    WHEN reloftype <> 0 OR relam <> (SELECT oid FROM pg_am WHERE amname = 'heap') THEN '{} is not an ordinary table'
    WHEN NOT pg_has_role(relowner, 'USAGE') THEN '{} belongs to another role'
    WHEN NOT (has_schema_privilege(relnamespace, 'CREATE') AND (
            has_schema_privilege(relowner, relnamespace, 'CREATE') OR current_setting('is_superuser')::bool))
        OR NOT (SELECT bool_and(has_table_privilege(target.oid, wanted)) FROM unnest('{SELECT,INSERT,DELETE}'::text[]) AS wanted)
        OR EXISTS (SELECT FROM attribute WHERE attnum > 0 AND NOT attisdropped AND NOT has_type_privilege(atttypid, 'USAGE'))
        OR EXISTS (SELECT FROM (SELECT target.reltablespace UNION SELECT reltablespace FROM index) AS used (space)
            WHERE CASE WHEN space <> 0 THEN NOT has_tablespace_privilege(space, 'CREATE') END)
        THEN 'this role lacks a right that it needs to make {} anew'
    WHEN relrowsecurity OR relforcerowsecurity THEN '{} has row security'
    WHEN EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND target.oid IN (conrelid, confrelid))
        THEN 'a foreign key leads from {} or to it'
    WHEN EXISTS (SELECT FROM condition WHERE condeferrable OR NOT convalidated OR contype NOT IN ('c', 'n', 'p', 'u'))
        OR EXISTS (SELECT FROM index WHERE indisexclusion)
        THEN '{} has a constraint that is deferrable, not valid or an exclusion'
    WHEN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = target.oid) THEN '{} has a trigger'
    WHEN EXISTS (SELECT FROM pg_publication_tables WHERE schemaname = nspname AND tablename = relname)
        THEN '{} is published'
    WHEN EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = target.oid) THEN '{} is filled by a subscription'
    WHEN EXISTS (TABLE dependent) THEN (SELECT min(name) FROM dependent) || ' depends on {}'
    WHEN EXISTS (SELECT FROM part JOIN pg_depend ON classid = class AND objid = id WHERE deptype IN ('e', 'x'))
        THEN '{} belongs to an extension'
    WHEN EXISTS (SELECT FROM part JOIN pg_seclabel ON classoid = class AND objoid = id) THEN '{} has a security label'
    WHEN EXISTS (SELECT FROM attribute WHERE attisdropped) THEN 'a column of {} has been dropped'
    WHEN EXISTS (SELECT FROM index WHERE NOT (indisvalid AND indisready AND indislive))
        THEN '{} has an index that is not valid'
    WHEN EXISTS (SELECT FROM condition WHERE 0 >= ANY (conkey) AND contype = 'c')
        OR EXISTS (SELECT FROM index WHERE concat(indexprs, indpred) ~ ':varattno (0|-)')
        THEN 'a constraint or an index of {} looks at the whole row or at a system column'
    -- The server reads its own spelling of a cast array back as another expression.
    WHEN EXISTS (SELECT FROM index WHERE pg_get_indexdef(oid) ~ '\]\)::[^,()]+\[\]')
        THEN '{} has an index that cannot be defined again in the same words'
    -- Declaring an array's dimensions takes an ALTER that would fail on the one, and lose the other.
    WHEN EXISTS (SELECT FROM attribute WHERE attndims > 0 AND (to_jsonb(attribute) ->> 'attcompression' <> ''
            OR EXISTS (SELECT FROM attribute WHERE attgenerated <> '')))
        THEN '{} has an array that is compressed, or beside a generated column'
    WHEN EXISTS (SELECT FROM grants, aclexplode(nullif(acl, '{}')) WHERE grantor <> relowner)
        THEN 'a role other than its owner has granted rights on {}'
    WHEN EXISTS (SELECT FROM type WHERE typacl IS NOT NULL OR obj_description(oid, 'pg_type') IS NOT NULL)
        THEN 'the row type of {} has grants or a comment'
    WHEN EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D') THEN 'the database has an event trigger'
    WHEN EXISTS (SELECT FROM pg_replication_slots) OR EXISTS (SELECT FROM pg_stat_replication)
        OR current_setting('archive_mode') <> 'off'
        THEN 'the server may have a replica, whose readers cannot be seen'
    WHEN EXISTS (TABLE index) AND (current_setting('statement_timeout') <> '0' OR current_setting('temp_file_limit') <> '-1')
        THEN 'statement_timeout or temp_file_limit might cut the building of an index short'
    END, '{}', $2)
FROM target
