-- A table that has never been analysed is taken to have 100 bytes to a row.
SELECT schema, name, rows::bigint, toasted > 16384 * greatest(rows, 8), relkind = 'r' AND relhassubclass,
    current_setting('server_version_num')::int / 10000,
    (SELECT bool_or(abs(correlation) < 0.8) FROM pg_index
        JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
        JOIN pg_stats s ON s.schemaname = schema::name AND s.tablename = relname AND s.attname = pg_attribute.attname
        WHERE indrelid = id AND indisprimary)
FROM tables, LATERAL (
    SELECT coalesce(sum(CASE WHEN part.reltuples > 0 THEN part.reltuples ELSE pg_relation_size(part.oid) / 100 END), 0) AS rows,
        coalesce(sum(pg_relation_size(nullif(part.reltoastrelid, 0))), 0) AS toasted
    FROM pg_class part
    WHERE part.relkind = 'r' AND part.oid = ANY (id || ARRAY(SELECT relid::oid FROM pg_partition_tree(id)))
) AS size
