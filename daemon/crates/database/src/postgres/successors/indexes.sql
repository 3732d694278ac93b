-- For each index of the target $1: the name of its copy, its own name, and the statements that build the
-- copy on the successor. $2 is the successor's quoted name, and $3 its bare one.
--
-- A row meets the indexes in the order of their oids, which decides what a refusal names.
SELECT made, index.relname::text, concat_ws('; ',
    format('SET LOCAL default_tablespace = %L',
        coalesce((SELECT spcname FROM pg_tablespace WHERE oid = index.reltablespace), '')),
    format('%s %I ON %s', verb, made, $2)
        || substr(pg_get_indexdef(indexrelid), 1 + length(format('%s %I ON %I.%I', verb, index.relname, nspname, target.relname))),
    (SELECT string_agg(format('ALTER INDEX %I.%I ALTER %s SET STATISTICS %s', nspname, made, attnum, attstattarget), '; ')
        FROM pg_attribute WHERE attrelid = indexrelid AND attstattarget >= 0))
FROM pg_index JOIN pg_class AS index ON index.oid = indexrelid JOIN pg_class AS target ON target.oid = indrelid
JOIN pg_namespace ON pg_namespace.oid = target.relnamespace,
LATERAL (SELECT $3 || '_' || lpad(indexrelid::text, 10, '0'),
    CASE WHEN indisunique THEN 'CREATE UNIQUE INDEX' ELSE 'CREATE INDEX' END) AS words (made, verb)
WHERE indrelid = $1::regclass ORDER BY indexrelid
