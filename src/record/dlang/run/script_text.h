/* Prints a script's firings in the layout of dtrace(1), for `tracelight script`. */
#pragma once

#include "record/dlang/run/script_run.h"

struct script_text;

/** Stacks and addresses are named in the processes of `tree`, or with 0 in all. */
NEVER_NULL struct script_text *script_text_new(const struct script *script, pid_t tree, FILE *out);
void script_text_free(struct script_text *printer);
DEFINE_AUTO(script_text_free, struct script_text *)

/** Fill in the context and the callbacks. Faults and drops go to stderr. */
void script_text_connect(struct script_text *printer, struct run_settings *settings);

/** Call this before each poll of the run. */
void script_text_poll(struct script_text *printer, struct script_run *run);

/** List the script's probes, as dtrace -l does. */
void script_list_probes(const struct script *script, FILE *out);
