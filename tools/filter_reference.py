#!/usr/bin/env python3
"""Rewrites the reference at the end of docs/filters.md from the filters' declarations."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

PAGE = Path(__file__).resolve().parent.parent / "docs" / "filters.md"
MARK = "<!-- tools/filter_reference.py writes everything below from the filters' declarations. -->\n"


def spelled(value: object) -> str:
    return "" if value is None else f"`{str(value).lower()}`"


def values(option: dict[str, Any]) -> str:
    if "choices" in option:
        return ", ".join(map(spelled, option["choices"]))
    if option["kind"] in ("number", "integer"):
        return f"{option['kind']}, {option['min']:.10g} to {option['max']:.10g}"
    return str(option["kind"])


def row(option: dict[str, Any]) -> str:
    name = spelled(option["name"]) + (" †" if option.get("compiled") else "")
    default = "required" if option["required"] else spelled(option["default"])
    return f"| {name} | {default} | {values(option)} | {option['help']} |\n"


def section(declared: dict[str, Any]) -> str:
    head = "\n| Option | Default | Values | Meaning |\n|---|---|---|---|\n" if declared["options"] else ""
    return f"\n### {declared['name']}\n\n{declared['help']}.\n{head}" + "".join(map(row, declared["options"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the built command, such as build/pixfuse")
    parser.add_argument("--check", action="store_true", help="only say whether the page is current")
    arguments = parser.parse_args()
    filters = json.loads(subprocess.check_output([arguments.command, "filters", "--json"]))
    old = PAGE.read_text(encoding="utf-8")
    new = old[: old.index(MARK)] + MARK + "".join(map(section, filters))
    if not arguments.check:
        PAGE.write_text(new, encoding="utf-8")
    elif new != old:
        sys.exit("docs/filters.md is out of date: run tools/filter_reference.py build/pixfuse")


if __name__ == "__main__":
    main()
