# Turns data/calendars/*.txt into the arrays of builtin.c.

function set(field) { fields[calendars] = fields[calendars] ", " field }

# Where a name starts in builtin_labels, whose first byte stands for no name.
function label(name) {
    if (!(name in offsets)) {
        offsets[name] = label_bytes
        label_bytes += length(name) + 1
        labels[++label_count] = name
    }
    return offsets[name]
}

BEGIN {
    FS = "|"
    offsets[""] = 0
    label_bytes = 1
    print "static const uint16 builtin_days[] = {"
}

/^#/ { next }

NF == 1 {
    count = split($0, word, " ")
    if (word[1] == "calendar") {
        fields[++calendars] = sprintf(".name = \"%s\", .first_group = %d", word[2], groups)
    } else if (word[1] == "base") {
        set(".base = \"" word[2] "\"")
    } else if (word[1] == "range") {
        set(".has_range = true, .range = " \
            (word[2] == "none" ? "{LAST_DAY, FIRST_DAY}" : "{" day_number(word[2]) ", " day_number(word[3]) "}"))
    } else if (word[1] == "weekend") {
        weekend = 0
        for (i = 3; i <= count; i++)
            weekend += 2 ^ word[i]
        set(sprintf(".weekends.eras[%d] = {%d, %d}", eras[calendars]++, day_number(word[2]), weekend))
    } else {
        set("." word[1] " = true")
    }
    next
}

{
    group[++groups] = sprintf("{DAY_%s, %d, %d},", toupper($1), label($2), days)
    group_count[calendars]++
    count = split($3, word, " ")
    for (i = 1; i <= count; i++) {
        month_day = "-" substr(word[i], 3, 2) "-" substr(word[i], 5, 2)
        year = substr(word[i], 1, 2) + 0
        do {
            printf "%d,", day_number((2000 + year) month_day)
            days++
        } while (++year <= substr(word[i], 8) + 0)
    }
    print ""
}

END {
    print "};\n\nstatic const BuiltinGroup builtin_groups[] = {"
    for (i = 1; i <= groups; i++)
        print group[i]
    print "{.first_day = " days "}};\n\nstatic const char builtin_labels[] = \"\\0\""
    for (i = 1; i <= label_count; i++) {
        gsub(/["\\?]/, "\\\\&", labels[i])
        printf "\"%s\\0\"\n", labels[i]
    }
    print ";\n\nconst BuiltinCalendar builtin_calendars[] = {"
    for (i = 1; i <= calendars; i++)
        printf "{%s, .weekends.count = %d, .groups = %d},\n", fields[i], eras[i], group_count[i]
    print "};"
}
