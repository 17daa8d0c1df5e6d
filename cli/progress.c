/* A progress bar with rate and time left. */
#include "progress.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BAR_COLUMNS = 24 };
static const double seconds_between_draws = 0.1;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

cli_progress cli_progress_start(bool quiet)
{
    return (cli_progress){.visible = !quiet && isatty(STDERR_FILENO), .began = now()};
}

double cli_progress_seconds(const cli_progress *progress)
{
    return now() - progress->began;
}

void cli_progress_show(cli_progress *progress, double fraction, long long count, const char *unit)
{
    if (!progress->visible)
        return;
    double seconds = cli_progress_seconds(progress);
    if (fraction >= 1 || (progress->drawn && seconds < progress->last_drawn + seconds_between_draws))
        return;
    progress->drawn = true;
    progress->last_drawn = seconds;
    if (fraction <= 0) {
        fprintf(stderr, "\r%lld %s  %.1f %s/s\033[K", count, unit, (double)count / seconds, unit);
        return;
    }
    char bar[BAR_COLUMNS + 1] = "";
    memset(bar, '-', BAR_COLUMNS);
    memset(bar, '#', (size_t)(fraction * BAR_COLUMNS));
    long long left = (long long)(seconds / fraction - seconds + 0.5);
    fprintf(stderr, "\r[%s] %2d%%  %lld %s  %.1f %s/s  %lld:%02lld left\033[K", bar, (int)(100 * fraction),
            count, unit, (double)count / seconds, unit, left / 60, left % 60);
}

void cli_progress_clear(cli_progress *progress)
{
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    progress->drawn = false;
}
