calendar_SQL = types.sql tables.sql upgrade.sql catalog.sql functions.sql

calendar_data = src/calendar/builtin.inc src/calendar/lunar.inc
EXTRA_CLEAN += $(calendar_data)

src/calendar/builtin.inc: $(sort $(wildcard $(top)data/calendars/*.txt))
src/calendar/lunar.inc: $(top)data/lunar.txt
src/calendar/builtin.o: src/calendar/builtin.inc
src/calendar/lunar.o: src/calendar/lunar.inc

$(calendar_data): src/calendar/%.inc: $(top)src/calendar/%.awk $(top)src/calendar/day_number.awk
	@mkdir -p $(@D)
	LC_ALL=C awk $(addprefix -f ,$(filter %.awk,$^)) $(filter %.txt,$^) > $@.tmp
	mv $@.tmp $@
