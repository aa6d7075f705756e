"""PostgreSQL's key words, by what they may name. A test compares them with `pg_get_keywords()`."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Unless quoted or qualified, these name nothing in any supported version.
RESERVED = words("""
    all analyse analyze and any array as asc asymmetric both case cast check collate column constraint create
    current_catalog current_date current_role current_time current_timestamp current_user default deferrable desc
    distinct do else end except false fetch for foreign from grant group having in initially intersect into lateral
    leading limit localtime localtimestamp not null offset on only or order placing primary references returning
    select session_user some symmetric table then to trailing true union unique user using variadic when where
    window with
""")

# These may name a function or a type, but not a table or a column.
NOT_RELATIONS = words("""
    authorization binary collation concurrently cross current_schema freeze full ilike inner is isnull join left
    like natural notnull outer overlaps right similar tablesample verbose
""")

NEED_QUOTES = (
    RESERVED
    | NOT_RELATIONS
    | words("""
    between bigint bit boolean char character coalesce dec decimal exists extract float greatest grouping inout int
    integer interval json json_array json_arrayagg json_exists json_object json_objectagg json_query json_scalar
    json_serialize json_table json_value least merge_action national nchar none normalize nullif numeric out
    overlay position precision real row setof smallint substring system_user time timestamp treat trim values
    varchar xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot
    xmlserialize xmltable
""")
)
