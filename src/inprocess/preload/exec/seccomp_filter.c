#include "inprocess/preload/exec/seccomp_filter.h"

#include "arch/arch.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>

/* Jumps only go forwards, so this ends. */
bool seccomp_filter_allows(const struct sock_fprog *filter, int number)
{
	uint32_t value = 0;
	for (uint64_t at = 0; at < filter->len; at++) {
		struct sock_filter step = filter->filter[at];
		switch (step.code) {
		case BPF_LD | BPF_W | BPF_ABS:
			if (step.k == offsetof(struct seccomp_data, nr))
				value = number;
			else if (step.k == offsetof(struct seccomp_data, arch))
				value = ARCH_AUDIT;
			else
				return false;
			break;
		case BPF_ALU | BPF_AND:
			value &= step.k;
			break;
		case BPF_JMP | BPF_JA:
			at += step.k;
			break;
		case BPF_JMP | BPF_JEQ:
			at += value == step.k ? step.jt : step.jf;
			break;
		case BPF_JMP | BPF_JGT:
			at += value > step.k ? step.jt : step.jf;
			break;
		case BPF_JMP | BPF_JGE:
			at += value >= step.k ? step.jt : step.jf;
			break;
		case BPF_JMP | BPF_JSET:
			at += value & step.k ? step.jt : step.jf;
			break;
		case BPF_RET:
			return (step.k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ALLOW ||
			       (step.k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_LOG;
		default:
			return false;
		}
	}
	return false;
}
