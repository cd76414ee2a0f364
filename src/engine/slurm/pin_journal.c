#include "engine/slurm/pin_journal.h"

#include <string.h>

#include "engine/slurm/jobs.h"

Changes *pin_journal_open(const char *tag, Error *error)
{
    char *name = text_format(PIN_JOURNAL "%s", tag);
    Changes *journal = changes_open(name, pin_journal_undo, error);
    free(name);
    if (!journal || changes_note(journal, "pins", tag, "any node", error) == 0)
        return journal;
    changes_leave(journal, false);
    return NULL;
}

void pin_journal_close(Changes *journal, bool has_jobs)
{
    changes_leave(journal, journal && (has_jobs || changes_clear(journal, &(Error){0}) < 0));
}

int pin_journal_undo(const Change *change, Error *error)
{
    Arena arena = {0};
    Text table = {0};
    int result = slurm_run(&table, error, "squeue", "--noheader", "--all", "--states=PD", "--user",
                           batch_this_user(&arena), "--name", SLURM_JOB_NAME, "--Format=JobID:|,Comment:");
    const char *job[2];
    for (char *rest = table.items; result == 0 && slurm_next_row(&rest, job, COUNT_OF(job));) {
        if (strncmp(job[1], change->target, strlen(change->target)) != 0)
            continue;
        char *id = text_format("JobId=%s", job[0]);
        // It is refused for a job that has just started.
        if (slurm_run(NULL, error, "scontrol", "update", "ReqNodeList=", id) < 0 &&
            slurm_is_outage(error->message))
            result = -1;
        free(id);
    }
    vec_free(&table);
    arena_free(&arena);
    return result;
}
