/* The distinct labels that a counter has met.  Each process numbers them in its own way. */
#include "postgres.h"

#include "libpq/pqformat.h"

#include "behavior/labels.h"

/* An empty set, which stays in the current memory context. */
LabelSet
label_set(TokenType type)
{
	return (LabelSet){token_format(type), token_set(0), CurrentMemoryContext};
}

/* Of equal labels, such as 1.0 and 1.00, the least bytes are kept, whichever came first. */
void
labels_keep(LabelSet *labels, uint32 number, Token label, bool is_new)
{
	TokenMember *member = &labels->set.members[number];

	if (!is_new && compare_token_bytes(label, member_token(member)) >= 0)
		return;
	if (!is_new)
		pfree(unconstify(uint8 *, member->bytes));
	member->bytes =
		memcpy(MemoryContextAlloc(labels->context, label.size), label.bytes, label.size);
	member->size = label.size;
}

void
label_export(const LabelSet *labels, uint32 number, StringInfo out)
{
	Token label = label_token(labels, number);

	pq_sendint64(out, label.tag);
	pq_sendint32(out, label.size);
	pq_sendbytes(out, (const char *) label.bytes, (int) label.size);
}

/* Reads a label of another process, and returns its number here. */
uint32
label_import(LabelSet *labels, StringInfo in)
{
	Token label = {.tag = pq_getmsgint64(in)};

	label.size = pq_getmsgint(in, sizeof(uint32));
	label.bytes = (const uint8 *) pq_getmsgbytes(in, (int) label.size);
	return label_number(labels, label);
}
