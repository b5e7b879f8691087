/* What BPF programs need to know of x86-64. See arch/bpf.h. */
#pragma once

/* These have only the members that we read. libbpf finds their real offsets. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
	unsigned long di, si, dx, r10, r8, r9;
	unsigned long bx, cx, bp;
	unsigned long ax, orig_ax, ip, sp, flags;
};

struct thread_info {
	uint32_t status;
	uint32_t cpu;
};

struct thread_struct {
	unsigned long fsbase;
};

#pragma clang attribute pop

#define TS_COMPAT 0x0002

#define FLAG_CARRY 0
#define FLAG_PARITY 2
#define FLAG_ZERO 6
#define FLAG_SIGN 7
#define FLAG_OVERFLOW 11

enum syscall_number {
	NR_MMAP = 9,
	NR_RT_SIGRETURN = 15,
	NR_CLONE = 56,
	NR_FORK = 57,
	NR_VFORK = 58,
	NR_EXECVE = 59,
	NR_IO_SUBMIT = 209,
	NR_EXECVEAT = 322,
	NR_CLONE3 = 435,
};

/** Whether a task is in a call through the 32-bit interface, whose numbers mean other calls. */
#define IS_IN_COMPAT_SYSCALL(task) ((task)->thread_info.status & TS_COMPAT)

/** The address of a task's thread-local storage. */
#define THREAD_POINTER(task) ((task)->thread.fsbase)

/** The address of the instruction that a kprobe is on. Its breakpoint has been stepped over. */
#define KPROBE_ADDRESS(regs) ((regs)->ip - 1)

/** A list of the first six arguments of the function that is being entered. */
#define FUNCTION_ARGUMENTS(regs) \
	(regs)->di, (regs)->si, (regs)->dx, (regs)->cx, (regs)->r8, (regs)->r9

/** The number of the system call that is returning. rt_sigreturn wipes its own. */
static __always_inline int returning_syscall(const struct pt_regs *regs)
{
	int number = regs->orig_ax;
	return number == -1 ? NR_RT_SIGRETURN : number;
}

/** Store a byte that no CPU sees before our earlier stores. BPF has no instruction for that. */
static __always_inline void store_release(uint8_t *byte, uint8_t value)
{
	barrier();
	*(volatile uint8_t *)byte = value;
}

/** Read the first arguments of a 64-bit system call, at its entry or its exit. */
static __always_inline void read_first_arguments(uint64_t *arguments, const struct pt_regs *regs,
						 uint32_t count)
{
	if (count > 0)
		arguments[0] = regs->di;
	if (count > 1)
		arguments[1] = regs->si;
	if (count > 2)
		arguments[2] = regs->dx;
	if (count > 3)
		arguments[3] = regs->r10;
	if (count > 4)
		arguments[4] = regs->r8;
	if (count > 5)
		arguments[5] = regs->r9;
}

/** Read all six arguments of any system call. */
static __always_inline void read_syscall_arguments(uint64_t *arguments, const struct pt_regs *regs,
						   bool is_compat)
{
	read_first_arguments(arguments, regs, 6);
	barrier();
	if (is_compat) {
		arguments[0] = (uint32_t)regs->bx;
		arguments[1] = (uint32_t)regs->cx;
		arguments[2] = (uint32_t)regs->dx;
		arguments[3] = (uint32_t)regs->si;
		arguments[4] = (uint32_t)regs->di;
		arguments[5] = (uint32_t)regs->bp;
	}
}

/** Whether a jump with this condition, as instruction_decode() gives it, is about to be taken. */
static __always_inline bool is_jump_taken(uint8_t condition, const struct pt_regs *regs)
{
	uint64_t flags = regs->flags;
	uint32_t carry = flags >> FLAG_CARRY & 1, zero = flags >> FLAG_ZERO & 1;
	uint32_t sign = flags >> FLAG_SIGN & 1, overflow = flags >> FLAG_OVERFLOW & 1;
	// Bit n tells whether condition 2n holds. Condition 2n + 1 is its opposite.
	uint32_t truths = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
			  (flags >> FLAG_PARITY & 1) << 5 | (sign ^ overflow) << 6 |
			  ((sign ^ overflow) | zero) << 7 | 1 << CONDITION_ALWAYS / 2;
	return (truths >> (condition / 2 & 15) ^ condition) & 1;
}
