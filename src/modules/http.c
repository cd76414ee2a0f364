#include "modules/http.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TIMEOUT_MS = 10000,
    CONNECT_MS = 5000,
    MOST_REPLY_BYTES = 32 << 20
};

struct HttpSession {
    CURL *easy;
    CURLM *multi;
    char *body;
    size_t length, capacity;
    char reason[CURL_ERROR_SIZE];
};

static void start_library(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static size_t keep_body(const char *bytes, size_t size, size_t count, void *context)
{
    HttpSession *session = context;
    size_t length = size * count, needed = session->length + length + 1;
    if (needed > session->capacity) {
        char *grown = needed > MOST_REPLY_BYTES ? NULL : realloc(session->body, 2 * needed);
        if (!grown)
            return 0;
        session->body = grown;
        session->capacity = 2 * needed;
    }
    memcpy(session->body + session->length, bytes, length);
    session->length += length;
    session->body[session->length] = '\0';
    return length;
}

static void close_session(HttpSession *session)
{
    curl_multi_cleanup(session->multi);
    curl_easy_cleanup(session->easy);
    free(session->body);
    free(session);
}

// A libcurl that is shipped with wattflow does not know where this system keeps the authorities that it
// trusts.
static const char *system_authorities(void)
{
    static const char *const files[] = {"/etc/ssl/certs/ca-certificates.crt",
                                        "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        if (access(files[i], R_OK) == 0)
            return files[i];
    return NULL;
}

static bool set_login(CURL *easy, const HttpLogin *login)
{
    bool verify = login->verify && !login->pinned_key;
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, verify ? 1L : 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, verify ? 2L : 0L);
    curl_easy_setopt(easy, CURLOPT_CAINFO, login->ca_file ? login->ca_file : system_authorities());
    if (login->user) {
        curl_easy_setopt(easy, CURLOPT_USERNAME, login->user);
        curl_easy_setopt(easy, CURLOPT_PASSWORD, login->password);
    }
    return !login->pinned_key ||
           curl_easy_setopt(easy, CURLOPT_PINNEDPUBLICKEY, login->pinned_key) == CURLE_OK;
}

static HttpSession *open_session(const HttpLogin *login)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    HttpSession *session = calloc(1, sizeof *session);
    if (!session)
        return NULL;
    CURL *easy = session->easy = curl_easy_init();
    session->multi = curl_multi_init();
    if (!easy || !session->multi || !set_login(easy, login)) {
        close_session(session);
        return NULL;
    }
    // Redirects are not followed and no proxy is used, so a password reaches only the host that the settings
    // name.
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_HTTPAUTH, CURLAUTH_BASIC | (login->may_digest ? CURLAUTH_DIGEST : 0));
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "wattflow/" WATTFLOW_VERSION);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, session->reason);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, session);
    return session;
}

static CURLcode transfer(HttpSession *session, int stop_fd)
{
    struct curl_waitfd stop = {stop_fd, CURL_WAIT_POLLIN, 0};
    int running = 1, left;
    curl_multi_add_handle(session->multi, session->easy);
    while (!stop.revents && curl_multi_perform(session->multi, &running) == CURLM_OK && running)
        curl_multi_poll(session->multi, &stop, stop_fd >= 0, TIMEOUT_MS, NULL);
    const CURLMsg *message = curl_multi_info_read(session->multi, &left);
    CURLcode code = message ? message->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_multi_remove_handle(session->multi, session->easy);
    return code;
}

static HttpReply request(HttpSession *session, const char *url, const char *json, int stop_fd)
{
    session->length = 0;
    session->reason[0] = '\0';
    curl_easy_setopt(session->easy, CURLOPT_URL, url);
    struct curl_slist *headers = json ? curl_slist_append(NULL, "Content-Type: application/json") : NULL;
    curl_easy_setopt(session->easy, CURLOPT_HTTPHEADER, headers);
    if (json)
        curl_easy_setopt(session->easy, CURLOPT_COPYPOSTFIELDS, json);
    else
        curl_easy_setopt(session->easy, CURLOPT_HTTPGET, 1L);
    CURLcode code = transfer(session, stop_fd);
    curl_slist_free_all(headers);
    if (code != CURLE_OK)
        return (HttpReply){0, *session->reason ? session->reason : curl_easy_strerror(code),
                           code == CURLE_PEER_FAILED_VERIFICATION};
    HttpReply reply = {.text = session->length ? session->body : ""};
    curl_easy_getinfo(session->easy, CURLINFO_RESPONSE_CODE, &reply.status);
    return reply;
}

const HttpModule wattflow_http = {HTTP_MODULE_ABI, open_session, request, close_session};
