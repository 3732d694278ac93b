-- Those that number no column by themselves, and that this role may read.
SELECT schema, name, id::regclass::text, seqincrement FROM relations JOIN pg_sequence ON seqrelid = id
WHERE id NOT IN (SELECT sequence FROM counters) AND has_table_privilege(id, 'SELECT')
