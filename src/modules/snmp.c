#include "modules/snmp.h"

#include <net-snmp/net-snmp-config.h>

#include <net-snmp/net-snmp-includes.h>

#include <locale.h>
#include <math.h>
#include <net-snmp/library/large_fd_set.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>

enum {
    TRY_US = 1000000,
    RETRIES = 1,
    SLICE_MS = 100,
    MOST_SLICES = 50
};

struct SnmpSession {
    void *handle;
    bool waiting;
    SnmpResult result;
    const char *reason;
    double *values;
    size_t count;
};

// net-snmp keeps version 3's users and clocks in globals. The lock is let go while waiting for a reply, so
// that a dead device holds up no other.
static pthread_mutex_t library = PTHREAD_MUTEX_INITIALIZER;

static void start_library(void)
{
    static bool started;
    if (started)
        return;
    started = true;
    // No MIBs, configuration, certificates or state: it reads and writes no file, and prints nothing.
    netsnmp_register_loghandler(NETSNMP_LOGHANDLER_NONE, LOG_DEBUG);
    netsnmp_ds_set_boolean(NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_DONT_READ_CONFIGS, 1);
    netsnmp_ds_set_boolean(NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_DONT_PERSIST_STATE, 1);
    netsnmp_set_mib_directory("/dev/null");
    set_persistent_directory("/dev/null");
    set_configuration_directory("/dev/null");
    init_snmp("wattflow");
    setlocale(LC_CTYPE, "C"); // it has just taken the user's
}

static bool make_key(const netsnmp_session *setup, const char *password, u_char *key, size_t *length)
{
    *length = USM_AUTH_KU_LEN;
    return generate_Ku(setup->securityAuthProto, (u_int)setup->securityAuthProtoLen, (const u_char *)password,
                       strlen(password), key, length) == SNMPERR_SUCCESS;
}

static bool set_user(netsnmp_session *setup, const SnmpLogin *login)
{
    setup->version = SNMP_VERSION_3;
    setup->flags |= SNMP_FLAGS_DONT_PROBE;
    setup->securityName = (char *)login->user;
    setup->securityNameLen = strlen(login->user);
    setup->securityLevel = SNMP_SEC_LEVEL_NOAUTH;
    if (!login->password)
        return true;
    setup->securityLevel = SNMP_SEC_LEVEL_AUTHNOPRIV;
    setup->securityAuthProto =
        sc_get_auth_oid(usm_lookup_auth_type(login->auth), &setup->securityAuthProtoLen);
    if (!make_key(setup, login->password, setup->securityAuthKey, &setup->securityAuthKeyLen))
        return false;
    if (!login->privacy_password)
        return true;
    setup->securityLevel = SNMP_SEC_LEVEL_AUTHPRIV;
    setup->securityPrivProto =
        sc_get_priv_oid(usm_lookup_priv_type(login->privacy), &setup->securityPrivProtoLen);
    return setup->securityPrivProto &&
           make_key(setup, login->privacy_password, setup->securityPrivKey, &setup->securityPrivKeyLen);
}

static SnmpSession *open_session(const char *peer, const SnmpLogin *login, const char **reason)
{
    SnmpSession *session = calloc(1, sizeof *session);
    netsnmp_session setup;
    pthread_mutex_lock(&library);
    start_library();
    snmp_sess_init(&setup);
    setup.peername = (char *)peer;
    setup.timeout = TRY_US;
    setup.retries = RETRIES;
    setup.version = SNMP_VERSION_2c;
    setup.community = (u_char *)login->community;
    setup.community_len = strlen(login->community);
    *reason = "this net-snmp lacks that kind of 'auth' or 'privacy'";
    if (session && (!login->user || set_user(&setup, login))) {
        *reason = "cannot open a socket";
        session->handle = snmp_sess_open(&setup);
    }
    pthread_mutex_unlock(&library);
    if (session && session->handle)
        return session;
    free(session);
    return NULL;
}

static double number_in(const netsnmp_variable_list *variable)
{
    char text[32], *end;
    switch (variable->type) {
    case ASN_INTEGER:
        return (double)*variable->val.integer;
    case ASN_GAUGE:
    case ASN_COUNTER:
        return (uint32_t)*variable->val.integer;
    case ASN_COUNTER64:
        return (double)variable->val.counter64->high * 0x1p32 + (double)variable->val.counter64->low;
    case ASN_OPAQUE_FLOAT:
        return *variable->val.floatVal;
    case ASN_OCTET_STR:
        snprintf(text, sizeof text, "%.*s", (int)variable->val_len, (const char *)variable->val.string);
        double number = strtod(text, &end);
        return end > text ? number : NAN;
    default:
        return NAN;
    }
}

static int on_reply(int operation, netsnmp_session *unused, int request, netsnmp_pdu *reply, void *context)
{
    (void)unused, (void)request;
    SnmpSession *session = context;
    if (operation == NETSNMP_CALLBACK_OP_TIMED_OUT || operation == NETSNMP_CALLBACK_OP_SEND_FAILED)
        session->waiting = false;
    if (operation != NETSNMP_CALLBACK_OP_RECEIVED_MESSAGE || !session->waiting)
        return 1;
    if (reply->command == SNMP_MSG_REPORT) {
        int report = snmpv3_get_report_type(reply);
        session->waiting = report == SNMPERR_NOT_IN_TIME_WINDOW; // the library sets its clock and asks again
        session->result = SNMP_REFUSED;
        session->reason = snmp_api_errstring(report);
        return 1;
    }
    session->waiting = false;
    session->result = reply->errstat == SNMP_ERR_NOERROR
                          ? SNMP_ANSWERED
                          : (reply->errstat == SNMP_ERR_TOOBIG ? SNMP_TOO_MANY : SNMP_REFUSED);
    session->reason = snmp_errstring((int)reply->errstat);
    const netsnmp_variable_list *variable = reply->variables;
    for (size_t i = 0; i < session->count; i++, variable = variable ? variable->next_variable : NULL)
        session->values[i] = variable ? number_in(variable) : NAN;
    return 1;
}

// Called with the lock held. It takes the request.
static SnmpResult exchange(SnmpSession *session, netsnmp_pdu *request, int stop_fd)
{
    session->result = SNMP_SILENT;
    session->waiting = snmp_sess_async_send(session->handle, request, on_reply, session) != 0;
    if (!session->waiting)
        snmp_free_pdu(request);
    struct pollfd waits[] = {{snmp_sess_transport(session->handle)->sock, POLLIN, 0}, {stop_fd, POLLIN, 0}};
    for (int slice = 0; session->waiting && !waits[1].revents && slice < MOST_SLICES; slice++) {
        pthread_mutex_unlock(&library);
        poll(waits, 2, SLICE_MS);
        pthread_mutex_lock(&library);
        if (!waits[0].revents) {
            snmp_sess_timeout(session->handle);
            continue;
        }
        netsnmp_large_fd_set readable;
        netsnmp_large_fd_set_init(&readable, waits[0].fd + 1);
        NETSNMP_LARGE_FD_ZERO(&readable);
        NETSNMP_LARGE_FD_SET(waits[0].fd, &readable);
        snmp_sess_read2(session->handle, &readable);
        netsnmp_large_fd_set_cleanup(&readable);
    }
    session->waiting = false;
    return session->result;
}

// Version 3 first asks for the device's engine id, as in section 4 of RFC 3414. The library's own way blocks.
static bool discover_engine(SnmpSession *session, int stop_fd)
{
    netsnmp_session *state = snmp_sess_session(session->handle);
    if (state->version != SNMP_VERSION_3 || state->securityEngineIDLen > 0)
        return true;
    if (!usm_get_user(NULL, 0, "")) {
        struct usmUser *nobody = usm_create_user();
        nobody->name = strdup("");
        nobody->secName = strdup("");
        usm_add_user(nobody);
    }
    netsnmp_pdu *probe = snmp_pdu_create(SNMP_MSG_GET);
    probe->version = SNMP_VERSION_3;
    probe->securityName = strdup("");
    probe->securityLevel = SNMP_SEC_LEVEL_NOAUTH;
    probe->securityModel = SNMP_SEC_MODEL_USM;
    session->count = 0;
    exchange(session, probe, stop_fd);
    return state->securityEngineIDLen > 0 && usm_create_user_from_session(state) == SNMPERR_SUCCESS;
}

static const oid *widen(const Oid *object, oid name[MOST_OID_PARTS])
{
    for (size_t part = 0; part < object->count; part++)
        name[part] = object->parts[part];
    return name;
}

static SnmpResult get(SnmpSession *session, const Oid *oids, size_t count, int stop_fd, double *values,
                      const char **reason)
{
    SnmpResult result = SNMP_SILENT;
    pthread_mutex_lock(&library);
    if (discover_engine(session, stop_fd)) {
        netsnmp_pdu *request = snmp_pdu_create(SNMP_MSG_GET);
        for (size_t i = 0; i < count; i++) {
            oid name[MOST_OID_PARTS];
            snmp_add_null_var(request, widen(&oids[i], name), oids[i].count);
        }
        session->values = values;
        session->count = count;
        result = exchange(session, request, stop_fd);
    }
    *reason = session->reason;
    pthread_mutex_unlock(&library);
    return result;
}

static SnmpResult set(SnmpSession *session, const Oid *object, long value, int stop_fd, const char **reason)
{
    SnmpResult result = SNMP_SILENT;
    pthread_mutex_lock(&library);
    if (discover_engine(session, stop_fd)) {
        oid name[MOST_OID_PARTS];
        netsnmp_pdu *request = snmp_pdu_create(SNMP_MSG_SET);
        snmp_pdu_add_variable(request, widen(object, name), object->count, ASN_INTEGER, &value, sizeof value);
        session->count = 0;
        result = exchange(session, request, stop_fd);
    }
    *reason = session->reason;
    pthread_mutex_unlock(&library);
    return result;
}

static void close_session(SnmpSession *session)
{
    pthread_mutex_lock(&library);
    snmp_sess_close(session->handle);
    pthread_mutex_unlock(&library);
    free(session);
}

const SnmpModule wattflow_snmp = {SNMP_MODULE_ABI, open_session, get, set, close_session};
