"""Our reading of a statement, against PostgreSQL's own parser."""

from itertools import product

import pglast
from pglast import ast
from pglast.enums import AlterTableType, ObjectType

from sql_helper.sql import commands
from sql_helper.sql.actions import ChangeType, DropColumn
from sql_helper.sql.classify import classify
from sql_helper.sql.statement import split_script

# Names that are also key words, or look like them.
WORDS = """t s.t cascade restrict if exists identity type insert update delete conflict set write_ledger language exclude
    "where" "a.b" s.where rename drop add attribute merge returns restart"""
NAMES = WORDS.split()
FORMS = [
    "INSERT INTO {0} AS {1} VALUES (1) ON CONFLICT (a) DO UPDATE SET {1} = 1 WHERE true",
    "INSERT INTO {0} WITH {1} AS (SELECT 1) SELECT * FROM {1}",
    "UPDATE {0} SET {1} = (SELECT 1 WHERE true)",
    "UPDATE ONLY {0} SET a = x.where FROM {1} WHERE true RETURNING 1 AS into",
    "UPDATE {0} SET a = count(*) FILTER (WHERE true) RETURNING 1 AS where",
    "DELETE FROM {0} USING {1}",
    "DELETE FROM ONLY ({0}) WHERE {1} = 1",
    "MERGE INTO {0} USING {1} ON true WHEN MATCHED THEN DELETE",
    "WITH {1} AS (DELETE FROM {0} RETURNING 1) SELECT 1 INTO x",
    "WITH {1} AS MATERIALIZED (WITH b AS (SELECT 1) INSERT INTO {0} TABLE b RETURNING 1) SELECT 1",
    "WITH a AS (WITH {1} (n) AS (SELECT 1), c AS (SELECT 2) UPDATE {0} SET a = 1) INSERT INTO z VALUES (1)",
    "WITH RECURSIVE {1} (n) AS (SELECT 1) CYCLE n SET c USING p DELETE FROM {0}",
    "CREATE TABLE {0} AS WITH {1} AS (DELETE FROM z) SELECT 1",
    "DROP TABLE {0}, {1}",
    "DROP TABLE IF EXISTS {0}, {1} CASCADE",
    "DROP MATERIALIZED VIEW {0} RESTRICT",
    "DROP FUNCTION {0} (int, {1}), f CASCADE",
    "DROP TRIGGER IF EXISTS {1} ON {0}",
    "DROP TEXT SEARCH DICTIONARY IF EXISTS {0}",
    "TRUNCATE {0}, ONLY {1}",
    "TRUNCATE TABLE {0} RESTART IDENTITY CASCADE",
    "ALTER TABLE {0} DROP {1}",
    "ALTER TABLE IF EXISTS ONLY {0} ADD {1} int, DROP COLUMN IF EXISTS {1} CASCADE",
    "ALTER TABLE {0} ALTER {1} DROP DEFAULT, DROP CONSTRAINT {1}",
    "ALTER TABLE {0} ALTER {1} TYPE numeric(9, 2), ALTER COLUMN {1} SET DATA TYPE int USING 1",
    "ALTER TYPE {0} DROP ATTRIBUTE {1}",
]
_CHANGES = ast.InsertStmt, ast.UpdateStmt, ast.DeleteStmt, ast.MergeStmt
_RELATIONS = {ObjectType.OBJECT_TABLE: "table", ObjectType.OBJECT_VIEW: "view", ObjectType.OBJECT_INDEX: "index"}


def name_of(relation):
    return tuple(filter(None, [relation.catalogname, relation.schemaname, relation.relname]))


def by_postgres(node):
    """What matters to a write's safety."""
    match node:
        case ast.CreateTableAsStmt(objtype=ObjectType.OBJECT_TABLE):
            return row_changes(node.query)
        case ast.DropStmt():
            names = (
                [tuple(part.sval for part in name) for name in node.objects] if node.removeType in _RELATIONS else None
            )
            return "drop", names, len(node.objects), node.missing_ok, node.behavior.name == "DROP_CASCADE"
        case ast.TruncateStmt():
            return [(name_of(table), not table.inh) for table in node.relations], node.behavior.name == "DROP_CASCADE"
        case ast.AlterTableStmt():
            kinds = {AlterTableType.AT_DropColumn: "drop", AlterTableType.AT_AlterColumnType: "type"}
            return [
                (name_of(node.relation), kinds[each.subtype], each.name) for each in node.cmds if each.subtype in kinds
            ]
        case ast.SelectStmt():
            first = node
            while first.larg:
                first = first.larg
            return row_changes(node), bool(first.intoClause)
    return row_changes(node)


def row_changes(node):
    with_clause = getattr(node, "withClause", None)
    parts = [node, *(cte.ctequery for cte in with_clause.ctes)] if with_clause else [node]
    return [
        (type(part).__name__.removesuffix("Stmt"), name_of(part.relation), bool(getattr(part, "whereClause", None)))
        for part in parts
        if isinstance(part, _CHANGES)
    ]


def by_us(command, node):
    changes = [
        (type(each).__name__, each.target, bool(getattr(each, "where", None))) for each in commands.row_changes(command)
    ]
    match command:
        case commands.Drop() if isinstance(node, ast.DropStmt):
            names = list(command.names) if command.noun in _RELATIONS.values() else None
            return "drop", names, len(command.targets), command.if_exists, command.cascade
        case commands.Truncate():
            return list(command.tables), command.cascade
        case commands.AlterTable():
            kinds = {DropColumn: "drop", ChangeType: "type"}
            return [(command.name, kinds[type(each)], each.column) for each in command.actions if type(each) in kinds]
        case commands.Select():
            return changes, command.creates_table
    return changes


def disagreement(sql):
    """None also for SQL that PostgreSQL refuses."""
    try:
        [parsed] = pglast.parse_sql(sql)
    except pglast.parser.ParseError:
        return None
    [statement] = split_script(sql)
    ours, theirs = by_us(classify(statement), parsed.stmt), by_postgres(parsed.stmt)
    return (ours != theirs) and (sql, ours, theirs)


def test_every_form_with_every_pair_of_awkward_names():
    results = [disagreement(form.format(*names)) for form in FORMS for names in product(NAMES, repeat=2)]
    assert [result for result in results if result][:5] == []
    assert results.count(False) > 10_000
