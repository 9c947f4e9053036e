# Turns data/calendars/*.txt into the arrays of builtin.c.

BEGIN { print "static const BuiltinDay builtin_days[] = {" }

/^#/ || NF == 0 { next }

$1 == "calendar" {
    fields[++calendars] = sprintf(".name = \"%s\", .first_entry = %d", $2, days)
    next
}
$1 == "range" {
    fields[calendars] = fields[calendars] \
        sprintf(", .first_day = %d, .last_day = %d", day_number($2), day_number($3))
    next
}
$1 == "base" { fields[calendars] = fields[calendars] ", .base = \"" $2 "\""; next }
$1 == "closed_on_weekends" { fields[calendars] = fields[calendars] ", .closed_on_weekends = true"; next }

{
    name = $0
    sub(/^[^ ]+ +[^ ]+ */, "", name)
    if (name != "" && !(name in name_number)) {
        name_number[name] = ++names
        name_list[names] = name
    }
    printf "{%d, DAY_%s, %d},\n", day_number($1), toupper($2), name == "" ? 0 : name_number[name]
    days++
    entries[calendars]++
}

END {
    print "};\n\nstatic const char *const builtin_names[] = {\nNULL,"
    for (i = 1; i <= names; i++) {
        gsub(/["\\]/, "\\\\&", name_list[i])
        printf "\"%s\",\n", name_list[i]
    }
    print "};\n\nconst BuiltinCalendar builtin_calendars[] = {"
    for (i = 1; i <= calendars; i++)
        printf "{%s, .entries = %d},\n", fields[i], entries[i]
    print "{NULL}};"
}
