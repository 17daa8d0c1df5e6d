"""Writes pixfuse/filters.py, a typed function for each filter, from the filters' declarations.

usage: python_filters.py COMMAND OUTPUT
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

HEAD = '''"""Each filter as a function. Generated from the filters' declarations."""

from collections.abc import Sequence
from typing import Any, Literal

from ._runtime import Path
from .chain import apply_filter as _apply
'''
TYPES = {
    "number": "float",
    "integer": "int",
    "flag": "bool",
    "text": "Path",
    "list": "float | Sequence[Any]",
    "image": "Any",
}


def parameter(option: dict[str, Any]) -> str:
    kind = f"Literal{option['choices']}" if option["kind"] == "choice" else TYPES[option["kind"]]
    if option["required"]:
        return f"{option['name']}: {kind}"
    if option["default"] is None:
        kind += " | None"
    elif option["default"] == "auto" and option["kind"] != "choice":
        kind += ' | Literal["auto"]'
    return f"{option['name']}: {kind} = {option['default']!r}"


def docstring(declared: dict[str, Any]) -> str:
    lines = [f"{declared['help']}.", "", "Args:", "    array: An array, tensor or Image, as for a Chain."]
    for option in declared["options"]:
        text = "Another array, tensor or Image" if option["kind"] == "image" else option["help"]
        limits = f" From {option['min']} to {option['max']}." if "min" in option else ""
        lines.append(f"    {option['name']}: {text}.{limits}")
    lines += [
        "    out: Receives the result.",
        "    format: The array's pixel format.",
        "    device: Where to run.",
    ]
    return "\n".join(lines)


def function(declared: dict[str, Any]) -> str:
    options = sorted(declared["options"], key=lambda option: not option["required"])
    parameters = [
        "array: Any",
        *map(parameter, options),
        "*",
        "out: Any = None",
        "format: str | None = None",
        "device: str | None = None",
    ]
    values = ", ".join(f"{option['name']!r}: {option['name']}" for option in options)
    images = [option["name"] for option in options if option["kind"] == "image"]
    return (
        f"def {declared['name']}({', '.join(parameters)}) -> Any:\n"
        f"    {docstring(declared)!r}\n"
        f"    return _apply({declared['name']!r}, array, {{{values}}}, out, format, device, {images})\n"
    )


def main(command: str, output: str) -> None:
    filters = json.loads(subprocess.check_output([command, "filters", "--json"]))
    names = f"__all__ = {[declared['name'] for declared in filters]}\n"
    Path(output).write_text("\n\n".join([HEAD, names, *map(function, filters)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
