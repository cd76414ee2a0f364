#include "switch/remote.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/system/boot.h"
#include "base/system/clock.h"
#include "device/child.h"
#include "switch/occupants.h"

#define TIMEOUT_S 15

// The braces make the shell read all of a script before a command can swallow the rest.
#define SCRIPT(text) "{\n" text "\n} </dev/null\n"

// WATTFLOW_NODE_ROOT moves the files, as WATTFLOW_SYSFS does here.
static const char inspection_script[] =
    SCRIPT("export LC_ALL=C; cd \"${WATTFLOW_NODE_ROOT:-/}\" || exit\n"
           "tell() { while read -r line; do printf '%s %s\\n' \"$1\" \"$line\"; done; }\n"
           "echo \"self $$\"\n"
           "tell boot <proc/sys/kernel/random/boot_id\n"
           "tell uptime <proc/uptime\n"
           "cat sys/class/dmi/id/product_uuid 2>/dev/null | tell uuid\n"
           "for card in sys/class/net/*/device; do\n"
           "    cat \"${card%/*}/address\" | tell mac\n"
           "    cat \"${card%/*}\"/statistics/[rt]x_bytes | tell traffic\n"
           "done 2>/dev/null\n"
           "cat var/lib/nfs/etab proc/fs/nfsd/exports 2>/dev/null | tell export\n"
           "cat etc/login.defs 2>/dev/null | tell setting\n"
           "who | tell login\n"
           "ps -A -o pid= -o ppid= -o uid= -o stat= -o tty= -o comm= | tell process\n"
           "echo 'end of report'");

static void take_line(const char *tag, char *text, Inspection *inspection, Occupants *occupants)
{
    Identity *identity = &inspection->identity;
    if (strcmp(tag, "boot") == 0)
        snprintf(identity->boot, sizeof identity->boot, "%s", text);
    else if (strcmp(tag, "uuid") == 0)
        snprintf(identity->uuid, sizeof identity->uuid, "%s", text);
    else if (strcmp(tag, "mac") == 0 && strlen(text) == 17 && identity->mac_count < COUNT_OF(identity->macs))
        memcpy(identity->macs[identity->mac_count++], text, sizeof *identity->macs);
    else if (strcmp(tag, "traffic") == 0)
        inspection->traffic_bytes += strtod(text, NULL);
    else if (strcmp(tag, "uptime") == 0)
        inspection->uptime_s = strtod(text, NULL);
    else
        occupants_take(occupants, tag, text);
}

static int read_report(const Switch *power, char *report, Inspection *inspection, Error *error)
{
    Occupants occupants = {0};
    bool is_whole = false;
    for (char *line; (line = strsep(&report, "\r\n"));) {
        is_whole |= strcmp(line, "end of report") == 0;
        const char *tag = strsep(&line, " ");
        if (line)
            take_line(tag, line, inspection, &occupants);
    }
    Error why;
    if (strcmp(inspection->identity.boot, boot_id().text) == 0)
        snprintf(inspection->objection, sizeof inspection->objection, "wattflow itself runs on it");
    else if (occupants_object(&occupants, power->harmless, &why))
        snprintf(inspection->objection, sizeof inspection->objection, "%.290s", why.message);
    vec_free(&occupants.processes);
    return is_whole && *inspection->identity.boot
               ? 0
               : error_set(error, ERROR_FAILED, "it does not run the script that it gets as input");
}

int remote_inspect(const Switch *power, Inspection *inspection, Error *error)
{
    Text report = {0};
    *inspection = (Inspection){0};
    int result = switch_run(power, power->shell, inspection_script, TIMEOUT_S, &report, error);
    text_string(&report);
    if (result == 0)
        result = read_report(power, report.items, inspection, error);
    vec_free(&report);
    return result < 0 ? error_prefix(error, "its 'shell' fails") : 0;
}

// A halt that works often cuts off its own shell, so the shell's status says nothing.
int remote_halt(const Switch *power, Error *error)
{
    char *script =
        text_format(SCRIPT("echo 'halt begins'\n(\n%s\n) 2>&1\necho \"halt ended with $?\""), power->halt);
    Text output = {0};
    error_set(error, ERROR_FAILED, "it was not run");
    switch_run(power, power->shell, script, TIMEOUT_S, &output, error);
    char *began = strstr(text_string(&output), "halt begins"),
         *ended = strstr(output.items, "halt ended with ");
    long status = ended ? strtol(ended + strlen("halt ended with "), NULL, 10) : 0;
    bool has_failed = began && began < ended && status > 0 && status < 128;
    if (has_failed) {
        began += strlen("halt begins\n");
        error_set(error, ERROR_FAILED, "status %ld%s%.*s", status, began < ended ? ", " : "",
                  began < ended ? (int)strcspn(began, "\r\n") : 0, began);
    }
    int result = began && !has_failed ? 0 : error_prefix(error, "its 'halt' fails");
    vec_free(&output);
    free(script);
    return result;
}

// The load ends by itself, whatever becomes of this process.
int remote_load(const Switch *power, double seconds, void (*meanwhile)(void *context), void *context,
                Error *error)
{
    char *script = text_format(SCRIPT("for core in $(seq \"$(nproc)\"); do timeout %g yes >/dev/null & done\n"
                                      "sleep %g; echo loaded; wait"),
                               seconds + 1, seconds);
    Child child;
    Text output = {0};
    int result = switch_start(power, power->shell, script, &child, error);
    int64_t deadline_us = clock_steady_us() + us_from_seconds(seconds + TIMEOUT_S);
    ReadResult read = READ_SOME;
    bool is_loaded = false;
    while (result == 0 &&
           (read = read_before(child.output_fd, power->stop_fd, deadline_us, &output)) == READ_SOME) {
        if (!is_loaded && strstr(text_string(&output), "loaded")) {
            is_loaded = true;
            meanwhile(context);
        }
    }
    if (result == 0 && child_finish(&child, read == READ_ENDED, error) < 0)
        result = -1;
    else if (result == 0 && !is_loaded)
        result = error_set(error, ERROR_FAILED, "the load did not start");
    vec_free(&output);
    free(script);
    return result < 0 ? error_prefix(error, "its 'shell' fails") : 0;
}
