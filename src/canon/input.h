/* Inputs: recognising them, evaluating them, and writing their values down. */
#ifndef CACHEMGR_INPUT_H
#define CACHEMGR_INPUT_H

#include "nodes/params.h"

#include "canon/term.h"

/* Whether the expression has one value for a whole statement, which can be put in a key. */
extern bool is_input(Node *node);
extern bool is_input_leaf(Node *node);

/* Within an input, these are what a definition's $n can stand for. */
extern bool is_cast_of_leaf(Node *node);

/* False for the nodes that a tree walker meets between expressions. */
extern bool is_value_expression(const Node *node);

/* The x of `(SELECT x)`, or NULL. */
extern Node *sublink_plain_value(SubLink *link);

/* The parameter that the expression is, built-in casts aside, or NULL. */
extern Param *as_parameter(Node *node);

extern bool has_parameters(Node *node);

/* A parameter that can take the expression's place. */
extern Param *parameter_like(Node *node, int number);

/* Whether it shows the time so finely that no two statements would agree on it. */
extern bool input_never_repeats(Node *node);

/* Whether evaluating it needs a guard. */
extern bool expression_may_raise(Node *node);

/* The value of an input's expression, or NULL if a parameter has none. May raise. */
extern Const *expression_value(Expr *expr, ParamListInfo parameters);

extern void input_write(const Input *input, const Const *value, StringInfo out);

/* A copy with constants for the parameters that have values (for planning: fixed ones). */
extern Node *bind_parameters(Node *node, ParamListInfo parameters, bool for_planning);

#endif
