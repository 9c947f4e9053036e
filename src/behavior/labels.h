/* The distinct labels that a counter has met, numbered from 1. */
#ifndef WAREHOUSE_LABELS_H
#define WAREHOUSE_LABELS_H

#include "lib/stringinfo.h"

#include "behavior/detail.h"
#include "behavior/token_set.h"

typedef struct LabelSet
{
	TokenFormat format;
	TokenSet set;
	MemoryContext context;
} LabelSet;

extern LabelSet label_set(TokenType type);
extern void labels_keep(LabelSet *labels, uint32 number, Token label, bool is_new);
extern void label_export(const LabelSet *labels, uint32 number, StringInfo out);
extern uint32 label_import(LabelSet *labels, StringInfo in);

static inline Token
label_token(const LabelSet *labels, uint32 number)
{
	Assert(number >= 1 && number <= labels->set.count);
	return member_token(&labels->set.members[number]);
}

/* The number of a label that has its tag.  A new one is copied. */
static pg_attribute_always_inline uint32
label_number(LabelSet *labels, Token label)
{
	uint32 known = labels->set.count;
	uint32 number = token_set_add(&labels->set, &labels->format, label);

	if (unlikely(number > known || labels->format.kind == TOKEN_OPAQUE))
		labels_keep(labels, number, label, number > known);
	return number;
}

static pg_attribute_always_inline uint32
label_number_of_detail(LabelSet *labels, const uint8 *detail)
{
	uint8 *remembered = detail_label_number(detail);

	if (remembered != NULL && likely(load32(remembered) != 0))
		return load32(remembered);

	uint32 number = label_number(labels, token_with_tag(&labels->format, detail_label(detail)));

	if (remembered != NULL)
		store32(remembered, number);
	return number;
}

#endif
