#include "modules/metrics.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CONNECTIONS = 32,
    IDLE_LIMIT_S = 10
};

struct MetricsServer {
    struct MHD_Daemon *daemon;
    pthread_mutex_t lock; // over the text
    char *text;
};

// NOLINTBEGIN(readability-non-const-parameter): the library sets the signature
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state)
// NOLINTEND(readability-non-const-parameter)
{
    (void)version, (void)upload, (void)upload_size, (void)state;
    MetricsServer *server = context;
    bool reads = strcmp(method, MHD_HTTP_METHOD_GET) == 0 || strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;
    unsigned status = !reads                         ? MHD_HTTP_METHOD_NOT_ALLOWED
                      : strcmp(url, "/metrics") == 0 ? MHD_HTTP_OK
                                                     : MHD_HTTP_NOT_FOUND;
    char empty[] = "";
    pthread_mutex_lock(&server->lock);
    char *body = status == MHD_HTTP_OK && server->text ? server->text : empty;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_COPY);
    pthread_mutex_unlock(&server->lock);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static MetricsServer *start(int socket_fd)
{
    MetricsServer *server = malloc(sizeof *server);
    if (!server)
        return NULL;
    *server = (MetricsServer){.lock = PTHREAD_MUTEX_INITIALIZER};
    server->daemon = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer,
                                      server, MHD_OPTION_LISTEN_SOCKET, socket_fd,
                                      MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                                      MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_LIMIT_S, MHD_OPTION_END);
    if (server->daemon)
        return server;
    free(server);
    return NULL;
}

static void publish(MetricsServer *server, char *text)
{
    pthread_mutex_lock(&server->lock);
    free(server->text);
    server->text = text;
    pthread_mutex_unlock(&server->lock);
}

static void stop(MetricsServer *server)
{
    MHD_stop_daemon(server->daemon);
    free(server->text);
    free(server);
}

__attribute__((visibility("default")))
const MetricsModule wattflow_metrics = {METRICS_MODULE_ABI, start, publish, stop};
