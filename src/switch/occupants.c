#include "switch/occupants.h"

#include <string.h>

#include "base/text.h"

enum {
    USUAL_FIRST_USER = 1000,
    FIRST_SERVICE_USER = 61184, // systemd's dynamic users
    LAST_SERVICE_USER = 65519,
    NOBODY = 65534,
    PROGRAM_LETTERS = 15, // that the kernel keeps of a name
    MOST_GENERATIONS = 64
};

static const char *const file_servers[] = {"smbd",     "ganesha.nfsd",   "glusterfsd",  "ceph-osd",
                                           "ceph-mds", "beegfs-storage", "beegfs-meta", NULL};
// What our own login starts and leaves, and daemons whose account may be numbered as a
// user's.
static const char *const helpers[] = {"systemd",       "(sd-pam)",     "condor_master",
                                      "condor_startd", "condor_procd", "condor_shared_port",
                                      "munged",        "dnsmasq",      NULL};
// Whatever these start is a job, under any account: HTCondor, Slurm, PBS, Grid Engine, LSF and Flux.
static const char *const job_starters[] = {"condor_starter", "slurmstepd", "pbs_mom", "sge_shepherd",
                                           "sbatchd",        "flux-shell", NULL};
static const char *const ssh_servers[] = {"sshd", "sshd-session", NULL};

static char *next_word(char **text)
{
    *text += strspn(*text, " \t");
    char *word = *text;
    *text += strcspn(word, " \t");
    if (**text)
        *(*text)++ = '\0';
    return word;
}

static long next_number(char **text)
{
    return strtol(next_word(text), NULL, 10);
}

static void take_process(Occupants *occupants, char *text)
{
    Occupant process;
    process.pid = next_number(&text);
    process.parent = next_number(&text);
    process.user = next_number(&text);
    bool is_dead = *next_word(&text) == 'Z';
    process.terminal = next_word(&text);
    process.program = text + strspn(text, " \t");
    if (!is_dead)
        vec_push(&occupants->processes, process);
}

// Where who asks systemd, it lists even our own session, with "sshd" for its terminal. Others of that sort
// show among the processes.
static void take_login(Occupants *occupants, char *text)
{
    const char *name = next_word(&text);
    if (*name && strcmp(next_word(&text), "sshd") != 0)
        occupants->login = name;
}

void occupants_take(Occupants *occupants, const char *tag, char *text)
{
    if (strcmp(tag, "self") == 0)
        occupants->self = next_number(&text);
    else if (strcmp(tag, "setting") == 0 && strcmp(next_word(&text), "UID_MIN") == 0)
        occupants->first_user = next_number(&text);
    else if (strcmp(tag, "login") == 0)
        take_login(occupants, text);
    else if (strcmp(tag, "export") == 0 && *text == '/')
        occupants->export = next_word(&text);
    else if (strcmp(tag, "process") == 0)
        take_process(occupants, text);
}

static bool is_among(const Occupant *process, const char *const *programs)
{
    for (; process && *programs; programs++)
        if (strncmp(process->program, *programs, PROGRAM_LETTERS) == 0)
            return true;
    return false;
}

static const Occupant *find(const Occupants *occupants, long pid)
{
    for (size_t i = 0; i < occupants->processes.count; i++)
        if (occupants->processes.items[i].pid == pid)
            return &occupants->processes.items[i];
    return NULL;
}

static bool descends_from(const Occupants *occupants, long pid, long ancestor)
{
    for (int generation = 0; pid != ancestor && generation < MOST_GENERATIONS; generation++) {
        const Occupant *process = find(occupants, pid);
        if (!process)
            return false;
        pid = process->parent;
    }
    return pid == ancestor;
}

// NULL if it is no reason to keep the node on.
static const char *role_of(const Occupants *occupants, const Occupant *process)
{
    long first_user = occupants->first_user > 0 ? occupants->first_user : USUAL_FIRST_USER;
    if (is_among(process, file_servers))
        return "it serves files";
    const Occupant *parent = find(occupants, process->parent);
    if (text_starts_with(process->terminal, "pts/") || is_among(parent, ssh_servers))
        return "someone is logged in";
    if (is_among(parent, job_starters))
        return "a batch system runs a job on it";
    // Both daemons and other people's jobs run as nobody, and only the first come straight from init.
    bool is_service = process->user == NOBODY
                          ? process->parent == 1
                          : process->user >= FIRST_SERVICE_USER && process->user <= LAST_SERVICE_USER;
    if (process->user >= first_user && !is_service && !is_among(process, helpers))
        return "a user's process runs outside the batch system";
    return NULL;
}

bool occupants_object(const Occupants *occupants, const char *const *harmless, Error *why)
{
    if (occupants->login)
        return error_set(why, ERROR_FAILED, "%s is logged in", occupants->login);
    if (occupants->export)
        return error_set(why, ERROR_FAILED, "it exports %s", occupants->export);
    if (!find(occupants, 1) || !find(occupants, occupants->self))
        return error_set(why, ERROR_FAILED, "ps there does not show every process to the 'shell'");
    for (size_t i = 0; i < occupants->processes.count; i++) {
        const Occupant *process = &occupants->processes.items[i];
        const char *role = is_among(process, harmless) ? NULL : role_of(occupants, process);
        if (role && !descends_from(occupants, process->pid, occupants->self) &&
            !descends_from(occupants, occupants->self, process->pid))
            return error_set(why, ERROR_FAILED, "%s (%s, process %ld of user %ld)", role, process->program,
                             process->pid, process->user);
    }
    return false;
}
