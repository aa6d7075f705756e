"""The schema as resources. Each has a twin among the tools, since many hosts show a model only those."""

import asyncio
from collections.abc import Mapping, Sequence
from urllib.parse import quote, unquote

from mcp import MCPError, types

from sql_helper.errors import Code, Error
from sql_helper.features.schema import browse, describe
from sql_helper.features.schema.notes.tools import note_text, read_notes
from sql_helper.features.schema.search.tool import search_schema
from sql_helper.jobs.call import Call
from sql_helper.results.reply import Reply
from sql_helper.server.context import Context, is_modern
from sql_helper.sql.quote import qualified

_RESOURCE_NOT_FOUND = -32002
_PAGE = 200
_MOST_COMPLETIONS = 100
_TEMPLATES = [
    ("schema", "postgres://{database}/schemas/{schema}", "One schema's tables and views, a line each"),
    ("table", "postgres://{database}/tables/{schema}/{table}", "A table's columns, keys, indexes and comments"),
    ("diagram", "postgres://{database}/diagram/{schema}", "A Mermaid entity diagram of one schema"),
]


class Resources:
    def __init__(self, calls: Mapping[str, Call]) -> None:
        self._calls = calls

    async def list_templates(self, _context: Context, _params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(
            resource_templates=[
                types.ResourceTemplate(name=name, uri_template=uri, description=description, mime_type="text/plain")
                for name, uri, description in _TEMPLATES
            ]
        )

    async def list_resources(
        self, _: Context, params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        cursor = params.cursor if params and params.cursor else "0"
        if not cursor.isdecimal():
            raise MCPError(types.INVALID_PARAMS, "unknown cursor")
        listed = await self._list()
        start = int(cursor)
        end = start + _PAGE
        resources = [
            types.Resource(name=name, uri=_uri(path), mime_type="text/plain") for name, path in listed[start:end]
        ]
        return types.ListResourcesResult(resources=resources, next_cursor=str(end) if end < len(listed) else None)

    async def read(self, context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        try:
            reply = await self._read(params.uri)
        except Error as error:
            missing = types.INVALID_PARAMS if is_modern(context) else _RESOURCE_NOT_FOUND
            code = missing if error.code.startswith("unknown") else types.INTERNAL_ERROR
            raise MCPError(code, str(error)) from None
        content = types.TextResourceContents(uri=params.uri, text=reply.render(), mime_type="text/plain")
        return types.ReadResourceResult(contents=[content])

    async def complete(self, _: Context, params: types.CompleteRequestParams) -> types.CompleteResult:
        chosen = params.context.arguments if params.context else None
        choices = await self._choices(params.argument.name, chosen or {})
        typed = params.argument.value.lower()
        matches = [choice for choice in choices if typed in choice.lower()]
        matches.sort(key=lambda match: (not match.lower().startswith(typed), match))
        shown = matches[:_MOST_COMPLETIONS]
        completion = types.Completion(values=shown, total=len(matches), has_more=len(shown) < len(matches))
        return types.CompleteResult(completion=completion)

    async def _list(self) -> list[tuple[str, Sequence[str]]]:
        """Each resource's name, and the parts of its URI."""
        listed: list[tuple[str, Sequence[str]]] = [(f"{name}: overview", (name, "schema")) for name in self._calls]
        for database, call in self._calls.items():
            for note in (await read_notes(call)).files:
                listed.append((f"{database}: note {note.name}", (database, "notes", *note.name.split("/"))))
        found = await asyncio.gather(*map(browse.table_names, self._calls.values()))
        for database, tables in zip(self._calls, found, strict=True):
            for schema in dict.fromkeys(schema for schema, _ in tables):
                listed.append((f"{database}: schema {schema}", (database, "schemas", schema)))
                listed.append((f"{database}: diagram of {schema}", (database, "diagram", schema)))
            for schema, name in tables:
                listed.append((f"{database}: {schema}.{name}", (database, "tables", schema, name)))
        return listed

    async def _choices(self, argument: str, chosen: Mapping[str, str]) -> set[str]:
        """`chosen` are the template's other arguments, as far as they have been filled in."""
        if argument == "database":
            return set(self._calls)
        first_database = next(iter(self._calls))
        call = self._calls.get(chosen.get("database") or first_database)
        if not call or argument not in ("schema", "table"):
            return set()
        tables = await browse.table_names(call)
        if argument == "schema":
            return {schema for schema, _ in tables}
        return {name for schema, name in tables if chosen.get("schema") in (None, "", schema)}

    async def _read(self, uri: str) -> Reply:
        database, *path = map(unquote, uri.removeprefix("postgres://").split("/"))
        call = self._calls.get(database)
        if call:
            match path:
                case ["schema"]:
                    return await search_schema(call)
                case ["schemas", schema]:
                    return await browse.schema_text(call, schema)
                case ["notes", *name]:
                    return await note_text(call, "/".join(name))
                case ["diagram", schema]:
                    return await browse.schema_diagram(call, schema)
                case ["tables", schema, table]:
                    return await describe.describe_tables(call, [qualified(schema, table)])
        overviews = ", ".join(f"postgres://{name}/schema" for name in self._calls)
        raise Error(Code.UNKNOWN_OBJECT, "no resource has this URI", next_step=f"Start from {overviews}.")


def _uri(path: Sequence[str]) -> str:
    return "postgres://" + "/".join(quote(part, safe="") for part in path)
