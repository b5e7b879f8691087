/* Reads the kernel's memory, the process's memory and a probe's arguments for generated code. */
#pragma once

#include "record/dlang/bpf/workspace.h"

RUNTIME int read_number(struct workspace *work, uint64_t *to, uint64_t address, uint64_t size)
{
	if (!work || !to || size > sizeof(*to))
		return 0;
	*to = 0;
	if (bpf_probe_read_kernel(to, size, (const void *)address))
		return fail(work, FAULT_BAD_ADDRESS, address);
	return 0;
}

/** Scripts may write only to what copyin() and alloca() gave them. */
RUNTIME int write_number(struct workspace *work, const uint64_t *from, uint64_t address,
			 uint64_t size)
{
	if (!work || size > sizeof(*from))
		return 0;
	uint64_t offset = address - work->scratch_address;
	barrier_var(offset);
	if (offset > SCRATCH_SIZE || offset + size > work->scratch_used)
		return fail(work, FAULT_BAD_ADDRESS, address);
	bpf_probe_read_kernel(work->scratch + offset, size, from);
	return 0;
}

RUNTIME int read_string(struct workspace *work, struct string *to, uint64_t address, uint64_t size)
{
	if (!work || !to || size > sizeof(*to))
		return 0;
	if (bpf_probe_read_kernel_str(to, size, (const void *)address) < 0)
		return fail(work, FAULT_BAD_ADDRESS, address);
	return 0;
}

/** Up to `length` characters. */
RUNTIME int copy_in_string(struct workspace *work, struct string *to, uint64_t address,
			   uint64_t length)
{
	if (!work || !to)
		return 0;
	uint64_t longest = constants.strsize - 1;
	length = length < longest ? length : longest;
	barrier_var(length);
	length &= STRSIZE_LIMIT - 1;
	const void *from = (const void *)address;
	if (work->is_other_thread)
		return fail(work, FAULT_BAD_ADDRESS, address);
	if (bpf_probe_read_user_str(to, length + 1, from) >= 0)
		return 0;
	// That reads one character more, which may lie past the end of a mapping.
	to->bytes[length] = '\0';
	return bpf_probe_read_user(to, length, from) ? fail(work, FAULT_BAD_ADDRESS, address) : 0;
}

/** A copy in scratch memory or, without `is_copy`, zeros. A NUL follows it, for stringof. */
RUNTIME int copy_in(struct workspace *work, uint64_t *result, uint64_t address, uint64_t size,
		    uint32_t is_copy)
{
	if (!work || !result)
		return 0;
	uint64_t offset = work->scratch_used;
	barrier_var(offset);
	if (size >= SCRATCH_SIZE || offset >= SCRATCH_SIZE || offset + size >= SCRATCH_SIZE)
		return fail(work, FAULT_NO_SCRATCH, 0);
	work->scratch_used = offset + RECORD_STEP(size + 1);
	*result = work->scratch_address + offset;
	uint8_t *to = work->scratch + offset;
	to[size] = '\0';
	// A read that fails leaves zeros.
	bool has_failed = bpf_probe_read_user(to, size, is_copy ? (const void *)address : NULL);
	if (is_copy && (has_failed || work->is_other_thread))
		return fail(work, FAULT_BAD_ADDRESS, address);
	return 0;
}

/* The kernel's struct mmsghdr, and the most of them that one call takes. */
#define MESSAGE_HEADER_SIZE 64
#define MESSAGE_LENGTH_OFFSET 56
#define MESSAGE_LIMIT 1024

struct message_sum {
	uint64_t next_length, bytes;
	bool has_failed;
};

static long add_message_length(uint32_t index, struct message_sum *sum)
{
	uint32_t length = 0;
	sum->has_failed = bpf_probe_read_user(&length, sizeof(length), (void *)sum->next_length);
	sum->next_length += MESSAGE_HEADER_SIZE;
	sum->bytes += length;
	return sum->has_failed;
}

RUNTIME int sum_message_lengths(struct workspace *work, uint64_t *result, uint64_t address,
				uint64_t count)
{
	if (!work || !result)
		return 0;
	struct message_sum sum = { .next_length = address + MESSAGE_LENGTH_OFFSET };
	bpf_loop(count < MESSAGE_LIMIT ? count : MESSAGE_LIMIT, add_message_length, &sum, 0);
	*result = sum.bytes;
	return sum.has_failed || work->is_other_thread ? fail(work, FAULT_BAD_ADDRESS, address) : 0;
}

static __always_inline uint64_t context_word(const struct workspace *work, uint16_t offset)
{
	uint64_t word = 0;
	bpf_probe_read_kernel(&word, sizeof(word), (const void *)(work->context + offset));
	return word;
}

RUNTIME int read_argument(struct workspace *work, uint64_t *to, const struct argument_place *place)
{
	if (!work || !to || !place)
		return 0;
	uint64_t value = context_word(work, place->base), size = place->size;
	if (size > sizeof(value))
		return 0;
	switch (place->kind) {
	case ARGUMENT_CONSTANT:
		*to = place->number;
		return 0;
	case ARGUMENT_IN_CONTEXT:
		break;
	case ARGUMENT_IN_MEMORY: {
		uint64_t address =
			value + context_word(work, place->index) * place->scale + place->number;
		if (bpf_probe_read_user(to, size, (const void *)address))
			return fail(work, FAULT_BAD_ADDRESS, address);
		value = *to;
		break;
	}
	case ARGUMENT_ARRAY:
		*to = work->context + place->base;
		return 0;
	case ARGUMENT_PIECE:
		*to = work->context + (uint16_t)value;
		return 0;
	case ARGUMENT_RELATIVE_PIECE:
		*to = work->context + place->base + sizeof(uint32_t) + (uint16_t)value;
		return 0;
	default:
		return fail(work, FAULT_ILLEGAL_OPERATION, 0);
	}
	uint32_t spare_bits = (64 - 8 * size) & 63;
	value <<= spare_bits;
	*to = place->is_signed ? (uint64_t)((int64_t)value >> spare_bits) : value >> spare_bits;
	return 0;
}
