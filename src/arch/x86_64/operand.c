/* Operands in AT&T syntax: %edi, $5, -16(%rbp), (%rax,%rdx,4), total(%rip). See arch/operand.h. */
#include "arch/operand.h"

#include "base/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Read a name such as %eax, and move `*at` past it. NO_REGISTER if we do not know it. */
static uint16_t parse_register(const char **at)
{
	static const struct {
		const char *names;
		uint16_t offset;
	} registers[] = {
		{ " rax eax ax al ", REGISTER(ax) },
		{ " ah ", REGISTER(ax) + 1 },
		{ " rbx ebx bx bl ", REGISTER(bx) },
		{ " bh ", REGISTER(bx) + 1 },
		{ " rcx ecx cx cl ", REGISTER(cx) },
		{ " ch ", REGISTER(cx) + 1 },
		{ " rdx edx dx dl ", REGISTER(dx) },
		{ " dh ", REGISTER(dx) + 1 },
		{ " rsi esi si sil ", REGISTER(si) },
		{ " rdi edi di dil ", REGISTER(di) },
		{ " rbp ebp bp bpl ", REGISTER(bp) },
		{ " rsp esp sp spl ", REGISTER(sp) },
		{ " r8 r8d r8w r8b ", REGISTER(r8) },
		{ " r9 r9d r9w r9b ", REGISTER(r9) },
		{ " r10 r10d r10w r10b ", REGISTER(r10) },
		{ " r11 r11d r11w r11b ", REGISTER(r11) },
		{ " r12 r12d r12w r12b ", REGISTER(r12) },
		{ " r13 r13d r13w r13b ", REGISTER(r13) },
		{ " r14 r14d r14w r14b ", REGISTER(r14) },
		{ " r15 r15d r15w r15b ", REGISTER(r15) },
		{ " rip ", REGISTER(ip) },
	};
	if (**at != '%')
		return NO_REGISTER;
	char word[16];
	int length = strcspn(++*at, ",)");
	snprintf(word, sizeof(word), " %.*s ", MIN(length, 8), *at);
	*at += length;
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		if (strstr(registers[i].names, word))
			return registers[i].offset;
	return NO_REGISTER;
}

/* Read a sum of numbers and at most one symbol, and the parenthesis after it. */
static bool parse_displacement(const char **at, struct probe_operand *out)
{
	while (**at && **at != '(') {
		char *end;
		out->number = (uint64_t)out->number + strtoull(*at, &end, 0);
		if (end != *at) {
			*at = end;
			continue;
		}
		if (out->symbol)
			return false;
		out->symbol = *at + (**at == '+');
		out->symbol_length = strcspn(out->symbol, "+-(");
		if (!out->symbol_length)
			return false;
		*at = out->symbol + out->symbol_length;
	}
	return *(*at)++ == '(';
}

bool probe_operand_parse(const char *text, struct probe_operand *out)
{
	if (*text == '$') {
		char *end;
		*out = (struct probe_operand){ .kind = PROBE_OPERAND_CONSTANT,
					       .number = strtoull(text + 1, &end, 0) };
		return !*end;
	}
	*out = (struct probe_operand){ .kind = *text == '%' ? PROBE_OPERAND_REGISTER
							    : PROBE_OPERAND_MEMORY };
	if (out->kind == PROBE_OPERAND_MEMORY && !parse_displacement(&text, out))
		return false;
	out->base = parse_register(&text);
	if (*text == ',') {
		text++;
		out->index = parse_register(&text);
		out->scale = *text == ',' ? strtol(text + 1, NULL, 10) : 1;
	}
	return out->base != NO_REGISTER && out->index != NO_REGISTER;
}
