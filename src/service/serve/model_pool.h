// A modelled batch system, whose nodes a steward switches. The oldest job that fits starts, on the first node
// with room. Its memory follows the jobs that wait or run, not those that have ended.
#pragma once

#include "control/steward/steward.h"
#include "model/energy/ledger.h"

typedef struct {
    uint32_t cores, gpus, memory_mib;
    bool spans; // it is wider than any node, and takes free cores wherever they are
} JobShape;

typedef struct {
    const Cluster *cluster;
    Steward *steward;  // NULL to leave every node on; the pool's own from now on
    double interval_s; // between the steward's looks
    void (*on_start)(void *context, uint32_t job, int64_t now_us);
    void *context;
} ModelPoolSetup;

typedef struct {
    Account energy;
    double peak_w;
    uint64_t boots, most_boots;
} ModelPoolTotals;

typedef struct ModelPool ModelPool;

ModelPool *model_pool_create(const ModelPoolSetup *setup);
void model_pool_destroy(ModelPool *pool);
// The job arrives now. `job` is the caller's own number for it. Some node, or all together, can hold it.
void model_pool_submit(ModelPool *pool, uint32_t job, JobShape shape, int64_t runtime_us);
void model_pool_advance(ModelPool *pool, int64_t until_us);
// Whether a job runs, or waits for something that will happen.
bool model_pool_is_busy(const ModelPool *pool);
int64_t model_pool_next_us(const ModelPool *pool);
ModelPoolTotals model_pool_totals(ModelPool *pool);
