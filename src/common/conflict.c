#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "access/xlog.h"
#include "access/xlogrecovery.h"
#include "libpq/pqsignal.h"
#include "miscadmin.h"
#include "replication/walreceiver.h"
#include "storage/standby.h"
#include "utils/timestamp.h"

#include "common/conflict.h"

#define SUDDEN_MILLISECONDS 1000

bool conflict_is_held_back;

bool
conflict_would_be_sudden(void)
{
	int delay;

	if (!RecoveryInProgress() || MyBackendType != B_BACKEND)
		return false;
	delay = WalRcvStreaming() ? max_standby_streaming_delay : max_standby_archive_delay;
	if (delay < SUDDEN_MILLISECONDS)
		return delay >= 0;
	/* The delay counts from when the log arrived. */
	return GetWalRcvFlushRecPtr(NULL, NULL) > GetXLogReplayRecPtr(NULL) &&
		   TimestampDifferenceExceeds(GetCurrentChunkReplayStartTime(), GetCurrentTimestamp(),
									  delay - SUDDEN_MILLISECONDS);
}

bool
conflict_would_turn_fatal(void)
{
	return RecoveryInProgress() && MyBackendType == B_BACKEND && !IsSubTransaction();
}

static void
mask_signal(int how)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, SIGUSR1);
	sigprocmask(how, &only, NULL);
}

void
conflict_hold_back(void)
{
	/* A rollback goes back to this mask while it is still in the subtransaction. */
	sigaddset(&UnBlockSig, SIGUSR1);
	mask_signal(SIG_BLOCK);
	conflict_is_held_back = true;
}

void
conflict_let_through(void)
{
	conflict_is_held_back = false;
	sigdelset(&UnBlockSig, SIGUSR1);
	mask_signal(SIG_UNBLOCK);
}

bool
conflict_signal_is_pending(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 && sigismember(&pending, SIGUSR1);
}
