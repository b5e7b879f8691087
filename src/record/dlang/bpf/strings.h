/*
 * Strings end with a NUL, and nothing is written past it, so one that is put into a zeroed key
 * leaves the key's padding alone. What a loop finds is kept in work->cursor, where the verifier
 * does not try to follow it.
 */
#pragma once

#include "record/dlang/bpf/workspace.h"

#define NOT_FOUND UINT32_MAX

struct scan {
	struct workspace *work;
	const struct string *text;
	struct string *other;
	uint32_t start, other_start;
	uint32_t letter_case;
	uint64_t number;
};

static __always_inline uint64_t within_string(uint64_t index)
{
	barrier_var(index);
	return index & (STRSIZE_LIMIT - 1);
}

static __always_inline uint8_t byte_at(const struct string *text, uint64_t index)
{
	return text->bytes[within_string(index)];
}

static __always_inline void put_byte(struct string *text, uint64_t index, char byte)
{
	text->bytes[within_string(index)] = byte;
}

static long stop_at_end(uint32_t index, struct scan *scan)
{
	return !byte_at(scan->text, index);
}

RUNTIME uint32_t string_length(const struct string *text)
{
	return text ? bpf_loop(STRSIZE_LIMIT, stop_at_end, &(struct scan){ .text = text }, 0) - 1
		    : 0;
}

/** 0 past its end. */
RUNTIME int64_t string_character(const struct string *text, uint64_t index)
{
	return text && index < string_length(text) ? (int8_t)byte_at(text, index) : 0;
}

static long stop_at_difference(uint32_t index, struct scan *scan)
{
	uint8_t byte = byte_at(scan->text, index);
	return !byte || byte != byte_at(scan->other, index);
}

RUNTIME int64_t string_compare(const struct string *left, struct string *right)
{
	if (!left || !right)
		return 0;
	struct scan scan = { .text = left, .other = right };
	uint32_t index = bpf_loop(STRSIZE_LIMIT, stop_at_difference, &scan, 0) - 1;
	return (int64_t)byte_at(left, index) - byte_at(right, index);
}

static long copy_byte(uint32_t index, struct scan *scan)
{
	uint8_t byte = byte_at(scan->text, scan->start + index);
	if (scan->letter_case && (uint8_t)(byte - scan->letter_case) < 26)
		byte ^= 'a' ^ 'A';
	put_byte(scan->other, scan->other_start + index, byte);
	put_byte(scan->other, scan->other_start + index + !!byte, '\0');
	return !byte;
}

/** Put up to `length` characters at index `at`, as far as strsize allows. */
RUNTIME int string_put(struct string *to, uint32_t at, const struct string *from, uint32_t start,
		       uint32_t length)
{
	uint32_t room = constants.strsize - 1 - at;
	if (!to || !from || at >= constants.strsize)
		return 0;
	put_byte(to, at, '\0');
	struct scan scan = { .text = from, .other = to, .start = start, .other_start = at };
	bpf_loop(length < room ? length : room, copy_byte, &scan, 0);
	return 0;
}

static __always_inline int string_append(struct string *to, const struct string *from)
{
	return string_put(to, string_length(to), from, 0, STRSIZE_LIMIT);
}

RUNTIME int string_join(struct string *to, const struct string *left, const struct string *right)
{
	string_put(to, 0, left, 0, STRSIZE_LIMIT);
	return string_append(to, right);
}

static __always_inline int change_case(struct string *to, const struct string *from, char first)
{
	if (to && from)
		bpf_loop(STRSIZE_LIMIT, copy_byte,
			 &(struct scan){ .text = from, .other = to, .letter_case = first }, 0);
	return 0;
}

RUNTIME int string_upper(struct string *to, const struct string *from)
{
	return change_case(to, from, 'a');
}

RUNTIME int string_lower(struct string *to, const struct string *from)
{
	return change_case(to, from, 'A');
}

/** A negative start or length counts from the end. */
RUNTIME int string_part(struct string *to, const struct string *from, int64_t start, int64_t length)
{
	int64_t whole = string_length(from);
	start += start < 0 ? whole : 0;
	int64_t end =
		length < 0 ? whole + length : start + (length < whole * 2 ? length : whole * 2);
	start = start < 0 ? 0 : start;
	end = end < whole ? end : whole;
	return string_put(to, 0, from, start, end > start ? end - start : 0);
}

static long stop_at_mismatch(uint32_t index, struct scan *scan)
{
	uint8_t wanted = byte_at(scan->other, index);
	return !wanted || wanted != byte_at(scan->text, scan->start + index);
}

RUNTIME int string_has_at(const struct string *text, uint32_t start, struct string *part)
{
	if (!text || !part)
		return false;
	struct scan scan = { .text = text, .other = part, .start = start };
	return !byte_at(part, bpf_loop(STRSIZE_LIMIT, stop_at_mismatch, &scan, 0) - 1);
}

/* `number` is 1 to go on to the last. */
static long try_start(uint32_t index, struct scan *scan)
{
	if (!string_has_at(scan->text, index, scan->other))
		return 0;
	scan->work->cursor = index;
	return !scan->number;
}

/** The index, or -1. */
RUNTIME int64_t string_find(struct workspace *work, const struct string *text, struct string *part,
			    uint32_t wants_last)
{
	if (!work || !text || !part)
		return -1;
	work->cursor = NOT_FOUND;
	struct scan scan = { .work = work, .text = text, .other = part, .number = wants_last };
	bpf_loop(string_length(text) + 1, try_start, &scan, 0);
	return (int32_t)work->cursor;
}

static long stop_at_byte(uint32_t index, struct scan *scan)
{
	uint8_t byte = byte_at(scan->text, index);
	return !byte || byte == scan->number;
}

RUNTIME int string_has_byte(const struct string *text, uint32_t byte)
{
	struct scan scan = { .text = text, .number = byte };
	return text && byte_at(text, bpf_loop(STRSIZE_LIMIT, stop_at_byte, &scan, 0) - 1);
}

/* `number` is 1 to go over the bytes of `other`, and 0 for all else. */
static long stop_after_span(uint32_t index, struct scan *scan)
{
	uint8_t byte = byte_at(scan->text, scan->start + index);
	return !byte || (uint32_t)string_has_byte(scan->other, byte) != scan->number;
}

RUNTIME uint32_t span_end(const struct string *text, uint32_t start, struct string *set,
			  uint32_t is_inside)
{
	struct scan scan = { .text = text, .other = set, .start = start, .number = is_inside };
	return text && set ? start + bpf_loop(STRSIZE_LIMIT, stop_after_span, &scan, 0) - 1 : 0;
}

RUNTIME int string_token(struct workspace *work, struct string *to, const struct string *text,
			 struct string *separators)
{
	if (!work || !text)
		return 0;
	uint32_t start = span_end(text, text->bytes[0] ? work->next_token : 0, separators, true);
	work->next_token = span_end(text, start, separators, false);
	return string_put(to, 0, text, start, work->next_token - start);
}

/* `number` is 1 to go back over slashes, and 0 for all else. */
static long step_back(uint32_t index, struct scan *scan)
{
	if ((byte_at(scan->text, scan->work->cursor - 1) == '/') != scan->number)
		return 1;
	scan->work->cursor--;
	return 0;
}

static __always_inline uint32_t skip_back(struct workspace *work, const struct string *path,
					  uint32_t end, bool over_slashes)
{
	work->cursor = end;
	bpf_loop(end, step_back,
		 &(struct scan){ .work = work, .text = path, .number = over_slashes }, 0);
	return work->cursor;
}

static __always_inline int put_letter(struct string *to, char letter)
{
	to->bytes[0] = letter;
	to->bytes[1] = '\0';
	return 0;
}

/** As basename(3) or, with `wants_folder`, dirname(3). */
RUNTIME int path_part(struct workspace *work, struct string *to, const struct string *path,
		      uint32_t wants_folder)
{
	if (!work || !to || !path)
		return 0;
	uint32_t end = skip_back(work, path, string_length(path), true);
	uint32_t start = skip_back(work, path, end, false);
	if (wants_folder) {
		end = skip_back(work, path, start, true);
		start = 0;
	}
	return end ? string_put(to, 0, path, start, end - start)
		   : put_letter(to, path->bytes[0] == '/' ? '/' : '.');
}

RUNTIME int append_number(struct string *to, int64_t number)
{
	if (!to)
		return 0;
	uint32_t at = string_length(to);
	uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
	if (number < 0)
		put_byte(to, at++, '-');
	// Counted, since the verifier does not follow a division.
	uint64_t power = 1000000000000000000;
#pragma nounroll
	for (int digits = 19; digits; digits--, power /= 10) {
		barrier_var(power);
		uint64_t leading = magnitude / power;
		barrier_var(leading);
		put_byte(to, at, '0' + leading % 10);
		// Without a branch, which would double the verifier's work for each digit.
		at += -leading >> 63;
	}
	put_byte(to, at + !magnitude, '\0');
	return 0;
}

RUNTIME int string_of_number(struct string *to, int64_t number)
{
	if (to)
		to->bytes[0] = '\0';
	return append_number(to, number);
}
