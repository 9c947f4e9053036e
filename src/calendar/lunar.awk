# Turns data/lunar.txt into the rows of lunar.c's table.

/^[0-9]/ {
    starts = days = 0
    for (i = 3; i <= 15; i++)
        starts = starts ", " (days += $i)
    printf "{%d, %d, {%s}},\n", day_number($1), $2, starts
}
