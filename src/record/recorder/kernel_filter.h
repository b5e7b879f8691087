/*
 * The filters of a kernel channel's rules. They run in the recorder, on each record that it drains,
 * rather than in BPF. Each filter is bound once to the layout of each class that its rule takes,
 * and an event is kept if any rule's filter passes it.
 */
#pragma once

#include "record/recorder/kernel_rules.h"

struct kernel_filter;

/** *out is NULL if no rule has a filter. `prefix_size` is that of the channel's contexts. */
struct error *kernel_filter_new(const class_match_vector *matches,
				const struct kernel_events *events, size_t prefix_size,
				struct kernel_filter **out);
void kernel_filter_free(struct kernel_filter *filter);
DEFINE_AUTO(kernel_filter_free, struct kernel_filter *)

/** How far into a writer's identity the filters look. */
size_t kernel_filter_identity_size(const struct kernel_filter *filter);

/** Whether the filters can only be false, since every event lacks something that they name. */
bool kernel_filter_rejects_all(const struct kernel_filter *filter);

bool kernel_filter_passes(const struct kernel_filter *filter, const struct raw_event *event);
