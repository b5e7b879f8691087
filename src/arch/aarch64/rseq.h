/* No sequence is written for aarch64, so every writer locks its ring. See arch/rseq.h. */
#pragma once

#define rseq_area_offset() 0
#define rseq_cpu(area) UINT32_MAX
#define rseq_commit(area, cpu, ring, head, new_head, to, parts, time) ((void)(area), false)
#define rseq_append(rings, area, epoch, parts, time) \
	((void)(area), (void)(parts), (void)(time), false)
