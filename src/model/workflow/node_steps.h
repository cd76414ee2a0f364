// The words that tell the node runner what to do, each NAME=VALUE. The reader writes those up to STEP_RETRY,
// and the engine adds the rest when the node starts.
#pragma once

// clang-format off
#define EACH_STEP_WORD(X) \
    X(NODE, "node") X(DAG_ID, "dag-id") X(CLUSTER, "cluster") X(MAX_RETRIES, "max-retries") \
    X(NODE_COUNT, "node-count") \
    X(FOLDER, "folder") /* the node's, as an absolute path */ \
    X(ENVIRONMENT, "environment") /* NAME=VALUE for the scripts, and for a job that inherits it */ \
    X(SUBMIT_FILE, "submit-file") \
    X(STATEMENT, "statement") /* of an inline description: KIND NAME TEXT */ \
    X(VAR, "var") X(APPENDED_VAR, "appended-var") /* NAME=VALUE */ \
    X(PRE, "pre") X(POST, "post") \
    X(DEFER, "defer") /* STATUS SECONDS, for the script before it */ \
    X(DEBUG, "debug") /* DESCRIPTORS FILE, likewise */ \
    X(SKIP_STATUS, "skip-status") X(ABORT_STATUS, "abort-status") X(ALWAYS_POST, "always-post") \
    X(RETRY, "retry") X(DAG_STATUS, "dag-status") X(DONE_COUNT, "done-count") \
    X(FAILED_COUNT, "failed-count") X(FUTILE_COUNT, "futile-count") X(QUEUED_COUNT, "queued-count") \
    X(CORES, "cores") /* that the node's jobs share */ \
    X(ONLY, "only") /* pre or post: one script of a sub-DAG's node */ \
    X(PRE_RESULT, "pre-result") X(RESULT, "result") /* the sub-DAG's, for its POST script */
// clang-format on

#define STEP_WORD_NAME(name, text) STEP_##name,
typedef enum {
    EACH_STEP_WORD(STEP_WORD_NAME) STEP_WORD_COUNT
} StepWord;

#define STEP_WORD_TEXT(name, text) text,
static inline const char *step_word_text(StepWord word)
{
    static const char *const texts[] = {EACH_STEP_WORD(STEP_WORD_TEXT)};
    return texts[word];
}
