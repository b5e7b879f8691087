/* Tells the recorder what the timer's process has mapped, which may be gone before it can look. */
#pragma once

#include "ring/tray.h"
#include "symbols/stack_copy.h"

/** Unless a recent list had every library that the copy points into. Safe in a signal handler. */
void mappings_send_if_new(struct tray *tray, const struct stack_copy *copy);

/** The next sample comes with a new list. */
void mappings_forget(void);
