/* A bounded queue of pointers between threads. */
#include "media/queue.h"

bool pxf_queue_push(pxf_queue *queue, void *item)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->count == PXF_QUEUE_SLOTS && !queue->closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    bool taken = !queue->closed;
    if (taken)
        queue->items[(queue->first + queue->count++) % PXF_QUEUE_SLOTS] = item;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->changed);
    return taken;
}

void *pxf_queue_pop(pxf_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->count && !queue->closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    void *item = NULL;
    if (queue->count) {
        item = queue->items[queue->first];
        queue->first = (queue->first + 1) % PXF_QUEUE_SLOTS;
        queue->count--;
    }
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->changed);
    return item;
}

void pxf_queue_close(pxf_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->changed);
}
