// What the module around net-snmp offers. Each session is for one thread at a time.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    SNMP_MODULE_ABI = 2,
    MOST_OID_PARTS = 32
};

typedef struct {
    uint32_t parts[MOST_OID_PARTS];
    uint32_t count;
} Oid;

// Version 3 if there is a user, and else 2c.
typedef struct {
    const char *community;
    const char *user, *auth, *password, *privacy, *privacy_password; // the passwords may be NULL
} SnmpLogin;

typedef enum {
    SNMP_ANSWERED,
    SNMP_SILENT,
    SNMP_TOO_MANY, // the reply would not fit
    SNMP_REFUSED,  // `reason` says why
} SnmpResult;

typedef struct SnmpSession SnmpSession;

typedef struct {
    uint32_t abi;
    // `peer` is numeric, such as udp:192.0.2.1:161. It sends nothing. NULL on failure.
    SnmpSession *(*open)(const char *peer, const SnmpLogin *login, const char **reason);
    // One request. A value that is missing or no number is NAN. After a failure, close the session.
    SnmpResult (*get)(SnmpSession *session, const Oid *oids, size_t count, int stop_fd, double *values,
                      const char **reason);
    // Sets one INTEGER.
    SnmpResult (*set)(SnmpSession *session, const Oid *object, long value, int stop_fd, const char **reason);
    void (*close)(SnmpSession *session);
} SnmpModule;
