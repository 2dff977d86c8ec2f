/* Turns a sample query's comparison, IN and LIMIT constants into parameters. */
#ifndef CACHEMGR_GENERALIZE_H
#define CACHEMGR_GENERALIZE_H

#include "definition/parse.h"

/* They are numbered after the text's own, in the order in which they are written. */
extern void generalize_constants(Parsed *parsed);

#endif
