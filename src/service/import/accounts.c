#include "base/units.h"
#include "service/import/study.h"

// A node's watts, by whom they are charged to.
typedef struct {
    double idle, load, gpus, others;
} Split;

static Split modelled(const Study *study, const Node *node, double cores, double load, double gpus)
{
    if (!study->result->is_shared)
        return (Split){node->idle_watts, node_on_watts(node, load, 0, 0) - node->idle_watts,
                       gpus * node->gpu_watts, 0};
    return (Split){node->idle_watts * fmin(cores / node->cores, 1),
                   (node->busy_watts - node->idle_watts) * fmin(load / node->cores, 1),
                   gpus * node->gpu_watts, 0};
}

// Of a whole node's measured watts, the jobs bear the share that they reserved, split as the model has it.
static Split share_of_measured(const Study *study, const Node *node, const Occupancy *held, Split model,
                               double watts)
{
    double ours = study->result->is_shared ? watts * fmin(held->cores / node->cores, 1) : watts;
    double sum = model.idle + model.load + model.gpus, scale = sum > 0 ? ours / sum : 0;
    return (Split){sum > 0 ? model.idle * scale : ours, model.load * scale, model.gpus * scale, watts - ours};
}

// Within a reading, what lies above idle goes to the tasks as the fitted model would spread it.
static Split split_reading(const Study *study, const Meter *meter, size_t at, double load)
{
    const PowerReading *reading = &meter->channel->readings.items[at];
    const Draw *draw = &meter->draw;
    double watts = reading->watts / meter->node_count;
    double busy_j =
        draw->first_w * meter->activities[at].first_s + draw->further_w * meter->activities[at].further_s;
    if (busy_j <= 0 || watts <= draw->idle_w)
        return (Split){.idle = watts};
    double above_j = (watts - draw->idle_w) * meter->node_count * reading_seconds(study, reading);
    return (Split){.idle = draw->idle_w,
                   .load = (draw->first_w * fmin(load, 1) + draw->further_w * fmax(load - 1, 0)) * above_j /
                           busy_j};
}

static void book(Accounts *accounts, uint32_t node, const Occupancy *held, Split watts, double seconds)
{
    Account *account = &accounts->study->result->accounts[node];
    NodeBooks *books = &accounts->nodes[node];
    account->idle_j += watts.idle * seconds;
    account->tasks_j += (watts.load + watts.gpus) * seconds;
    account->others_j += watts.others * seconds;
    books->load_j += held->load > 0 ? watts.load * seconds / held->load : 0;
    books->gpu_j += held->gpus > 0 ? watts.gpus * seconds / held->gpus : 0;
}

void accounts_charge(Accounts *accounts, uint32_t index, const Occupancy *held, int64_t to_us)
{
    const Study *study = accounts->study;
    const Node *node = &study->cluster->nodes[index];
    NodeBooks *books = &accounts->nodes[index];
    const Meter *meter =
        study->node_meters[index] == NO_INDEX ? NULL : &study->meters.items[study->node_meters[index]];
    Split model = modelled(study, node, held->cores, held->load, held->gpus);
    for (int64_t from_us = held->settled_us, until_us; from_us < to_us; from_us = until_us) {
        const PowerReading *reading = NULL;
        if (meter && (books->reading = reading_after(meter->channel, books->reading, from_us)) <
                         meter->channel->readings.count)
            reading = &meter->channel->readings.items[books->reading];
        until_us = reading && reading->time_us < to_us ? reading->time_us : to_us;
        double seconds = us_to_seconds(until_us - from_us);
        bool is_read = reading && !isnan(reading->watts);
        Split watts = model;
        if (is_read && meter->activities)
            watts = split_reading(study, meter, books->reading, fmin(held->load, node->cores));
        else if (is_read || held->billed)
            watts = share_of_measured(study, node, held, model,
                                      is_read ? reading->watts / meter->node_count
                                              : held->billed_w / held->billed);
        if (is_read || held->billed)
            books->measured_s += seconds;
        else if (held->jobs > 0 || !study->result->is_shared)
            books->modelled_s += seconds;
        book(accounts, index, held, watts, seconds);
    }
}

double accounts_mark(const Accounts *accounts, const Running *running)
{
    double joules = 0;
    for (uint32_t i = 0; i < running->node_count; i++) {
        const NodeBooks *books = &accounts->nodes[running_node(accounts->study, running, i)];
        joules += books->load_j * running->each.load + books->gpu_j * running->each.gpus;
    }
    return joules;
}

static EnergyBasis basis_of(double measured_s, double modelled_s)
{
    return measured_s == 0 ? BASIS_MODELLED : modelled_s == 0 ? BASIS_MEASURED : BASIS_MIXED;
}

Account accounts_close(Accounts *accounts)
{
    Study *study = accounts->study;
    Account sum = {0};
    double measured_s = 0, modelled_s = 0;
    for (uint32_t node = 0; node < study->cluster->node_count; node++) {
        Account *account = &study->result->accounts[node];
        const NodeBooks *books = &accounts->nodes[node];
        account->total_j = account->tasks_j + account->idle_j + account->others_j;
        account->basis = basis_of(books->measured_s, books->modelled_s);
        sum.tasks_j += account->tasks_j;
        sum.idle_j += account->idle_j;
        sum.others_j += account->others_j;
        measured_s += books->measured_s;
        modelled_s += books->modelled_s;
        if (books->modelled_s > 0 && (study->meters.count > 0 || study->log.billed > 0))
            notes_add(&study->log.notes, NOWHERE, "%s has no readings for %s, which is modelled",
                      study->cluster->nodes[node].name, units_show(books->modelled_s, QUANTITY_SECONDS).text);
    }
    sum.total_j = sum.tasks_j + sum.idle_j + sum.others_j;
    sum.basis = basis_of(measured_s, modelled_s);
    return sum;
}
