/*
 * Kernels for dates and timestamps. What needs the calendar is left to PostgreSQL, which is asked
 * once for each day, hour or minute: the widest granule within which the answer cannot change.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "parser/scansup.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#include "vector/arithmetic.h"
#include "vector/zone.h"

#define UNIX_EPOCH ((UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY)

/* No change of a zone's offset has moved a clock further than this. */
#define LONGEST_JUMP (2 * USECS_PER_DAY)

#define LONGEST_OFFSET (8 * USECS_PER_DAY)

typedef struct TimeStep
{
	int argument; /* the one that is a time */
	int64 unit;
	int64 cycle;	   /* how many units there are before the field starts again */
	const pg_tz *zone; /* if not the session's */
	ZoneSpans spans;
} TimeStep;

static const pg_tz *
zone_of(const TimeStep *step)
{
	return step->zone != NULL ? step->zone : session_timezone;
}

static int64
granule_of(Expression *expression, int64 min, int64 max)
{
	TimeStep *step = expression->state;

	if (type_of(expression, step->argument) == TIMESTAMPOID)
		return type_holds(TIMESTAMPOID, min, max) ? step->unit : 0;
	return zone_cover(&step->spans, zone_of(step), min, max)
			   ? greatest_common_divisor(step->unit, step->spans.grain)
			   : 0;
}

/* The time argument's flat local times, which may be in the expression's result; or NULL. */
static Vector *
local_times(Expression *expression, Vector **args, int count)
{
	TimeStep *step = expression->state;
	Vector *times = args[step->argument];

	if (!vector_is_finite(times))
		return NULL;
	if (times->type == TIMESTAMPOID)
		return times;
	if (!zone_cover(&step->spans, zone_of(step), times->min, times->max))
		return NULL;
	zone_to_local(
		&step->spans, times->values, count,
		result_within(expression, times->min - LONGEST_OFFSET, times->max + LONGEST_OFFSET));
	return expression->result;
}

static bool
to_local(Expression *expression, Vector **args, int count)
{
	return local_times(expression, args, count) != NULL;
}

static bool
to_date(Expression *expression, Vector **args, int count)
{
	Vector *local = local_times(expression, args, count);

	return local != NULL && divide_into_result(expression, local, USECS_PER_DAY, ROUND_DOWN, count);
}

static bool
from_date(Expression *expression, Vector **args, int count)
{
	return vector_is_finite(args[0]) &&
		   scale_into_result(expression, args[0], USECS_PER_DAY, 0, count);
}

static bool
bin(Expression *expression, Vector *times, int64 width, int64 origin, int count)
{
	Vector *result = expression->result;

	return vector_is_finite(times) && scale_into_result(expression, times, 1, -origin, count) &&
		   divide_into_result(expression, result, width, ROUND_DOWN, count) &&
		   scale_into_result(expression, result, width, origin, count);
}

static bool
truncate_times(Expression *expression, Vector **args, int count)
{
	TimeStep *step = expression->state;
	Vector *times = args[step->argument];

	/* A day's start is looked up in the zone again, so it must have one offset all around. */
	return vector_is_finite(times) &&
		   granule_of(expression, times->min, times->max) == step->unit &&
		   (times->type == TIMESTAMPOID || step->unit < USECS_PER_DAY || step->spans.count == 1) &&
		   bin(expression, times, step->unit, 0, count);
}

static bool
bin_times(Expression *expression, Vector **args, int count)
{
	const Interval *stride = DatumGetIntervalP(args[0]->values[0]);
	int128 width = (int128) stride->day * USECS_PER_DAY + stride->time;

	return stride->month == 0 && width > 0 && width < PG_INT64_MAX && vector_is_finite(args[2]) &&
		   bin(expression, args[1], (int64) width, args[2]->values[0], count);
}

/* The result's integers, at this scale, as the numerics of extract or the floats of date_part. */
static bool
finish_field(Expression *expression, int scale, int count)
{
	Vector *result = expression->result;

	if (result->class == CLASS_NUMERIC)
	{
		result->scale = scale;
		return true;
	}
	if (!vector_within(result, -2 * EXACT_IN_DOUBLE, 2 * EXACT_IN_DOUBLE))
		return false;
	decimal_decode(MAPPING_FLOAT8, scale, vector_own_values(result), NULL, count, NULL);
	result_within(expression, PG_INT64_MIN, PG_INT64_MAX);
	return true;
}

static bool
extract_epoch(Expression *expression, Vector **args, int count)
{
	return vector_is_finite(args[1]) &&
		   scale_into_result(expression, args[1], 1, -UNIX_EPOCH, count) &&
		   finish_field(expression, 6, count);
}

VECTORIZED static bool
extract_cyclic(Expression *expression, Vector **args, int count)
{
	TimeStep *step = expression->state;
	Vector *local = local_times(expression, args, count);
	int64 cycles[WINDOW_ROWS];
	int64 *out;

	if (local == NULL || !divide_into_result(expression, local, step->unit, ROUND_DOWN, count))
		return false;
	divide_down(expression->result, step->cycle, count, cycles);
	out = result_within(expression, 0, step->cycle - 1);
	for (int64 i = 0, cycle = step->cycle; i < count; i++)
		out[i] -= cycles[i] * cycle;
	return finish_field(expression, 0, count);
}

/* extract(epoch FROM finished - started) never makes the interval. */
VECTORIZED static bool
evaluate_duration(Expression *expression, const Rows *rows)
{
	Expression *difference = expression->args[1];
	Vector *result = expression->result;
	Vector *to = expression_evaluate(difference->args[0], rows);
	Vector *from = to != NULL ? expression_evaluate(difference->args[1], rows) : NULL;
	int64 *pg_restrict out;

	if (from == NULL)
		return false;
	if (!vector_within(vector_flatten(to), -EXACT_IN_DOUBLE, EXACT_IN_DOUBLE) ||
		!vector_within(vector_flatten(from), -EXACT_IN_DOUBLE, EXACT_IN_DOUBLE))
		return expression_run_function(expression, rows);
	vector_reset(result, rows->count);
	vector_add_nulls(result, to->nulls);
	vector_add_nulls(result, from->nulls);
	out = result_within(expression, to->min - from->max, to->max - from->min);
	for (int i = 0; i < rows->count; i++)
		out[i] = to->values[i] - from->values[i];
	result->scale = 6;
	return true;
}

/* Only whole seconds, as an epoch bucket has. */
VECTORIZED static bool
from_epoch(Expression *expression, Vector **args, int count)
{
	const double *seconds = vector_doubles(args[0]);
	int64 *pg_restrict out = vector_own_values(expression->result);
	int64 doubts = 0;

	for (int i = 0; i < count; i++)
		doubts |= !(seconds[i] >= -5e9 && seconds[i] <= 5e9 && seconds[i] == (int64) seconds[i]);
	if (doubts != 0)
		return false;
	for (int i = 0; i < count; i++)
		out[i] = (int64) seconds[i] * USECS_PER_SEC + UNIX_EPOCH;
	return true;
}

/* By a constant interval that is a fixed length of time. */
static bool
shift_times(Expression *expression, Vector **args, int count)
{
	const Interval *by = DatumGetIntervalP(args[1]->values[0]);
	int128 days = (int128) by->day * USECS_PER_DAY;
	int sign = expression->operation;

	return by->month == 0 && (by->day == 0 || args[0]->type == TIMESTAMPOID) &&
		   type_holds(TIMESTAMPOID, days, days) && type_holds(TIMESTAMPOID, by->time, by->time) &&
		   vector_is_finite(args[0]) &&
		   scale_into_result(expression, args[0], 1, sign * (int64) days, count) &&
		   scale_into_result(expression, expression->result, 1, sign * by->time, count);
}

bool
time_convert_comparand(int64 *value, Oid from, Oid to)
{
	ZoneSpans spans;
	int overflow = 0;

	if (to == DATEOID || !type_holds(from, *value, *value))
		return false;
	if (from == DATEOID)
		*value = (to == TIMESTAMPOID ? date2timestamp_opt_overflow
									 : date2timestamptz_opt_overflow)((DateADT) *value, &overflow);
	else if (from == TIMESTAMPOID)
		*value = timestamp2timestamptz_opt_overflow(*value, &overflow);
	else
	{
		/* It is the column that PostgreSQL converts, which near a change of offset differs. */
		spans.zone = NULL;
		if (!zone_cover(&spans, session_timezone, *value - LONGEST_JUMP, *value + LONGEST_JUMP) ||
			spans.count > 1)
			return false;
		*value += spans.offsets[0];
	}
	return overflow == 0;
}

static TimeStep *
begin_step(Expression *expression, int argument, int64 unit, Kernel kernel)
{
	TimeStep *step = expression->state = palloc0(sizeof(TimeStep));

	step->argument = argument;
	step->unit = unit;
	expression->kernel = kernel;
	if (unit > 0 && type_of(expression, argument) != DATEOID)
		expression->granule = granule_of;
	return step;
}

/* A DTK_ constant, or -1. */
static int
field_named(const Expression *expression)
{
	char *name = constant_text(expression, 0);
	int field;
	int kind;

	if (name == NULL)
		return -1;
	name = downcase_truncate_identifier(name, (int) strlen(name), false);
	if ((kind = DecodeUnits(0, name, &field)) == UNKNOWN_FIELD)
		kind = DecodeSpecial(0, name, &field);
	return kind == UNITS || (kind == RESERV && field == DTK_EPOCH) ? field : -1;
}

static int64
unit_of(int field)
{
	switch (field)
	{
		case DTK_SECOND:
			return USECS_PER_SEC;
		case DTK_MINUTE:
			return USECS_PER_MINUTE;
		case DTK_HOUR:
			return USECS_PER_HOUR;
		case DTK_DAY:
		case DTK_DOW:
		case DTK_ISODOW:
		case DTK_DOY:
		case DTK_WEEK:
		case DTK_MONTH:
		case DTK_QUARTER:
		case DTK_YEAR:
		case DTK_ISOYEAR:
		case DTK_DECADE:
		case DTK_CENTURY:
			return USECS_PER_DAY;
		default:
			return 0;
	}
}

static void
prepare_extract(Expression *expression, int field)
{
	int64 unit = field == DTK_SECOND ? 0 : unit_of(field);
	bool is_date = type_of(expression, 1) == DATEOID;

	if (field == DTK_EPOCH && !is_date)
		expression->kernel = extract_epoch;
	else if (unit == USECS_PER_DAY)
		begin_step(expression, 1, unit, NULL);
	else if (unit > 0 && !is_date)
		begin_step(expression, 1, unit, extract_cyclic)->cycle =
			field == DTK_HOUR ? HOURS_PER_DAY : MINS_PER_HOUR;
	/* date_part takes a date by way of a timestamp, which not every date is. */
	expression->is_step_safe =
		expression->state != NULL && (!is_date || expression->result->class == CLASS_NUMERIC);
}

static void
prepare_duration(Expression *expression)
{
	Expression *difference = expression->args[1];
	Oid function =
		IsA(difference->source, OpExpr) ? ((OpExpr *) difference->source)->opfuncid : InvalidOid;

	if (field_named(expression) != DTK_EPOCH || !difference->is_function ||
		difference->is_constant || (function != F_TIMESTAMP_MI && function != F_TIMESTAMPTZ_MI))
		return;
	expression->control = evaluate_duration;
	difference->lacks_kernel =
		difference->args[0]->lacks_kernel || difference->args[1]->lacks_kernel;
}

static void
prepare_truncate(Expression *expression, int field)
{
	char *zone = expression->nargs == 3 ? constant_text(expression, 2) : NULL;
	bool has_one_width = unit_of(field) < USECS_PER_DAY || field == DTK_DAY;

	if (unit_of(field) > 0 &&
		(expression->nargs == 2 || (zone != NULL && zone_named(zone) != NULL)))
		begin_step(expression, 1, unit_of(field), has_one_width ? truncate_times : NULL)->zone =
			zone != NULL ? zone_named(zone) : NULL;
}

/* Errs on the fine side: quoted text counts as fields too. */
static int64
finest_field_in(const char *format)
{
	static const char *const seconds[] = {"ss", "ms", "us", "ff"};
	static const char *const hours[] = {"hh", "am", "pm", "a.m", "p.m"};

	for (size_t i = 0; i < lengthof(seconds); i++)
		if (strcasestr(format, seconds[i]) != NULL)
			return 0;
	if (strcasestr(format, "mi") != NULL)
		return USECS_PER_MINUTE;
	for (size_t i = 0; i < lengthof(hours); i++)
		if (strcasestr(format, hours[i]) != NULL)
			return USECS_PER_HOUR;
	return USECS_PER_DAY;
}

bool
prepare_time(Expression *expression, const Signature *signature)
{
	Oid function = signature->function;
	char *text;

	switch (function)
	{
		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
		case F_DATE_PART_TEXT_TIMESTAMP:
		case F_DATE_PART_TEXT_TIMESTAMPTZ:
			prepare_extract(expression, field_named(expression));
			break;
		case F_EXTRACT_TEXT_INTERVAL:
			prepare_duration(expression);
			break;
		case F_DATE_TRUNC_TEXT_TIMESTAMP:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT:
			prepare_truncate(expression, field_named(expression));
			break;
		case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP:
		case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ:
			if (expression->args[0]->is_constant && expression->args[2]->is_constant)
				expression->kernel = bin_times;
			break;
		case F_DATE_TIMESTAMP:
		case F_DATE_TIMESTAMPTZ:
			begin_step(expression, 0, USECS_PER_DAY, to_date);
			break;
		case F_TIMESTAMP_TIMESTAMPTZ:
			begin_step(expression, 0, 0, to_local);
			break;
		case F_TIMEZONE_TEXT_TIMESTAMPTZ:
			if ((text = constant_text(expression, 0)) != NULL && zone_named(text) != NULL)
				begin_step(expression, 1, 0, to_local)->zone = zone_named(text);
			break;
		case F_TIMESTAMP_DATE:
			expression->kernel = from_date;
			break;
		case F_TO_TIMESTAMP_FLOAT8:
			expression->kernel = from_epoch;
			break;
		case F_TO_CHAR_TIMESTAMP_TEXT:
		case F_TO_CHAR_TIMESTAMPTZ_TEXT:
			if ((text = constant_text(expression, 1)) != NULL)
				begin_step(expression, 0, finest_field_in(text), NULL);
			break;
		case F_TIMESTAMP_PL_INTERVAL:
		case F_TIMESTAMPTZ_PL_INTERVAL:
		case F_TIMESTAMP_MI_INTERVAL:
		case F_TIMESTAMPTZ_MI_INTERVAL:
			expression->operation =
				function == F_TIMESTAMP_PL_INTERVAL || function == F_TIMESTAMPTZ_PL_INTERVAL ? 1
																							 : -1;
			if (expression->args[1]->is_constant)
				expression->kernel = shift_times;
			break;
		default:
			return false;
	}
	return true;
}
