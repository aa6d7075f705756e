"""Has MCP Inspector list the tools and run a query, over each transport and in each protocol era."""

import json
import shutil
import sys
import sysconfig

from scripts.programs import TOKEN, http_server, npx, report

_INSPECTOR = "@modelcontextprotocol/inspector@2.12.0"
_QUERY = json.dumps({"sql": "SELECT 'con' || 'nected'"})
_STEPS = [
    (["--method", "tools/list", "--strict"], "run_read_query"),
    (["--method", "tools/call", "--tool-name", "run_read_query", "--tool-args-json", _QUERY], "connected"),
]


def _check(port: int) -> bool:
    header = "--header", f"Authorization: Bearer {TOKEN}"
    stdio = [shutil.which("sql-helper", path=sysconfig.get_path("scripts")) or "sql-helper", "--demo", "--"]
    streamable = [f"http://127.0.0.1:{port}/mcp", "--transport", "http", *header]
    targets = {
        "stdio, legacy": stdio,
        "stdio, modern": [*stdio, "--protocol-era", "modern"],
        "Streamable HTTP, legacy": streamable,
        "Streamable HTTP, modern": [*streamable, "--protocol-era", "modern"],
        "SSE": [f"http://127.0.0.1:{port}/sse", "--transport", "sse", *header],
    }
    results = []
    for name, target in targets.items():
        for step, expected in _STEPS:
            run = npx(_INSPECTOR, "--cli", *target, *step)
            passed = run.returncode == 0 and expected in run.stdout
            results.append(report(f"{name}: {step[1]}", passed, run.stdout + run.stderr))
    return all(results)


if __name__ == "__main__":
    with http_server() as port:
        sys.exit(not _check(port))
