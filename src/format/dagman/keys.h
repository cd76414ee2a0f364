// The macros that wattflow gives a meaning. They are the first in every table, so these are their keys.
#pragma once

// clang-format off
#define EACH_KEY(X) \
    X(JOB, "job") X(NODE_NAME, "node_name") X(RETRY, "retry") X(DAG_STATUS, "dag_status") \
    X(FAILED_COUNT, "failed_count") X(DAGMAN_JOB_ID, "dagmanjobid") X(CLUSTER, "cluster") \
    X(CLUSTER_ID, "clusterid") X(PROCESS, "process") X(PROC_ID, "procid") X(STEP, "step") X(ROW, "row") \
    X(ITEM_INDEX, "itemindex") X(ITEM, "item") X(SUBMIT_FILE, "submit_file") \
    X(UNIVERSE, "universe") X(EXECUTABLE, "executable") X(SHELL, "shell") X(ARGUMENTS, "arguments") \
    X(ARGS, "args") X(ENVIRONMENT, "environment") X(ENV, "env") X(GETENV, "getenv") \
    X(INPUT, "input") X(STDIN, "stdin") X(OUTPUT, "output") X(STDOUT, "stdout") X(ERROR, "error") \
    X(STDERR, "stderr") X(INITIALDIR, "initialdir") X(INITIAL_DIR, "initial_dir") X(IWD, "iwd") \
    X(REQUEST_CPUS, "request_cpus") X(REQUESTCPUS, "requestcpus") X(REQUEST_MEMORY, "request_memory") \
    X(REQUESTMEMORY, "requestmemory") X(REQUEST_GPUS, "request_gpus") X(REQUESTGPUS, "requestgpus") \
    X(PRIORITY, "priority") X(NOOP_JOB, "noop_job") X(MAX_RETRIES, "max_retries") \
    X(SUCCESS_EXIT_CODE, "success_exit_code") X(SHOULD_TRANSFER, "should_transfer_files") \
    X(TRANSFER_INPUTS, "transfer_input_files") X(TRANSFER_OUTPUTS, "transfer_output_files") \
    X(REMAPS, "transfer_output_remaps") X(TRANSFER_EXECUTABLE, "transfer_executable") \
    X(PRESERVE_PATHS, "preserve_relative_paths") X(WHEN_TO_TRANSFER, "when_to_transfer_output") \
    X(TRANSFORMATION, "my.pegasus_wf_xformation") X(ON_EXIT_REMOVE, "on_exit_remove") \
    X(REQUIREMENTS, "requirements") X(PERIODIC_REMOVE, "periodic_remove") X(PERIODIC_HOLD, "periodic_hold") \
    /* Any value but false asks for a container. */ \
    X(CONTAINER_IMAGE, "container_image") X(DOCKER_IMAGE, "docker_image") \
    X(SINGULARITY_IMAGE, "my.singularityimage") X(APPTAINER_IMAGE, "my.apptainerimage") \
    X(MY_CONTAINER_IMAGE, "my.containerimage") X(MY_DOCKER_IMAGE, "my.dockerimage") \
    X(WANT_CONTAINER, "my.wantcontainer") X(WANT_DOCKER, "my.wantdocker") \
    /* Any value but false asks for something else that only HTCondor does. */ \
    X(GRID_RESOURCE, "grid_resource") X(HOLD, "hold") X(ON_EXIT_HOLD, "on_exit_hold") \
    X(RETRY_UNTIL, "retry_until") X(DEFERRAL_TIME, "deferral_time") X(CRON_MINUTE, "cron_minute") \
    X(CRON_HOUR, "cron_hour") X(CRON_DAY, "cron_day_of_month") X(CRON_MONTH, "cron_month") \
    X(CRON_WEEKDAY, "cron_day_of_week") X(OUTPUT_DESTINATION, "output_destination") \
    X(OUTPUT_DIRECTORY, "output_directory") X(REMOTE_INITIALDIR, "remote_initialdir") \
    X(CHECKPOINT_EXIT_CODE, "checkpoint_exit_code") X(PRE_CMD, "my.precmd") X(POST_CMD, "my.postcmd") \
    X(NOOP_EXIT_CODE, "noop_job_exit_code") X(NOOP_EXIT_SIGNAL, "noop_job_exit_signal")
// clang-format on

#define KEY_NAME(name, text) KEY_##name,
typedef enum {
    EACH_KEY(KEY_NAME) KEY_COUNT
} Key;
