// What the module around libmicrohttpd offers: one page at /metrics, served from a thread of its own.
#pragma once

#include <stdint.h>

enum {
    METRICS_MODULE_ABI = 1
};

typedef struct MetricsServer MetricsServer;

typedef struct {
    uint32_t abi;
    // It takes a socket that is listening. NULL if it cannot start.
    MetricsServer *(*start)(int socket_fd);
    // It takes the text, which came from malloc().
    void (*publish)(MetricsServer *server, char *text);
    void (*stop)(MetricsServer *server);
} MetricsModule;
