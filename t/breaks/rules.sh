# shellcheck shell=bash
# rule NAME TEST FILE TEXT REPLACEMENT
# TEXT is a short expression that FILE has exactly once. With REPLACEMENT for it, TEST must fail.

# An entry serves only a snapshot that sees every writer in the set, ...
rule writer-set specs/concurrent_snapshots.spec src/validity/slots.c \
	'met &= read_slot(' 'read_slot('

# ... and those that did not fit in it.
rule overflow-set t/008_random_load.pl src/validity/slots.c \
	'(!overflowed || overflow_meets(demand))' 'true'

# Snapshots leave out a lazy VACUUM, so it must not take the place of other writers.
rule vacuum-announces sql/truncating_vacuum.sql src/validity/announce.c \
	'(MyProc->statusFlags & PROC_IN_VACUUM)' 'false'

# A transaction bypasses what it has write-locked, even if the server counts no tuples.
rule own-writes sql/uncounted_writes.sql src/validity/local.c \
	'holds_lock(dependency->relation, RowExclusiveLock)' 'false'

# The key has every setting that the query reads, down to the order of day and month.
rule setting-in-key sql/date_order.sql src/canon/session.c \
	'DateStyle << 8 | DateOrder' 'DateStyle'

# Stored messages serve only clients with the same encoding.
rule wire-encoding t/007_protocol.pl src/scan/send.c \
	'key->printing | SESSION_ENCODING' 'key->printing'

# A hit needs the right to call the functions that it saves calling.
rule function-privilege sql/roles.sql src/planner/lookup.c \
	'function_aclcheck(lfirst_oid(cell), GetUserId())' 'ACLCHECK_OK'

# Only a finished fill is published, not one whose reader stopped early.
rule unfinished-fill sql/partial_fills.sql src/scan/cache_scan.c \
	'ExecEndNode(outerPlanState(node));' \
	'if (outerPlanState(node)) fill_finish(((CacheScanState *) node)->feed->fill);
	ExecEndNode(outerPlanState(node));'

# A page's copy does not serve a snapshot to which one of the page's writers is still running.
rule page-horizon t/040_page_rule.pl src/validity/horizon.c \
	'TransactionIdFollows(running[i], newest)' 'true'

# A batch's checksum covers its place, so an intact batch from elsewhere does not pass.
rule checksum-place t/041_misplaced_batches.pl src/store/disk.c \
	'COMP_CRC32C(crc, place, sizeof(place));' ''

# A page is not copied while a transaction that deleted from it is running.
rule unsettled-deleter t/040_page_rule.pl src/validity/horizon.c \
	'writer_is_settled(HeapTupleHeaderGetUpdateXid(tuple), snapshot, newest)' 'true'

# COPY's records in the log change pages too.
rule copy-in-log t/040_page_rule.pl src/validity/pages.c \
	'(info & XLOG_HEAP_OPMASK) == XLOG_HEAP2_MULTI_INSERT' 'false'

# Nothing is filled during DETACH CONCURRENTLY.
rule detaching specs/concurrent_ddl.spec src/planner/lookup.c \
	'&& is_detaching(rte->relid)' '&& false'
