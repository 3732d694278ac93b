-- A table that has never been analysed is taken to have 100 bytes to a row.
SELECT schema, name, rows::bigint, toasted > 16384 * greatest(rows, 8), relkind = 'r' AND relhassubclass,
    current_setting('server_version_num')::int / 10000
FROM tables, LATERAL (
    SELECT coalesce(sum(CASE WHEN part.reltuples > 0 THEN part.reltuples ELSE pg_relation_size(part.oid) / 100 END), 0) AS rows,
        coalesce(sum(pg_relation_size(nullif(part.reltoastrelid, 0))), 0) AS toasted
    FROM pg_class part
    WHERE part.relkind = 'r' AND part.oid = ANY (id || ARRAY(SELECT relid::oid FROM pg_partition_tree(id)))
) AS size
