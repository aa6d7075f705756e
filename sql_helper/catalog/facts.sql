-- What each of the given names may mean, and what each meaning may run: the fields of sql/guard.Fact.
-- $1, $2 and $3 are the kinds, schemas and names. Every look-up uses an index, so the catalog's size does not matter.
-- The sub-selects hide the arrays' lengths, so that PostgreSQL plans this once and not at every call.
-- Objects with an oid from 16384 up were made after initdb.
SELECT {token} AS token, found.*
FROM (SELECT) AS at_least_one_row
LEFT JOIN (
  SELECT wanted.number, fact.*
  FROM ROWS FROM (
    pg_catalog.unnest((SELECT $1::text[])),
    pg_catalog.unnest((SELECT $2::text[]::name[])),
    pg_catalog.unnest((SELECT $3::text[]::name[]))
  ) WITH ORDINALITY AS wanted (kind, schema, name, number)
  CROSS JOIN LATERAL (
    SELECT
      CASE p.prokind WHEN 'a' THEN 'aggregate' WHEN 'p' THEN 'procedure' ELSE 'function' END AS noun,
      p.pronamespace AS namespace,
      p.proname::text AS name,
      pg_catalog.concat_ws(
        '; ',
        pg_catalog.pg_get_expr(p.proargdefaults, 0),
        CASE WHEN p.oid >= 16384 THEN (
          SELECT pg_catalog.string_agg('NULL::' || type::regtype, '; ')
          FROM pg_catalog.unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]) || p.prorettype) AS type
          WHERE type >= 16384
        ) END,
        CASE WHEN p.prokind = 'a' AND p.oid >= 16384 THEN (
          SELECT pg_catalog.string_agg(step::regproc || '(*)', '; ')
          FROM pg_catalog.pg_aggregate, pg_catalog.unnest(ARRAY[
            aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn
          ]::oid[]) AS step
          WHERE aggfnoid = p.oid AND step <> 0
        ) END,
        -- A compiled function can be declared again under another name and a milder label.
        CASE WHEN l.lanname IN ('c', 'internal') AND p.prokind <> 'a' AND NOT origin.shipped THEN (
          SELECT pg_catalog.string_agg(twin.oid::regproc || '(*)', '; ')
          FROM pg_catalog.pg_proc twin
          WHERE twin.prosrc = p.prosrc AND twin.oid < p.oid
        ) END
      ) AS runs,
      '{}'::text[] AS needs,
      '{}'::text[] AS brings,
      CASE
        WHEN origin.shipped AND origin.takes_no_names THEN NULL
        WHEN origin.old_strings THEN l.lanname || ' with standard_conforming_strings off'
        ELSE l.lanname::text
      END AS language,
      CASE
        WHEN l.lanname IN ('sql', 'plpgsql') AND NOT origin.old_strings AND NOT (origin.shipped AND origin.takes_no_names)
        THEN coalesce(pg_catalog.pg_get_function_sqlbody(p.oid), p.prosrc)
      END AS body,
      -- What takes `internal` is a part of an aggregate or of TABLESAMPLE, whose label nobody sets with care.
      -- Nor does anyone for a compiled trigger function, such as tsvector_update_trigger.
      p.provolatile = 'v' AND 'internal'::regtype <> ALL (p.proargtypes) AND p.prorettype <> 'trigger'::regtype
        AS volatile,
      origin.shipped,
      CASE WHEN p.prokind = 'f' THEN p.pronargs - p.pronargdefaults END::int AS min_arguments,
      CASE WHEN p.provariadic = 0 THEN p.pronargs END::int AS max_arguments,
      (
        SELECT t.typtype IN ('c', 'd', 'p') OR t.oid >= 16384 OR p.provariadic <> 0
        FROM pg_catalog.pg_type t WHERE t.oid = p.proargtypes[0]
      ) AS takes_row,
      coalesce(
        (SELECT pg_catalog.substr(s, 13) FROM pg_catalog.unnest(p.proconfig) AS s WHERE s ^@ 'search_path='),
        -- It runs as its owner, for whom "$user" is another schema.
        CASE WHEN p.prosecdef THEN '"$user"' END
      ) AS search_path
    FROM pg_catalog.pg_proc p
    CROSS JOIN LATERAL (SELECT lanname FROM pg_catalog.pg_language WHERE oid = p.prolang OFFSET 0) l
    CROSS JOIN LATERAL (
      SELECT
        p.oid < 16384 OR (
          SELECT true FROM pg_catalog.pg_depend
          WHERE classid = 'pg_catalog.pg_proc'::regclass AND objid = p.oid AND deptype = 'e' LIMIT 1
        ) IS NOT NULL AS shipped,
        coalesce(p.proconfig::text ~* 'standard_conforming_strings=(of|f|n|0)', false) AS old_strings,
        -- An extension's own label is believed where a caller cannot hand the function SQL or a name.
        p.provolatile <> 'v' AND l.lanname IN ('sql', 'plpgsql')
          AND NOT p.proargtypes::oid[] && '{text,varchar,name,text[],regclass,regproc,regprocedure}'::regtype[]::oid[]
          AS takes_no_names
      OFFSET 0
    ) origin
    WHERE wanted.kind = 'function' AND p.proname = wanted.name

    UNION ALL
    SELECT
      CASE c.relkind WHEN 'v' THEN 'view' WHEN 'f' THEN 'foreign table' ELSE 'table' END,
      c.relnamespace,
      c.relname::text,
      pg_catalog.concat_ws(
        '; ',
        CASE WHEN c.relkind = 'v' THEN pg_catalog.pg_get_viewdef(c.oid) END,
        CASE WHEN c.relrowsecurity THEN (
          SELECT pg_catalog.string_agg(pg_catalog.pg_get_expr(polqual, polrelid), '; ')
          FROM pg_catalog.pg_policy WHERE polrelid = c.oid AND polcmd IN ('r', '*')
        ) END
      ),
      '{}',
      c.relname::text || ARRAY(
        SELECT (
          SELECT t.typname::text FROM pg_catalog.pg_type t
          WHERE t.oid = (
            SELECT CASE WHEN typelem >= 16384 THEN typelem WHEN typbasetype >= 16384 THEN typbasetype ELSE oid END
            FROM pg_catalog.pg_type WHERE oid = a.atttypid
          )
        )
        FROM pg_catalog.pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND a.atttypid >= 16384
      ),
      CASE WHEN c.relkind = 'f' OR c.relhassubclass THEN (
        WITH RECURSIVE runs_program (oid) AS (
          SELECT ftrelid FROM pg_catalog.pg_foreign_table WHERE ftoptions::text ~ '[{,]"?program='
          UNION SELECT inhparent FROM runs_program, LATERAL (
            SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = runs_program.oid OFFSET 0
          ) AS parents
        )
        SELECT 'program' FROM runs_program WHERE oid = c.oid
      ) END,
      NULL, NULL, NULL, NULL, NULL, NULL, NULL
    FROM pg_catalog.pg_class c
    WHERE wanted.kind = 'relation' AND c.relname = wanted.name

    UNION ALL
    -- What a change to a relation sets off: expressions, rules and triggers, and changes to other relations.
    SELECT
      wanted.kind || ' on', c.relnamespace, c.relname::text,
      pg_catalog.concat_ws(
        '; ',
        CASE WHEN wanted.kind IN ('insert', 'update') THEN pg_catalog.array_to_string(
          ARRAY(SELECT pg_catalog.pg_get_expr(adbin, adrelid) FROM pg_catalog.pg_attrdef WHERE adrelid = c.oid)
          || ARRAY(SELECT pg_catalog.pg_get_expr(conbin, conrelid) FROM pg_catalog.pg_constraint WHERE conrelid = c.oid)
          || ARRAY(
            SELECT 'NULL::' || atttypid::regtype FROM pg_catalog.pg_attribute
            WHERE attrelid = c.oid AND attnum > 0 AND atttypid >= 16384
          ), '; '
        ) END,
        CASE WHEN c.relrowsecurity THEN (
          SELECT pg_catalog.string_agg(pg_catalog.concat_ws(
            '; ', pg_catalog.pg_get_expr(polqual, polrelid), pg_catalog.pg_get_expr(polwithcheck, polrelid)
          ), '; ')
          FROM pg_catalog.pg_policy WHERE polrelid = c.oid
        ) END,
        CASE WHEN c.relhasrules THEN (
          SELECT pg_catalog.string_agg(pg_catalog.pg_get_ruledef(oid), '; ')
          FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid AND ev_type IN ('1', event.rule)
        ) END,
        CASE WHEN c.relhastriggers THEN (
          SELECT pg_catalog.string_agg(tgfoid::regproc || '(*)', '; ') FROM pg_catalog.pg_trigger
          WHERE tgrelid = c.oid AND tgtype & event.bits <> 0 AND tgenabled <> 'D' AND NOT tgisinternal
        ) END,
        -- Foreign keys' actions, found by their triggers, since nothing indexes the keys by what they refer to.
        CASE WHEN c.relhastriggers AND wanted.kind <> 'insert' THEN (
          SELECT pg_catalog.string_agg(
            CASE
              WHEN wanted.kind = 'truncate' THEN 'TRUNCATE '
              WHEN tgfoid = '"RI_FKey_cascade_del"'::regproc THEN 'DELETE FROM '
              ELSE 'UPDATE '
            END || tgconstrrelid::regclass, '; '
          )
          FROM pg_catalog.pg_trigger
          WHERE tgrelid = c.oid AND tgconstrrelid <> 0 AND tgisinternal AND CASE wanted.kind
            WHEN 'truncate' THEN tgtype & 8 <> 0
            ELSE tgtype & event.bits <> 0 AND tgfoid::regproc::text ~ 'cascade|set'
          END
        ) END,
        CASE WHEN c.relkind = 'v' THEN (
          SELECT pg_catalog.string_agg(DISTINCT wanted.kind || ' ' || d.refobjid::regclass, '; ')
          FROM pg_catalog.pg_rewrite r, LATERAL (
            SELECT refobjid FROM pg_catalog.pg_depend
            WHERE classid = 'pg_catalog.pg_rewrite'::regclass AND objid = r.oid AND refobjid <> c.oid
              AND refclassid = 'pg_catalog.pg_class'::regclass
            OFFSET 0
          ) AS d
          WHERE r.ev_class = c.oid AND r.ev_type = '1'
        ) END,
        CASE WHEN c.relhassubclass THEN (
          SELECT pg_catalog.string_agg(wanted.kind || ' ' || inhrelid::regclass, '; ')
          FROM pg_catalog.pg_inherits
          WHERE inhparent = c.oid
            AND (SELECT relhastriggers OR relhassubclass OR relkind = 'f' FROM pg_catalog.pg_class WHERE oid = inhrelid)
        ) END
      ),
      '{}', '{}', CASE WHEN c.relkind = 'f' THEN 'remote' END, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    FROM pg_catalog.pg_class c,
      (VALUES ('insert', 4, '3'::"char"), ('delete', 8, '4'), ('update', 16, '2'), ('truncate', 32, '1'), ('refresh', 0, '1'))
        AS event (kind, bits, rule)
    WHERE wanted.kind IN ('insert', 'update', 'delete', 'truncate', 'refresh')
      AND event.kind = wanted.kind AND c.relname = wanted.name

    UNION ALL
    -- Making a value of a type runs the checks of every domain inside it.
    SELECT
      'type', t.typnamespace, t.typname::text,
      pg_catalog.concat_ws(
        '; ',
        (
          SELECT pg_catalog.string_agg(pg_catalog.pg_get_expr(conbin, 0), '; ')
          FROM pg_catalog.pg_constraint WHERE contypid = t.oid
        ),
        (
          SELECT pg_catalog.string_agg('NULL::' || part::regtype, '; ')
          FROM pg_catalog.unnest(
            ARRAY[t.typbasetype, t.typelem]
            || ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid AND attnum > 0)
            || ARRAY(SELECT rngsubtype FROM pg_catalog.pg_range WHERE t.oid IN (rngtypid, rngmultitypid))
          ) AS part
          WHERE part >= 16384
        )
      ),
      '{}', '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    FROM pg_catalog.pg_type t
    WHERE wanted.kind = 'type' AND t.typname = wanted.name AND t.oid >= 16384

    UNION ALL
    -- The planner may swap an operator for its commutator or negator.
    SELECT
      'operator', 0::oid, o.oprname::text,
      pg_catalog.concat_ws(
        '; ',
        nullif(o.oprcode::oid, 0)::regproc || '(*)',
        (SELECT oprcode || '(*)' FROM pg_catalog.pg_operator WHERE oid = o.oprcom AND oprcode <> 0),
        (SELECT oprcode || '(*)' FROM pg_catalog.pg_operator WHERE oid = o.oprnegate AND oprcode <> 0)
      ),
      -- One that extends a built-in symbol to two user-made types is chosen only where such a value is at hand.
      CASE WHEN o.oprleft >= 16384 AND o.oprleft = o.oprright THEN ARRAY(
        SELECT typname::text FROM pg_catalog.pg_type
        WHERE oid = o.oprleft AND typtype <> 'd' AND typelem = 0
          AND o.oprname IN ('=', '<>', '<', '<=', '>', '>=', '||', '~~', '~', '+', '-', '*', '/')
      ) ELSE '{}' END,
      '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    FROM pg_catalog.pg_operator o
    WHERE wanted.kind = 'operator' AND o.oprname = wanted.name AND o.oid >= 16384 AND (
      SELECT true FROM pg_catalog.pg_depend
      WHERE classid = 'pg_catalog.pg_operator'::regclass AND objid = o.oid AND deptype = 'e' LIMIT 1
    ) IS NULL

    UNION ALL
    SELECT
      'cast', 0::oid, 'from ' || k.castsource::regtype || ' to ' || k.casttarget::regtype,
      k.castfunc::regproc || '(*)',
      ARRAY(
        SELECT (
          SELECT typname::text FROM pg_catalog.pg_type
          WHERE oid = (SELECT coalesce(nullif(typelem, 0), oid) FROM pg_catalog.pg_type WHERE oid = type)
        )
        FROM pg_catalog.unnest(ARRAY[
          CASE WHEN k.castsource >= 16384 THEN k.castsource END,
          CASE
            WHEN k.casttarget >= 16384 OR k.castcontext = 'e' OR (k.castcontext = 'a' AND k.castsource < 16384)
            THEN k.casttarget
          END
        ]) AS type
        WHERE type IS NOT NULL
      ),
      '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    FROM pg_catalog.pg_cast k
    WHERE wanted.kind = 'cast' AND k.oid >= 16384 AND k.castfunc <> 0 AND (
      SELECT true FROM pg_catalog.pg_depend
      WHERE classid = 'pg_catalog.pg_cast'::regclass AND objid = k.oid AND deptype IN ('e', 'i') LIMIT 1
    ) IS NULL
    OFFSET 0
  ) AS candidate
  CROSS JOIN LATERAL (
    SELECT
      candidate.noun,
      coalesce((SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = candidate.namespace), '') AS schema,
      candidate.name, runs, needs, brings, language, body, volatile, shipped, min_arguments, max_arguments, takes_row,
      search_path
    OFFSET 0
  ) AS fact
  WHERE CASE wanted.schema
    WHEN '' THEN fact.schema = ANY (pg_catalog.current_schemas(true))
    ELSE wanted.schema IN (fact.schema, '*', 'pg_temp')
  END
) AS found ON true
