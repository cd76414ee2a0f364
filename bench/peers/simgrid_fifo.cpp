// The stock schedule in SimGrid, at its quickest: one actor for each core, and the graph in plain arrays.
// usage: simgrid_fifo GRAPH HOSTS, where each line of GRAPH is a task's seconds and its two parents (or -1).
// Prints the wall seconds of the simulation alone, the makespan and the joules.
#include <chrono>
#include <cstdio>
#include <deque>
#include <fstream>
#include <simgrid/plugins/energy.h>
#include <simgrid/s4u.hpp>

namespace s4u = simgrid::s4u;

struct Task {
    double seconds;
    int parents_left;
    std::vector<int> children;
};

static std::vector<Task> read_graph(const char *path)
{
    std::vector<Task> tasks;
    std::ifstream file(path);
    double seconds;
    for (int first, second; file >> seconds >> first >> second;) {
        for (int parent : {first, second})
            if (parent >= 0)
                tasks[parent].children.push_back(tasks.size());
        tasks.push_back({seconds, (first >= 0) + (second >= 0), {}});
    }
    return tasks;
}

int main(int argc, char **argv)
{
    s4u::Engine engine(&argc, argv);
    sg_host_energy_plugin_init();
    std::vector<Task> tasks = read_graph(argv[1]);
    s4u::NetZone *zone = s4u::create_empty_zone("pool");
    for (int i = 0; i < std::stoi(argv[2]); i++)
        zone->create_host("n" + std::to_string(i), 1.0)
            ->set_core_count(4)
            ->set_property("wattage_per_state", "100:100:200")
            ->set_property("wattage_off", "5")
            ->seal();
    zone->seal();

    std::deque<int> ready;
    for (size_t i = 0; i < tasks.size(); i++)
        if (tasks[i].parents_left == 0)
            ready.push_back(i);
    s4u::SemaphorePtr available = s4u::Semaphore::create(ready.size());
    size_t left = tasks.size();
    auto work = [&] {
        for (available->acquire(); !ready.empty(); available->acquire()) {
            const Task &task = tasks[ready.front()];
            ready.pop_front();
            s4u::this_actor::execute(task.seconds);
            for (int child : task.children)
                if (--tasks[child].parents_left == 0) {
                    ready.push_back(child);
                    available->release();
                }
            if (--left == 0)
                break;
        }
        available->release();
    };
    for (s4u::Host *host : engine.get_all_hosts())
        for (int core = 0; core < 4; core++)
            s4u::Actor::create("core", host, work);

    auto began = std::chrono::steady_clock::now();
    engine.run();
    std::chrono::duration<double> wall = std::chrono::steady_clock::now() - began;
    double joules = 0;
    for (s4u::Host *host : engine.get_all_hosts())
        joules += sg_host_get_consumed_energy(host);
    std::printf("%f %f %f\n", wall.count(), s4u::Engine::get_clock(), joules);
}
