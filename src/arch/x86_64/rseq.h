/*
 * Committing a record with a restartable sequence. If the thread is preempted, moved or signalled
 * before the one store that moves the head, the kernel abandons the sequence. So a ring needs no
 * lock or atomic instruction, and never holds half a record.
 */
#pragma once

#include "base/compiler.h"
#include "inprocess/ring/layout.h"

#include <stdbool.h>
#include <tracelight/detail/abi.h>

/* Worked out ahead, where a class's records are all alike, and then read straight from memory. */
struct record_shape {
	uint64_t header; /* the first word of struct record */
	uint64_t step;	 /* the record's size, rounded up */
	uint64_t slots_size;
};

static ALWAYS_INLINE struct record_shape record_shape(uint32_t class_id, uint64_t slots_size,
						      uint64_t pieces_size)
{
	uint64_t size = sizeof(struct record) + slots_size + pieces_size;
	return (struct record_shape){ (uint64_t)class_id << 32 | (uint32_t)size, RECORD_STEP(size),
				      slots_size };
}

/* A record before it is in a ring. `slots` is readable in whole words. */
struct draft {
	const struct record_shape *shape;
	const void *slots;
	const struct tracelight_abi_piece *pieces;
	const struct tracelight_abi_piece *pieces_end;
};

#ifdef __x86_64__

/* glibc 2.35 and later register an area for every thread. */
extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned int __rseq_size __attribute__((weak));

/** Where the area is from the thread pointer, or 0 if there is none. */
static inline ptrdiff_t rseq_area_offset(void)
{
	return &__rseq_size && __rseq_size ? __rseq_offset : 0;
}

static ALWAYS_INLINE uint32_t rseq_cpu(ptrdiff_t area)
{
	uint32_t cpu;
	__asm__ volatile("movl %%fs:4(%1), %0" : "=r"(cpu) : "r"(area));
	return cpu;
}

/*
 * A sequence is BEGIN, code that either jumps to 8f or points rdi at the record's place,
 * COPY_SLOTS, perhaps COPY_PIECES, and COMMIT. The carry flag is set afterwards if it gave up;
 * either copy ends with it clear.
 */
// clang-format off
/* Leaves the CPU in edi. */
#define RSEQ_BEGIN \
	".pushsection __rseq_cs, \"aw\"\n" \
	".balign 32\n" \
	"9:	.long 0, 0\n" \
	"	.quad 1f, 2f - 1f, 8f\n" \
	".popsection\n" \
	"	leaq 9b(%%rip), %%rdi\n" \
	"	movq %%rdi, %%fs:8(%[rseq])\n" \
	"1:	movl %%fs:4(%[rseq]), %%edi\n"

/* The time goes straight from its register: by way of a vector it costs 1 ns more. */
#define RSEQ_COPY_SLOTS \
	"	movq %[header], %%rax\n" \
	"	movq %%rax, (%%rdi)\n" \
	"	movq %[ticks], 8(%%rdi)\n" \
	"	xorl %%ecx, %%ecx\n" \
	"3:	movq (%%rsi, %%rcx), %%rax\n" /* one word even if there are no slots */ \
	"	movq %%rax, 16(%%rdi, %%rcx)\n" \
	"	addl $8, %%ecx\n" \
	"	cmpq %[slots_size], %%rcx\n" \
	"	jb 3b\n"

/* Copies exactly, since a piece may end at the last byte of a mapping. */
#define RSEQ_COPY_PIECES                                                                      \
	"	addq %[slots_size], %%rdi\n" \
	"	addq $16, %%rdi\n"                                       \
	"4:	movq (%[pieces]), %%rsi\n"                                                    \
	"	movq 8(%[pieces]), %%rcx\n"                                                   \
	"	cmpq $8, %%rcx\n"                                                             \
	"	jb 42f\n"                                                                     \
	"	cmpq $256, %%rcx\n"                                                           \
	"	jb 41f\n"                                                                     \
	"	rep movsb\n"                                                                  \
	"	jmp 44f\n"                                                                    \
	"40:	movq (%%rsi), %%rax\n"                                                        \
	"	movq %%rax, (%%rdi)\n"                                                        \
	"	addq $8, %%rsi\n"                                                             \
	"	addq $8, %%rdi\n"                                                             \
	"	subq $8, %%rcx\n"                                                             \
	"41:	cmpq $8, %%rcx\n"                                                             \
	"	ja 40b\n"                                                                     \
	"	movq -8(%%rsi, %%rcx), %%rax\n" /* the last word overlaps the one before */   \
	"	movq %%rax, -8(%%rdi, %%rcx)\n"                                               \
	"	addq %%rcx, %%rdi\n"                                                          \
	"	jmp 44f\n"                                                                    \
	"43:	movzbl (%%rsi), %%eax\n"                                                      \
	"	movb %%al, (%%rdi)\n"                                                         \
	"	incq %%rsi\n"                                                                 \
	"	incq %%rdi\n"                                                                 \
	"42:	subq $1, %%rcx\n"                                                             \
	"	jae 43b\n"                                                                    \
	"44:	addq $16, %[pieces]\n"                                                        \
	"	cmpq %[pieces_end], %[pieces]\n"                                              \
	"	jb 4b\n"

/*
 * The store is a release on x86-64; it pairs with the acquire in ring_reader_head(). The descriptor
 * is cleared on both ways out, or the kernel would read it after a dlclose.
 */
#define RSEQ_COMMIT \
	"	movq %[new_head], (%[ring])\n" \
	"2:	movq $0, %%fs:8(%[rseq])\n" \
	".pushsection __rseq_failure, \"ax\"\n" \
	"	.byte 0x0f, 0xb9, 0x3d\n" /* makes the signature part of an instruction */ \
	"	.long 0x53053053\n" \
	"8:	stc\n" \
	"	jmp 2b\n" \
	".popsection\n"
// clang-format on

#define RSEQ_LIST(...) __VA_ARGS__

#define RSEQ_INPUTS(area, draft, time)                                              \
	[rseq] "r"(area), [ticks] "r"(time), [header] "rm"((draft)->shape->header), \
		[slots_size] "rm"((draft)->shape->slots_size)

/*
 * True if it committed. `find_place` sets or is given [ring] and [new_head]. Its operands come in
 * parentheses.
 */
#define RSEQ_RUN(area, draft, time, find_place, outputs, inputs)                                   \
	({                                                                                         \
		const void *slots_ = (draft)->slots, *pieces_ = (draft)->pieces;                   \
		bool gave_up_;                                                                     \
		if (pieces_ == (draft)->pieces_end)                                                \
			__asm__ volatile(RSEQ_BEGIN find_place RSEQ_COPY_SLOTS RSEQ_COMMIT         \
					 : "=@ccc"(gave_up_), RSEQ_LIST outputs                    \
					 : "S"(slots_), RSEQ_INPUTS(area, draft, time),            \
					   RSEQ_LIST inputs                                        \
					 : "rax", "rdi", "memory");                                \
		else                                                                               \
			__asm__ volatile(                                                          \
				RSEQ_BEGIN find_place RSEQ_COPY_SLOTS RSEQ_COPY_PIECES RSEQ_COMMIT \
				: "=@ccc"(gave_up_), "+&S"(slots_), [pieces] "+&r"(pieces_),       \
				  RSEQ_LIST outputs                                                \
				: [pieces_end] "rm"((draft)->pieces_end),                          \
				  RSEQ_INPUTS(area, draft, time), RSEQ_LIST inputs                 \
				: "rax", "rdi", "memory");                                         \
		!gave_up_;                                                                         \
	})

/** Write the record at `to` and move the head, if the thread and the head are still there. */
static ALWAYS_INLINE bool rseq_commit(ptrdiff_t area, uint32_t cpu, struct ring *ring,
				      uint64_t head, uint64_t new_head, void *to,
				      const struct draft *draft, uint64_t time)
{
	return RSEQ_RUN(
		area, draft, time,
		"cmpl %[cpu], %%edi\n"
		"jne 8f\n"
		"cmpq %[head], (%[ring])\n"
		"jne 8f\n"
		"movq %%rcx, %%rdi\n",
		("+&c"(to)),
		([cpu] "rm"(cpu), [ring] "r"(ring), [head] "r"(head), [new_head] "r"(new_head)));
}

#else

#define rseq_area_offset() 0
#define rseq_cpu(area) UINT32_MAX
#define rseq_commit(area, cpu, ring, head, new_head, to, draft, time) \
	((void)(area), (void)(cpu), (void)(to), (void)(draft), (void)(time), false)

#endif
