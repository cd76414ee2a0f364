#include "device/http.h"

#include <string.h>

#include "base/json/find.h"
#include "base/system/module.h"
#include "base/text.h"
#include "base/yaml/fields.h"

static int read_url(Arena *arena, const Yaml *member, const char *scheme, Http *http, Error *error)
{
    const char *url = NULL;
    if (field_text(member, &url, error) < 0)
        return -1;
    const char *separator = strstr(url, "://"), *host = separator ? separator + 3 : url;
    if (separator && strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return fields_refuse(member, error, "url must start with http:// or https://");
    if (separator)
        scheme = separator - url == 4 ? "http" : "https";
    size_t host_length = strcspn(host, "/?#");
    if (strchr(host, '@') || strcasestr(host, "password="))
        return fields_refuse(member, error,
                             "a url may not hold a user or password; use 'user' and 'password_file'");
    if (host_length == 0)
        return fields_refuse(member, error, "url names no host");
    http->origin = text_format_in(arena, "%s://%.*s", scheme, (int)host_length, host);
    http->path = host + host_length;
    return 0;
}

int http_read_settings(Arena *arena, const Yaml *map, const char *usual_scheme, Http *http, Error *error)
{
    *http = (Http){.login.verify = true, .if_silent = ""};
    HttpLogin *login = &http->login;
    if (!yaml_get(map, "url"))
        return fields_refuse(map, error, "this device needs 'url'");
    if (read_url(arena, yaml_get(map, "url"), usual_scheme, http, error) < 0 ||
        field_text(yaml_get(map, "user"), &login->user, error) < 0 ||
        secret_read(arena, map, "password", &login->password, error) < 0 ||
        field_text(yaml_get(map, "ca_file"), &login->ca_file, error) < 0 ||
        field_text(yaml_get(map, "pinned_key"), &login->pinned_key, error) < 0 ||
        field_bool(yaml_get(map, "verify_tls"), &login->verify, error) < 0)
        return -1;
    if (login->ca_file)
        login->ca_file = path_from_settings(arena, yaml_get(map, "ca_file"));
    if (!login->user != !login->password)
        return fields_refuse(map, error,
                             "'user' goes with 'password_file' or 'password_env'; give both or neither");
    if (login->pinned_key && !text_starts_with(login->pinned_key, "sha256//"))
        return fields_refuse(yaml_get(map, "pinned_key"), error,
                             "pinned_key must be sha256//BASE64, the hash of the server's public key");
    if ((login->pinned_key || login->ca_file) && !text_starts_with(http->origin, "https:"))
        return fields_refuse(map, error, "pinned_key and ca_file need a url that starts with https://");
    return 0;
}

static int explain(const Http *http, const char *path, HttpReply reply, Error *error)
{
    if (reply.untrusted)
        return error_set(error, ERROR_FAILED,
                         "%s: %s; name its certificate with 'ca_file' or its key with 'pinned_key', or set "
                         "'verify_tls: false' for this host",
                         http->origin, reply.text);
    if (reply.status == 0)
        return error_set(error, ERROR_FAILED, "no answer from %s: %s%s", http->origin, reply.text,
                         http->if_silent);
    return error_set(error, ERROR_FAILED, "%s%.*s answers with status %ld%s", http->origin,
                     (int)strcspn(path, "?"), path, reply.status,
                     reply.status == 401 || reply.status == 403 ? "; check the user and password" : "");
}

static const char *request(Http *http, const char *path, const char *json, int stop_fd, Error *error)
{
    http->status = 0;
    if (!http->module &&
        !(http->module = module_load("http", HTTP_MODULE_ABI, "libcurl4", "libcurl4-openssl-dev", error)))
        return NULL;
    if (!http->session && !(http->session = http->module->open(&http->login))) {
        error_set(error, ERROR_FAILED, "libcurl cannot set up a connection to %s", http->origin);
        return NULL;
    }
    // The slash keeps a link from a device from extending the host's name.
    char *url = text_format("%s/%s", http->origin, path + (*path == '/'));
    HttpReply reply = http->module->request(http->session, url, json, stop_fd);
    free(url);
    http->status = reply.status;
    if (reply.status == 200 || (json && reply.status / 100 == 2))
        return reply.text;
    explain(http, path, reply, error);
    return NULL;
}

const char *http_get(Http *http, const char *path, int stop_fd, Error *error)
{
    return request(http, path, NULL, stop_fd, error);
}

int http_post(Http *http, const char *path, const char *json, int stop_fd, Error *error)
{
    return request(http, path, json, stop_fd, error) ? 0 : -1;
}

Json *http_get_json(Http *http, const char *path, int stop_fd, Error *error)
{
    const char *body = http_get(http, path, stop_fd, error);
    Json *json = body ? json_parse(body) : NULL;
    if (body && !json)
        error_set(error, ERROR_FAILED, "%s%.*s does not answer in JSON", http->origin,
                  (int)strcspn(path, "?"), path);
    return json;
}

void http_disconnect(Http *http)
{
    if (http->session)
        http->module->close(http->session);
    http->session = NULL;
}
