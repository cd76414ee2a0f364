// A device that speaks HTTP or HTTPS. It is for one thread at a time.
#pragma once

#include "base/json/json.h"
#include "device/secret.h"
#include "modules/http.h"

#define HTTP_KEYS "url", "user", SECRET_KEYS("password"), "ca_file", "pinned_key", "verify_tls"

typedef struct {
    const char *origin; // SCHEME://HOST:PORT
    const char *path;   // the rest of the settings' URL; may be empty
    HttpLogin login;
    const char *if_silent; // ends the message when there is no answer
    const HttpModule *module;
    HttpSession *session;
    long status; // of the last reply; 0 if there was none
} Http;

// A URL with no scheme gets `usual_scheme`.
int http_read_settings(Arena *arena, const Yaml *map, const char *usual_scheme, Http *http, Error *error);
// The body, valid until the next request; NULL unless the status is 200. Messages leave out the query.
const char *http_get(Http *http, const char *path, int stop_fd, Error *error);
// Release the result with json_free().
Json *http_get_json(Http *http, const char *path, int stop_fd, Error *error);
// Fails unless the status is one of success.
int http_post(Http *http, const char *path, const char *json, int stop_fd, Error *error);
void http_disconnect(Http *http);
