/* Who may change a calendar. */
#ifndef WAREHOUSE_CALENDAR_OWNER_H
#define WAREHOUSE_CALENDAR_OWNER_H

#include "calendar/definition.h"

/* The noun is for the message: "calendar" or "fiscal calendar". */
extern void require_calendar_owner(const char *noun, const CalendarIdentity *id);

#endif
