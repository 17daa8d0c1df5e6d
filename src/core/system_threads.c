/* The team of threads, on POSIX threads. */
#include "core/threads.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

/* How long to poll before sleeping: passes follow each other within microseconds, and a wake-up takes tens.
 */
enum { SPINS = 2000 };

typedef struct member {
    pxf_threads *team;
    pthread_t thread;
} member;

struct pxf_threads {
    pthread_mutex_t lock;
    pthread_cond_t wake, done;
    int count, started;
    bool open, stopping; /* whether members may still join the round */
    atomic_uint round;
    atomic_int busy;
    pxf_task *task;
    void *data;
    int64_t task_count;
    _Atomic int64_t next;
    member members[];
};

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

static void take_tasks(pxf_threads *team, int worker)
{
    for (int64_t index; (index = atomic_fetch_add(&team->next, 1)) < team->task_count;)
        team->task(team->data, index, worker);
}

static void *serve(void *argument)
{
    member *self = argument;
    pxf_threads *team = self->team;
    for (unsigned seen = 0;;) {
        for (int spin = 0; spin < SPINS && team->round == seen; spin++)
            relax();
        pthread_mutex_lock(&team->lock);
        while (team->round == seen)
            pthread_cond_wait(&team->wake, &team->lock);
        seen = team->round;
        bool joined = team->open, stopping = team->stopping;
        team->busy += joined;
        pthread_mutex_unlock(&team->lock);
        if (stopping)
            return NULL;
        if (!joined)
            continue;
        take_tasks(team, (int)(self - team->members));
        pthread_mutex_lock(&team->lock);
        if (--team->busy == 0)
            pthread_cond_signal(&team->done);
        pthread_mutex_unlock(&team->lock);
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

static void begin_round(pxf_threads *team, bool stopping)
{
    pthread_mutex_lock(&team->lock);
    team->stopping = stopping;
    team->open = !stopping;
    team->round++;
    pthread_mutex_unlock(&team->lock);
    pthread_cond_broadcast(&team->wake);
}

static void end_round(pxf_threads *team)
{
    for (int spin = 0; spin < SPINS && team->busy; spin++)
        relax();
    pthread_mutex_lock(&team->lock);
    team->open = false;
    while (team->busy)
        pthread_cond_wait(&team->done, &team->lock);
    pthread_mutex_unlock(&team->lock);
}

pxf_status pxf_threads_create(int count, pxf_threads **threads)
{
    pxf_threads *team = calloc(1, sizeof *team + (size_t)count * sizeof(member));
    if (!team)
        return pxf_out_of_memory();
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->wake, NULL);
    pthread_cond_init(&team->done, NULL);
    team->count = count;
    team->started = 1;
    *threads = team;
    return PXF_OK;
}

void pxf_threads_destroy(pxf_threads *threads)
{
    if (!threads)
        return;
    begin_round(threads, true);
    for (int i = 1; i < threads->started; i++)
        pthread_join(threads->members[i].thread, NULL);
    pthread_cond_destroy(&threads->done);
    pthread_cond_destroy(&threads->wake);
    pthread_mutex_destroy(&threads->lock);
    free(threads);
}

int pxf_threads_count(const pxf_threads *threads)
{
    return threads->count;
}

void pxf_threads_run(pxf_threads *threads, int64_t count, pxf_task *task, void *data)
{
    int wanted = (int)PXF_MIN(count, threads->count);
    threads->task = task;
    threads->data = data;
    threads->task_count = count;
    threads->next = 0;
    if (wanted > threads->started)
        start_members(threads, wanted);
    if (wanted > 1)
        begin_round(threads, false);
    take_tasks(threads, 0);
    if (wanted > 1)
        end_round(threads);
}
