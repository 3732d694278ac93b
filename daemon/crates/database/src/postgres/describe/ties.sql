-- What ties a table to other tables, and to functions, types and collations, as JSON in `ties`.
-- `given` has its quoted name or its oid, and what starts the names of Longshore's triggers.
target AS (SELECT regclassin(name::cstring)::oid AS id FROM given),
attribute AS (
    SELECT attnum, attname, atttypid, atttypmod, attcollation, row_number() OVER (ORDER BY attnum) - 1 AS place
    FROM pg_attribute JOIN target ON attrelid = id
    WHERE attnum > 0 AND NOT attisdropped
),
-- Each column's type, then the types under its domains.
layer (attnum, type, modifier) AS (
    SELECT attnum, atttypid, atttypmod FROM attribute
    UNION ALL
    SELECT attnum, typbasetype, typtypmod FROM layer JOIN pg_type ON oid = type WHERE typtype = 'd'
),
-- The table, and its partitions or children.
family (id) AS (
    SELECT id FROM target
    UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id
),
named AS NOT MATERIALIZED (
    SELECT pg_class.oid AS id, json_build_object('schema', nspname, 'name', relname) AS name,
           has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(pg_class.oid, 'SELECT') AS readable
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
),
trigger AS (
    SELECT tgrelid, tgtype, tgattr, tginitdeferred FROM pg_trigger JOIN family ON tgrelid = id
    WHERE NOT tgisinternal AND tgenabled <> 'D' AND NOT starts_with(tgname, (SELECT mark FROM given))
),
-- The functions in defaults and CHECK conditions that may read a table.
called AS (
    SELECT is_check, provolatile FROM (
        SELECT false AS is_check, 'pg_attrdef'::regclass AS class, oid FROM pg_attrdef JOIN family ON adrelid = id
        UNION ALL
        SELECT true, 'pg_constraint'::regclass, oid FROM pg_constraint
        WHERE contype = 'c' AND (conrelid IN (TABLE family) OR contypid IN (SELECT type FROM layer))
        UNION ALL
        SELECT false, 'pg_type'::regclass, type FROM layer
    ) AS caller
    JOIN pg_depend ON classid = class AND objid = caller.oid AND refclassid = 'pg_proc'::regclass
    JOIN pg_proc ON pg_proc.oid = refobjid JOIN pg_language ON pg_language.oid = prolang
    WHERE provolatile <> 'i' AND lanname NOT IN ('c', 'internal')
),
-- Each deferred foreign key from the table or to it, as the table sees it.
link AS (
    SELECT pg_constraint.oid, to_parent, json_build_object(
        'columns', ARRAY(
            SELECT place FROM unnest(own) WITH ORDINALITY AS key (attnum, i) JOIN attribute USING (attnum) ORDER BY i),
        'other', name,
        'other_columns', ARRAY(
            SELECT attname FROM unnest(its) WITH ORDINALITY AS key (attnum, i)
            JOIN pg_attribute USING (attnum) WHERE attrelid = other AND readable ORDER BY i)) AS link
    FROM pg_constraint
    CROSS JOIN LATERAL (VALUES (true, conrelid, conkey, confrelid, confkey), (false, confrelid, confkey, conrelid, conkey))
        AS side (to_parent, home, own, other, its)
    JOIN target ON target.id = home JOIN named ON named.id = other
    WHERE contype = 'f' AND condeferred AND NOT EXISTS (
        SELECT FROM pg_constraint AS whole
        WHERE whole.oid = pg_constraint.conparentid AND target.id IN (whole.conrelid, whole.confrelid))
),
ties (value) AS (SELECT json_build_object(
    'foreign', (SELECT min(oid::regclass::text) FROM pg_class JOIN family ON oid = id WHERE relkind = 'f'),
    'unlogged', EXISTS (SELECT FROM pg_class JOIN family ON oid = id WHERE relpersistence = 'u'),
    -- These two lists run parallel to those of own.sql.
    'columns', ARRAY(
        SELECT json_build_object(
            'has_default', own.typdefault IS NOT NULL, 'preset', pg_get_expr(own.typdefaultbin, 0),
            'textual', base.typcategory = 'S', 'base', type::bigint, 'modifier', modifier,
            'full_type', format_type(type, modifier), 'bare_type', format_type(type, -1))
        FROM attribute JOIN layer USING (attnum)
        JOIN pg_type AS base ON base.oid = type AND base.typtype <> 'd'
        JOIN pg_type AS own ON own.oid = atttypid
        ORDER BY attnum),
    'indexes', ARRAY(
        SELECT json_build_object(
            'deferred', EXISTS (
                SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f' AND condeferred),
            'overlapping', ARRAY(
                SELECT attnum FROM pg_constraint, unnest(conkey, conexclop) AS key (attnum, operator)
                JOIN pg_operator ON pg_operator.oid = operator WHERE conindid = indexrelid AND oprname <> '='),
            'collations', ARRAY(
                SELECT json_build_array(place, collnamespace::regnamespace || '.' || quote_ident(collname))
                FROM generate_series(0, indnkeyatts - 1) AS i JOIN attribute ON attnum = indkey[i]
                JOIN pg_collation ON pg_collation.oid = indcollation[i] ORDER BY i),
            'compares_otherwise', EXISTS (
                    SELECT FROM pg_collation WHERE oid = ANY (indcollation) AND NOT collisdeterministic)
                OR EXISTS (
                    SELECT FROM generate_series(0, indnkeyatts - 1) AS i
                    JOIN attribute ON attnum = indkey[i] AND attcollation <> indcollation[i]))
        FROM pg_index JOIN target ON indrelid = id ORDER BY indexrelid),
    'watched', ARRAY(
        SELECT place FROM attribute WHERE EXISTS (
            SELECT FROM trigger JOIN pg_attribute AS its ON attrelid = tgrelid AND its.attnum = ANY (tgattr)
            WHERE its.attname = attribute.attname)
        ORDER BY place),
    'foreign_keys', ARRAY(
        SELECT json_build_object(
            'columns', ARRAY(
                SELECT place FROM unnest(conkey) WITH ORDINALITY AS key (attnum, i)
                JOIN attribute USING (attnum) ORDER BY i),
            'parent', name,
            'parent_columns', ARRAY(
                SELECT attname FROM unnest(confkey) WITH ORDINALITY AS key (attnum, i)
                JOIN pg_attribute USING (attnum) WHERE attrelid = confrelid AND readable ORDER BY i))
        FROM pg_constraint JOIN target ON conrelid = target.id JOIN named ON named.id = confrelid
        WHERE contype = 'f' AND NOT EXISTS (
            SELECT FROM pg_constraint AS whole
            WHERE whole.oid = pg_constraint.conparentid AND whole.conrelid = target.id)
        ORDER BY pg_constraint.oid),
    'referrers', ARRAY(
        SELECT json_build_object(
            'table', name,
            'follows_deletes', confdeltype NOT IN ('a', 'r'),
            'follows_updates', confupdtype NOT IN ('a', 'r'))
        FROM pg_constraint JOIN family ON confrelid = family.id JOIN named ON named.id = conrelid
        WHERE contype = 'f' ORDER BY pg_constraint.oid),
    'deferred', json_build_object(
        'parents', ARRAY(SELECT link FROM link WHERE to_parent ORDER BY oid),
        'children', ARRAY(SELECT link FROM link WHERE NOT to_parent ORDER BY oid),
        'uniques', json_build_array(),
        -- A trigger may write to any table, and the lists leave out exclusion constraints and partitions' own.
        'others', EXISTS (
            SELECT FROM pg_constraint WHERE condeferred AND (
                EXISTS (SELECT FROM trigger)
                OR (conrelid IN (SELECT id FROM family)
                    AND (contype = 'x' OR (conparentid = 0 AND conrelid <> (SELECT id FROM target))))))),
    -- A volatile function sees the rows that its own statement has written, and a stable one does not.
    'reactive', EXISTS (SELECT FROM trigger) OR EXISTS (SELECT FROM called WHERE is_check OR provolatile = 's'),
    'has_volatile_default', EXISTS (SELECT FROM called),
    -- The two lowest bits say FOR EACH ROW and BEFORE.
    'skips', EXISTS (SELECT FROM trigger WHERE tgtype & 3 = 3),
    'has_rules', EXISTS (SELECT FROM pg_rewrite JOIN family ON ev_class = id WHERE ev_type <> '1'),
    'has_policy', (SELECT row_security_active(id) FROM target),
    -- The rows that the policies let this role update, and delete.
    'permitted', ARRAY(
        SELECT (
            SELECT format('(%s) AND (%s)',
                coalesce(string_agg(condition, ' OR ' ORDER BY oid) FILTER (WHERE polpermissive), 'false'),
                coalesce(string_agg(condition, ' AND ' ORDER BY oid) FILTER (WHERE NOT polpermissive), 'true'))
            FROM pg_policy JOIN target ON polrelid = id, format('(%s)', pg_get_expr(polqual, polrelid)) AS condition
            WHERE polcmd IN ('*', command) AND polqual IS NOT NULL AND EXISTS (
                SELECT FROM unnest(polroles) AS role WHERE CASE WHEN role = 0 THEN true ELSE pg_has_role(role, 'USAGE') END))
        FROM unnest('{w,d}'::"char"[]) AS command),
    'has_kin', EXISTS (SELECT FROM pg_inherits JOIN target ON id IN (inhrelid, inhparent)),
    -- A partition or child with constraints of its own.
    'opaque', EXISTS (
        SELECT FROM family JOIN pg_class ON oid = id
        WHERE id <> (SELECT id FROM target) AND (
            NOT relispartition
            OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = id AND conislocal AND conparentid = 0)
            OR EXISTS (SELECT FROM pg_index WHERE indrelid = id AND indisunique
                       AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = indexrelid))))
))
