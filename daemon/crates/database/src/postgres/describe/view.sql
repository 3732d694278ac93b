-- What a view has beyond its columns, as JSON. `family` has the view and all that it reads, `$1` is its
-- quoted name or its oid.
SELECT json_build_object(
    'is_materialized', relkind = 'm',
    'query', (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = own.oid AND ev_type = '1'),
    -- For INSERT, UPDATE and DELETE. In a trigger's type, 64 says INSTEAD OF.
    'diverts', ARRAY(
        SELECT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = own.oid AND tgtype & (64 | bit) = 64 | bit)
            OR EXISTS (SELECT FROM pg_rewrite
                WHERE ev_class = own.oid AND ev_type::text = event AND is_instead AND ev_qual::text = '<>')
        FROM (VALUES (1, 4, '3'), (2, 16, '2'), (3, 8, '4')) AS verb (place, bit, event) ORDER BY place),
    -- Functions that are built in have ids below 10000.
    'calls_functions', EXISTS (
        SELECT FROM pg_rewrite WHERE ev_class = own.oid AND ev_action::text ~ 'funcid \d{5}'),
    'foreign', (SELECT min(oid::regclass::text) FROM pg_class JOIN family ON oid = id WHERE relkind = 'f'),
    'unlogged', EXISTS (SELECT FROM pg_class JOIN family ON oid = id WHERE relpersistence = 'u'),
    'has_policy', EXISTS (SELECT FROM pg_class JOIN family ON oid = id WHERE relrowsecurity),
    'may_defer', EXISTS (SELECT FROM pg_constraint WHERE condeferred),
    'closed_schemas', ARRAY(
        SELECT quote_ident(nspname) FROM pg_namespace WHERE NOT has_schema_privilege(oid, 'USAGE')),
    'relations', ARRAY(
        SELECT json_build_object(
            'id', id::bigint, 'name', json_build_object('schema', nspname, 'name', relname),
            'numbers', ARRAY(
                SELECT attnum FROM pg_attribute WHERE attrelid = id AND attnum > 0 AND NOT attisdropped
                ORDER BY attnum))
        FROM family JOIN pg_class ON pg_class.oid = id JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v'))
)::text FROM pg_class AS own WHERE oid = regclassin($1::cstring)
