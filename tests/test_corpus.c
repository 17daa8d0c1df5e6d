/* Replays the fuzzers' corpus: each input whole, cut short at many places, and with each allocation failing.
 * A file whose name begins with "bad" must be refused, and any other taken. */
#include "fuzz/parsers.h"
#include "inject.h"
#include "support.h"

#include "core/system.h"
#include "jit/system.h"

#include <stdio.h>
#include <string.h>

enum { CUTS = 200 };

static void replay_file(const parser *chosen, const char *path)
{
    pxf_text input = {0};
    OK(pxf_file_read(path, SIZE_MAX, &input));
    inject_note_held();
    if ((parser_try(chosen, input.data, input.length) != 0) != (strstr(path, "/bad") != NULL))
        fail_msg("%s was misjudged: %s", path, pxf_error_message());
    for (size_t length = 0; length < input.length; length += 1 + input.length / CUTS)
        parser_try(chosen, input.data, length);
    bool failed = true;
    for (long turn = 0; failed; turn++) {
        inject_after(turn / 2, turn % 2);
        parser_try(chosen, input.data, input.length);
        failed = inject_stop();
    }
    if (inject_leak())
        fail_msg("%s leaks from %s", path, inject_leak());
    pxf_text_free(&input);
}

static int replayed;

static bool replay(void *chosen, const char *path)
{
    replay_file(chosen, path);
    replayed++;
    return false;
}

static void every_parser_survives_its_corpus(void **state)
{
    (void)state;
    for (const parser *each = parsers; each->name; each++) {
        pxf_path pattern;
        pxf_path_print(pattern, "tests/fuzz/corpus/%s/*", each->name);
        replayed = 0;
        pxf_path_search(pattern, replay, (void *)each);
        assert_true(replayed > 0);
    }
    printf("Failed %ld allocations\n", inject_count(REQUEST_MEMORY));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_parser_survives_its_corpus)};
    return RUN_ON_CPU(tests, argc, argv);
}
