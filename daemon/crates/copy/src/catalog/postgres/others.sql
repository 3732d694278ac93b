, parts (id, kind, name) AS (
    SELECT tgrelid, 'trigger', tgname FROM pg_trigger WHERE NOT tgisinternal
    UNION SELECT conrelid, 'check', conname FROM pg_constraint WHERE contype = 'c'
    UNION SELECT conrelid, 'deferral', conname FROM pg_constraint WHERE contype IN ('p', 'u') AND condeferrable
    UNION SELECT conrelid, 'match full', conname FROM pg_constraint WHERE confmatchtype = 'f'
    UNION SELECT indrelid, 'included columns', relname FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indnatts > indnkeyatts
    UNION SELECT polrelid, 'policy', polname FROM pg_policy
    UNION SELECT ev_class, 'rule', rulename FROM pg_rewrite
    UNION SELECT attrelid, 'expression', attname FROM pg_attribute WHERE attgenerated <> '' AND NOT attisdropped
    UNION SELECT attrelid, 'domain', attname FROM pg_attribute JOIN pg_type ON oid = atttypid AND typtype = 'd'
    UNION SELECT partrelid, 'partitioning', '' FROM pg_partitioned_table
    UNION SELECT inhrelid, 'inheritance', '' FROM pg_inherits
    UNION SELECT id, 'shared sequence', attname FROM counters JOIN pg_attribute ON attrelid = id AND attnum = place
        WHERE sequence IN (SELECT sequence FROM counters JOIN tables USING (id) GROUP BY 1 HAVING count(*) > 1)
    -- What a partition has of its own.
    UNION SELECT pg_partition_root(conrelid), 'foreign key', conname FROM pg_constraint JOIN relations ON id = conrelid
        WHERE relispartition AND contype = 'f' AND conparentid = 0
    UNION SELECT pg_partition_root(indrelid), 'index', own.relname FROM pg_index JOIN relations ON id = indrelid
        JOIN pg_class own ON own.oid = indexrelid WHERE relations.relispartition AND NOT own.relispartition
)
SELECT schema, tables.name, kind, parts.name::text FROM parts JOIN tables USING (id)
UNION SELECT schema, NULL,
    CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table' ELSE 'sequence' END, name
FROM relations WHERE relkind IN ('v', 'm', 'f', 'S') AND id NOT IN (SELECT sequence FROM counters)
UNION SELECT schema, NULL, 'routine', proname::text FROM pg_proc JOIN spaces ON space = pronamespace
WHERE oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_proc'::regclass AND deptype IN ('e', 'i'))
UNION SELECT schema, NULL, 'extension', extname::text FROM pg_extension JOIN spaces ON space = extnamespace
UNION SELECT 'public', NULL, 'large objects', count(*)::text FROM pg_largeobject_metadata HAVING count(*) > 0
ORDER BY 1, 2, 3, 4
