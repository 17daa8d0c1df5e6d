"""Makes a source file into a C string, for code that is compiled at run time.

usage: embed.py SOURCE_ROOT INPUT OUTPUT

src/filters/knn.h becomes `const char pxf_source_filters_knn_h[]`. Whoever compiles such strings joins them in
order, so their includes of each other and `#pragma once` are left out.
"""

import re
import sys
from pathlib import Path


def main() -> None:
    root, source, output = (Path(argument).resolve() for argument in sys.argv[1:])
    name = "pxf_source_" + re.sub(r"\W", "_", str(source.relative_to(root)))
    text = re.sub(rb'(?m)^#(pragma once|include ").*$', b"", source.read_bytes())
    rows = (",".join(f"'\\x{byte:x}'" for byte in line) for line in text.splitlines(keepends=True))
    output.write_text(f"const char {name}[] = {{\n" + ",\n".join(rows) + ",0};\n")


if __name__ == "__main__":
    main()
