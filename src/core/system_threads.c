/* The team of threads, on POSIX threads and futexes. There is no lock: members that wake together would queue
 * for it, and each that slept in that queue would need waking again. */
#include "core/threads.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How long to poll before sleeping: passes follow each other within microseconds, and a wake-up takes tens.
 */
enum { SPINS = 2000 };

typedef struct member {
    pxf_threads *team;
    pthread_t thread;
    _Atomic int64_t next; /* its share of the round's tasks */
    int64_t end;
    char apart[96]; /* keeps each `next` out of the others' cache lines */
} member;

/* `inside` is MEMBER for each that has joined the round, and these flags. */
enum { OPEN = 1, AWAITED = 2, MEMBER = 4 };

struct pxf_threads {
    int count, started;
    atomic_uint round, inside, sleepers;
    atomic_bool stopping;
    pxf_task *task;
    void *data;
    int shares;
    member members[];
};

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

/* Returns at once if the word is no longer `seen`, and may return for no reason. */
static void sleep_on(atomic_uint *word, unsigned seen)
{
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
}

static void wake(atomic_uint *word, int count)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
}

/* A worker helps with the others' shares when its own is done. */
static void take_tasks(pxf_threads *team, int worker)
{
    for (int i = 0; i < team->shares; i++) {
        member *owner = &team->members[(worker + i) % team->shares];
        for (int64_t index; owner->next < owner->end && (index = owner->next++) < owner->end;)
            team->task(team->data, index, worker);
    }
}

static unsigned await_round(pxf_threads *team, unsigned seen)
{
    for (int spin = 0; spin < SPINS && team->round == seen; spin++)
        relax();
    while (team->round == seen) {
        team->sleepers++;
        sleep_on(&team->round, seen);
        team->sleepers--;
    }
    return team->round;
}

/* False if the round is over. */
static bool join_round(pxf_threads *team)
{
    unsigned inside = OPEN;
    while (!atomic_compare_exchange_weak(&team->inside, &inside, inside + MEMBER))
        if (!(inside & OPEN))
            return false;
    return true;
}

static void *serve(void *argument)
{
    member *self = argument;
    pxf_threads *team = self->team;
    for (unsigned seen = 0;;) {
        seen = await_round(team, seen);
        if (team->stopping)
            return NULL;
        if (!join_round(team))
            continue;
        take_tasks(team, (int)(self - team->members));
        if (atomic_fetch_sub(&team->inside, MEMBER) == MEMBER + AWAITED)
            wake(&team->inside, 1);
    }
}

/* Members take none of the program's signals, but for the faults that they cause themselves. */
static void start_members(pxf_threads *team, int wanted)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    for (; team->started < wanted; team->started++) {
        member *next = &team->members[team->started];
        next->team = team;
        if (pthread_create(&next->thread, NULL, serve, next) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void call_members(pxf_threads *team, int count)
{
    team->round++;
    if (team->sleepers)
        wake(&team->round, count);
}

static void end_round(pxf_threads *team)
{
    team->inside -= OPEN;
    for (int spin = 0; spin < SPINS && team->inside; spin++)
        relax();
    if (!team->inside)
        return;
    for (unsigned inside = atomic_fetch_or(&team->inside, AWAITED) | AWAITED; inside > AWAITED;
         inside = team->inside)
        sleep_on(&team->inside, inside);
}

pxf_status pxf_threads_create(int count, pxf_threads **threads)
{
    pxf_threads *team = calloc(1, sizeof *team + (size_t)count * sizeof(member));
    if (!team)
        return pxf_out_of_memory();
    team->count = count;
    team->started = 1;
    *threads = team;
    return PXF_OK;
}

void pxf_threads_destroy(pxf_threads *threads)
{
    if (!threads)
        return;
    threads->stopping = true;
    call_members(threads, INT_MAX);
    for (int i = 1; i < threads->started; i++)
        pthread_join(threads->members[i].thread, NULL);
    free(threads);
}

int pxf_threads_count(const pxf_threads *threads)
{
    return threads->count;
}

static void run_round(pxf_threads *threads, int64_t count, bool divided, pxf_task *task, void *data)
{
    int wanted = (int)PXF_MIN(count, threads->count);
    if (wanted > threads->started)
        start_members(threads, wanted);
    if (wanted <= 1) {
        for (int64_t index = 0; index < count; index++)
            task(data, index, 0);
        return;
    }
    threads->task = task;
    threads->data = data;
    const int shares = threads->shares = divided ? wanted : 1;
    for (int i = 0; i < shares; i++) {
        atomic_store_explicit(&threads->members[i].next, count * i / shares, memory_order_relaxed);
        threads->members[i].end = count * (i + 1) / shares;
    }
    threads->inside = OPEN;
    call_members(threads, wanted - 1);
    take_tasks(threads, 0);
    end_round(threads);
}

void pxf_threads_run(pxf_threads *threads, int64_t count, pxf_task *task, void *data)
{
    run_round(threads, count, false, task, data);
}

void pxf_threads_divide(pxf_threads *threads, int64_t count, pxf_task *task, void *data)
{
    run_round(threads, count, true, task, data);
}
