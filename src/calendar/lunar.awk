# Turns data/lunar.txt into the rows of lunar.c's table.

/^[0-9]/ {
    lengths = $3
    for (i = 4; i <= NF; i++)
        lengths = lengths ", " $i
    printf "{%d, %d, {%s}},\n", day_number($1), $2, lengths
}
