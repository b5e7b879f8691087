/*
 * Each return address's rule is kept, so a walk through known frames is a few loads for each, and
 * gives only the stack's id. Where a frame or the id is new, the walk is made again on a side
 * stack.
 */
#include "inprocess/preload/stacks/unwind.h"

#include "inprocess/preload/cache.h"
#include "inprocess/preload/helper.h"
#include "inprocess/preload/loaded.h"
#include "inprocess/preload/side_stack.h"
#include "inprocess/preload/stacks/frame_rule.h"
#include "inprocess/preload/stacks/places.h"
#include "inprocess/preload/stacks/readable.h"

#include <signal.h>
#include <ucontext.h>

#define SITE_SET_BITS 14
#define FIRST_SITE_SET_BITS 9
#define FRAME_SIZE_LIMIT (1U << 30)
#define WORD sizeof(uintptr_t)

/* What is known of one return address. */
struct site {
	uint64_t place;
	union rule rule;
};

/* Threads write these with no lock. `check` exposes one that is torn or stale, or another's. */
struct kept_site {
	uint64_t check, place, rule[2];
};

static struct {
	struct kept_site ways[2];
} __attribute__((aligned(CACHE_ALIGNMENT))) first_sites[1 << FIRST_SITE_SET_BITS];
static cache_t sites = CACHE_OVER(first_sites, FIRST_SITE_SET_BITS);

static uint64_t generation;
static bool are_rules_trusted;

struct walk {
	uintptr_t ip, sp, fp;
	uintptr_t link; /* the link register, if the CPU has one; known only just after a signal */
	struct extent readable;
};

static ALWAYS_INLINE struct kept_site load_site(const struct kept_site *kept)
{
	// Pairs with the release in store_site(): the object has been handed over by then.
	return (struct kept_site){ __atomic_load_n(&kept->check, __ATOMIC_ACQUIRE),
				   __atomic_load_n(&kept->place, __ATOMIC_RELAXED),
				   { __atomic_load_n(&kept->rule[0], __ATOMIC_RELAXED),
				     __atomic_load_n(&kept->rule[1], __ATOMIC_RELAXED) } };
}

static void store_site(struct kept_site *kept, struct kept_site site)
{
	__atomic_store_n(&kept->place, site.place, __ATOMIC_RELAXED);
	__atomic_store_n(&kept->rule[0], site.rule[0], __ATOMIC_RELAXED);
	__atomic_store_n(&kept->rule[1], site.rule[1], __ATOMIC_RELAXED);
	__atomic_store_n(&kept->check, site.check, __ATOMIC_RELEASE);
}

static ALWAYS_INLINE uint64_t site_sum(struct kept_site site)
{
	return site.place + site.rule[0] + site.rule[1];
}

static COLD struct site learn_site(struct kept_site *ways, uintptr_t address, uint64_t key)
{
	struct site site = { place_of(address), are_rules_trusted
							? rule_for(address)
							: (union rule){ .step = STEP_ODD } };
	struct kept_site kept = { 0, site.place, { site.rule.bits[0], site.rule.bits[1] } };
	kept.check = key ^ site_sum(kept);
	store_site(&ways[1], load_site(&ways[0]));
	store_site(&ways[0], kept);
	return site;
}

static ALWAYS_INLINE bool find_site(uintptr_t address, uint64_t salt, bool learns,
				    struct site *site)
{
	uint64_t key = (address + salt) * 0x9e3779b97f4a7c15;
	struct kept_site *ways = cache_set(&sites, key, sizeof(*first_sites));
	for (int way = 0; way < 2; way++) {
		struct kept_site kept = load_site(&ways[way]);
		if (likely((kept.check ^ site_sum(kept)) == key)) {
			*site = (struct site){ kept.place,
					       { .bits = { kept.rule[0], kept.rule[1] } } };
			return true;
		}
	}
	if (learns)
		*site = learn_site(ways, address, key);
	return learns;
}

static ALWAYS_INLINE bool read_word(struct walk *walk, uintptr_t address, uintptr_t *word)
{
	if (unlikely(address - walk->readable.start > walk->readable.size - WORD)) {
		// An aligned word lies in one page.
		if (address % WORD || !page_is_readable(address))
			return false;
		walk->readable = (struct extent){ address & -SMALLEST_PAGE, SMALLEST_PAGE };
	}
	*word = *(const uintptr_t *)address;
	return true;
}

static ALWAYS_INLINE bool step_plainly(struct walk *walk, union rule rule)
{
	uintptr_t sp = (rule.step == STEP_FROM_SP ? walk->sp : walk->fp) + rule.offset;
	if (sp - walk->sp > FRAME_SIZE_LIMIT ||
	    (rule.fp_offset && !read_word(walk, sp + rule.fp_offset, &walk->fp)))
		return false;
	walk->sp = sp;
	if (ARCH_CALL_PUSH_SIZE)
		return read_word(walk, sp - ARCH_CALL_PUSH_SIZE, &walk->ip);
	uintptr_t ip = walk->link;
	walk->link = 0;
	if (rule.ip_offset ? !read_word(walk, sp + rule.ip_offset, &ip) : !ip)
		return false;
	walk->ip = ip & ARCH_ADDRESS_MASK;
	return true;
}

static ALWAYS_INLINE bool step_past_signal(struct walk *walk)
{
	uintptr_t frame = walk->sp;
	bool is_read =
		read_word(walk, frame + ARCH_SIGNAL_FP, &walk->fp) &&
		(ARCH_CALL_PUSH_SIZE || read_word(walk, frame + ARCH_SIGNAL_LINK, &walk->link)) &&
		read_word(walk, frame + ARCH_SIGNAL_SP, &walk->sp) &&
		read_word(walk, frame + ARCH_SIGNAL_IP, &walk->ip);
	walk->ip++; // a return address stands for the instruction before it
	return is_read;
}

/*
 * A frame that GCC has realigned begins with a copy of its return address, and saves its caller's
 * stack pointer among the other registers. That is the one which points just above the original.
 */
static ALWAYS_INLINE bool step_past_realigned(struct walk *walk)
{
	uintptr_t fp = walk->fp, sp, original;
	if (!read_word(walk, fp + WORD, &walk->ip) || !read_word(walk, fp, &walk->fp))
		return false;
	for (int i = 1; i <= ARCH_REALIGNED_SAVES && read_word(walk, fp - i * WORD, &sp); i++) {
		if (sp - (fp + 3 * WORD) < FRAME_SIZE_LIMIT &&
		    read_word(walk, sp - WORD, &original) && original == walk->ip) {
			walk->sp = sp;
			return true;
		}
	}
	return false;
}

static ALWAYS_INLINE bool step(struct walk *walk, union rule rule)
{
	if (likely(rule.step <= STEP_FROM_FP))
		return step_plainly(walk, rule);
	return rule.step == STEP_SIGNAL ? step_past_signal(walk)
					: rule.step == STEP_REALIGNED && step_past_realigned(walk);
}

/* With no `stack` to fill in, it gives 0 at a frame that is new. */
static ALWAYS_INLINE uint64_t walk_stack(struct walk walk, struct handover_places *stack,
					 size_t *frame_count)
{
	uint64_t salt = __atomic_load_n(&generation, __ATOMIC_RELAXED), hash = HANDOVER_STACK;
	size_t count = 0;
	struct site site;
	bool goes_on;
	do {
		if (!find_site(walk.ip, salt, stack, &site))
			return 0;
		if (stack)
			stack->places[count] = site.place;
		hash = hash_step(hash, site.place);
		count++;
		goes_on = step(&walk, site.rule);
	} while (goes_on && walk.ip && count < HANDOVER_FRAME_LIMIT);
	// The loader's entry point has no table, but the frame pointer is still as exec cleared it.
	bool is_root = goes_on ? !walk.ip
			       : site.rule.step == STEP_NONE ||
					 (site.rule.step == STEP_UNKNOWN && site.place && !walk.fp);
	if (stack) {
		stack->is_cut = !is_root;
		*frame_count = count;
	}
	return id_from_hash(hash_step(hash, is_root));
}

struct new_stack {
	uintptr_t ip, sp, fp;
	uint64_t id;
};

static ALWAYS_INLINE struct walk walk_from(uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
	// The word below the caller's stack pointer is in use by the function that it called.
	return (struct walk){ ip, sp, fp, .readable = readable_above(sp - WORD) };
}

static void learn_stack(void *argument)
{
	struct new_stack *new = argument;
	struct handover_places stack;
	size_t count = 0;
	stack.kind = HANDOVER_STACK;
	stack.id = new->id = walk_stack(walk_from(new->ip, new->sp, new->fp), &stack, &count);
	send_once(stack.id, &stack, HANDOVER_PLACES_SIZE(count));
}

uint64_t unwind_stack(uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
	uint64_t id = walk_stack(walk_from(ip, sp, fp), NULL, NULL);
	if (likely(id && id_is_sent(id)))
		return id;
	struct new_stack new = { ip, sp, fp, 0 };
	side_stack_run(learn_stack, &new);
	return new.id;
}

/* The rule for the caller's frame must lead to what the compiler knows to be there. */
static NOINLINE bool caller_returns_to(uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
	struct walk walk = walk_from(CALLER_REGISTERS());
	union rule rule = rule_for(walk.ip);
	return rule.step <= STEP_FROM_FP && step_plainly(&walk, rule) && walk.ip == ip &&
	       walk.sp == sp && walk.fp == fp;
}

NOINLINE bool unwind_init(void)
{
	cache_grow(&sites, SITE_SET_BITS, sizeof(*first_sites));
	are_rules_trusted = caller_returns_to(CALLER_REGISTERS());
	return are_rules_trusted;
}

void unwind_forget(void)
{
	__atomic_fetch_add(&generation, 0xd1342543de82ef95, __ATOMIC_RELAXED);
}
