"""Builds dist/sql-helper.mcpb, which Claude Desktop installs by a click. Its makers' tool validates and packs it."""

import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from scripts.programs import find, npx, report
from sql_helper import __version__

_MCPB = "@anthropic-ai/mcpb@2.1.2"
_ROOT = Path(__file__).parents[1]
_SOURCE = _ROOT / "bundle"


def build(bundle: Path) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _assemble(folder)
        bundle.parent.mkdir(exist_ok=True)
        for step in ["validate", str(folder / "manifest.json")], ["pack", name, str(bundle)]:
            run = npx(_MCPB, *step)
            if not report(step[0], run.returncode == 0, run.stdout + run.stderr):
                return False
    print(bundle)
    return True


def _assemble(folder: Path) -> None:
    """A small project that depends on our wheel. Given our own project, the host would install the dev tools too."""
    project = tomllib.loads((_ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    subprocess.run([find("uv"), "build", "--quiet", "--wheel", "--out-dir", folder, _ROOT], check=True)
    [wheel] = folder.glob("*.whl")
    manifest = json.loads((_SOURCE / "manifest.json").read_text(encoding="utf-8"))
    manifest |= {"version": __version__, "description": project["description"]}
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2), encoding="utf-8")
    (folder / "pyproject.toml").write_text(
        f"""[project]
name = "sql-helper-bundle"
version = "{__version__}"
requires-python = "{project["requires-python"]}"
dependencies = ["sql-helper[charts,demo]"]

[tool.uv]
compile-bytecode = true
sources.sql-helper.path = "{wheel.name}"
""",
        encoding="utf-8",
    )
    shutil.copy(_SOURCE / "server.py", folder)


if __name__ == "__main__":
    sys.exit(not build(Path(sys.argv[1]) if sys.argv[1:] else _ROOT / "dist" / "sql-helper.mcpb"))
