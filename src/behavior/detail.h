/*
 * A detail is what an event holds if a number is not enough: the row's marks, and perhaps a label,
 * which is the token of a segment or of an event's name.
 *
 * Its first byte has the width of the marks, and DETAIL_LABELLED.  The marks follow, and then the
 * stored label.  Fields are moved eight bytes at a time, so DETAIL_SLACK bytes must follow it.
 *
 * A detail that many events share can remember its label's number in the counter that they go to.
 * It has REMEMBERING_WIDTH: eight bytes of marks, and then that number, or 0.
 */
#ifndef WAREHOUSE_DETAIL_H
#define WAREHOUSE_DETAIL_H

#include "behavior/token.h"

#define DETAIL_LABELLED 0x10
#define DETAIL_SLACK 16
#define REMEMBERING_WIDTH (sizeof(uint64) + sizeof(uint32))

/* "label" may be NULL, here and in detail_write. */
static inline size_t
detail_size_for(uint64 marks, const Token *label)
{
	return 1 + byte_width(marks) + (label != NULL ? token_stored_size(label) : 0);
}

static inline void
detail_write(uint8 *detail, uint64 marks, const Token *label)
{
	detail[0] = byte_width(marks) | (label != NULL ? DETAIL_LABELLED : 0);
	store64(detail + 1, marks);
	if (label != NULL)
		token_store(detail + 1 + byte_width(marks), label);
}

static inline const uint8 *
remembering_detail(MemoryContext memory, uint64 marks, const Token *label)
{
	uint8 *detail = MemoryContextAlloc(memory, 1 + REMEMBERING_WIDTH +
												   (label != NULL ? token_stored_size(label) : 0) +
												   DETAIL_SLACK);

	detail[0] = REMEMBERING_WIDTH | (label != NULL ? DETAIL_LABELLED : 0);
	store64(detail + 1, marks);
	store32(detail + 1 + sizeof(uint64), 0);
	if (label != NULL)
		token_store(detail + 1 + REMEMBERING_WIDTH, label);
	return detail;
}

static inline bool
detail_has_label(const uint8 *detail)
{
	return (*detail & DETAIL_LABELLED) != 0;
}

static inline int
detail_marks_width(const uint8 *detail)
{
	return *detail & (DETAIL_LABELLED - 1);
}

static inline uint64
detail_marks(const uint8 *detail)
{
	return load64(detail + 1) & low_bytes(Min(detail_marks_width(detail), sizeof(uint64)));
}

/* Where it remembers the number of its label, or NULL. */
static inline uint8 *
detail_label_number(const uint8 *detail)
{
	return detail_marks_width(detail) == REMEMBERING_WIDTH
			   ? unconstify(uint8 *, detail) + 1 + sizeof(uint64)
			   : NULL;
}

/* Still without its tag. */
static inline Token
detail_label(const uint8 *detail)
{
	Assert(detail_has_label(detail));
	return token_locate(detail + 1 + detail_marks_width(detail));
}

static inline const uint8 *
detail_end(const uint8 *detail)
{
	if (!detail_has_label(detail))
		return detail + 1 + detail_marks_width(detail);

	Token label = detail_label(detail);

	return label.bytes + label.size;
}

#endif
