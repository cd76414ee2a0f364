#include "service/pool/side_by_side.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MOST_HELPERS = 15
};

typedef struct {
    void (*job)(void *context, uint32_t number);
    void *context;
    uint32_t count;
    atomic_uint next;
} Work;

static void *take_jobs(void *context)
{
    Work *work = context;
    for (uint32_t number; (number = work->next++) < work->count;)
        work->job(work->context, number);
    return NULL;
}

void side_by_side(uint32_t count, void (*job)(void *context, uint32_t number), void *context)
{
    Work work = {job, context, count, 0};
    pthread_t helpers[MOST_HELPERS];
    uint32_t started = 0;
    while (started < MOST_HELPERS && started + 1 < count &&
           pthread_create(&helpers[started], NULL, take_jobs, &work) == 0)
        started++;
    take_jobs(&work);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}
