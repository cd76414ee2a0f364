// The settings of `serve`. See docs/reference/serving.md.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define METRICS_PORT "9847"
#define LEAST_KEPT_BYTES 4096

typedef struct {
    bool switches;          // else it only advises
    uint32_t warm_nodes;    // idle nodes that stay on, ready for the next job
    uint32_t boots_at_once; // that the switches allow; 0 for any number
    double hint_share;      // of the pool's cores, the most that one user's hint keeps idle
    double power_cap_w;     // NAN for none
    double interval_s;      // between looks at the pool
    double stuck_s;         // jobs that have not taken free room in this long are held to refuse it
    double grace_s;         // that nodes wait for a new `serve`, before they are put back
    double keep_bytes;      // of its log and its totals together
    const char *engine;     // NULL for the one that is installed
    const char *metrics;    // the address to listen on; NULL for none
} Serving;
