/*
 * Loads the BPF programs of one kernel channel, and maps the rings that they write. A struct probes
 * is all of that for one channel, or for one D script. Only descriptors hold the programs, so
 * nothing stays attached after the recorder ends, however it does.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "inprocess/ring/reader.h"
#include "record/kernel/load/parallel_load.h"
#include "record/kernel/shared.h"

struct bpf_link;
struct bpf_map;
struct probes;

/**
 * Make the rings and start following processes. The caller sets the geometry, `overwrites`,
 * `traces_all` and `counter_count`. Without the privilege, the error is ERROR_OS with EPERM.
 *
 * `programs` are loaded too, which is quicker than probes_load(). Plain ones are quicker still, but
 * know no trackers or counters, and no more of an identity than IDENTITY_USUAL.
 */
struct error *probes_open(const struct kernel_settings *settings, bool is_plain,
			  const string_vector *programs, struct probes **out);

/* A compiled BPF object file. Its programs are built on bpf/ring.h and bpf/tasks.h. */
struct probes_file {
	const char *start, *end;
	uint32_t longest_write; /* to a ring */
	string_vector programs; /* to load at once */
	/** Size the object's own maps, and choose any other programs that will be needed. */
	struct error *(*prepare)(void *context, struct bpf_object *object);
	program_link_fn *link; /* for its sections that begin with "d." */
	void *context;
	const char *audited_program; /* see bpf/audit.h */
};

/** Defines NAME and NAME_end, around a file that the build's bpf_object() has made. */
#define EMBED_BPF_OBJECT(name, path)                                                       \
	__asm__(".pushsection .rodata\n.balign 8\n" #name ": .incbin \"" path "\"\n" #name \
		"_end:\n.popsection");                                                     \
	extern __attribute__((visibility("hidden"))) const char name[], name##_end[]

struct error *probes_open_object(const struct kernel_settings *settings,
				 const struct probes_file *file, struct probes **out);
void probes_close(struct probes *probes);
DEFINE_AUTO(probes_close, struct probes *)

/**
 * Create a map of an object that is open but not yet loaded. It starts as zeros, whatever the
 * object file holds. Returns 0 or a negative errno, as libbpf does.
 */
int make_map_early(struct bpf_map *map);

/** Load those of these programs that are not loaded yet. One call for many is much the faster. */
struct error *probes_load(struct probes *probes, const string_vector *names);

/** NULL unless it is loaded. */
struct bpf_program *probes_program(const struct probes *probes, const char *name);

/** Attach a loaded program to the place that its section names. */
struct error *probes_attach(const struct probes *probes, const char *name, struct bpf_link **out);

int probes_map_fd(const struct probes *probes, const char *name);
const struct kernel_settings *probes_settings(const struct probes *probes);

/** These are shared with the running programs. A CPU with no sub-buffers only counts its losses. */
struct kernel_control *probes_control(const struct probes *probes);
struct kernel_ring *probes_ring(const struct probes *probes, uint32_t cpu);
struct ring_reader probes_ring_reader(const struct probes *probes, uint32_t cpu);

/** How often the kernel has skipped a program because one was already running on that CPU. */
uint64_t probes_missed_runs(const struct probes *probes);

/** A clause that says how many context switches the kernel left out, or NULL. Free it. */
char *probes_missed_switches(const struct probes *probes);

/** Whether the kernel skipped a program that follows the traced tree, so missing a process. */
bool probes_may_have_lost_track(const struct probes *probes);
#define LOST_TRACK_REASON \
	"the kernel skipped the probe that follows new processes, so one may be missing"

/**
 * Fetch the strings that were read after their call's entry. They are then removed, unless the
 * channel overwrites: another snapshot may need them.
 */
bool probes_take_late_strings(const struct probes *probes, struct late_key key,
			      struct late_strings *out);
