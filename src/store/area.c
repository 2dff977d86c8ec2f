#include "postgres.h"

#include "storage/ipc.h"
#include "utils/memutils.h"

#include "store/area.h"

dsa_area *
area_create(void *place, Size size, int tranche)
{
	dsa_area *area = dsa_create_in_place(place, size, tranche, NULL);

	dsa_pin(area);
	dsa_set_size_limit(area, size);
	return area;
}

dsa_area *
area_attach(void *place)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	dsa_area *area = dsa_attach_in_place(place, NULL);

	dsa_pin_mapping(area);
	on_shmem_exit(dsa_on_shmem_exit_release_in_place, PointerGetDatum(place));
	MemoryContextSwitchTo(caller);
	return area;
}
