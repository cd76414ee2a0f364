// A /metrics page for Prometheus. A zeroed Endpoint listens nowhere, and may be published to and closed.
#pragma once

#include "base/text.h"
#include "modules/metrics.h"

typedef struct {
    const MetricsModule *module;
    MetricsServer *server;
} Endpoint;

int endpoint_open(Endpoint *endpoint, const char *host, const char *port, Error *error);
// Takes the text's bytes, and leaves it empty.
void endpoint_publish(Endpoint *endpoint, Text *text);
void endpoint_close(Endpoint *endpoint);
