SELECT schema, name, own.relname::text, CASE WHEN indisprimary THEN 'p' WHEN indisunique THEN 'u' ELSE 'i' END,
    CASE WHEN indpred IS NULL AND indisvalid AND NOT indisexclusion AND opcdefault AND indcollation[n] = attcollation
        AND pg_get_indexdef(indexrelid) !~ ' NULLS NOT DISTINCT' THEN attname::text END,
    indoption[n] & 1 = 1, nullif(amname::text, 'btree')
FROM tables JOIN pg_index ON indrelid = id
JOIN pg_class own ON own.oid = indexrelid JOIN pg_am ON pg_am.oid = own.relam
CROSS JOIN generate_series(0, indnkeyatts - 1) AS n
JOIN pg_opclass ON pg_opclass.oid = indclass[n]
LEFT JOIN pg_attribute ON attrelid = id AND attnum = indkey[n]
ORDER BY id, own.relname, n
