#include "format/power/load_curve.h"
#include "service/import/study.h"

// No log says how long a node takes to switch. These are usual for a server.
#define ASSUMED_SHUTDOWN_S 20

Draw draw_of_node(const Node *node)
{
    double one_core_w = node_on_watts(node, 1, 0, 0);
    return (Draw){node->idle_watts, one_core_w - node->idle_watts,
                  node->cores > 1 ? (node->busy_watts - one_core_w) / (node->cores - 1) : 0};
}

static double to_milliwatts(double watts)
{
    return round(watts * 1e3) / 1e3;
}

void node_set_draw(Node *node, Draw draw, Arena *arena)
{
    node->idle_watts = to_milliwatts(draw.idle_w);
    node->busy_watts = to_milliwatts(draw.idle_w + draw.first_w + draw.further_w * (node->cores - 1));
    CurvePoint *curve = ARENA_NEW(arena, CurvePoint, 3);
    curve[0] = (CurvePoint){0, node->idle_watts};
    curve[1] = (CurvePoint){1.0 / node->cores, to_milliwatts(draw.idle_w + draw.first_w)};
    curve[2] = (CurvePoint){1, node->busy_watts};
    node->curve = node->cores > 1 ? curve : NULL;
    node->curve_count = node->cores > 1 ? 3 : 0;
    node->step_count = 0;
    node->watts_assumed = false;
}

void node_assume_switching(Node *node)
{
    node->boot_s = ASSUMED_BOOT_S;
    node->boot_watts = to_milliwatts((node->idle_watts + node->busy_watts) / 2);
    node->shutdown_s = ASSUMED_SHUTDOWN_S;
    node->shutdown_watts = node->idle_watts;
}

// A synthetic load of 10% keeps every thread busy for a tenth of the time, while a task keeps one busy for
// all of it, and so holds the processor awake and at speed. That cost of being awake is where the
// least-squares line through the loaded rows meets load 0.
static void follow_curve(Node *node, const LoadCurve *curve, Arena *arena)
{
    double rows[2] = {0}, watts[2] = {0}, load = 0, spread = 0, slope = 0;
    for (size_t i = 0; i < curve->points.count; i++) {
        CurvePoint point = curve->points.items[i];
        rows[point.load > 0]++;
        watts[point.load > 0] += point.watts;
        load += point.load;
    }
    double idle_w = watts[0] / rows[0], mean_w = watts[1] / rows[1];
    load /= rows[1];
    for (size_t i = (size_t)rows[0]; i < curve->points.count; i++) {
        CurvePoint point = curve->points.items[i];
        spread += (point.load - load) * (point.load - load);
        slope += (point.load - load) * (point.watts - mean_w);
    }
    // A table with one loaded row, or one that bends upwards, shows no such cost.
    double steepest = fmax(mean_w - idle_w, 0) / load;
    slope = spread > 1e-12 ? fmin(fmax(slope / spread, 0), steepest) : steepest;
    double further_w = slope / node->cores;
    node_set_draw(node, (Draw){idle_w, (steepest - slope) * load + further_w, further_w}, arena);
}

typedef struct {
    double reserved, used;
} Peak;

static void find_peak(void *context, uint32_t node, const Occupancy *held, int64_t to_us)
{
    (void)to_us;
    Peak *peak = &((Peak *)context)[node];
    *peak = (Peak){fmax(peak->reserved, held->cores), fmax(peak->used, held->load)};
}

static int count_cores(Study *study, uint32_t stated, Error *error)
{
    Cluster *cluster = study->cluster;
    uint32_t unknown = 0;
    for (uint32_t node = 0; node < cluster->node_count; node++)
        unknown += !(cluster->nodes[node].cores = stated ? stated : cluster->nodes[node].cores);
    if (unknown == 0)
        return 0;
    Peak *peaks = NEW(Peak, cluster->node_count);
    int result = sweep_run(study, &(Visitor){.stretch = find_peak}, peaks, error);
    double most = 1;
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        peaks[node].reserved =
            fmin(fmax(ceil(peaks[node].reserved - 1e-6), round(peaks[node].used)), UINT16_MAX);
        most = fmax(most, peaks[node].reserved);
    }
    for (uint32_t node = 0; node < cluster->node_count; node++)
        if (!cluster->nodes[node].cores)
            cluster->nodes[node].cores = (uint32_t)(peaks[node].reserved > 0 ? peaks[node].reserved : most);
    free(peaks);
    if (study->options->curve_path || study->meters.count > 0)
        notes_add(
            &study->log.notes, NOWHERE,
            "a node is taken to have the most cores that were in use on it at once (up to %.0f); --cores "
            "says otherwise",
            most);
    return result;
}

// Nodes of one size are one type.
static void name_types(Cluster *cluster, Arena *arena)
{
    Names types = {0};
    cluster->type_names = ARENA_NEW(arena, const char *, cluster->node_count);
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        char name[24];
        snprintf(name, sizeof name, "%u-core", cluster->nodes[node].cores);
        uint32_t type = cluster->nodes[node].type = names_intern(&types, name);
        if (type == cluster->type_count)
            cluster->type_names[cluster->type_count++] = arena_copy_text(arena, name);
    }
    names_free(&types);
}

int sizing_complete(Study *study, Error *error)
{
    const ImportOptions *options = study->options;
    Settings *settings = study->result->settings;
    if (settings->nodes_file)
        return 0;
    LoadCurve curve = {0};
    int result =
        options->curve_path ? load_curve_read(&curve, options->curve_path, &study->log.notes, error) : 0;
    result = result < 0 ? -1 : count_cores(study, options->cores ? options->cores : curve.threads, error);
    for (uint32_t i = 0; result == 0 && i < study->cluster->node_count; i++) {
        Node *node = &study->cluster->nodes[i];
        if (options->curve_path)
            follow_curve(node, &curve, &settings->arena);
        else
            node_assume_watts(node);
    }
    name_types(study->cluster, &settings->arena);
    vec_free(&curve.points);
    return result;
}
