/*
 * Recovery conflicts. When replay cannot wait, PostgreSQL cancels whoever is in its way, but closes
 * the connection of one that is in a subtransaction. The cache must not make either likelier.
 */
#ifndef CACHEMGR_CONFLICT_H
#define CACHEMGR_CONFLICT_H

/* Whether replay would cancel the holder of a lock that it needs at once, or nearly. */
extern bool conflict_would_be_sudden(void);

/* Whether starting a subtransaction would put a client's connection at risk. */
extern bool conflict_would_turn_fatal(void);

/* Between these two, the signal that brings a conflict stays pending. Parallel workers report by
 * the same signal, so none may be started. */
extern bool conflict_is_held_back;
extern void conflict_hold_back(void);
extern void conflict_let_through(void);

/* It may bring other news. Safe in a signal handler. */
extern bool conflict_signal_is_pending(void);

#endif
