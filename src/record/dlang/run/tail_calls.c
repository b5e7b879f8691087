#include "record/dlang/run/tail_calls.h"

#include "record/dlang/providers/provider.h"

#include <bpf/bpf.h>
#include <inttypes.h>

/* A target stays in the map, marked, so that BPF reports it only once. */
void tail_calls_follow_new(struct loaded_script *loaded)
{
	int map = probes_map_fd(loaded->probes, "new_targets");
	struct seen_target target;
	for (const void *last = NULL; bpf_map_get_next_key(map, last, &target) == 0;
	     last = &target) {
		uint8_t is_followed = true;
		bpf_map_lookup_elem(map, &target, &is_followed);
		if (is_followed)
			continue;
		bpf_map_update_elem(map, &target, &(uint8_t){ true }, BPF_EXIST);
		site_table_follow(&loaded->sites, loaded->script->probes.items[target.probe - 1],
				  target.address);
	}
}

/* Counts the calls that are still waiting. BPF has counted those that later tail calls replaced. */
static void count_still_open(const struct loaded_script *loaded, uint64_t *counts)
{
	int map = probes_map_fd(loaded->probes, "open_calls");
	struct call_key key;
	for (const void *last = NULL; bpf_map_get_next_key(map, last, &key) == 0; last = &key) {
		struct open_call head, call;
		if (key.sp && key.number && bpf_map_lookup_elem(map, &key, &call) == 0 &&
		    bpf_map_lookup_elem(map, &(struct call_key){ key.owner, key.sp, 0 }, &head) ==
			    0)
			counts[call.probe] += !head.is_followed && key.number <= head.count;
	}
}

void tail_calls_list_unseen(struct loaded_script *loaded)
{
	const struct script *script = loaded->script;
	AUTO_FREE uint64_t *counts = xcalloc(script->probes.count + 1, sizeof(*counts));
	count_still_open(loaded, counts);
	vector_foreach(probe, &script->probes) {
		struct probe_entry entry;
		if ((*probe)->kind != PROBE_RETURN ||
		    bpf_map_lookup_elem(probes_map_fd(loaded->probes, "probes"),
					&(*probe)->entry.index, &entry) != 0)
			continue;
		uint64_t count = counts[entry.index] + entry.unseen_returns;
		if (count)
			vector_push(
				&loaded->sites.warnings,
				arena_printf(
					script->arena,
					"%s did not fire for %" PRIu64
					" call%s that ended in a tail call whose return was not found",
					probe_full_name(*probe).text, count,
					count == 1 ? "" : "s"));
	}
}
