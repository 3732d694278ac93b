-- The statements that drop the target $1, and give a successor its names, owner, sequences, grants and
-- comments. $2 is the successor's quoted name, and $3 its bare one.
WITH
target AS (SELECT *, relnamespace::regnamespace AS schema FROM pg_class WHERE oid = $1::regclass),
attribute AS (SELECT * FROM pg_attribute WHERE attrelid = $1::regclass),
index AS (
    SELECT pg_class.oid, pg_class.relname, schema, indisclustered, indisreplident,
        $3 || '_' || lpad(indexrelid::text, 10, '0') AS made
    FROM target JOIN pg_index ON indrelid = target.oid JOIN pg_class ON pg_class.oid = indexrelid),
sequence AS (
    SELECT pg_sequence.*, pg_class.relacl, attname, attidentity, deptype = 'i' AS is_identity,
        format('%s.%I', relnamespace::regnamespace, relname) AS name,
        relnamespace::regnamespace AS schema, $3 || '_s' || attnum AS aside
    FROM pg_depend JOIN pg_sequence ON seqrelid = objid JOIN pg_class ON oid = objid JOIN attribute ON attnum = refobjsubid
    WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = $1::regclass),
-- What is made anew, with the grants that it must have, and those that default privileges may have given it.
granted (object, wanted, given) AS (
    SELECT 'TABLE ' || $1, coalesce(relacl, acldefault('r', relowner)), given
    FROM target, LATERAL (SELECT relacl FROM pg_class WHERE oid = $2::regclass) AS successor (given)
    WHERE relacl IS NOT NULL OR given IS NOT NULL
    UNION ALL SELECT 'SEQUENCE ' || name, coalesce(sequence.relacl, acldefault('s', relowner)), given
    FROM sequence, target, LATERAL (
        SELECT array_agg(item) FROM pg_default_acl, unnest(defaclacl) AS item
        WHERE defaclobjtype = 'S' AND defaclrole = relowner AND defaclnamespace IN (0, relnamespace)) AS preset (given)
    WHERE is_identity AND (sequence.relacl IS NOT NULL OR given IS NOT NULL)),
privilege (object, columns, acl) AS (
    SELECT object, '', wanted FROM granted
    UNION ALL SELECT 'TABLE ' || $1, format('(%I)', attname), attacl FROM attribute),
comment (object, text) AS (
    SELECT format('COLUMN %s.%I', $1, attname), col_description(attrelid, attnum) FROM attribute
    UNION ALL SELECT format('INDEX %s.%I', schema, relname), obj_description(oid, 'pg_class') FROM index
    UNION ALL SELECT format('CONSTRAINT %I ON %s', conname, $1), obj_description(oid, 'pg_constraint')
    FROM pg_constraint WHERE conrelid = $1::regclass
    UNION ALL SELECT 'SEQUENCE ' || name, obj_description(seqrelid, 'pg_class') FROM sequence WHERE is_identity),
statement (step, place, sql) AS (
    SELECT 1, 0::bigint, format('ALTER TABLE %s OWNER TO %s, RESET (autovacuum_enabled)', $2, relowner::regrole) FROM target
    UNION ALL SELECT 2, 0, format('ALTER TABLE %s SET (%s)', $2, (
        SELECT string_agg(format('%I = %L', option_name, option_value), ', ') FROM pg_options_to_table(reloptions)))
    FROM target WHERE reloptions IS NOT NULL
    UNION ALL SELECT 3, 0, format('ALTER SEQUENCE %s OWNED BY %s.%I', name, $2, attname) FROM sequence WHERE NOT is_identity
    UNION ALL SELECT 3, 0, format('ALTER TABLE %s ALTER %I SET DEFAULT %s', $2, attname, pg_get_expr(adbin, adrelid))
    FROM attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    WHERE attname IN (SELECT attname FROM sequence) AND pg_get_expr(adbin, adrelid) LIKE 'nextval(%'
    -- The sequence of an identity column cannot change tables. Renaming it locks it while it is copied.
    UNION ALL SELECT 3, 0, concat_ws('; ',
        format('ALTER SEQUENCE %s RENAME TO %I', name, aside),
        format('ALTER TABLE %s ALTER %I DROP DEFAULT', $2, attname),
        format('ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY '
            '(SEQUENCE NAME %s START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %s CYCLE)',
            $2, attname, CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END,
            name, seqstart, seqincrement, seqmin, seqmax, seqcache, CASE WHEN NOT seqcycle THEN 'NO' END),
        format('SELECT setval(%L, last_value, is_called) FROM %s.%I', name, schema, aside))
    FROM sequence WHERE is_identity
    UNION ALL SELECT 4, 0, format('DROP TABLE %s; ALTER TABLE %s RENAME TO %I; COMMENT ON TABLE %1$s IS %4$L',
        $1, $2, relname, obj_description(oid, 'pg_class')) FROM target
    -- An index keeps the names that its columns had when it was made.
    UNION ALL SELECT 5, 0, format('ALTER TABLE %s.%I RENAME %I TO %I', schema, made, new.attname, old.attname)
    FROM index JOIN pg_attribute AS old ON old.attrelid = index.oid JOIN pg_attribute AS new
        ON new.attrelid = to_regclass(format('%s.%I', schema, made)) AND new.attnum = old.attnum AND new.attname <> old.attname
    UNION ALL SELECT 6, 0, format('ALTER INDEX %s.%I RENAME TO %I', schema, made, relname) FROM index
    UNION ALL SELECT 7, 0, format('ALTER TABLE %s ADD CONSTRAINT %I %s USING INDEX %I',
        $1, conname, CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, relname)
    FROM index JOIN pg_constraint ON conindid = index.oid AND conrelid = $1::regclass
    UNION ALL SELECT 8, 0, format('ALTER TABLE %s CLUSTER ON %I', $1, relname) FROM index WHERE indisclustered
    UNION ALL SELECT 8, 0, format('ALTER TABLE %s REPLICA IDENTITY %s', $1, coalesce(
        (SELECT format('USING INDEX %I', relname) FROM index WHERE indisreplident),
        CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' ELSE 'DEFAULT' END)) FROM target
    UNION ALL SELECT 8, 0, format('COMMENT ON %s IS %L', object, text) FROM comment WHERE text IS NOT NULL
    -- Grants are made in their old order, so that even their list reads the same.
    UNION ALL SELECT 9, 0, format('REVOKE ALL ON %s FROM %s', object, concat_ws(', ', 'PUBLIC', relowner::regrole, (
        SELECT string_agg(grantee::regrole::text, ', ') FROM aclexplode(nullif(given, '{}')) WHERE grantee <> 0)))
    FROM granted, target
    UNION ALL SELECT 10, ordinality, format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, object,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM privilege, aclexplode(nullif(acl, '{}')) WITH ORDINALITY)
SELECT string_agg(sql, '; ' ORDER BY step, place) FROM statement
