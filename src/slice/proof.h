/* What an earlier survey found in one section of a heap, with the stamps that say if it holds. */
#ifndef WAREHOUSE_PROOF_H
#define WAREHOUSE_PROOF_H

#include "catalog/access.h"
#include "day/day.h"
#include "slice/block_stamp.h"

/* A proof is written whole, so this bounds the cost of one change. */
#define SECTION_BLOCKS 4096

typedef struct ProofKey
{
	uint64 slicing; /* stands for the table and the slicing */
	Oid heap;
	int section;
	uint64 identity; /* stands for all else that the slices depend on, but the pages */
} ProofKey;

/* The ranges of a section follow each other from its first block. */
typedef struct ProvedRange
{
	uint32 blocks;
	uint32 packed_size; /* of its slices among the details */
	BlockStamp stamp;
} ProvedRange;

typedef struct Proof
{
	int range_count;
	ProvedRange *ranges;
	char *totals; /* the packed slices of all ranges, added up */
	int totals_size;
	Datum details; /* those of each range in turn; left in the catalog until they are needed */
	bool is_old;   /* it should be stored again, to show that it is still in use */
} Proof;

/* One scan of the catalog for all the proofs of a slicing.  Only "memory" needs setting. */
typedef struct ProofLoader
{
	MemoryContext memory;
	bool is_open;
	bool has_row;
	DateADT today;
	CatalogScan scan;
} ProofLoader;

/* Reads with the active snapshot.  If there is none of this identity, it has no ranges. */
extern Proof proof_load(ProofLoader *loader, const ProofKey *key);
extern void proof_loader_end(ProofLoader *loader);
extern char *proof_details(const Proof *proof);
extern void proof_set_details(Proof *proof, const char *packed, int size);

/* Does nothing if another transaction has stored proofs of the slicing and is still open. */
extern void proof_store(const ProofKey *key, const Proof *proof);

#endif
