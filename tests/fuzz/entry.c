/* libFuzzer's entry points. $PIXFUSE_PARSER names the parser; see tools/fuzz. */
#include "parsers.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    const char *name = getenv("PIXFUSE_PARSER");
    for (const parser *each = parsers; name && each->name; each++)
        if (strcmp(each->name, name) == 0) {
            parser_try(each, data, length);
            return 0;
        }
    abort();
}
