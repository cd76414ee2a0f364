// Takes in what earlier runs and finished tasks say about runtimes.
#include <string.h>

#include "control/numbers.h"
#include "control/runtime/runtimes.h"

#define EXACT_TOLERANCE 5e-4
#define TELLING_WORK_S 0.3 // a shorter task matches its earlier time by rounding alone

static bool equally_fast(const Node *a, const Node *b)
{
    if (a->type != b->type || a->cores != b->cores || a->gpus != b->gpus ||
        a->task_speed_count != b->task_speed_count ||
        (a->speed != b->speed && !(isnan(a->speed) && isnan(b->speed))))
        return false;
    for (uint32_t i = 0; i < a->task_speed_count; i++)
        if (node_speed(b, a->task_speeds[i].kind) != a->task_speeds[i].speed)
            return false;
    return true;
}

void runtimes_init(Runtimes *runtimes, const Cluster *cluster, uint32_t *groups)
{
    *runtimes = (Runtimes){0};
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        const Node *node = &cluster->nodes[i];
        uint32_t group = 0;
        while (group < runtimes->groups.count && !equally_fast(runtimes->groups.items[group].example, node))
            group++;
        if (group == runtimes->groups.count)
            vec_push(
                &runtimes->groups,
                (GroupModel){.example = node, .source = isnan(node->speed) ? SPEED_UNKNOWN : SPEED_STATED});
        groups[i] = group;
    }
}

void runtimes_free(Runtimes *runtimes)
{
    for (size_t i = 0; i < runtimes->kinds.count; i++)
        free(runtimes->kinds.items[i].earlier);
    names_free(&runtimes->kind_names);
    vec_free(&runtimes->kinds);
    vec_free(&runtimes->groups);
    vec_free(&runtimes->cells);
    vec_free(&runtimes->paces);
}

static double prior_at(const double *values, uint32_t index)
{
    return values ? values[index] : NAN;
}

static uint32_t kind_number(Runtimes *runtimes, const char *name, const Priors *priors)
{
    if (runtimes->kinds.count == MOST_KINDS) {
        uint32_t known = names_find(&runtimes->kind_names, name);
        return known == NO_INDEX ? MOST_KINDS - 1 : known;
    }
    uint32_t number = names_intern(&runtimes->kind_names, name);
    if (number < runtimes->kinds.count)
        return number;
    vec_push(&runtimes->kinds, (KindModel){.family = FAMILY_NEW, .size_origin = NAN, .unsized_doubt = 1});
    for (size_t i = 0; i < runtimes->groups.count; i++) {
        GroupModel *group = &runtimes->groups.items[i];
        double speed = node_speed(group->example, name);
        if (isnan(speed) && !isnan(speed = prior_at(priors->type_speed, group->example->type)))
            group->source = SPEED_LEARNED;
        double pace = isnan(speed) ? 1 : 1 / speed;
        vec_push(&runtimes->cells, (Cell){.stated_pace = pace, .bound = -INFINITY});
        vec_push(&runtimes->paces, (float)pace);
    }
    return number;
}

typedef struct {
    double tasks, count, sum,
        squares; // `count` of the tasks have an earlier time, and the sums are of its log
    double kind_s;
} Recalled;

static void adopt_earlier(KindModel *kind, const Recalled *earlier)
{
    if (earlier->count > earlier->tasks / 2) {
        kind->family = FAMILY_REPEATED;
        kind->earlier = earlier->count >= 4 ? NEW(Earlier, 1) : NULL;
        kind->base = earlier->sum / earlier->count;
        kind->feature_variance =
            most(earlier->squares - earlier->sum * kind->base, 0) / most(earlier->count - 1, 1);
    } else if (earlier->kind_s > 0) {
        kind->family = FAMILY_FAMILIAR;
        kind->base = log(earlier->kind_s + WORK_FLOOR_S);
    }
}

void runtimes_add_graph(Runtimes *runtimes, const Graph *graph, const Priors *priors, uint32_t *kinds,
                        float *features)
{
    Recalled *earlier = NEW(Recalled, MOST_KINDS);
    for (uint32_t i = 0; i < graph->kind_count; i++) {
        kinds[i] = kind_number(runtimes, graph->kind_names[i], priors);
        earlier[kinds[i]].kind_s = prior_at(priors->kind_s, i);
    }
    for (uint32_t task = 0; task < graph->task_count; task++) {
        if (graph->needs[task].role != ROLE_WORK)
            continue;
        Recalled *sums = &earlier[kinds[graph->needs[task].kind]];
        double value = log(prior_at(priors->task_s, task) + WORK_FLOOR_S);
        features[task] = (float)value;
        sums->tasks++;
        if (!isnan(value))
            *sums = (Recalled){sums->tasks, sums->count + 1, sums->sum + value, sums->squares + value * value,
                               sums->kind_s};
    }
    for (size_t i = 0; i < runtimes->kinds.count; i++) {
        KindModel *kind = &runtimes->kinds.items[i];
        if (kind->task_count == 0)
            adopt_earlier(kind, &earlier[i]);
        kind->task_count += (uint32_t)earlier[i].tasks;
    }
    for (uint32_t task = 0; task < graph->task_count; task++) {
        if (graph->needs[task].role != ROLE_WORK) {
            features[task] = (float)fmax(prior_at(priors->task_s, task), 0);
            continue;
        }
        const KindModel *kind = &runtimes->kinds.items[kinds[graph->needs[task].kind]];
        bool known = kind->family == FAMILY_REPEATED && !isnan(features[task]);
        features[task] = known                             ? (float)(features[task] - kind->base)
                         : kind->family == FAMILY_REPEATED ? 0
                                                           : NAN;
        if (known && kind->earlier)
            earlier_add(kind->earlier, features[task]);
    }
    free(earlier);
}

double runtimes_size_feature(Runtimes *runtimes, uint32_t kind, double feature, double bytes)
{
    KindModel *model = &runtimes->kinds.items[kind];
    if (model->family == FAMILY_REPEATED || !(bytes > 0))
        return feature;
    if (isnan(model->size_origin))
        model->size_origin = log(bytes);
    double size = clamp(log(bytes) - model->size_origin, -4, 4), difference = size - model->mean_size;
    model->mean_size += difference / ++model->sizes;
    model->size_squares += difference * (size - model->mean_size);
    return size;
}

void runtimes_observe(Runtimes *runtimes, uint32_t kind, uint32_t group, double feature, double seconds)
{
    KindModel *model = &runtimes->kinds.items[kind];
    Cell *cell = runtimes_cell(runtimes, kind, group);
    double work = seconds / cell->stated_pace, y = log(work + WORK_FLOOR_S) - model->base;
    model->finished++;
    feature = kind_feature(model, feature);
    double residual = y - kind_offset(model, feature);
    cell->top = cell->count > 0 ? most(cell->top, residual) : residual;
    cell->r += residual;
    cell->rr += residual * residual;
    cell->count++;
    cell->y += y;
    cell->yy += y * y;
    cell->x += feature;
    cell->xx += feature * feature;
    cell->xy += feature * y;
    if (model->family == FAMILY_REPEATED && fabs(y - feature) > EXACT_TOLERANCE)
        runtimes->mismatches++;
    else if (model->family == FAMILY_REPEATED && work > TELLING_WORK_S)
        runtimes->matches++;
}
