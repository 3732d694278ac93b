-- The statements that make a bare successor. $1 is the target's quoted name, and $2 the successor's.
WITH
target AS (SELECT * FROM pg_class WHERE oid = $1::regclass),
attribute AS (SELECT * FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0),
-- Autovacuum would only be in the way while the table is filled.
option (name, value) AS (
    SELECT quote_ident(option_name), option_value FROM target, pg_options_to_table(reloptions)
    WHERE option_name <> 'autovacuum_enabled'
    UNION ALL SELECT 'toast.' || quote_ident(option_name), option_value
    FROM pg_class, pg_options_to_table(reloptions) WHERE oid = (SELECT reltoastrelid FROM target)
    UNION ALL VALUES ('autovacuum_enabled', 'off')),
change (step, attname, action) AS (
    -- LIKE forgets how many dimensions an array was declared with.
    SELECT 1, attname, format('TYPE %s%s%s',
        regexp_replace(format_type(atttypid, atttypmod), '\[\]$', ''), repeat('[]', attndims),
        (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = attcollation))
    FROM attribute WHERE attndims > 0
    UNION ALL SELECT 2, attname, 'SET STORAGE ' || CASE attstorage
        WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END
    FROM attribute WHERE attndims > 0
    -- Until the swap it draws from the target's sequences. They are named as text, so that nothing of the
    -- successor's stands in the way of dropping the target.
    UNION ALL SELECT 3, attname, format('SET DEFAULT nextval(%L::text)', sequence)
    FROM attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum,
        pg_get_serial_sequence($1, attname) AS sequence
    WHERE attidentity <> '' OR pg_get_expr(adbin, adrelid)
        = format('nextval(''%s''::regclass)', replace(sequence::regclass::text, '''', ''''''))
    UNION ALL SELECT 4, attname, 'SET STATISTICS ' || attstattarget FROM attribute WHERE attstattarget >= 0
    UNION ALL SELECT 5, attname, format('SET (%s)', string_agg(format('%I = %L', option_name, option_value), ', '))
    FROM attribute, pg_options_to_table(attoptions) WHERE option_name <> 'pg_attver' GROUP BY attname)
SELECT concat_ws('; ',
    format('SET LOCAL default_tablespace = %L', coalesce((SELECT spcname FROM pg_tablespace WHERE oid = reltablespace), '')),
    format('CREATE TABLE %s (LIKE %s INCLUDING ALL EXCLUDING INDEXES EXCLUDING IDENTITY EXCLUDING COMMENTS '
        'EXCLUDING STATISTICS) USING heap WITH (%s)',
        $2, $1, (SELECT string_agg(format('%s = %L', name, value), ', ') FROM option)),
    (SELECT string_agg(format('ALTER TABLE %s ALTER %I %s', $2, attname, action), '; ' ORDER BY step) FROM change))
FROM target
