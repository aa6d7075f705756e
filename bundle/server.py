"""What Claude Desktop starts. A manifest can pass a switch only as a value, so this turns it into the flag."""

import os

from sql_helper.cli.main import main

main(["--demo"] if os.environ.get("USE_SAMPLE_DATABASE") == "true" else [])
