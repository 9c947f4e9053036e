/* Receipts as they are in memory, for the files that store and judge them. */
#ifndef WAREHOUSE_RECEIPT_BOOK_H
#define WAREHOUSE_RECEIPT_BOOK_H

#include "slice/receipt.h"

typedef enum ReceiptFlag
{
	RECEIPT_COUNTS_ONLY = 1 << 0, /* its fingerprints were taken over other columns */
	RECEIPT_EXPIRED = 1 << 1,
	RECEIPT_ACCEPTED = 1 << 2,
	RECEIPT_IMPOSED = 1 << 3, /* the reader, not the comparison, decided that it was gone */
	RECEIPT_GOT_ROWS = 1 << 4,
	RECEIPT_TAMPERED = 1 << 5, /* see tampering.c */
	RECEIPT_DIMINISHED = 1 << 6,
	RECEIPT_SUMMED = 1 << 7,
	RECEIPT_LIGHTER = 1 << 8,
	RECEIPT_NOT_YET_SHOWN = 1 << 9 /* see ingredients.c */
} ReceiptFlag;

/* It begins as a DayTally does. */
typedef struct Receipt
{
	Slice read;		 /* may have no rows, if the slice is gone */
	EditsSeen seen;	 /* when it was last noted, or found to hold */
	Verdict verdict; /* as noted; SLICE_CHANGED unless it is gone */
	Slice left;		 /* what a gone slice had when it was noted */
	int flags;
} Receipt;

struct Receipts
{
	MemoryContext memory;
	Oid reader;
	Slicing slicing;
	const char *input;		  /* the table's name as it is stored */
	const char *former_input; /* until they are saved, if the table was renamed */
	List *days;				  /* of Receipts, in order of day */
	EditsSeen seen;			  /* at the last comparison */
	DateADT since;			  /* the earliest day of any comparison */
	Past past; /* the input's setting, which outlasts a table that is dropped and made again */
	bool has_lost_past; /* and the table lacks it now */
	int watch_days;
	List *stored;		 /* the contents of each part, as the catalog has them */
	List *behind;		 /* the Receipts of the table's ingredients, if they were compared */
	int depth;			 /* 1 for an ingredient, 2 for an ingredient of that, and so on */
	bool keeps_its_days; /* for an ingredient: each of its days goes into that day alone */
};

/* Whether nobody has saved others since these were loaded. */
extern bool receipts_are_as_stored(const Receipts *receipts);

static inline bool
receipt_is_gone(const Receipt *receipt)
{
	return receipt->verdict != SLICE_CHANGED;
}

#endif
