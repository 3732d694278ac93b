-- Has Citus commit the open transaction in two phases, if that has written to a table with shards.
--
-- There is no setting for that, but Citus does it after any COPY, which is how it inserts the rows of a local
-- query. A role that may insert nowhere makes a table with one shard and drops it, which has the same effect.
DECLARE
    written regclass;
    inserted name;
    token text;
BEGIN
    SELECT logicalrelid, attname INTO written, inserted
    FROM pg_catalog.pg_locks JOIN pg_catalog.pg_dist_partition ON logicalrelid = relation
    LEFT JOIN pg_catalog.pg_attribute ON attrelid = logicalrelid AND attnum > 0 AND NOT attisdropped
        AND attgenerated = '' AND attname = coalesce(column_to_column_name(logicalrelid, partkey), attname)
        AND has_column_privilege(attrelid, attnum, 'INSERT')
        AND (SELECT has_schema_privilege(relnamespace, 'USAGE') FROM pg_catalog.pg_class WHERE oid = attrelid)
    WHERE pid = pg_backend_pid() AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
    ORDER BY attname IS NULL LIMIT 1;
    IF inserted IS NOT NULL THEN
        EXECUTE format('INSERT INTO %s (%I) OVERRIDING SYSTEM VALUE SELECT NULL WHERE false', written, inserted);
    ELSIF written IS NOT NULL THEN
        SELECT format('%I.longshore_commit_%s', nspname, pg_backend_pid()) INTO token
        FROM pg_catalog.pg_namespace JOIN pg_catalog.pg_class ON relnamespace = pg_namespace.oid
        WHERE relname = 'longshore_loads'
        ORDER BY has_schema_privilege(relnamespace, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE') DESC
        LIMIT 1;
        token := coalesce(token, 'longshore_commit_' || pg_backend_pid());
        EXECUTE format('CREATE UNLOGGED TABLE %s (id integer)', token);
        PERFORM create_distributed_table(token::regclass, 'id', colocate_with => 'none', shard_count => 1);
        EXECUTE format('DROP TABLE %s', token);
    END IF;
END
