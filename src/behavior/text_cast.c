/* Values of any type as text.  The output function will not do: it shows true as "t". */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "behavior/text_cast.h"

/* The cast stays in the current memory context. */
TextCast
text_cast_from(Oid type)
{
	if (IsBinaryCoercible(type, TEXTOID))
		return (TextCast){0};

	CaseTestExpr *value = makeNode(CaseTestExpr);

	value->typeId = type;
	value->typeMod = -1;
	value->collation = get_typcollation(type);

	Node *cast = coerce_to_target_type(NULL, (Node *) value, type, TEXTOID, -1, COERCION_EXPLICIT,
									   COERCE_EXPLICIT_CAST, -1);

	if (cast == NULL)
		ereport(ERROR, errcode(ERRCODE_CANNOT_COERCE),
				errmsg("cannot cast type %s to text", format_type_be(type)));
	assign_expr_collations(NULL, cast);
	return (TextCast){ExecInitExpr((Expr *) cast, NULL), CreateStandaloneExprContext()};
}
