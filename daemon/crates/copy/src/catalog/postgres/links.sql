SELECT tables.schema, tables.name, conname::text,
    -- A key that sets only some of its columns to NULL is more than any other database has.
    CASE WHEN to_jsonb(pg_constraint) ->> 'confdelsetcols' IS NULL THEN own.attname::text END,
    nspname::text, parent.relname::text, other.attname::text,
    confdeltype::text, confupdtype::text, CASE WHEN condeferrable THEN condeferred END
FROM tables JOIN pg_constraint ON conrelid = id AND contype = 'f' AND conparentid = 0
JOIN pg_class parent ON parent.oid = confrelid JOIN pg_namespace ON pg_namespace.oid = parent.relnamespace
CROSS JOIN generate_subscripts(conkey, 1) AS n
JOIN pg_attribute own ON own.attrelid = id AND own.attnum = conkey[n]
JOIN pg_attribute other ON other.attrelid = confrelid AND other.attnum = confkey[n]
ORDER BY id, conname, n
