, under (domain, base, modifier, required, preset) AS (
    SELECT oid, typbasetype, typtypmod, typnotnull, pg_get_expr(typdefaultbin, 0) FROM pg_type WHERE typtype = 'd'
    UNION ALL SELECT domain, typbasetype, greatest(modifier, typtypmod), required OR typnotnull, preset
    FROM under JOIN pg_type ON oid = base AND typtype = 'd'
),
domains AS (SELECT under.* FROM under JOIN pg_type ON oid = base AND typtype <> 'd')
SELECT tables.schema, name, attname::text, format_type(own.oid, coalesce(modifier, atttypmod)),
    attnotnull OR coalesce(required, false),
    CASE WHEN attgenerated = '' THEN coalesce(pg_get_expr(adbin, adrelid), preset) END,
    (SELECT collname::text FROM pg_collation WHERE oid = attcollation AND attcollation <> own.typcollation),
    spaces.schema, element.typname::text,
    CASE WHEN element.typtype = 'e' THEN (
        SELECT coalesce(json_agg(enumlabel ORDER BY enumsortorder), '[]')::text FROM pg_enum WHERE enumtypid = element.oid
    ) END,
    seqincrement,
    CASE WHEN has_table_privilege(sequence, 'SELECT') THEN sequence::regclass::text END
FROM tables JOIN pg_attribute ON attrelid = tables.id AND attnum > 0 AND NOT attisdropped
LEFT JOIN domains ON domain = atttypid
JOIN pg_type own ON own.oid = coalesce(base, atttypid)
JOIN pg_type element ON element.oid = CASE WHEN own.typcategory = 'A' THEN own.typelem ELSE own.oid END
LEFT JOIN spaces ON space = element.typnamespace
LEFT JOIN pg_attrdef ON adrelid = tables.id AND adnum = attnum
LEFT JOIN counters ON counters.id = tables.id AND place = attnum
LEFT JOIN pg_sequence ON seqrelid = sequence
ORDER BY tables.id, attnum
