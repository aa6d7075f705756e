"""Finds Node, and installs pinned npm packages in a cache outside the checkout."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks.failure import Failure

OLDEST_NODE = (22, 5)  # DBHub's minimum
INSTALL_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Node:
    path: str
    version: str


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sql-helper-benchmarks"


def find_node() -> Node:
    path = _on_path("node")
    version = subprocess.check_output([path, "--version"], text=True, timeout=30).strip().removeprefix("v")
    if tuple(map(int, version.split(".")[:2])) < OLDEST_NODE:
        raise _needs_node(f"{path} is version {version}")
    return Node(path, version)


def install(package: str, version: str, cache: Path) -> Path:
    """The package's folder. Each has a tree of its own, so none changes another's dependencies."""
    prefix = cache.resolve() / f"{package.removeprefix('@').replace('/', '-')}-{version}"
    # An interrupted install leaves the package's folder too, so that alone proves nothing.
    finished = prefix / "installed"
    if not finished.exists():
        click.echo(f"Installing {package} {version} in {prefix}", err=True)
        prefix.mkdir(parents=True, exist_ok=True)
        options = ["--prefix", str(prefix), "--ignore-scripts", "--no-audit", "--no-fund"]
        command = [_on_path("npm"), "install", *options, f"{package}@{version}"]
        npm = subprocess.run(command, capture_output=True, text=True, timeout=INSTALL_TIMEOUT_SECONDS)
        if npm.returncode:
            raise Failure(f"npm could not install {package} {version}:\n{npm.stderr}")
        finished.touch()
    return prefix / "node_modules" / package


def _on_path(program: str) -> str:
    if path := shutil.which(program):
        return path
    raise _needs_node(f"{program} is not on PATH")


def _needs_node(fact: str) -> Failure:
    oldest = ".".join(map(str, OLDEST_NODE))
    return Failure(f"{fact}. The peers need Node {oldest} or later, with npm: put its folder first on PATH.")
