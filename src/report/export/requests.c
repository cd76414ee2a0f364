#include "report/export/requests.h"

#include <string.h>

#include "base/printable.h"
#include "base/units.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

int requests_find(Requests *requests, const RunView *view, const KindTotals *kinds, double margin,
                  Error *error)
{
    *requests = (Requests){.run = view->summary->run, .margin = margin};
    bool knows_any = false;
    for (size_t i = 0; i < kinds->count; i++) {
        const KindTotal *kind = &kinds->items[i];
        Request request = {kind, kind_cores_needed(kind, margin), kind_mib_needed(kind, margin)};
        knows_any |= request.cores || request.mib;
        request.cores = request.cores == kind->cores ? 0 : request.cores;
        request.mib = ldexp(request.mib, 20) == kind->memory_bytes ? 0 : request.mib;
        if (request.cores || request.mib)
            vec_push(&requests->list, request);
    }
    return knows_any ? 0
                     : error_set(error, ERROR_INPUT,
                                 "run %s holds no CPU time or peak memory of a task that succeeded, so it "
                                 "does not show what to request",
                                 requests->run);
}

static void add_heading(const Requests *requests, const char *comment, const char *use, Text *text)
{
    text_add_format(text, "%s The most that each kind of task used in run ", comment);
    text_add_printable(text, requests->run);
    text_add_format(text, ", and %g%% more. Larger inputs may need more.\n%s %s\n", 100 * requests->margin,
                    comment, requests->list.count ? use : "No request needs to change.");
}

// Ends the line.
static void add_remark(const Request *request, bool on_cores, const char *comment, Text *text)
{
    const KindTotal *kind = request->kind;
    text_add_format(text, "%s ", comment);
    if (on_cores)
        text_add_format(text, "used %.2f cores of %u\n", kind->most_cores_used, kind->cores);
    else if (isnan(kind->memory_bytes))
        text_add_format(text, "used %s\n", units_show(kind->most_memory_used_bytes, QUANTITY_BYTES).text);
    else
        text_add_format(text, "used %s of %s\n",
                        units_show(kind->most_memory_used_bytes, QUANTITY_BYTES).text,
                        units_show(kind->memory_bytes, QUANTITY_BYTES).text);
}

// A selector is a Java regular expression inside a Groovy string, so each escape needs two backslashes.
static void add_selector(const char *name, Text *text)
{
    for (; *name; name++)
        if ((unsigned char)*name >= 0x80 || strchr(WORD_CHARACTERS ":", *name))
            text_add_char(text, *name);
        else
            text_add_format(text, "\\\\x%02x", (unsigned)*name);
}

// Nextflow's MB is 2^20 bytes. A retry gets more, as is the custom there.
static void write_for_nextflow(const Requests *requests, Text *text)
{
    add_heading(requests, "//", "Apply with: nextflow run -c THIS_FILE", text);
    text_add(text, "process {\n");
    for (size_t i = 0; i < requests->list.count; i++) {
        const Request *request = &requests->list.items[i];
        text_add(text, "    withName: '");
        add_selector(request->kind->name, text);
        text_add(text, "' {\n");
        if (request->cores) {
            text_add_format(text, "        cpus = %u", request->cores);
            add_remark(request, true, " //", text);
        }
        if (request->mib) {
            text_add_format(text, "        memory = { %u.MB * task.attempt }", request->mib);
            add_remark(request, false, " //", text);
        }
        text_add(text, "    }\n");
    }
    text_add(text, "}\n");
}

static bool could_name_a_rule(const char *name)
{
    return *name && !(*name >= '0' && *name <= '9') && !name[strspn(name, WORD_CHARACTERS)];
}

// Snakemake's MB is 10^6 bytes. Its newer versions also take maps here, but 7.21 takes only lists.
static void add_rules(const Requests *requests, bool for_cores, Text *text)
{
    const char *key = for_cores ? "set-threads:\n" : "set-resources:\n";
    for (size_t i = 0; i < requests->list.count; i++) {
        const Request *request = &requests->list.items[i];
        if (!(for_cores ? request->cores : request->mib) || !could_name_a_rule(request->kind->name))
            continue;
        text_add_format(text, "%s  - %s", key, request->kind->name);
        if (for_cores)
            text_add_format(text, "=%u", request->cores);
        else
            text_add_format(text, ":mem_mb=%.0f", ceil(ldexp(request->mib, 20) / 1e6));
        add_remark(request, for_cores, "  #", text);
        key = "";
    }
}

static void write_for_snakemake(const Requests *requests, Text *text)
{
    add_heading(
        requests, "#",
        "Save as FOLDER/config.yaml, and apply with: snakemake --workflow-profile (or --profile) FOLDER",
        text);
    add_rules(requests, true, text);
    add_rules(requests, false, text);
    for (size_t i = 0; i < requests->list.count; i++)
        if (!could_name_a_rule(requests->list.items[i].kind->name)) {
            // YAML also ends a line at some characters beyond ASCII.
            text_add(text, "# Left out, since no rule can have its name: ");
            for (const char *at = requests->list.items[i].kind->name; *at; at++)
                text_add_format(text, *at >= ' ' && *at <= '~' ? "%c" : "?", *at);
            text_add_char(text, '\n');
        }
}

// HTCondor's MB is 2^20 bytes. Its comments take whole lines, and a backslash must not end one.
static void write_for_condor(const Requests *requests, Text *text)
{
    add_heading(requests, "#", "Put each block in the submit file of its kind, above 'queue'.", text);
    for (size_t i = 0; i < requests->list.count; i++) {
        const Request *request = &requests->list.items[i];
        text_add(text, "\n# Kind ");
        text_add_printable(text, request->kind->name);
        text_add(text, ":\n");
        if (request->cores) {
            add_remark(request, true, "#", text);
            text_add_format(text, "request_cpus = %u\n", request->cores);
        }
        if (request->mib) {
            add_remark(request, false, "#", text);
            text_add_format(text, "request_memory = %uMB\n", request->mib);
        }
    }
}

const RequestDialect request_dialects[] = {
    {"nextflow", write_for_nextflow}, {"snakemake", write_for_snakemake}, {"condor", write_for_condor}, {0}};

Json *requests_to_json(const Requests *requests)
{
    Json *list = json_new_list();
    for (size_t i = 0; i < requests->list.count; i++) {
        const Request *request = &requests->list.items[i];
        Json *item = json_append(list, kind_to_json(request->kind));
        json_set(item, "new_cores", json_new_number(request->cores ? (double)request->cores : NAN));
        json_set(item, "new_memory_bytes", json_new_number(request->mib ? ldexp(request->mib, 20) : NAN));
    }
    return list;
}
