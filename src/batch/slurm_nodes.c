// What Slurm's controller says of its nodes, and whether a node's own daemon is there.
#include <math.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "batch/slurm.h"

static const char format[] =
    "NodeList:|,StateComplete:|,StateLong:|,CPUsState:|,Memory:|,AllocMem:|,FreeMem:|,CPUsLoad:|,"
    "Gres:|,Features:|,Partition:|,NodeHost:|,NodeAddr:|,Port:|,Reason:";

enum {
    NAME,
    STATE,
    BRIEF_STATE,
    CPUS, // allocated/idle/other/total
    MEMORY,
    BUSY_MEMORY,
    FREE_MEMORY,
    LOAD,
    RESOURCES,
    FEATURES,
    PARTITION,
    HOST,
    ADDRESS,
    PORT,
    REASON,
    FIELD_COUNT,
    KNOCK_TIMEOUT_MS = 2000,
};

// Slurm adds its own findings to a reason, after " : ".
bool slurm_has_reason(const SlurmNode *node, const char *reason)
{
    size_t length = strlen(reason);
    return strncmp(node->reason, reason, length) == 0 &&
           (!node->reason[length] || text_starts_with(node->reason + length, " : "));
}

bool slurm_has_flag(const SlurmNode *node, const char *const *flags)
{
    while (*flags && !slurm_lists(node->state, *flags))
        flags++;
    return *flags;
}

bool slurm_in_partition(const BatchNode *node, const char *partitions)
{
    if (!partitions)
        return strchr(node->partitions, '*');
    char *list = text_format("%s", partitions);
    bool is_in = false;
    for (char *rest = list, *name; !is_in && (name = strsep(&rest, ","));)
        is_in = slurm_lists(node->partitions, name);
    free(list);
    return is_in;
}

static Admission admission_of(const SlurmNode *node)
{
    if (!HAS_FLAG(node, "drain", "down", "fail", "future", "invalid_reg", "maintenance"))
        return ADMISSION_OPEN;
    return slurm_has_reason(node, SLURM_CLOSED) || slurm_has_reason(node, SLURM_RETIRED)
               ? ADMISSION_CLOSED_BY_US
               : ADMISSION_CLOSED;
}

static double number_in(const char *field)
{
    char *end;
    double number = strtod(field, &end);
    return end == field ? NAN : number;
}

// Before 21.08, sinfo leaves the complete state empty. The brief one is a word and a sign, as in drained~.
static const char *complete_state(const char *brief, Arena *arena)
{
    static const char *const meanings[][2] = {{"drained", "idle+drain"},
                                              {"draining", "allocated+drain"},
                                              {"failing", "allocated+fail"},
                                              {"maint", "maintenance"},
                                              {"reboot", "reboot_requested"},
                                              {"power_up", "powering_up"},
                                              {"*", "not_responding"},
                                              {"~", "powered_down"},
                                              {"#", "powering_up"},
                                              {"%", "powering_down"},
                                              {"$", "maintenance"},
                                              {"@", "reboot_requested"},
                                              {"+", "completing"}};
    int length = (int)strcspn(brief, "*~#%$@+");
    const char *word = text_format_in(arena, "%.*s", length, brief), *sign = brief + length;
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        word = strcmp(word, meanings[i][0]) == 0 ? meanings[i][1] : word;
        sign = strcmp(sign, meanings[i][0]) == 0 ? meanings[i][1] : sign;
    }
    return text_format_in(arena, "%s+%s", length ? word : "unknown", sign);
}

static SlurmNode node_of(const char *const *fields, Arena *arena)
{
    const char *total = strrchr(fields[CPUS], '/');
    SlurmNode read = {.state = *fields[STATE] ? arena_copy_text(arena, fields[STATE])
                                              : complete_state(fields[BRIEF_STATE], arena),
                      .host = arena_copy_text(arena, fields[HOST])};
    // 24.11 goes on showing the reason for a drain that is over.
    read.reason = HAS_FLAG(&read, "drain", "down", "fail") ? arena_copy_text(arena, fields[REASON]) : "none";
    BatchNode *node = &read.node;
    *node = (BatchNode){
        .name = arena_copy_text(arena, fields[NAME]),
        .model = strcmp(fields[FEATURES], "(null)") == 0 ? "" : arena_copy_text(arena, fields[FEATURES]),
        .mac = "",
        .partitions = arena_copy_text(arena, fields[PARTITION]),
        .address = text_format_in(arena, "%s %s", fields[ADDRESS], fields[PORT]),
        .cores = total ? (uint32_t)strtoul(total + 1, NULL, 10) : 0,
        .gpus = slurm_count_gpus(fields[RESOURCES]),
        .memory_mib = (uint32_t)strtoul(fields[MEMORY], NULL, 10),
        .busy_cores = (uint32_t)strtoul(fields[CPUS], NULL, 10),
        .busy_memory_mib = (uint32_t)strtoul(fields[BUSY_MEMORY], NULL, 10),
        .load = number_in(fields[LOAD]),
        .free_memory_bytes = ldexp(number_in(fields[FREE_MEMORY]), 20),
        .admission = admission_of(&read),
        .shares_files = true,
    };
    // A node whose memory is not configured reads 1.
    node->memory_mib = node->memory_mib > 1 ? node->memory_mib : 0;
    node->widest_cores = node->cores;
    node->widest_memory_mib = node->memory_mib;
    node->other_cores = node->admission == ADMISSION_CLOSED ? node->cores : node->busy_cores;
    node->is_empty =
        !node->busy_cores && !HAS_FLAG(&read, "allocated", "mixed", "completing", "reserved", "maintenance",
                                       "planned", "blocked", "reboot_requested", "reboot_issued");
    return read;
}

static int compare_names(const void *one, const void *other)
{
    return strverscmp(((const SlurmNode *)one)->node.name, ((const SlurmNode *)other)->node.name);
}

// A node has a row for each of its partitions.
static void join_rows(SlurmNodes *nodes)
{
    SlurmNode *rows = nodes->list.items;
    size_t kept = 0;
    qsort(rows, nodes->list.count, sizeof *rows, compare_names);
    for (size_t i = 1; i < nodes->list.count; i++) {
        BatchNode *last = &rows[kept].node;
        if (compare_names(&rows[kept], &rows[i]) == 0)
            last->partitions =
                text_format_in(&nodes->arena, "%s,%s", last->partitions, rows[i].node.partitions);
        else
            rows[++kept] = rows[i];
    }
    nodes->list.count = kept + 1;
}

int slurm_read_nodes(const char *hosts, SlurmNodes *nodes, Error *error)
{
    *nodes = (SlurmNodes){0};
    Text table = {0};
    // Asked for a single name, the controller gives a count of busy cores that may be long out of date.
    const char *twice = hosts ? text_format_in(&nodes->arena, "--nodes=%s,%s", hosts, hosts) : NULL;
    // Without --noconvert, even a port of 9216 is 9K.
    int result = slurm_run(&table, error, "sinfo", "--noheader", "--noconvert", "--all", "--Node", "--Format",
                           format, twice);
    const char *fields[FIELD_COUNT];
    for (char *rest = table.items; result == 0 && slurm_next_row(&rest, fields, FIELD_COUNT);)
        vec_push(&nodes->list, node_of(fields, &nodes->arena));
    vec_free(&table);
    if (nodes->list.count)
        join_rows(nodes);
    else if (result == 0 && hosts)
        return error_set(error, ERROR_FAILED, "Slurm has no node named %s", hosts);
    return result;
}

void slurm_nodes_free(SlurmNodes *nodes)
{
    vec_free(&nodes->list);
    arena_free(&nodes->arena);
}

// An exception that keeps only some of a list on, as in n[1-9]:2, covers them all.
bool slurm_mark_exceptions(SlurmNodes *nodes, const char *config)
{
    const char *partitions = slurm_setting(config, "SuspendExcParts", &nodes->arena);
    char *hosts = arena_copy_text(&nodes->arena, slurm_setting(config, "SuspendExcNodes", &nodes->arena));
    for (char *count; (count = strchr(hosts, ':'));) {
        const char *rest = count + strcspn(count, ",");
        memmove(count, rest, strlen(rest) + 1);
    }
    Names named = {0};
    slurm_expand(hosts, &named);
    size_t unknown = named.list.count;
    for (size_t i = 0; i < nodes->list.count; i++) {
        SlurmNode *node = &nodes->list.items[i];
        bool is_named = names_find(&named, node->node.name) != NO_INDEX;
        unknown -= is_named;
        node->is_excepted = is_named || slurm_in_partition(&node->node, partitions);
    }
    names_free(&named);
    return unknown == 0;
}

// The handshake's last step is held back and a reset takes its place, so that slurmd has nothing to log.
static bool connects(const struct addrinfo *to)
{
    int fd = socket(to->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    setsockopt(fd, IPPROTO_TCP, TCP_QUICKACK, &(int){0}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    struct pollfd wait = {fd, POLLOUT, 0};
    (void)connect(fd, to->ai_addr, to->ai_addrlen);
    bool answers = poll(&wait, 1, KNOCK_TIMEOUT_MS) > 0 && wait.revents == POLLOUT;
    close(fd);
    return answers;
}

bool slurm_knock(const char *address)
{
    char *host = text_format("%s", address), *port = strrchr(host, ' ');
    struct addrinfo *found = NULL;
    bool answers = false;
    *port++ = '\0';
    if (getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) == 0) {
        for (const struct addrinfo *to = found; to && !answers; to = to->ai_next)
            answers = connects(to);
        freeaddrinfo(found);
    }
    free(host);
    return answers;
}

int slurm_set_state(const char *node, const char *state, const char *reason, Error *error)
{
    Tool tool = {0};
    slurm_begin(&tool, "/");
    tool_add(&tool, "scontrol", "update");
    tool_add_format(&tool, "nodename=%s", node);
    tool_add_format(&tool, "state=%s", state);
    if (reason)
        tool_add_format(&tool, "reason=%s", reason);
    return tool_run(&tool, SLURM_TIMEOUT_S, NULL, error);
}
