/* The filters of a kernel channel's rules, run by the recorder on each record that it drains. */
#pragma once

#include "record/recorder/kernel_rules.h"

struct kernel_screen;

/** *out is NULL if no choice has a filter. `prefix_size` is that of the channel's contexts. */
struct error *kernel_screen_new(const choice_vector *choices, const struct kernel_events *events,
				size_t prefix_size, struct kernel_screen **out);
void kernel_screen_free(struct kernel_screen *screen);
DEFINE_AUTO(kernel_screen_free, struct kernel_screen *)

/** How far into a writer's identity the filters look. */
size_t kernel_screen_identity_size(const struct kernel_screen *screen);

/** Whether the filters can only be false, since every event lacks something that they name. */
bool kernel_screen_is_closed(const struct kernel_screen *screen);

bool kernel_screen_passes(const struct kernel_screen *screen, const struct raw_event *event);
