// Each run builds a flow graph from edges that are given, and runs it. Steps with no data go to a
// task_group, which is faster.
#include "bench/tasks/peer.h"

#include <cstdlib>
#include <deque>
#include <optional>
#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#include <tbb/task_group.h>

namespace flow = tbb::flow;

static std::optional<tbb::global_control> control;
static edges order;

void peer_start(int workers, const char *)
{
    control.emplace(tbb::global_control::max_allowed_parallelism, workers);
}

void peer_stop()
{
    control.reset();
}

void peer_prepare(const workload *w)
{
    order = workload_edges(w);
}

void peer_forget(const workload *)
{
    std::free(order.first);
    std::free(order.earlier);
}

void peer_run(const workload *w)
{
    if (w->n_data == 0) {
        tbb::task_group group;
        for (size_t i = 0; i < w->n_steps; i++)
            group.run([w, i] { w->run(&w->steps[i]); });
        group.wait();
        return;
    }
    flow::graph graph;
    std::deque<flow::continue_node<flow::continue_msg>> nodes;
    for (size_t i = 0; i < w->n_steps; i++) {
        nodes.emplace_back(graph, [w, i](flow::continue_msg) { w->run(&w->steps[i]); });
        for (size_t e = order.first[i]; e < order.first[i + 1]; e++)
            flow::make_edge(nodes[order.earlier[e]], nodes[i]);
    }
    for (size_t i = 0; i < w->n_steps; i++)
        if (order.first[i] == order.first[i + 1])
            nodes[i].try_put({});
    graph.wait_for_all();
}

long peer_fib(int n)
{
    if (n < 2)
        return n;
    long a = 0, b = 0;
    tbb::task_group group;
    group.run([&] { a = peer_fib(n - 1); });
    group.run([&] { b = peer_fib(n - 2); });
    group.wait();
    return a + b;
}
