pipeline_SQL = tables.sql upgrade.sql model.sql check.sql run.sql schedule.sql forget.sql erase.sql report.sql

EXTRA_CLEAN += src/pipeline/report.inc

# The page with its style and script in it, as the bytes of a C array.
src/pipeline/report.o: src/pipeline/report.inc
src/pipeline/report.inc: $(addprefix $(top)src/pipeline/report.,html css js)
	@mkdir -p $(@D)
	sed -e '/^@css@$$/{r $(word 2,$^)' -e 'd;}' -e '/^@js@$$/{r $(word 3,$^)' -e 'd;}' $< | \
		od -A n -v -t u1 | sed 's/[0-9][0-9]*/&,/g' > $@
