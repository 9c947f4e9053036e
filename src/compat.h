/* Differences between the supported PostgreSQL versions, 15 to 18. */
#ifndef WAREHOUSE_COMPAT_H
#define WAREHOUSE_COMPAT_H

#if PG_VERSION_NUM >= 160000
#include "catalog/pg_class_d.h"
#include "catalog/pg_extension_d.h"
#include "catalog/pg_namespace_d.h"
#include "catalog/pg_proc_d.h"
#include "varatt.h"
#endif

#if PG_VERSION_NUM < 160000

#define object_ownercheck_extension(extension, role) pg_extension_ownercheck(extension, role)
#define object_ownercheck_relation(relid, role) pg_class_ownercheck(relid, role)
#define object_aclcheck_function(function, role, mode) pg_proc_aclcheck(function, role, mode)
#define object_aclcheck_schema(schema, role, mode) pg_namespace_aclcheck(schema, role, mode)
#define parse_qualified_name(string) stringToQualifiedNameList(string)
#define relation_file(relation) ((relation)->rd_node)
#define attribute_map_by_name(from, to) build_attrmap_by_name(from, to)
#define insert_index_tuples(target, slot, estate)                                                  \
	ExecInsertIndexTuples(target, slot, estate, false, false, NULL, NIL)

#else

#define object_ownercheck_extension(extension, role)                                               \
	object_ownercheck(ExtensionRelationId, extension, role)
#define object_ownercheck_relation(relid, role) object_ownercheck(RelationRelationId, relid, role)
#define object_aclcheck_function(function, role, mode)                                             \
	object_aclcheck(ProcedureRelationId, function, role, mode)
#define object_aclcheck_schema(schema, role, mode)                                                 \
	object_aclcheck(NamespaceRelationId, schema, role, mode)
#define parse_qualified_name(string) stringToQualifiedNameList(string, NULL)
#define relation_file(relation) ((relation)->rd_locator)
#define attribute_map_by_name(from, to) build_attrmap_by_name(from, to, false)
#define insert_index_tuples(target, slot, estate)                                                  \
	ExecInsertIndexTuples(target, slot, estate, false, false, NULL, NIL, false)

#endif

#if PG_VERSION_NUM < 160000
#define IndexesToUpdate bool
#define insert_updated_index_tuples(target, slot, estate, repeated, which)                         \
	ExecInsertIndexTuples(target, slot, estate, repeated, false, NULL, NIL)
#else
#define IndexesToUpdate TU_UpdateIndexes
#define insert_updated_index_tuples(target, slot, estate, repeated, which)                         \
	ExecInsertIndexTuples(target, slot, estate, repeated, false, NULL, NIL,                        \
						  (which) == TU_Summarizing)
#endif

#if PG_VERSION_NUM < 170000
#define lock_is_held(tag, mode) LockHeldByMe(tag, mode)
#else
#define lock_is_held(tag, mode) LockHeldByMe(tag, mode, false)
#endif

#if PG_VERSION_NUM < 170000
#define reindex_table(relid, flags, params) reindex_relation(relid, flags, params)
#else
#define reindex_table(relid, flags, params) reindex_relation(NULL, relid, flags, params)
#endif

#if PG_VERSION_NUM < 160000
#define tuplesort_copy_datum(sort, value, isnull)                                                  \
	tuplesort_getdatum(sort, true, value, isnull, NULL)
#else
#define tuplesort_copy_datum(sort, value, isnull)                                                  \
	tuplesort_getdatum(sort, true, true, value, isnull, NULL)
#endif

#if PG_VERSION_NUM < 180000
#define begin_index_scan(table, index, snapshot, keys)                                             \
	index_beginscan(table, index, snapshot, keys, 0)
#define collation_is_c(collation) lc_collate_is_c(collation)
#define primary_key_index(table) RelationGetPrimaryKeyIndex(table)
#define run_executor(statement) ExecutorRun(statement, ForwardScanDirection, 0, true)
#else
#define begin_index_scan(table, index, snapshot, keys)                                             \
	index_beginscan(table, index, snapshot, NULL, keys, 0)
#define collation_is_c(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#define primary_key_index(table) RelationGetPrimaryKeyIndex(table, false)
#define run_executor(statement) ExecutorRun(statement, ForwardScanDirection, 0)
#endif

#if PG_VERSION_NUM < 180000
#define pause_for_vacuum_cost() vacuum_delay_point()
#else
#define pause_for_vacuum_cost() vacuum_delay_point(false)
#endif

/* Nodes that stand among an expression's operands, but have no value. */
#if PG_VERSION_NUM < 160000
#define is_json_clause(node) false
#else
#define is_json_clause(node) (IsA(node, JsonFormat) || IsA(node, JsonReturning))
#endif

/* What the columns of a range table entry stand for, if it only renames expressions. */
#if PG_VERSION_NUM < 180000
#define expressions_behind(entry) ((entry)->joinaliasvars)
#else
#define expressions_behind(entry)                                                                  \
	((entry)->rtekind == RTE_GROUP ? (entry)->groupexprs : (entry)->joinaliasvars)
#endif

#endif
