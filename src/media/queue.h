/* A bounded queue of pointers between threads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

enum { PXF_QUEUE_SLOTS = 4 };

typedef struct pxf_queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    void *items[PXF_QUEUE_SLOTS];
    int first, count;
    bool closed;
} pxf_queue;

#define PXF_EMPTY_QUEUE ((pxf_queue){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER})

/* Waits for room. False, with the item not taken, if the queue is closed. */
bool pxf_queue_push(pxf_queue *queue, void *item);

/* Waits for an item. NULL once the queue is closed and empty. */
void *pxf_queue_pop(pxf_queue *queue);

/* Either side may close it. What was written before is visible to whoever finds it closed. */
void pxf_queue_close(pxf_queue *queue);
