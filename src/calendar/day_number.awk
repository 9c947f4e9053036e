# Turns YYYY-MM-DD into PostgreSQL's day number, which counts from 2000-01-01.
function day_number(iso,    part, year, month) {
    split(iso, part, "-")
    # Years start in March here, so that a leap day comes last.
    year = part[1] - (part[2] + 0 < 3)
    month = (part[2] + 9) % 12
    return 365 * year + int(year / 4) - int(year / 100) + int(year / 400) + \
        int((153 * month + 2) / 5) + part[3] - 730426
}
