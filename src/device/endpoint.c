#include "device/endpoint.h"

#include <netdb.h>
#include <unistd.h>

#include "base/system/module.h"

static int listen_on(const char *host, const char *port, Error *error)
{
    struct addrinfo *found;
    int fault = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (fault)
        return error_set(error, ERROR_INPUT, "cannot listen on %s: %s", host, gai_strerror(fault));
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), result = fd;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        result = error_from_errno(error, ERROR_FAILED, "cannot listen on port %s of %s", port, host);
    if (result < 0 && fd >= 0)
        close(fd);
    freeaddrinfo(found);
    return result;
}

int endpoint_open(Endpoint *endpoint, const char *host, const char *port, Error *error)
{
    *endpoint = (Endpoint){
        .module = module_load("metrics", METRICS_MODULE_ABI, "libmicrohttpd12", "libmicrohttpd-dev", error)};
    int fd = endpoint->module ? listen_on(host, port, error) : -1;
    if (fd < 0)
        return -1;
    endpoint->server = endpoint->module->start(fd);
    return endpoint->server ? 0 : error_set(error, ERROR_FAILED, "cannot start the server of /metrics");
}

void endpoint_publish(Endpoint *endpoint, Text *text)
{
    text_string(text);
    if (endpoint->server)
        endpoint->module->publish(endpoint->server, text->items);
    else
        free(text->items);
    *text = (Text){0};
}

void endpoint_close(Endpoint *endpoint)
{
    if (endpoint->server)
        endpoint->module->stop(endpoint->server);
    *endpoint = (Endpoint){0};
}
