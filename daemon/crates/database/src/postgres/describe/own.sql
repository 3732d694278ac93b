-- What every table's definition has, as JSON in `own`. `given` has its quoted name or its oid.
--
-- Every subquery here adds to the time of a small load. Wherever `has_ties` is true, ties.sql is asked
-- as well. An identity's sequence in a schema that is closed to the role is left for views.rs to name.
-- Types and functions that are built in have ids below 10000, and the default collation has 100.
own (value) AS (SELECT json_build_object(
    'temporary', relpersistence = 't',
    'is_readable', has_table_privilege(own.oid, 'SELECT'),
    'is_ordinary', relkind = 'r',
    'is_view', relkind IN ('v', 'm'),
    -- A foreign key has triggers at both ends, and so has a key that can be deferred.
    'has_ties', relkind <> 'r' OR relpersistence = 'u' OR relhassubclass OR relhastriggers OR relhasrules
        OR relrowsecurity OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = own.oid),
    'columns', ARRAY(
        SELECT json_build_object(
            'number', attnum, 'name', attname, 'declared', format_type(atttypid, atttypmod),
            'not_null', attnotnull, 'is_generated', attgenerated <> '',
            'identity', CASE WHEN attidentity <> ''
                THEN format('nextval(%L)', CASE WHEN has_schema_privilege(relnamespace, 'USAGE')
                    THEN pg_get_serial_sequence(attrelid::regclass::text, attname)
                    ELSE relnamespace::regnamespace || '.' END) END,
            'default', (
                SELECT json_build_object(
                    'sql', pg_get_expr(adbin, adrelid), 'has_ties', adbin::text ~ ':funcid \d{5}')
                FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum),
            'open', has_column_privilege(attrelid, attnum, 'INSERT') = has_any_column_privilege(attrelid, 'INSERT')
                AND has_column_privilege(attrelid, attnum, 'UPDATE') = has_any_column_privilege(attrelid, 'UPDATE'),
            'has_ties', atttypid >= 10000::oid OR attcollation NOT IN (0::oid, 100::oid),
            'textual', (SELECT typcategory = 'S' FROM pg_type WHERE oid = atttypid),
            'base', atttypid::bigint, 'modifier', atttypmod,
            'full_type', format_type(atttypid, atttypmod), 'bare_type', format_type(atttypid, -1))
        FROM pg_attribute WHERE attrelid = own.oid AND attnum > 0::int2 AND NOT attisdropped ORDER BY attnum),
    'indexes', ARRAY(
        SELECT json_build_object(
            'numbers', (indkey::int2[])[0:indnkeyatts - 1],
            'primary', indisprimary,
            'strict', indisunique OR indisexclusion,
            'immediate', indimmediate,
            'null_equal', indnullsnotdistinct,
            'whole', indisvalid AND NOT indisexclusion AND indpred IS NULL,
            'has_ties', indisexclusion OR NOT indcollation::oid[] <@ '{0,100}'::oid[])
        FROM pg_index WHERE indrelid = own.oid ORDER BY indexrelid),
    'checks', ARRAY(
        SELECT json_build_object(
            'sql', pg_get_expr(conbin, conrelid), 'has_ties', conbin::text ~ ':funcid \d{5}')
        FROM pg_constraint WHERE conrelid = own.oid AND contype = 'c' ORDER BY oid))
    FROM pg_class AS own WHERE oid = (SELECT regclassin(name::cstring)::oid FROM given)
)
