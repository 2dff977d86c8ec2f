/* A dynamic shared area that starts out in the main shared memory segment. */
#ifndef CACHEMGR_AREA_H
#define CACHEMGR_AREA_H

#include "utils/dsa.h"

/* For the postmaster. The area cannot grow until its size limit is lifted. */
extern dsa_area *area_create(void *place, Size size, int tranche);

/* For the rest of the backend's life. */
extern dsa_area *area_attach(void *place);

#endif
