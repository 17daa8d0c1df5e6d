/* A progress bar with rate and time left, on standard error if that is a terminal. */
#pragma once

#include <stdbool.h>

typedef struct cli_progress {
    bool visible, drawn;
    double began, last_drawn;
} cli_progress;

cli_progress cli_progress_start(bool quiet);

/* `count` things called `unit` are done, which is `fraction` of all; negative if that is unknown. */
void cli_progress_show(cli_progress *progress, double fraction, long long count, const char *unit);

/* Before other output, and at the end. */
void cli_progress_clear(cli_progress *progress);

double cli_progress_seconds(const cli_progress *progress);
