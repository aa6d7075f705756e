"""The schema as resources. Each has a twin among the tools, since many hosts show a model only those."""

import asyncio
from collections.abc import Mapping
from urllib.parse import quote, unquote

from mcp import MCPError, types

from sql_helper.errors import Code, Error
from sql_helper.features.schema import browse, describe, search
from sql_helper.jobs.call import Call
from sql_helper.results.reply import Reply
from sql_helper.server.context import Context
from sql_helper.sql.quote import qualified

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
        cursor = (params and params.cursor) or "0"
        if not cursor.isdecimal():
            raise MCPError(types.INVALID_PARAMS, "unknown cursor")
        paths: list[tuple[str, tuple[str, ...]]] = [(f"{name}: overview", (name, "schema")) for name in self._calls]
        found = await asyncio.gather(*map(browse.table_names, self._calls.values()))
        for database, tables in zip(self._calls, found, strict=True):
            for schema in dict(tables):
                paths.append((f"{database}: schema {schema}", (database, "schemas", schema)))
                paths.append((f"{database}: diagram of {schema}", (database, "diagram", schema)))
            paths += ((f"{database}: {schema}.{name}", (database, "tables", schema, name)) for schema, name in tables)
        end = int(cursor) + _PAGE
        resources = [
            types.Resource(
                name=name, uri="postgres://" + "/".join(quote(p, safe="") for p in path), mime_type="text/plain"
            )
            for name, path in paths[end - _PAGE : end]
        ]
        return types.ListResourcesResult(resources=resources, next_cursor=str(end) if end < len(paths) else None)

    async def read(self, _: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        try:
            reply = await self._read(params.uri)
        except Error as error:
            code = types.INVALID_PARAMS if error.code.startswith("unknown") else types.INTERNAL_ERROR
            raise MCPError(code, str(error)) from None
        content = types.TextResourceContents(uri=params.uri, text=reply.render(), mime_type="text/plain")
        return types.ReadResourceResult(contents=[content])

    async def complete(self, _: Context, params: types.CompleteRequestParams) -> types.CompleteResult:
        chosen = (params.context and params.context.arguments) or {}
        call = self._calls.get(chosen.get("database") or next(iter(self._calls)))
        choices: list[str] = []
        if params.argument.name == "database":
            choices = [*self._calls]
        elif call and params.argument.name == "schema":
            choices = [*dict(await browse.table_names(call))]
        elif call and params.argument.name == "table":
            choices = [
                name for schema, name in await browse.table_names(call) if chosen.get("schema") in (None, "", schema)
            ]
        typed = params.argument.value.lower()
        values = sorted({c for c in choices if typed in c.lower()}, key=lambda c: (not c.lower().startswith(typed), c))
        shown = values[:_MOST_COMPLETIONS]
        return types.CompleteResult(
            completion=types.Completion(values=shown, total=len(values), has_more=shown != values)
        )

    async def _read(self, uri: str) -> Reply:
        database, *path = map(unquote, uri.removeprefix("postgres://").split("/"))
        if call := self._calls.get(database):
            match path:
                case ["schema"]:
                    return await search.search_schema(call)
                case ["schemas", schema]:
                    return await browse.schema_text(call, schema)
                case ["diagram", schema]:
                    return await browse.schema_diagram(call, schema)
                case ["tables", schema, table]:
                    return await describe.describe_tables(call, [qualified(schema, table)])
        overviews = ", ".join(f"postgres://{name}/schema" for name in self._calls)
        raise Error(Code.UNKNOWN_OBJECT, "no resource has this URI", next_step=f"Start from {overviews}.")
