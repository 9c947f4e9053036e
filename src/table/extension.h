/* The extension as it is installed in this database. */
#ifndef WAREHOUSE_EXTENSION_H
#define WAREHOUSE_EXTENSION_H

extern const char *extension_schema(void);
extern void require_current_version(void);

#endif
