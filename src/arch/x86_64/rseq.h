/*
 * The restartable sequences of x86-64. arch/rseq.h says what they are for.
 *
 * A sequence is put together from these parts:
 *
 *     RSEQ_BEGIN        arms the sequence, and reads the CPU's number
 *     (find the place)  points rdi at where the record goes, or gives up by jumping to 8
 *     RSEQ_COPY_SLOTS   copies the header and the fixed-size fields
 *     RSEQ_COPY_PIECES  copies the strings and sequences, if there are any
 *     RSEQ_COMMIT       moves the head, and disarms the sequence
 *
 * Label 1 is the start of the critical section, 2 its end, and 8 the abort handler. The result is
 * the carry flag: the handler sets it, and the addition that commits clears it.
 *
 * The thread's `struct rseq` is at %fs:[area], with `cpu_id` 4 bytes in and `rseq_cs` 8 bytes in.
 */
#pragma once

/* glibc 2.35 and later register an area for every thread. */
extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned int __rseq_size __attribute__((weak));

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
#define RSEQ_BEGIN \
	/* Describe the sequence to the kernel, in a `struct rseq_cs`: version and flags, */ \
	/* then start_ip, post_commit_offset and abort_ip. */ \
	".pushsection __rseq_cs, \"aw\"\n" \
	".balign 32\n" \
	"9:	.long 0, 0\n" \
	"	.quad 1f, 2f - 1f, 8f\n" \
	".popsection\n" \
	/* Arm it, by storing that descriptor's address in the thread's `rseq_cs`. */ \
	"	leaq 9b(%%rip), %%rdi\n" \
	"	movq %[area], %%rax\n" \
	"	movq %%rdi, %%fs:8(%%rax)\n" \
	/* The critical section starts. No other thread runs on this CPU until it ends, or */ \
	/* else the kernel aborts it. Read the CPU's number into edi. */ \
	"1:	movl %%fs:4(%%rax), %%edi\n"

/* On entry rdi points to the record's place, and rsi to its slots. */
#define RSEQ_COPY_SLOTS \
	/* The recorder has read the lines ahead, so ask for them back before they are needed. */ \
	"	prefetchw 512(%%rdi)\n" \
	/* Store `struct record`: the size and class, and then the time. The time goes straight */ \
	/* from its register, since by way of a vector register it costs 1 ns more. */ \
	"	movq %[header], %%rax\n" \
	"	movq %%rax, (%%rdi)\n" \
	"	movq %[time], 8(%%rdi)\n" \
	/* Copy the slots after it, a word at a time, with rcx as the offset. This copies at */ \
	/* least one word, and may overshoot; a sub-buffer keeps room for that at its end. */ \
	"	xorl %%ecx, %%ecx\n" \
	"3:	movq (%%rsi, %%rcx), %%rax\n" \
	"	movq %%rax, 16(%%rdi, %%rcx)\n" \
	"	addl $8, %%ecx\n" \
	"	cmpq %[slots_size], %%rcx\n" \
	"	jb 3b\n"

/* This reads no byte too many, since a piece may end at the last byte of a mapping. */
#define RSEQ_COPY_PIECES \
	/* Move rdi past the header and the slots. */ \
	"	addq %[slots_size], %%rdi\n" \
	"	addq $16, %%rdi\n" \
	/* For each piece, load its address into rsi and its size into rcx. */ \
	"4:	movq (%[pieces]), %%rsi\n" \
	"	movq 8(%[pieces]), %%rcx\n" \
	/* Choose by the size: under 8 goes by bytes (42), and under 256 by words (41). */ \
	"	cmpq $8, %%rcx\n" \
	"	jb 42f\n" \
	"	cmpq $256, %%rcx\n" \
	"	jb 41f\n" \
	/* A long piece is worth the time that the string instruction takes to start. */ \
	"	rep movsb\n" \
	"	jmp 44f\n" \
	/* By words: copy one while more than 8 bytes are left. */ \
	"40:	movq (%%rsi), %%rax\n" \
	"	movq %%rax, (%%rdi)\n" \
	"	addq $8, %%rsi\n" \
	"	addq $8, %%rdi\n" \
	"	subq $8, %%rcx\n" \
	"41:	cmpq $8, %%rcx\n" \
	"	ja 40b\n" \
	/* Then copy the piece's last 8 bytes, which may overlap the word before. */ \
	"	movq -8(%%rsi, %%rcx), %%rax\n" \
	"	movq %%rax, -8(%%rdi, %%rcx)\n" \
	"	addq %%rcx, %%rdi\n" \
	"	jmp 44f\n" \
	/* By bytes: copy one until counting rcx down borrows. */ \
	"43:	movzbl (%%rsi), %%eax\n" \
	"	movb %%al, (%%rdi)\n" \
	"	incq %%rsi\n" \
	"	incq %%rdi\n" \
	"42:	subq $1, %%rcx\n" \
	"	jae 43b\n" \
	/* Go on to the next piece, if there is one. */ \
	"44:	addq $16, %[pieces]\n" \
	"	cmpq %[pieces_end], %[pieces]\n" \
	"	jb 4b\n"

#define RSEQ_COMMIT \
	/* Commit: the section's last instruction moves the head. Any store is a release */ \
	/* on x86-64, and this one pairs with the acquire in ring_reader_head(). */ \
	"	movq %[step], %%rax\n" \
	"	addq %%rax, (%[ring])\n" \
	/* Disarm, on both ways out, or the kernel could read the descriptor after a dlclose(). */ \
	"2:	movq %[area], %%rax\n" \
	"	movq $0, %%fs:8(%%rax)\n" \
	/* The abort handler must lie outside the section, just after the signature that glibc */ \
	/* registered. The first three bytes make that the operand of an instruction, `ud1`. */ \
	".pushsection __rseq_failure, \"ax\"\n" \
	"	.byte 0x0f, 0xb9, 0x3d\n" \
	"	.long 0x53053053\n" \
	/* Report failure in the carry flag. It is for the caller to try again. */ \
	"8:	stc\n" \
	"	jmp 2b\n" \
	".popsection\n"
// clang-format on

#define RSEQ_LIST(...) __VA_ARGS__

#define RSEQ_INPUTS(offset, parts, now)                                                \
	[area] "m"(*(offset)), [time] "r"(now), [header] "rm"((parts)->shape->header), \
		[slots_size] "rm"((parts)->shape->slots_size)

/*
 * Run a sequence, and give true if it committed. `find_place` is assembly whose operands are
 * `outputs` and `inputs`, each a list in parentheses. They include [ring] and [step], and an
 * output in rcx, which the copies overwrite.
 */
#define RSEQ_RUN(area, parts, time, find_place, outputs, inputs)                                   \
	({                                                                                         \
		const void *slots_ = (parts)->slots, *pieces_ = (parts)->pieces;                   \
		bool gave_up_;                                                                     \
		if (pieces_ == (parts)->pieces_end)                                                \
			__asm__ volatile(RSEQ_BEGIN find_place RSEQ_COPY_SLOTS RSEQ_COMMIT         \
					 : "=@ccc"(gave_up_), RSEQ_LIST outputs                    \
					 : "S"(slots_), RSEQ_INPUTS(area, parts, time),            \
					   RSEQ_LIST inputs                                        \
					 : "rax", "rdi", "memory");                                \
		else                                                                               \
			__asm__ volatile(                                                          \
				RSEQ_BEGIN find_place RSEQ_COPY_SLOTS RSEQ_COPY_PIECES RSEQ_COMMIT \
				: "=@ccc"(gave_up_), "+&S"(slots_), [pieces] "+&r"(pieces_),       \
				  RSEQ_LIST outputs                                                \
				: [pieces_end] "rm"((parts)->pieces_end),                          \
				  RSEQ_INPUTS(area, parts, time), RSEQ_LIST inputs                 \
				: "rax", "rdi", "memory");                                         \
		!gave_up_;                                                                         \
	})

static ALWAYS_INLINE bool rseq_commit(const ptrdiff_t *area, uint32_t cpu, struct ring *ring,
				      uint64_t head, uint64_t new_head, void *to,
				      const struct record_parts *parts, uint64_t time)
{
	return RSEQ_RUN(
		area, parts, time,
		// Give up if the thread has moved since the caller chose the ring.
		"cmpl %[cpu], %%edi\n"
		"jne 8f\n"
		// Give up if another thread, or a signal handler, has written since then.
		"cmpq %[head], (%[ring])\n"
		"jne 8f\n"
		// So the place that the caller worked out is still right.
		"movq %%rcx, %%rdi\n",
		("+&c"(to)),
		([cpu] "rm"(cpu), [ring] "r"(ring), [head] "r"(head), [step] "r"(new_head - head)));
}

#define RSEQ_MEMBER(member) [member] "i"(offsetof(struct rseq_rings, member))

/* It is all in assembly so that it fits in the registers that a function need not save. */
static ALWAYS_INLINE bool rseq_append(const struct rseq_rings *rings, const ptrdiff_t *area,
				      const uint64_t *epoch, const struct record_parts *parts,
				      uint64_t time)
{
	ptrdiff_t mark = rings->mark;
	uint64_t head_then_seal;
	struct ring *ring;
	bool is_written =
		RSEQ_RUN(area, parts, time,
			 // rcx points to `rings`. Give up if this CPU has no ring. A thread that
			 // is not registered has a negative number, and so gives up too.
			 "cmpl %c[count](%%rcx), %%edi\n"
			 "jae 8f\n"
			 // ring = &rings[cpu]. Load its head.
			 "movq %%rdi, %[ring]\n"
			 "shlq %[ring_shift], %[ring]\n"
			 "addq %c[rings](%%rcx), %[ring]\n"
			 "movq (%[ring]), %[head]\n"
			 // Give up if the record would not fit in the rest of the sub-buffer.
			 "movq %c[subbuf_mask](%%rcx), %%rax\n"
			 "andq %[head], %%rax\n"
			 "addq %[step], %%rax\n"
			 "cmpq %c[usable_size](%%rcx), %%rax\n"
			 "ja 8f\n"
			 // The record's place is origin + head.
			 "movq %%fs:%c[origin](%[mark]), %%rax\n"
			 "leaq (%%rax, %[head]), %%rdi\n"
			 // Give up unless the seal is (ring + origin) * salt + epoch + head. If it
			 // is, the last record is the thread's own, and this sub-buffer is open.
			 "addq %[ring], %%rax\n"
			 "imulq %c[salt](%%rcx), %%rax\n"
			 "addq %[epoch], %[head]\n"
			 "addq %%rax, %[head]\n"
			 "cmpq %[head], %%fs:(%[mark])\n"
			 "jne 8f\n"
			 // The seal, now in the head's register, goes on by the step as that will.
			 "addq %[step], %[head]\n",
			 ("+&c"(rings), [head] "=&r"(head_then_seal), [ring] "=&r"(ring)),
			 ([mark] "r"(mark), [step] "rm"(parts->shape->step), [epoch] "m"(*epoch),
			  [origin] "i"(offsetof(struct ring_mark, origin)),
			  [ring_shift] "i"(RSEQ_RING_SHIFT), RSEQ_MEMBER(count), RSEQ_MEMBER(rings),
			  RSEQ_MEMBER(subbuf_mask), RSEQ_MEMBER(usable_size), RSEQ_MEMBER(salt)));
	if (unlikely(!is_written))
		return false;
	// If another record comes before this store, the mark is stale, which only costs the
	// next record an announcement.
	__asm__ volatile("movq %0, %%fs:(%1)" : : "r"(head_then_seal), "r"(mark) : "memory");
	return true;
}
