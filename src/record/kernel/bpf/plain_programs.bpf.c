/*
 * The same programs without what most recordings never use. The verifier goes over a program's
 * functions again for each program that calls them, even over code that the settings rule out.
 */
#define IDENTITY_LIMIT IDENTITY_USUAL
#define HAS_COUNTERS false
#define HAS_TRACKERS false

#include "record/kernel/bpf/programs.bpf.c" // NOLINT(bugprone-suspicious-include)
