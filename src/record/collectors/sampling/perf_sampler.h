/*
 * Samples running threads through the kernel's perf events. Each sample has the registers and a
 * copy of the top of the user stack, which the recorder unwinds.
 */
#pragma once

#include "record/collectors/collector.h"

struct perf_sampler;

/** Why perf events cannot sample even this user's own programs here, or NULL. */
struct error *perf_sampler_check(void);

/** `pid` is as for a collection's `start`. Samples are emitted as the host's first class. */
struct error *perf_sampler_start(struct collector_host *host, pid_t pid, struct perf_sampler **out);
void perf_sampler_poll(struct perf_sampler *sampler);

/** Emits what is left. */
void perf_sampler_stop(struct perf_sampler *sampler);
void perf_sampler_free(struct perf_sampler *sampler);
DEFINE_AUTO(perf_sampler_free, struct perf_sampler *)
