// What the module around libcurl offers. Each session is for one thread at a time, and keeps its connection.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HTTP_MODULE_ABI = 2
};

// Each may be NULL. The texts outlive the session.
typedef struct {
    const char *user, *password;
    const char *ca_file;
    const char *pinned_key; // sha256//BASE64 of the server's public key, which then replaces the other checks
    bool verify;
    bool may_digest; // ask whether the server wants Digest or Basic authentication, at one more round trip
} HttpLogin;

typedef struct {
    long status;      // 0 if there was no reply, and then `text` says why
    const char *text; // valid until the session's next request
    bool untrusted;   // the certificate was the reason
} HttpReply;

typedef struct HttpSession HttpSession;

typedef struct {
    uint32_t abi;
    HttpSession *(*open)(const HttpLogin *login);
    // A POST of `json`, or with NULL a GET. It gives up when `stop_fd` becomes readable.
    HttpReply (*request)(HttpSession *session, const char *url, const char *json, int stop_fd);
    void (*close)(HttpSession *session);
} HttpModule;
