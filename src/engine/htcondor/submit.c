// Submits many jobs as the rows of one table, which costs a fortieth of submitting them one by one.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "engine/htcondor/gate.h"
#include "engine/htcondor/jobs.h"

enum {
    MOST_HALVINGS = 11,
    MOST_ROWS = 1 << MOST_HALVINGS,
    MOST_REFUSALS = 3,
    BRIEF_CLAIM_S = 2, // an idle claim keeps a job of another shape off its node
};

static void add_common_lines(Text *text, const Jobs *jobs)
{
    const char *folder = jobs->roster.scripts.folder;
    text_add_format(text,
                    "universe = vanilla\nexecutable = /bin/sh\ntransfer_executable = false\n"
                    "arguments = %s/$(serial).sh\nlog = %s/" JOBS_LOG "\n"
                    "submit_event_notes = " JOB_NOTE "$(serial) $(key)\nbatch_name = wattflow\n"
                    "notification = never\nkeep_claim_idle = %d\nrequest_cpus = $(cores)\n"
                    "request_memory = $(mib)\npriority = $(urgency)\nrequirements = $(wishes)\n"
                    "request_gpus = $(cards)\n",
                    folder, folder, jobs->shapes_differ ? BRIEF_CLAIM_S : KEEP_CLAIM_S);
    if (jobs->roster.setup.transfers_files)
        text_add_format(text,
                        "should_transfer_files = YES\nwhen_to_transfer_output = ON_SUCCESS\n"
                        "preserve_relative_paths = true\ntransfer_input_files = $(inputs_$(serial))\n"
                        "transfer_output_files = $(outputs_$(serial))\noutput = %s/$(serial).out\n"
                        "error = %s/$(serial).err\n",
                        folder, folder);
    else
        text_add(text, "should_transfer_files = NO\n");
}

static void add_row(Text *text, const Jobs *jobs, const Job *job)
{
    const Workflow *workflow = jobs->roster.workflows.items[job->workflow];
    const TaskNeeds *needs = &workflow->graph.needs[job->task];
    const TaskSetting *setting = workflow->tasks[job->task].setting;
    uint32_t cores = needs->cores ? needs->cores : 1; // a sub-DAG's scripts ask for none
    uint64_t memory_mib = job->condor.memory_mib ? job->condor.memory_mib
                                                 : (uint64_t)jobs->roster.setup.memory_mib_a_core * cores;
    // Naming the domain keeps condor_submit from asking for this host's.
    text_add_format(text, "%" PRIu64 " %s %u %" PRIu64 " %u %d %s", job->serial, job->key.text, cores,
                    memory_mib, needs->gpus, job->condor.priority,
                    jobs->roster.setup.any_file_domain ? "TARGET.FileSystemDomain =!= false" : "true");
    if (setting && setting->requirements)
        text_add_format(text, " && (%s)", setting->requirements);
    if (job->pin != NO_INDEX) {
        text_add(text, " && ");
        gate_add_pin(text, jobs->roster.desk.setup.cluster->nodes[job->pin].name);
    }
    text_add_char(text, '\n');
}

// A job's row is its number in the cluster, and is kept in `proc`.
static void send_unsent(Jobs *jobs)
{
    Text description = {0}, rows = {0};
    uint32_t count = 0;
    for (Job *job = jobs->roster.jobs.items; job < jobs->roster.jobs.items + jobs->roster.jobs.count &&
                                             count < (uint32_t)MOST_ROWS >> jobs->halvings;
         job++) {
        if (job->stage != JOB_UNSENT)
            continue;
        job->stage = JOB_SENDING;
        job->proc = count++;
        if (jobs->roster.setup.transfers_files)
            transfer_add_lists(&description, jobs, job);
        add_row(&rows, jobs, job);
    }
    if (count) {
        add_common_lines(&description, jobs);
        text_add_format(&description, "queue serial, key, cores, mib, cards, urgency, wishes from (\n%s)\n",
                        text_string(&rows));
        Tool tool = {0};
        tool_set_place(&tool, jobs->roster.scripts.root, NULL);
        tool_add(&tool, "condor_submit", "-terse", "-");
        errand_start(&jobs->roster.desk.errands[SUBMITTING], &tool, text_string(&description));
    }
    vec_free(&description);
    vec_free(&rows);
}

// Cluster 0 stands for a call that failed. If it did reach the queue after all, the log will say.
// Returns how many jobs it had.
static uint32_t settle_sent(Jobs *jobs, uint32_t cluster)
{
    uint32_t count = 0;
    for (Job *job = jobs->roster.jobs.items; job < jobs->roster.jobs.items + jobs->roster.jobs.count; job++) {
        if (job->stage != JOB_SENDING)
            continue;
        if (cluster)
            roster_see_queued(&jobs->roster, job, cluster, job->proc);
        else
            job->stage = JOB_UNSENT;
        count++;
    }
    return count;
}

int jobs_submit(Jobs *jobs, Error *error)
{
    Errand *errand = &jobs->roster.desk.errands[SUBMITTING];
    ErrandNews news = errand_finish(errand);
    if (news == ERRAND_SUCCEEDED) {
        uint32_t cluster = (uint32_t)strtoul(errand->output.items, NULL, 10);
        if (!cluster)
            return error_set(error, ERROR_FAILED, "condor_submit names no job: %s", errand->output.items);
        settle_sent(jobs, cluster);
        jobs->refusals = 0;
        jobs->halvings -= jobs->halvings > 0;
    } else if (news == ERRAND_FAILED && strstr(errand->complaint.message, "MAX_JOBS_")) {
        // The schedd takes all of a call's jobs or none.
        uint32_t sent = settle_sent(jobs, 0);
        while (jobs->halvings < MOST_HALVINGS && (uint32_t)MOST_ROWS >> jobs->halvings > sent / 2)
            jobs->halvings++;
        roster_tell_of_limit(&jobs->roster, errand->complaint.message);
    } else if (news != ERRAND_NO_NEWS) {
        // A listing tells a schedd that is away from one that says no.
        settle_sent(jobs, 0);
        jobs->submission_is_in_doubt = true;
        jobs->next_listing_us = 0;
        jobs->refusals += news == ERRAND_FAILED;
    }
    if (jobs->submission_is_in_doubt || !errand_is_ready(errand))
        return 0;
    if (jobs->refusals >= MOST_REFUSALS)
        return error_set(error, ERROR_FAILED, "HTCondor refuses the jobs: %s", errand->complaint.message);
    send_unsent(jobs);
    return 0;
}
