/*
 * libgcc reads the tables, at about a microsecond a frame. On x86-64 nearly every frame comes down
 * to two offsets, which are kept, so that the next walk through it is a few loads.
 */
#include "preload/unwind.h"

#include "preload/helper.h"
#include "preload/places.h"

#include <unwind.h>

#define SITE_SET_BITS 14
#define FRAME_SIZE_LIMIT (1U << 30)

/* How to find the caller's stack pointer, just below which lies the return address. */
enum step {
	STEP_FROM_SP,
	STEP_FROM_BP,
	STEP_NONE,    /* this is the outermost frame */
	STEP_UNKNOWN, /* there is no table, as for code that was made at run time */
	STEP_ODD,     /* only libgcc can: a signal's frame, or a realigned one */
};

union rule {
	struct {
		int32_t offset;
		int16_t bp_offset; /* where the caller's is saved; 0 if it is still in its register
				    */
		uint16_t step;
	};
	uint64_t bits;
};

/* What is known of one return address. */
struct site {
	uint64_t place;
	union rule rule;
};

/* Threads write these with no lock. `check` exposes one that is torn or stale, or another's. */
struct kept_site {
	uint64_t check, place, rule;
};

static struct {
	struct kept_site ways[2];
} __attribute__((aligned(64))) sites[1 << SITE_SET_BITS];

static uint64_t generation;

#ifdef __x86_64__
enum {
	REGISTER_BP = 6,
	REGISTER_SP = 7,
	REGISTER_IP = 16,
	REGISTER_COLUMNS = 18,

	UNSAVED = 0,
	SAVED_AT_OFFSET = 1,
	FIRST_UNDEFINED = 6, /* its number differs between versions, but it comes last */
};

/* libgcc has no header for these, but glibc has depended on them since GCC 3.0. */
struct frame_state {
	void *cfa, *eh_ptr;
	long cfa_offset, args_size;
	long offsets[REGISTER_COLUMNS];
	unsigned short cfa_register, return_column;
	char how[REGISTER_COLUMNS];
};

struct frame_state *__frame_state_for(void *address, struct frame_state *state);
const void *_Unwind_Find_FDE(void *address, void *bases[3]);

static union rule rule_for(uintptr_t return_address)
{
	void *call = (void *)(return_address - 1), *bases[3];
	struct frame_state state;
	if (!_Unwind_Find_FDE(call, bases))
		return (union rule){ .step = STEP_UNKNOWN };
	if (!__frame_state_for(call, &state))
		return (union rule){ .step = STEP_ODD };
	if (state.how[REGISTER_IP] >= FIRST_UNDEFINED)
		return (union rule){ .step = STEP_NONE };

	union rule rule = {
		.offset = (int32_t)state.cfa_offset,
		.bp_offset = state.how[REGISTER_BP] == UNSAVED ? 0 : state.offsets[REGISTER_BP],
		.step = state.cfa_register == REGISTER_SP ? STEP_FROM_SP : STEP_FROM_BP,
	};
	bool is_plain = (state.cfa_register == REGISTER_SP || state.cfa_register == REGISTER_BP) &&
			rule.offset == state.cfa_offset && state.how[REGISTER_SP] == UNSAVED &&
			state.how[REGISTER_IP] == SAVED_AT_OFFSET &&
			state.offsets[REGISTER_IP] == -(long)sizeof(void *) &&
			(state.how[REGISTER_BP] == UNSAVED ||
			 (state.how[REGISTER_BP] == SAVED_AT_OFFSET &&
			  rule.bp_offset == state.offsets[REGISTER_BP]));
	return is_plain ? rule : (union rule){ .step = STEP_ODD };
}
#else
static union rule rule_for(uintptr_t return_address)
{
	(void)return_address;
	return (union rule){ .step = STEP_ODD };
}
#endif

static ALWAYS_INLINE struct kept_site load_site(const struct kept_site *kept)
{
	// Pairs with the release in store_site(): the object has been handed over by then.
	return (struct kept_site){ __atomic_load_n(&kept->check, __ATOMIC_ACQUIRE),
				   __atomic_load_n(&kept->place, __ATOMIC_RELAXED),
				   __atomic_load_n(&kept->rule, __ATOMIC_RELAXED) };
}

static void store_site(struct kept_site *kept, struct kept_site site)
{
	__atomic_store_n(&kept->place, site.place, __ATOMIC_RELAXED);
	__atomic_store_n(&kept->rule, site.rule, __ATOMIC_RELAXED);
	__atomic_store_n(&kept->check, site.check, __ATOMIC_RELEASE);
}

static COLD struct site learn_site(struct kept_site *ways, uintptr_t address, uint64_t key)
{
	struct site site = { place_of(address), rule_for(address) };
	store_site(&ways[1], load_site(&ways[0]));
	store_site(&ways[0], (struct kept_site){ key ^ site.place ^ site.rule.bits, site.place,
						 site.rule.bits });
	return site;
}

static ALWAYS_INLINE struct site site_at(uintptr_t address, uint64_t salt)
{
	uint64_t key = (address + salt) * 0x9e3779b97f4a7c15;
	struct kept_site *ways = sites[key >> (64 - SITE_SET_BITS)].ways;
	for (int way = 0; way < 2; way++) {
		struct kept_site kept = load_site(&ways[way]);
		if (likely((kept.check ^ kept.place ^ kept.rule) == key))
			return (struct site){ kept.place, { .bits = kept.rule } };
	}
	return learn_site(ways, address, key);
}

struct walk {
	struct handover_places *stack;
	size_t count;
	uint64_t salt;
	uintptr_t first; /* the frames before this return address are our own */
};

/* False if it takes libgcc. */
static bool walk_by_rules(struct walk *walk, const uintptr_t *frame)
{
	uintptr_t address = walk->first, bp = frame[0], sp = (uintptr_t)(frame + 2);
	uint64_t salt = walk->salt, *places = walk->stack->places;
	size_t count = 0;
	union rule rule;
	do {
		struct site site = site_at(address, salt);
		places[count++] = site.place;
		rule = site.rule;
		if (rule.step > STEP_FROM_BP)
			break;
		uintptr_t caller_sp = (rule.step == STEP_FROM_SP ? sp : bp) + rule.offset;
		if (caller_sp - sp > FRAME_SIZE_LIMIT)
			break;
		sp = caller_sp;
		if (rule.bp_offset)
			bp = *(const uintptr_t *)(sp + rule.bp_offset);
		address = ((const uintptr_t *)sp)[-1];
	} while (address && count < HANDOVER_FRAME_LIMIT);
	walk->count = count;
	// The loader's entry point has no table, but the frame pointer is still as exec cleared it.
	bool is_root =
		rule.step == STEP_NONE || (rule.step == STEP_UNKNOWN && places[count - 1] && !bp);
	walk->stack->is_cut = address && !is_root;
	return rule.step != STEP_ODD;
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *argument)
{
	struct walk *walk = argument;
	int was_interrupted;
	uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
	if (!walk->count && address != walk->first)
		return _URC_NO_REASON;
	walk->stack->is_cut = address;
	if (!address || walk->count == HANDOVER_FRAME_LIMIT)
		return _URC_END_OF_STACK;
	// A return address stands for the instruction before it.
	struct site site = site_at(address + was_interrupted, walk->salt);
	walk->stack->places[walk->count++] = site.place;
	return site.place ? _URC_NO_REASON : _URC_END_OF_STACK;
}

uint64_t unwind_stack(void *frame, void *return_address)
{
	struct handover_places stack;
	stack.kind = HANDOVER_STACK;
	struct walk walk = { .stack = &stack,
			     .salt = __atomic_load_n(&generation, __ATOMIC_RELAXED),
			     .first = (uintptr_t)return_address };
	if (unlikely(!walk_by_rules(&walk, frame))) {
		walk.count = 0;
		_Unwind_Backtrace(take_frame, &walk);
	}
	return places_id(&stack, walk.count);
}

void unwind_forget(void)
{
	__atomic_fetch_add(&generation, 0xd1342543de82ef95, __ATOMIC_RELAXED);
}
