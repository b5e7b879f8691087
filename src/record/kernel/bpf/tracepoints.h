/*
 * One BPF program serves every tracepoint that has none of its own. Its attach cookie is the
 * event's class, whose recipe (events/slots.h) says how to make a record from the kernel's
 * formatted fields.
 */
#pragma once

#include "record/kernel/bpf/audit.h"
#include "record/kernel/events/slots.h"

/* The kernel's PERF_MAX_TRACE_SIZE. */
#define FORMATTED_LIMIT 8192
#define PIECE_LIMIT 4096

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, DYNAMIC_CLASS_LIMIT);
	__type(key, uint32_t);
	__type(value, struct recipe);
} recipes SEC(".maps");

/* A record being built. It lies in a scratch buffer, where the verifier does not track `size`. */
struct record_builder {
	const char *formatted;
	uint32_t index;
	uint32_t size;
	char body[FORMATTED_LIMIT + PIECE_LIMIT];
};

enum rwbs_bits {
	RWBS_WRITE = 1 << 0,
	RWBS_DISCARD = 1 << 1,
	RWBS_READ = 1 << 2,
	RWBS_AHEAD = 1 << 3,
	RWBS_SYNC = 1 << 5,
	RWBS_META = 1 << 6,
	RWBS_SECURE = 1 << 7,
	RWBS_FLUSH = 1 << 8,
	RWBS_FUA = 1 << 9,
	RWBS_PREFLUSH = 1 << 10,
};

/*
 * Turns the letters of a block request into LTTng's bits. An F before the operation's letter is a
 * preflush, an F alone is a flush, and an F after it is FUA.
 */
__noinline uint32_t rwbs_bits(uint64_t letters)
{
	static const uint16_t bits_of[32] = {
		['W' % 32] = RWBS_WRITE,  ['D' % 32] = RWBS_DISCARD, ['R' % 32] = RWBS_READ,
		['A' % 32] = RWBS_AHEAD,  ['S' % 32] = RWBS_SYNC,    ['M' % 32] = RWBS_META,
		['E' % 32] = RWBS_SECURE, ['F' % 32] = RWBS_FUA,
	};
	uint32_t bits = 0;
	char second = letters >> 8;
	if ((char)letters == 'F' && (second == 'W' || second == 'F' || second == 'N')) {
		bits = RWBS_PREFLUSH;
		letters >>= 8;
	}
	if ((char)letters == 'F') {
		bits |= RWBS_FLUSH;
		letters >>= 8;
	}
	for (int i = 0; i < 8 && (char)letters; i++, letters >>= 8)
		bits |= bits_of[letters % 32];
	return bits;
}

static __always_inline uint64_t page_address(uint64_t frame)
{
	uint64_t first_page;
	if (bpf_probe_read_kernel(&first_page, sizeof(first_page),
				  (void *)control.vmemmap_symbol) ||
	    frame == UINT64_MAX)
		return 0;
	return first_page + frame * bpf_core_type_size(struct page);
}

/* Returns the piece's size. What cannot be copied makes the record too large, and so lost. */
static __always_inline uint32_t take_piece(struct record_builder *builder, uint32_t location,
					   uint32_t base)
{
	const char *piece = builder->formatted + base + (location & 0xffff);
	uint64_t size = location >> 16, at = builder->size;
	if (size >= PIECE_LIMIT || at >= FORMATTED_LIMIT) {
		builder->size = UINT32_MAX;
		return 0;
	}
	barrier_var(size);
	barrier_var(at);
	bpf_probe_read_kernel(builder->body + at % FORMATTED_LIMIT, size % PIECE_LIMIT, piece);
	builder->size += size;
	return size;
}

static long take_step(uint32_t index, void *unused)
{
	struct record_builder *builder =
		bpf_map_lookup_elem(&scratch, &(uint32_t){ SCRATCH_TRACEPOINT });
	const struct recipe *recipe =
		builder ? bpf_map_lookup_elem(&recipes, &builder->index) : NULL;
	if (!recipe)
		return 1;
	const struct recipe_step *step = &recipe->steps[index % RECIPE_STEP_LIMIT];
	char *from = builder->body + step->from % RECIPE_SLOTS_LIMIT;
	uint64_t *to = (uint64_t *)(builder->body + step->to % RECIPE_SLOTS_LIMIT);
	uint32_t base = 0;
	switch (step->action) {
	case TAKE_RELATIVE_PIECE:
		base = COMMON_FIELDS_SIZE + step->from + sizeof(uint32_t);
		__attribute__((fallthrough));
	case TAKE_PIECE:
		*to = take_piece(builder, *(uint32_t *)from, base) / step->element_size;
		*(uint32_t *)from = *to * step->element_size;
		break;
	case PUT_TID:
		*to = (uint32_t)bpf_get_current_pid_tgid();
		break;
	case PUT_PAGE:
		*to = page_address(*(uint64_t *)from);
		break;
	case PUT_RWBS:
		*to = rwbs_bits(*(uint64_t *)from);
		break;
	case PUT_PRIO:
		*to = *(int32_t *)from - MAX_RT_PRIO;
		break;
	}
	return 0;
}

SEC("tracepoint")
int any_tracepoint(const char *formatted)
{
	const struct task_struct *current = bpf_get_current_task_btf();
	if (!cpu_in_scope(current))
		return PASS_ON;
	uint32_t class_id = bpf_get_attach_cookie((void *)formatted);
	uint32_t index = class_id - CLASS_FIRST_DYNAMIC;
	struct kernel_ring *ring = this_ring();
	struct record_builder *builder =
		bpf_map_lookup_elem(&scratch, &(uint32_t){ SCRATCH_TRACEPOINT });
	const struct recipe *recipe = bpf_map_lookup_elem(&recipes, &index);
	if (!ring || !builder || !recipe || !recipe->is_enabled)
		return PASS_ON;
	note_audited_run(ring);

	builder->formatted = formatted;
	builder->index = index;
	builder->size = recipe->slots_size;
	bpf_probe_read_kernel(builder->body, recipe->copied_size % RECIPE_SLOTS_LIMIT,
			      *(const char *volatile *)&builder->formatted + COMMON_FIELDS_SIZE);
	bpf_loop(recipe->step_count, take_step, NULL, 0);
	uint64_t size = builder->size;
	barrier_var(size);
	if (size > sizeof(builder->body))
		ring_lose(ring);
	else
		ring_write(class_id, builder->body, size);
	return PASS_ON;
}
