// Settings: "async" submits tasks with edges that are given; "rerun" runs a graph built beforehand.
#include "bench/tasks/peer.h"

#include <cstdlib>
#include <optional>
#include <string_view>
#include <taskflow/taskflow.hpp>
#include <vector>

static std::optional<tf::Executor> executor;
static std::optional<tf::Taskflow> built;
static bool reruns;
static edges order;

void peer_start(int workers, const char *setting)
{
    executor.emplace(workers);
    reruns = std::string_view(setting) == "rerun";
}

void peer_stop()
{
    executor.reset();
}

void peer_prepare(const workload *w)
{
    order = workload_edges(w);
    built.emplace();
    std::vector<tf::Task> tasks;
    for (size_t i = 0; reruns && i < w->n_steps; i++) {
        tasks.push_back(built->emplace([w, i] { w->run(&w->steps[i]); }));
        for (size_t e = order.first[i]; e < order.first[i + 1]; e++)
            tasks[order.earlier[e]].precede(tasks[i]);
    }
}

void peer_forget(const workload *)
{
    built.reset();
    std::free(order.first);
    std::free(order.earlier);
}

void peer_run(const workload *w)
{
    if (reruns) {
        executor->run(*built).wait();
        return;
    }
    std::vector<tf::AsyncTask> tasks, after;
    tasks.reserve(w->n_data ? w->n_steps : 0);
    for (size_t i = 0; i < w->n_steps; i++) {
        auto body = [w, i] { w->run(&w->steps[i]); };
        after.clear();
        for (size_t e = order.first[i]; e < order.first[i + 1]; e++)
            after.push_back(tasks[order.earlier[e]]);
        if (w->n_data)
            tasks.push_back(executor->silent_dependent_async(body, after.begin(), after.end()));
        else
            executor->silent_async(body);
    }
    executor->wait_for_all();
}

static long fib(int n)
{
    if (n < 2)
        return n;
    long a = 0, b = 0;
    tf::TaskGroup group = executor->task_group();
    group.silent_async([&] { a = fib(n - 1); });
    group.silent_async([&] { b = fib(n - 2); });
    group.corun();
    return a + b;
}

long peer_fib(int n)
{
    return executor->async([n] { return fib(n); }).get();
}
