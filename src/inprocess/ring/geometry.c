#include "inprocess/ring/geometry.h"

#include "base/compiler.h"

#define TIER_HALVINGS 3
#define SPARE_HALVINGS 6

/* With fewer than four sub-buffers, much of a ring is always waiting to be handed back. */
#define AMPLE_COUNT_SHIFT 2

bool shape_halve(struct ring_shape *shape)
{
	if (shape->count_shift <= AMPLE_COUNT_SHIFT && shape->subbuf_shift > SUBBUF_SHIFT_MIN)
		shape->subbuf_shift--;
	else if (shape->count_shift > 1)
		shape->count_shift--;
	else
		return false;
	return true;
}

static struct ring_shape halved(struct ring_shape shape, int times)
{
	while (times--)
		shape_halve(&shape);
	return shape;
}

bool geometry_is_valid(const struct ring_geometry *geometry)
{
	struct ring_shape shape = geometry->shape;
	return shape.subbuf_shift >= SUBBUF_SHIFT_MIN && shape.subbuf_shift <= SUBBUF_SHIFT_MAX &&
	       shape.count_shift >= 1 && shape.count_shift <= RING_SHIFT_MAX - shape.subbuf_shift &&
	       geometry->cpu_count >= 1 && geometry->cpu_count <= UINT16_MAX &&
	       geometry->spare_count >= 1 && geometry->spare_count <= UINT16_MAX &&
	       geometry->region_size >= REGION_PAGE && geometry->region_size <= REGION_SIZE &&
	       geometry->region_size % REGION_PAGE == 0;
}

static uint64_t bank_end(const struct bank *bank)
{
	return ALIGN_UP(bank->offset + bank->count * shape_ring_size(bank->shape), REGION_PAGE);
}

bool geometry_next_tier(const struct ring_geometry *geometry, struct tier *tier)
{
	struct bank *rings = &tier->banks[BANK_CPU_RINGS], *spares = &tier->banks[BANK_SPARES],
		    *locked = &tier->banks[BANK_LOCKED_RINGS];
	struct ring_shape shape = tier->end ? halved(rings->shape, TIER_HALVINGS) : geometry->shape;
	if (tier->end && shape_ring_size(shape) == shape_ring_size(rings->shape))
		return false;

	uint32_t cpus = geometry->cpu_count, ring_count = 2 * cpus + geometry->spare_count;
	*rings = (struct bank){ tier->end ?: geometry->region_size, shape, 0, cpus };
	tier->headers = bank_end(rings);
	tier->places = tier->headers + ring_count * sizeof(struct ring);
	uint64_t headers_end = tier->places + ring_count * sizeof(struct ring_places);
	*spares = (struct bank){ ALIGN_UP(headers_end, REGION_PAGE), halved(shape, SPARE_HALVINGS),
				 cpus, geometry->spare_count };
	*locked = (struct bank){ bank_end(spares), shape, ring_count - cpus, cpus };
	tier->end = bank_end(locked);
	return true;
}

uint64_t geometry_file_size(const struct ring_geometry *geometry)
{
	struct tier tier = { 0 };
	while (geometry_next_tier(geometry, &tier))
		continue;
	// One page more, since the drain copies in whole words.
	return tier.end + REGION_PAGE;
}
