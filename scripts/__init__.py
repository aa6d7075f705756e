"""Checks that need Node or a browser. Run each from the project's folder, as `python -m scripts.NAME`."""
