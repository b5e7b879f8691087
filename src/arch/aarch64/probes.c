/* No instruction or operand of aarch64 is known, so no probe is placed. See arch/arch.h. */
#include "arch/instruction.h"
#include "arch/operand.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

struct error *instruction_decoder_open(void)
{
	return NULL;
}

bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
			struct machine_instruction *out)
{
	return false;
}

uint64_t plt_stub_slot(const uint8_t bytes[PLT_STUB_SIZE_LIMIT], uint64_t address)
{
	return 0;
}

bool instruction_is_misread_by_uprobes(const uint8_t bytes[INSTRUCTION_SIZE_LIMIT])
{
	return false;
}

bool probe_operand_parse(const char *text, struct probe_operand *out)
{
	return false;
}
// NOLINTEND(misc-unused-parameters)
