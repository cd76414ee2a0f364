#include "service/pool/by_hand.h"

#include <string.h>
#include <sys/eventfd.h>

#include "format/settings/range.h"
#include "service/run/signals.h"
#include "switch/switchboard.h"

typedef struct {
    const HandRequest *request;
    Switched *outcomes; // for each node; one that was not named has no `node`
} Hand;

static int choose_one(Hand *hand, const char *name, Error *error)
{
    const Cluster *cluster = &hand->request->settings->cluster;
    VEC(const char *) known = {0};
    bool is_found = false;
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        const Node *node = &cluster->nodes[i];
        vec_push(&known, node->name);
        if (batch_same_host(node->name, name) || strcmp(cluster->type_names[node->type], name) == 0) {
            hand->outcomes[i] = (Switched){node->name, "unknown", "the wait was cut short"};
            is_found = true;
        }
    }
    const char *nearest = is_found ? NULL : text_nearest(name, known.items, known.count);
    vec_free(&known);
    return is_found
               ? 0
               : error_set(error, ERROR_INPUT, "the settings have no node or type '%s'%s%s%s", name,
                           nearest ? "; did you mean '" : "", nearest ? nearest : "", nearest ? "'?" : "");
}

static int choose(Hand *hand, Error *error)
{
    NameList names = {0};
    int result = 0;
    for (char *const *name = hand->request->names; *name && result == 0; name++)
        result =
            range_expand(&hand->request->settings->arena,
                         &(Yaml){YAML_TEXT, 1, "the command line", "a name", .text = *name}, &names, error);
    for (size_t i = 0; i < names.count && result == 0; i++)
        result = choose_one(hand, names.items[i], error);
    vec_free(&names);
    return result;
}

static void note_kept(void *context, uint32_t node, const char *why)
{
    Hand *hand = context;
    Settings *settings = hand->request->settings;
    for (uint32_t i = 0; i < settings->cluster.node_count; i++)
        if (node == i || node == NO_INDEX)
            hand->outcomes[i].why = arena_copy_text(&settings->arena, why);
}

static void take_news(Hand *hand, Switchboard *board)
{
    const HandRequest *request = hand->request;
    for (PowerNews news; switchboard_next(board, &news);) {
        Switched *outcome = &hand->outcomes[news.node];
        outcome->state = power_state_name(news.state);
        outcome->why = news.state == (request->on ? POWER_ON : POWER_OFF) ? NULL
                       : *news.why ? arena_copy_text(&request->settings->arena, news.why)
                                   : "the wait was cut short";
        request->on_change(outcome->node, outcome->state);
    }
}

static int carry_out(Hand *hand, SwitchboardSetup *setup, Error *error)
{
    Cluster *cluster = setup->cluster;
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        const char *why = switchboard_exclusion(&cluster->nodes[i], setup->survey);
        cluster->nodes[i].may_switch = hand->outcomes[i].node && !why;
        if (why)
            note_kept(hand, i, why);
    }
    Switchboard *board = setup->wake_fd < 0 ? NULL : switchboard_open(setup, error);
    if (!board)
        return -1;
    for (uint32_t i = 0; i < cluster->node_count; i++)
        switchboard_request(board, i, hand->request->on);
    for (bool is_over = false; !is_over;) {
        is_over = signals_count() > 0 || switchboard_await(board, setup->wake_fd);
        eventfd_read(setup->wake_fd, &(eventfd_t){0});
        take_news(hand, board);
    }
    switchboard_close(board);
    return 0;
}

int switch_by_hand(const HandRequest *request, HandResult *result, Error *error)
{
    Settings *settings = request->settings;
    Hand hand = {request, ARENA_NEW(&settings->arena, Switched, settings->cluster.node_count)};
    *result = (HandResult){0};
    if (choose(&hand, error) < 0)
        return -1;
    const BatchSystem *system = batch_choose(request->engine, error);
    if (!system)
        return error_prefix(error, "a node is switched only once its batch system has let go of it");
    signals_harden();
    BatchSurvey survey;
    // Power may come on while the pool is down, but never go off.
    int status = system->survey(NULL, &survey, error) < 0 && !request->on
                     ? error_prefix(error, "cannot reach the pool")
                     : carry_out(&hand,
                                 &(SwitchboardSetup){
                                     system, &settings->cluster, &survey, settings->nodes_file,
                                     .power_cap_w = settings->goal.power_cap_w, .changes_last = true,
                                     .wake_fd = signals_catch(error), .on_kept = note_kept, .context = &hand},
                                 error);
    batch_survey_free(&survey);
    for (uint32_t i = 0; i < settings->cluster.node_count; i++)
        if (hand.outcomes[i].node)
            vec_push(&result->nodes, hand.outcomes[i]);
    result->signal = signals_first();
    return status;
}
