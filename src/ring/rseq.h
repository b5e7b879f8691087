/*
 * Committing a record with a restartable sequence. If the thread is preempted, moved or signalled
 * before the one store that moves the head, the kernel abandons the sequence. So a ring needs no
 * lock or atomic instruction, and never holds half a record.
 */
#pragma once

#include "base/compiler.h"
#include "ring/layout.h"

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

// clang-format off
#define RSEQ_BEGIN                                                                            \
	".pushsection __rseq_cs, \"aw\"\n"                                                    \
	".balign 32\n"                                                                        \
	"9:	.long 0, 0\n"                                                                 \
	"	.quad 1f, 2f - 1f, 8f\n"                                                      \
	".popsection\n"                                                                       \
	".pushsection __rseq_failure, \"ax\"\n"                                               \
	"	.byte 0x0f, 0xb9, 0x3d\n" /* makes the signature part of an instruction */    \
	"	.long 0x53053053\n"                                                           \
	"8:	movq $0, %%fs:8(%[area])\n"                                                   \
	"	jmp %l[abandoned]\n"                                                          \
	".popsection\n"                                                                       \
	"	leaq 9b(%%rip), %%rax\n"                                                      \
	"	movq %%rax, %%fs:8(%[area])\n"                                                \
	"1:	cmpl %[cpu], %%fs:4(%[area])\n"                                               \
	"	jne 8b\n"                                                                     \
	"	cmpq %[head], (%[ring])\n"                                                    \
	"	jne 8b\n"                                                                     \
	"	movq %[header], %%rax\n"                                                      \
	"	movq %%rax, (%[to])\n"                                                        \
	"	movq %[time], 8(%[to])\n"                                                     \
	"	xorl %%ecx, %%ecx\n"                                                          \
	"3:	movq (%[slots], %%rcx), %%rax\n" /* one word even if there are no slots */    \
	"	movq %%rax, 16(%[to], %%rcx)\n"                                               \
	"	addl $8, %%ecx\n"                                                             \
	"	cmpq %[slots_size], %%rcx\n"                                                  \
	"	jb 3b\n"

/* Copies exactly, since a piece may end at the last byte of a mapping. */
#define RSEQ_COPY_PIECES                                                                      \
	"	movq %[slots_size], %%rdi\n"                                                  \
	"	leaq 16(%[to], %%rdi), %%rdi\n"                                               \
	"	movq %[pieces], %%rdx\n"                                                      \
	"4:	movq (%%rdx), %%rsi\n"                                                        \
	"	movq 8(%%rdx), %%rcx\n"                                                       \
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
	"44:	addq $16, %%rdx\n"                                                            \
	"	cmpq %[pieces_end], %%rdx\n"                                                  \
	"	jb 4b\n"

/* The descriptor is cleared on both ways out, or the kernel would read it after a dlclose. */
#define RSEQ_COMMIT                                                                           \
	"	movq %[new_head], %%rax\n"                                                    \
	"	movq %%rax, (%[ring])\n"                                                      \
	"2:	movq $0, %%fs:8(%[area])\n"

#define RSEQ_INPUTS                                                                           \
	[area] "r"(area), [cpu] "r"(cpu), [ring] "r"(ring), [head] "r"(head), [to] "r"(to),   \
	[slots] "r"(draft->slots), [slots_size] "rm"(draft->shape->slots_size),                      \
	[header] "rm"(draft->shape->header), [time] "r"(time), [new_head] "rm"(new_head)
// clang-format on

/**
 * Write the record at `to` and move the head, if this thread is still on `cpu` and the head is
 * still at `head`. The store is a release on x86-64; it pairs with the acquire in
 * ring_reader_head().
 */
static ALWAYS_INLINE bool rseq_commit(ptrdiff_t area, uint32_t cpu, struct ring *ring,
				      uint64_t head, uint64_t new_head, void *to,
				      const struct draft *draft, uint64_t time)
{
	if (draft->pieces == draft->pieces_end)
		__asm__ goto(RSEQ_BEGIN RSEQ_COMMIT
			     :
			     : RSEQ_INPUTS
			     : "rax", "rcx", "cc", "memory"
			     : abandoned);
	else
		__asm__ goto(RSEQ_BEGIN RSEQ_COPY_PIECES RSEQ_COMMIT
			     :
			     : RSEQ_INPUTS, [pieces] "rm"(draft->pieces),
			       [pieces_end] "rm"(draft->pieces_end)
			     : "rax", "rcx", "rdx", "rsi", "rdi", "cc", "memory"
			     : abandoned);
	return true;
abandoned:
	return false;
}

#else

#define rseq_area_offset() 0
#define rseq_cpu(area) UINT32_MAX
#define rseq_commit(area, cpu, ring, head, new_head, to, draft, time) \
	((void)(cpu), (void)(to), (void)(draft), (void)(time), false)

#endif
